"""Reads one order from standard input and carries it out."""

import json
import os
import sys
from pathlib import Path

from .masking import Masker
from .order import AbandonedError, Order, RejectedError
from .reporter import Reporter


def main(logs: Path) -> None:
    order = Order(**json.load(sys.stdin))
    mask = Masker(order.values.pop("secrets"))
    reporter = Reporter(Path(os.environ["DAGS_FOLDER"]).parent, order.sources, mask)
    mask.cover_standard_streams()

    from .rehearsal import rehearse  # Airflow prints as it loads, so the reporter comes first

    try:
        reporter.send("end", state=rehearse(order, reporter, logs))
    except RejectedError as error:
        reporter.send("rejected", reason=mask(str(error)))
    except AbandonedError:
        reporter.send("end", state="failed")


main(Path(sys.argv[1]))
