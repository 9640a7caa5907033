"""Reads one order from standard input and carries it out."""

import json
import os
import sys
from pathlib import Path

from .order import AbandonedError, Order, RejectedError
from .reporter import Reporter


def main(logs: Path) -> None:
    order = Order(**json.load(sys.stdin))
    reporter = Reporter(Path(os.environ["DAGS_FOLDER"]).parent, order.sources, order.secrets)

    from .rehearsal import rehearse  # Airflow prints as it loads, so the reporter comes first

    try:
        reporter.send("end", state=rehearse(order, reporter, logs))
    except RejectedError as error:
        reporter.send("rejected", reason=reporter.redact(str(error)))
    except AbandonedError:
        reporter.send("end", state="failed")


main(Path(sys.argv[1]))
