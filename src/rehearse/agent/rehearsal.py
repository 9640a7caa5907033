"""One rehearsal, from an empty database to the state that the run ends in."""

import gc
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.models import Connection, Pool, Variable
from airflow.utils.session import create_session

from .dags import load_dags
from .order import Order, RejectedError
from .reporter import Reporter
from .scheduler import Scheduler
from .versions import AIRFLOW


def rehearse(order: Order, reporter: Reporter, logs: Path) -> str:
    reporter.mask.airflows_own = AIRFLOW.redact
    _seed(order)
    dags = load_dags(order.dag_id, reporter)
    _create_run(dags[order.dag_id], order)
    AIRFLOW.warm_up()
    gc.freeze()  # or each forked task's first collection would copy the whole heap
    return Scheduler(dags, reporter, logs, order.parallelism).run()


def _seed(order: Order) -> None:
    with create_session() as session:
        session.add_all(Variable(key=key, val=value) for key, value in order.variables.items())
        session.add_all(_connection(*entry) for entry in order.connections.items())
        for name, slots in order.pools.items():
            Pool.create_or_update_pool(name, slots, "", include_deferred=False, session=session)


def _connection(conn_id: str, given: str | dict[str, Any]) -> Any:
    try:
        return Connection(conn_id=conn_id, **({"uri": given} if isinstance(given, str) else given))
    except Exception as error:  # noqa: BLE001 (Airflow raises several kinds, and may quote the URI)
        raise RejectedError(
            f"rehearse.toml  connections.{conn_id} is not a connection that Airflow accepts "
            f"({type(error).__name__}).\nCheck its id and its URI, or write it as a table."
        ) from None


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
