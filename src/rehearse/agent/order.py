"""What the tool asks of the agent."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


class RejectedError(Exception):
    """The order is wrong. The message names the cause and the next step."""


class AbandonedError(Exception):
    """The run cannot go on, and the cause has been reported."""


@dataclass(frozen=True, kw_only=True)
class Order:
    values: dict[str, Any] | None = None
    """The arguments of `seed`, unless the database has them already."""

    sources: dict[str, str] = field(default_factory=dict)
    """The repository's file for each name in Composer's bucket."""

    preload: dict[str, list[str]] | None = None
    """Where more orders will follow: the modules to keep imported, and names from each."""


@dataclass(frozen=True, kw_only=True)
class RunOrder(Order):
    dag_id: str
    logs: str
    conf: dict[str, Any] = field(default_factory=dict)
    date: str | None = None
    until: str | None = None
    """With this, `date` is the start of a range."""

    task: str | None = None
    """The one task to run. The database may hold the earlier run of `date`."""

    skip: list[str] = field(default_factory=list)
    parallelism: int = max(8, os.cpu_count() or 0)
    return_values: bool = False


@dataclass(frozen=True, kw_only=True)
class ParseOrder(Order):
    names: list[str]
    """Files of the dags folder, as Composer's bucket names them; and perhaps `plugins`."""

    timeout: float | None = None


def read_order(kind: str, **fields: Any) -> Order:
    return RunOrder(**fields) if kind == "run" else ParseOrder(**fields)


def saved_values() -> dict[str, Any]:
    """An order's `values` and the `secrets`, for the commands that get no order."""
    return dict(json.loads(Path(os.environ["REHEARSE_SEED"]).read_text(encoding="utf-8")))
