"""Each module has one function, `find`, from the facts to its findings."""

from collections.abc import Callable, Iterable

from rehearse.checks.findings import Finding
from rehearse.checks.rules import (
    clusters,
    configs,
    history,
    ids,
    imports,
    keys,
    overrides,
    parse_time,
    plugins,
    pods,
    pools,
    ruff,
    skips,
    start_dates,
    targets,
    templates,
    variables,
)
from rehearse.checks.subject import Subject

RULES: list[Callable[[Subject], Iterable[Finding]]] = [
    *(imports.find, parse_time.find, ids.find, configs.find),
    *(skips.find, start_dates.find, targets.find, templates.find, pools.find, clusters.find),
    *(overrides.find, variables.find, plugins.find, keys.find),
    *(pods.find, history.find, ruff.find),
]
