"""What the tool asks of the agent."""

from dataclasses import dataclass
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
    """The arguments of `seed`."""

    secrets: list[str]
    sources: dict[str, str]
    """The repository's file for each name in Composer's bucket."""
