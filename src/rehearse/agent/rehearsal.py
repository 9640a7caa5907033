"""One rehearsal, from an empty database to the state that the run ends in."""

import gc
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .cautions import report_cautions
from .dags import load_dags
from .order import Order, RejectedError
from .reporter import Reporter
from .scheduler import Scheduler
from .seed import seed
from .versions import AIRFLOW


def rehearse(order: Order, reporter: Reporter, logs: Path) -> str:
    reporter.mask.airflows_own = AIRFLOW.redact
    seed(**order.values)
    dags = load_dags(order.dag_id, reporter)
    _create_run(dags[order.dag_id], order)
    AIRFLOW.warm_up()
    report_cautions(dags[order.dag_id], reporter)
    gc.freeze()  # or each forked task's first collection would copy the whole heap
    return Scheduler(dags, reporter, logs, order.parallelism).run()


def _create_run(dag: Any, order: Order) -> None:
    now = datetime.now(UTC)
    date = datetime.fromisoformat(order.date) if order.date else now
    if date > now:
        raise RejectedError(
            f"{date:%Y-%m-%d %H:%M} UTC is in the future, so a scheduler would wait for it.\n"
            "Give an earlier --date."
        )
    try:
        run = AIRFLOW.create_run(dag, date, order.conf)
    except (ValueError, AIRFLOW.ParamError) as error:
        cause = str(error).partition("\n")[0]
        raise RejectedError(f"{dag.dag_id} cannot start: {cause}\nCorrect --conf.") from None
    if dag.tasks and not run.get_task_instances():
        raise RejectedError(
            f"No task of {dag.dag_id} is due on {date:%Y-%m-%d}: that is outside their start_date "
            "and end_date.\nGive a --date between them."
        )
