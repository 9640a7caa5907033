"""All that differs between Airflow 2 and Airflow 3. Each class imports its own Airflow's parts."""

import logging
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import airflow
from airflow import settings


class Airflow(ABC):
    """`dag` and `task` are the user's objects; `ti` is a task instance from the database."""

    ParamError: type[Exception]
    redact: Callable[[str], str]

    @abstractmethod
    def empty_bag(self, folder: Path) -> Any: ...

    @abstractmethod
    def register(self, bag: Any) -> None:
        """Writes the bag's DAGs to the database."""

    @abstractmethod
    def scheduler_dag(self, dag: Any) -> Any:
        """The form of the DAG on which Airflow makes scheduling decisions."""

    @abstractmethod
    def create_run(self, dag: Any, date: datetime, conf: dict[str, Any]) -> Any: ...

    @abstractmethod
    def plugin_errors(self) -> dict[str, str]: ...

    @abstractmethod
    def call_back_on_timeout(self, run: Any, dag: Any, session: Any) -> None: ...

    @abstractmethod
    def warm_up(self) -> None:
        """Loads once what every forked task would otherwise load for itself."""

    @abstractmethod
    def execute(self, ti: Any, task: Any) -> BaseException | None:
        """Runs one try, leaves its state in the database, and returns what made it fail."""

    @abstractmethod
    def trigger(self, row: Any, ti: Any) -> Any:
        """A context manager that gives the trigger, ready to run."""

    def dag_files(self, folder: Path) -> list[str]:
        from airflow.configuration import conf
        from airflow.utils.file import list_py_file_paths

        safe_mode = conf.getboolean("core", "dag_discovery_safe_mode")
        return list(list_py_file_paths(str(folder), safe_mode=safe_mode))

    def release_connections(self) -> None:
        """SQLite connections must not cross a fork."""
        settings.Session.remove()
        settings.engine.dispose()

    def time_out_triggers(self) -> None:
        from airflow.jobs.scheduler_job_runner import SchedulerJobRunner

        SchedulerJobRunner.check_trigger_timeouts(SimpleNamespace(log=logging.getLogger("airflow")))

    def _instantiate(self, row: Any) -> Any:
        module, _, name = row.classpath.rpartition(".")
        trigger = getattr(import_module(module), name)(**row.kwargs)
        trigger.trigger_id = row.id
        return trigger


class Airflow2(Airflow):
    def __init__(self) -> None:
        from airflow.exceptions import ParamValidationError
        from airflow.utils.log.secrets_masker import redact

        self.ParamError, self.redact = ParamValidationError, redact
        settings.MASK_SECRETS_IN_LOGS = True
        # Composer searches the dags folder ahead of its config and plugins folders.
        sys.path.remove(settings.DAGS_FOLDER)
        config = str(Path(settings.AIRFLOW_HOME, "config"))
        sys.path.insert(sys.path.index(config), settings.DAGS_FOLDER)
        # Every record goes to standard output, which a task points at its own log file.
        handler = logging.StreamHandler(sys.stdout)
        handler.setFormatter(logging.Formatter(settings.LOG_FORMAT))
        logging.getLogger().handlers = [handler]
        logging.getLogger("airflow.task").handlers = []

    def empty_bag(self, folder: Path) -> Any:
        from airflow.models import DagBag

        return DagBag(folder, include_examples=False, collect_dags=False)

    def register(self, bag: Any) -> None:
        bag.sync_to_db()

    def scheduler_dag(self, dag: Any) -> Any:
        return dag

    def create_run(self, dag: Any, date: datetime, conf: dict[str, Any]) -> Any:
        from airflow.utils import timezone
        from airflow.utils.state import DagRunState
        from airflow.utils.types import DagRunType

        date = timezone.coerce_datetime(date)
        return dag.create_dagrun(
            state=DagRunState.RUNNING,
            run_type=DagRunType.MANUAL,
            execution_date=date,
            data_interval=dag.timetable.infer_manual_data_interval(run_after=date),
            start_date=timezone.utcnow(),
            external_trigger=True,
            conf=conf,
        )

    def plugin_errors(self) -> dict[str, str]:
        return dict(import_module("airflow.plugins_manager").import_errors)

    def call_back_on_timeout(self, run: Any, dag: Any, session: Any) -> None:
        dag.handle_callback(run, success=False, reason="timed_out", session=session)

    def warm_up(self) -> None:
        from airflow import plugins_manager
        from airflow.listeners.listener import get_listener_manager

        plugins_manager.integrate_macros_plugins()
        get_listener_manager()

    def execute(self, ti: Any, task: Any) -> BaseException | None:
        try:
            # The scheduler has counted the slots. Counting again here would race with it.
            if ti.check_and_change_state_before_execution(ignore_all_deps=True):
                ti._run_raw_task()
        except BaseException as error:  # noqa: BLE001 (Airflow's timeout is not an Exception)
            if ti.state == "running":  # it failed before Airflow's own handling began
                ti.handle_failure(error)
            return error
        return None

    @contextmanager
    def trigger(self, row: Any, ti: Any) -> Iterator[Any]:
        trigger = self._instantiate(row)
        trigger.task_instance = ti
        yield trigger


