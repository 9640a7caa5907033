"""What Beam's and Dataproc's operators need offline: a local runner, and the job's output."""

import functools
import logging
import os
from collections.abc import Callable
from typing import Any

# What `DirectRunner` uses for a batch job. Under that name, Beam first tries to download Prism.
_DIRECT = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"

log = logging.getLogger("airflow.task")


def adapt(task: Any) -> None:
    if "STORAGE_EMULATOR_HOST" not in os.environ:  # with --cloud, jobs go to Google
        return
    operator = task.operator_class if hasattr(task, "partial_kwargs") else type(task)
    for kind in getattr(operator, "__mro__", ()):
        for name, wrapper in _WRAPPERS.get(kind.__name__, {}).items():
            if not hasattr(method := vars(kind)[name], "is_adapted"):
                setattr(kind, name, _around(method, wrapper))


def _around(method: Any, wrapper: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def adapted(task: Any, *rest: Any, **named: Any) -> Any:
        return wrapper(task, lambda: method(task, *rest, **named), named.get("event"))

    adapted.is_adapted = True  # type: ignore[attr-defined]
    return adapted


def _run_directly(task: Any, proceed: Callable[[], Any], event: None) -> Any:
    if task.runner.lower() in {"dataflowrunner", "directrunner"}:
        log.info("Rehearse runs this %s job here, on Beam's direct runner.", task.runner)
        task.runner = _DIRECT
        task.default_pipeline_options = {
            "project": os.environ["GCP_PROJECT"],
            **task.default_pipeline_options,
        }
    return proceed()


def _then_show_output(task: Any, proceed: Callable[[], Any], event: Any) -> Any:
    try:
        return proceed()
    finally:
        if job_id := (event or {}).get("job_id") or task.job_id:
            _show_output(task, job_id)


def _show_output(task: Any, job_id: str) -> None:
    from airflow.providers.google.cloud.hooks.dataproc import DataprocHook
    from airflow.providers.google.cloud.hooks.gcs import GCSHook

    hook = task.hook or DataprocHook(gcp_conn_id=task.gcp_conn_id)
    job = hook.get_job(job_id=job_id, project_id=task.project_id, region=task.region)
    if job.status.state.name in {"DONE", "ERROR"}:
        bucket, _, prefix = job.driver_output_resource_uri.removeprefix("gs://").partition("/")
        client = GCSHook(gcp_conn_id=task.gcp_conn_id).get_conn()
        for blob in (
            client.list_blobs(bucket, prefix=prefix) if client.lookup_bucket(bucket) else ()
        ):
            log.info("The job's output:\n%s", blob.download_as_bytes().decode(errors="replace"))


_WRAPPERS: dict[str, dict[str, Callable[..., Any]]] = {
    "BeamRunPythonPipelineOperator": {"execute": _run_directly},
    "DataprocSubmitJobOperator": {
        "execute": _then_show_output,
        "execute_complete": _then_show_output,
    },
}
