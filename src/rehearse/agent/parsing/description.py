"""Turns Airflow's objects into the plain facts that the tool's rules work on."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from airflow.configuration import conf
from airflow.timetables.base import TimeRestriction

from ..versions import AIRFLOW
from .observer import Observer
from .pods import describe_pod
from .templates import Templates

_RUNS_COUNTED = 100
_ARGUMENTS = (
    *("trigger_dag_id", "external_dag_id", "external_task_id", "external_task_ids"),
    *("external_task_group_id", "allowed_states", "skipped_states", "failed_states"),
    *("ignore_downstream_trigger_rules", "cluster_name"),
)


def describe_dag(dag: Any, stored: dict[str, Any], observer: Observer) -> dict[str, Any]:
    timetable, templates = AIRFLOW.timetable(dag), Templates(dag)
    starts = [start for start in (dag.start_date, *(t.start_date for t in dag.tasks)) if start]
    zone = f" in {dag.timezone.name}" if timetable.periodic and dag.timezone.name != "UTC" else ""
    return {
        "id": dag.dag_id,
        "place": observer.place_of(dag),
        "schedule": f"{timetable.summary}{zone}",
        "timetable": type(timetable).__name__,
        "catchup": bool(dag.catchup and timetable.periodic),
        "starts_at_the_clock": any(start.microsecond for start in starts),
        "backlog": _backlog(timetable, min(starts), dag.end_date) if dag.catchup and starts else 0,
        "unread_doc": doc if (doc := dag.doc_md or "").endswith(".md") and " " not in doc else None,
        "bad_config": observer.mask(dag.description or "") if "bad-config" in dag.tags else None,
        "scheduled_on": _assets(stored, "target", dag.dag_id),
        "updates": _assets(stored, "source", dag.dag_id),
        "groups": list(dag.task_group_dict),
        "tasks": [_describe_task(task, templates, observer) for task in dag.tasks],
    }


def describe_options() -> dict[str, dict[str, str]]:
    """The type of each option that this Airflow and its providers know, by section."""
    from airflow.providers_manager import ProvidersManager

    ProvidersManager().initialize_providers_configuration()
    known = {
        section: {name: option.get("type") or "string" for name, option in of["options"].items()}
        for section, of in conf.configuration_description.items()
    }
    for section, name, _ in conf.deprecated_options.values():
        known.setdefault(section, {}).setdefault(name, "string")
    for section, (former, _) in conf.deprecated_sections.items():
        known[former] = known.get(section, {}) | known.get(former, {})
    return known


def _assets(stored: dict[str, Any], own_end: str, dag_id: str) -> list[str]:
    """Datasets too, which is Airflow 2's word, and aliases of either."""
    links = (link for link in stored.get("dag_dependencies", ()) if link[own_end] == dag_id)
    kinds = ("asset", "dataset")
    found = (link for link in links if link["dependency_type"].startswith(kinds))
    return sorted({link.get("label") or link["dependency_id"] for link in found})


def _describe_task(task: Any, templates: Templates, observer: Observer) -> dict[str, Any]:
    is_mapped = hasattr(task, "partial_kwargs")
    operator: Any = task.operator_class if is_mapped else type(task)
    given = task.partial_kwargs if is_mapped else vars(task)
    arguments = {name: given[name] for name in _ARGUMENTS if _is_plain(given.get(name))}
    if "idle_delete_ttl" in (config := str(given.get("cluster_config"))) or "auto_delete" in config:
        arguments["deletes_itself"] = True
    return {
        "id": task.task_id,
        "place": observer.place_of(task),
        "kinds": _kinds(operator),
        "upstream": sorted(task.upstream_task_ids),
        "trigger_rule": getattr(task.trigger_rule, "value", task.trigger_rule),
        "pool": task.pool,
        "pool_slots": task.pool_slots,
        "depends_on_past": bool(task.depends_on_past),
        "arguments": arguments,
        "pod": describe_pod(_kinds(operator), given, is_mapped=is_mapped),
        "templates": [
            (kind, observer.mask(detail), place)
            for kind, detail, place in templates.problems(task, given)
        ],
    }


@cache
def _kinds(operator: type) -> list[str]:
    names = [kind.__name__ for kind in operator.__mro__]
    return names[: names.index("BaseOperator")] or names[:1]


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, str) for item in value)
    return isinstance(value, str | bool)


def _backlog(timetable: Any, start: datetime, end: datetime | None) -> int:
    """The runs that catch-up would launch. Past the first hundred, at the pace of those."""
    if not timetable.periodic:
        return 0
    until, interval = min(filter(None, [end, datetime.now(UTC)])), None
    for count in range(_RUNS_COUNTED):
        run = timetable.next_dagrun_info(
            last_automated_data_interval=interval, restriction=TimeRestriction(start, end, True)
        )
        if run is None or run.run_after > until:
            return count
        interval = run.data_interval
    counted = run.run_after.timestamp() - start.timestamp()
    return round(_RUNS_COUNTED * (until.timestamp() - start.timestamp()) / max(counted, 1))
