"""The names that moved between Airflow 2 and Airflow 3, and what is asked in another way."""

from typing import Any

import airflow

_IS_2 = airflow.__version__.startswith("2.")

if _IS_2:
    from airflow.exceptions import AirflowFailException, AirflowSensorTimeout, AirflowSkipException
    from airflow.hooks.base import BaseHook
    from airflow.models import DAG, BaseOperator, DagModel, DagRun, Param
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import PythonOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.base import BaseSensorOperator
    from airflow.stats import Stats
    from airflow.timetables.interval import CronDataIntervalTimetable
    from airflow.utils.dag_parsing_context import get_parsing_context
    from airflow.utils.log.secrets_masker import mask_secret
else:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import PythonOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sdk import (
        DAG,
        BaseHook,
        BaseOperator,
        BaseSensorOperator,
        Param,
        get_parsing_context,
    )
    from airflow.sdk.exceptions import (
        AirflowFailException,
        AirflowSensorTimeout,
        AirflowSkipException,
    )
    from airflow.sdk.log import mask_secret
    from airflow.sdk.observability.stats import Stats
    from airflow.timetables.interval import CronDataIntervalTimetable

__all__ = [
    "DAG",
    "TRIGGER_DATE",
    "AirflowFailException",
    "AirflowSensorTimeout",
    "AirflowSkipException",
    "BaseHook",
    "BaseOperator",
    "BaseSensorOperator",
    "BashOperator",
    "CronDataIntervalTimetable",
    "EmptyOperator",
    "Param",
    "PythonOperator",
    "Stats",
    "TriggerDagRunOperator",
    "get_parsing_context",
    "is_paused",
    "mask_secret",
    "run_state",
    "task_states",
]

TRIGGER_DATE = next(
    name
    for name in ("logical_date", "execution_date")
    if name in TriggerDagRunOperator.template_fields
)
"""The argument in which TriggerDagRunOperator takes the run's date."""


def is_paused(ti: Any, dag_id: str) -> bool:
    if _IS_2:
        return bool((model := DagModel.get_current(dag_id)) and model.is_paused)
    return bool(ti.get_dag(dag_id).is_paused)


def run_state(ti: Any, dag_id: str, run_id: str) -> str | None:
    """None if there is no such run."""
    if _IS_2:
        return next((run.state for run in DagRun.find(dag_id, run_id)), None)
    return str(getattr(state := ti.get_dagrun_state(dag_id, run_id), "value", state))


def task_states(ti: Any, dag_id: str, run_id: str) -> dict[str, str | None]:
    if _IS_2:
        tasks = (task for run in DagRun.find(dag_id, run_id) for task in run.get_task_instances())
        return {
            t.task_id if t.map_index < 0 else f"{t.task_id}_{t.map_index}": t.state for t in tasks
        }
    return dict(ti.get_task_states(dag_id=dag_id, run_ids=[run_id]).get(run_id, {}))
