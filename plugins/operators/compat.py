"""The names that moved between Airflow 2 and Airflow 3, and what is asked in another way."""

from typing import Any

import airflow

_IS_2 = airflow.__version__.startswith("2.")

if _IS_2:
    from airflow.exceptions import AirflowFailException, AirflowSkipException
    from airflow.hooks.base import BaseHook
    from airflow.models import DAG, BaseOperator, DagModel, DagRun, Param
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import BranchPythonOperator, PythonOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.base import BaseSensorOperator
    from airflow.stats import Stats
    from airflow.timetables.interval import CronDataIntervalTimetable
    from airflow.utils.dag_parsing_context import get_parsing_context
    from airflow.utils.log.secrets_masker import mask_secret
else:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sdk import (
        DAG,
        BaseHook,
        BaseOperator,
        BaseSensorOperator,
        Param,
        get_parsing_context,
    )
    from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
    from airflow.sdk.log import mask_secret
    from airflow.stats import Stats
    from airflow.timetables.interval import CronDataIntervalTimetable

__all__ = [
    "DAG",
    "TRIGGER_DATE",
    "AirflowFailException",
    "AirflowSkipException",
    "BaseHook",
    "BaseOperator",
    "BaseSensorOperator",
    "BashOperator",
    "BranchPythonOperator",
    "CronDataIntervalTimetable",
    "EmptyOperator",
    "Param",
    "PythonOperator",
    "Stats",
    "TriggerDagRunOperator",
    "failed_tasks",
    "get_parsing_context",
    "is_paused",
    "mask_secret",
    "run_state",
]

TRIGGER_DATE = next(
    name
    for name in ("logical_date", "execution_date")
    if name in TriggerDagRunOperator.template_fields
)
"""The argument in which TriggerDagRunOperator takes the run's date."""


def is_paused(ti: Any, dag_id: str) -> bool:
    """Airflow 3 lets a task ask this only from 3.2 on."""
    if _IS_2:
        return bool((model := DagModel.get_current(dag_id)) and model.is_paused)
    return hasattr(ti, "get_dag") and bool(ti.get_dag(dag_id).is_paused)


def run_state(ti: Any, dag_id: str, run_id: str) -> str | None:
    """None if there is no such run."""
    if _IS_2:
        return next((run.state for run in DagRun.find(dag_id, run_id)), None)
    return str(getattr(state := ti.get_dagrun_state(dag_id, run_id), "value", state))


def failed_tasks(ti: Any, dag_id: str, run_id: str) -> list[str]:
    if _IS_2:
        runs = DagRun.find(dag_id, run_id)
        return sorted({each.task_id for run in runs for each in run.get_task_instances(["failed"])})
    states = ti.get_task_states(dag_id=dag_id, run_ids=[run_id]).get(run_id, {})
    return sorted(task for task, state in states.items() if state == "failed")
