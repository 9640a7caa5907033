"""What the tool asks of the agent."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class RejectedError(Exception):
    """The order is wrong. The message names the cause and the next step."""


class AbandonedError(Exception):
    """The run cannot go on, and the cause has been reported."""


@dataclass(frozen=True)
class Order:
    dag_id: str
    conf: dict[str, Any]
    date: str | None
    parallelism: int
    values: dict[str, Any]
    """The arguments of `seed`, and the `secrets` to mask."""

    sources: dict[str, str]
    """The repository's file for each name in Composer's bucket."""


def saved_values() -> dict[str, Any]:
    """An order's `values`, for the commands whose standard input is not the tool's."""
    return dict(json.loads(Path(os.environ["REHEARSE_SEED"]).read_text(encoding="utf-8")))
