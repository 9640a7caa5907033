"""Runs an environment's smoke DAGs."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from rehearse.errors import RehearseError
from rehearse.release.lock import Lock
from rehearse.release.target import Target
from rehearse.release.verify import polls
from rehearse.runtime.airflow_api import AirflowApi, Json
from rehearse.runtime.interface import Announce


def run_smoke_dags(target: Target, lock: Lock, announce: Announce) -> None:
    api, settings = target.airflow, target.settings
    if not settings.smoke:
        return
    announce(f"Running the smoke DAGs: {', '.join(settings.smoke)}")
    time.sleep(settings.worker_lag)
    run_id = f"rehearse__{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}_{secrets.token_hex(2)}"
    waiting = list(dict.fromkeys(settings.smoke))
    with ExitStack() as stack:
        for dag_id in waiting:
            stack.enter_context(_unpaused(api, dag_id))
            body = {"dag_run_id": run_id, "logical_date": datetime.now(UTC).isoformat()}
            api.call("POST", "dags", dag_id, "dagRuns", body=body)
        for _ in polls(time.monotonic() + settings.timeout, lock):
            if not (waiting := [d for d in waiting if not _has_succeeded(api, d, run_id)]):
                return
    raise RehearseError(f"The smoke DAG {waiting[0]} has not ended after {settings.timeout} s.")


def refusal(dag: Json) -> str | None:
    """Unpausing a DAG that has a schedule would start runs that nobody asked for."""
    if dag["is_paused"] and (dag.get("schedule_interval") or dag.get("timetable_summary")):
        return f"The smoke DAG {dag['dag_id']} is paused and has a schedule.\nUnpause it yourself."
    return None


@contextmanager
def _unpaused(api: AirflowApi, dag_id: str) -> Iterator[None]:
    if reason := refusal(dag := api.call("GET", "dags", dag_id)):
        raise RehearseError(reason)
    if dag["is_paused"]:
        api.call("PATCH", "dags", dag_id, body={"is_paused": False}, update_mask="is_paused")
    try:
        yield
    finally:
        if dag["is_paused"]:
            api.call("PATCH", "dags", dag_id, body={"is_paused": True}, update_mask="is_paused")


def _has_succeeded(api: AirflowApi, dag_id: str, run_id: str) -> bool:
    state = api.call("GET", "dags", dag_id, "dagRuns", run_id)["state"]
    if state == "failed":
        failed = [ti["task_id"] for ti in api.task_instances(dag_id, run_id, state="failed")]
        where = f" in {', '.join(failed)}" if failed else ""
        raise RehearseError(f"The smoke DAG {dag_id} failed{where}. Its run is {run_id}.")
    return bool(state == "success")