class Airflow3(Airflow):
    _BUNDLE = "dags-folder"

    def __init__(self) -> None:
        from airflow.sdk._shared.secrets_masker import redact
        from airflow.sdk.exceptions import ParamValidationError

        self.ParamError, self.redact = ParamValidationError, redact

    def empty_bag(self, folder: Path) -> Any:
        from airflow.dag_processing.dagbag import BundleDagBag

        return BundleDagBag(
            folder, collect_dags=False, bundle_path=folder, bundle_name=self._BUNDLE
        )

    def register(self, bag: Any) -> None:
        from airflow.dag_processing.bundles.manager import DagBundlesManager
        from airflow.dag_processing.dagbag import sync_bag_to_db

        DagBundlesManager().sync_bundles_to_db()
        sync_bag_to_db(bag, self._BUNDLE, None)

    @cache  # noqa: B019 (there is one instance, and it lives as long as the process)
    def scheduler_dag(self, dag: Any) -> Any:
        from airflow.serialization.serialized_objects import DagSerialization

        serialized = DagSerialization.deserialize_dag(DagSerialization.serialize_dag(dag))
        serialized.on_success_callback = dag.on_success_callback
        serialized.on_failure_callback = dag.on_failure_callback
        return serialized

    def create_run(self, dag: Any, date: datetime, conf: dict[str, Any]) -> Any:
        from airflow.models import DagRun
        from airflow.sdk import timezone
        from airflow.utils.state import DagRunState
        from airflow.utils.types import DagRunTriggeredByType, DagRunType

        dag, date, now = self.scheduler_dag(dag), timezone.coerce_datetime(date), timezone.utcnow()
        when = {"run_type": DagRunType.MANUAL, "logical_date": date, "run_after": now}
        return dag.create_dagrun(
            **when,
            run_id=DagRun.generate_run_id(**when),
            state=DagRunState.RUNNING,
            data_interval=dag.timetable.infer_manual_data_interval(run_after=date),
            start_date=now,
            triggered_by=DagRunTriggeredByType.CLI,
            conf=conf,
        )

    def plugin_errors(self) -> dict[str, str]:
        return dict(import_module("airflow.plugins_manager").get_import_errors())

    def call_back_on_timeout(self, run: Any, dag: Any, session: Any) -> None:
        run.execute_dag_callbacks(dag, success=False, reason="timed_out")

    def warm_up(self) -> None:
        from airflow.sdk.execution_time.supervisor import in_process_api_server

        import_module("airflow.sdk.execution_time.task_runner")
        # Building the API's routes takes seconds. Its thread starts later, in the fork.
        in_process_api_server().app._cadwyn_initialize()

    def execute(self, ti: Any, task: Any) -> BaseException | None:
        from airflow.sdk.execution_time.supervisor import run_task_in_process

        ti.set_state("queued")
        error: BaseException | None = run_task_in_process(self._for_sdk(ti), task).error
        return error

    @contextmanager
    def trigger(self, row: Any, ti: Any) -> Iterator[Any]:
        import psutil
        import structlog
        from airflow.sdk.execution_time import supervisor

        # A trigger reads connections through a supervisor, as a task does.
        kind = supervisor.InProcessTestSupervisor
        process = {"pid": os.getpid(), "process": psutil.Process()}
        own = kind(
            id=ti.id, **process, process_log=structlog.get_logger(), client=kind._api_client()
        )
        own.comms = supervisor.InProcessSupervisorComms(supervisor=own)
        with supervisor.set_supervisor_comms(own.comms):
            trigger = self._instantiate(row)
            trigger.task_instance = self._for_sdk(ti)
            yield trigger

    def _for_sdk(self, ti: Any) -> Any:
        from airflow.sdk.api.datamodels._generated import TaskInstance

        names = ("id", "dag_id", "run_id", "task_id", "map_index", "try_number", "dag_version_id")
        return TaskInstance(**{name: getattr(ti, name) for name in names})


AIRFLOW: Airflow = Airflow2() if airflow.__version__.startswith("2.") else Airflow3()
