"""What the commands tell. None of it holds a private value."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from rehearse.release.plan import Change, Drift
from rehearse.release.records import kind_of
from rehearse.release.verify import Verified
from rehearse.runtime.parsing.history import DagChange


@dataclass(frozen=True)
class Step:
    key: str
    action: str
    before: str | None
    after: str | None

    @classmethod
    def of(cls, change: Change) -> Self:
        """An override's live value is hidden too: somebody may have put a password there."""
        is_public = kind_of(change.key) in {"packages", "pools"}
        after = change.after if is_public or kind_of(change.key) == "overrides" else None
        return cls(change.key, change.action, change.before if is_public else None, after)


@dataclass
class Plan:
    environment: str
    release: str
    commit: str
    changes: list[Step]
    drift: list[Drift]
    dags: list[DagChange]
    notes: list[str]
    refusals: list[str]
    """Why it cannot be applied, each with the next step."""

    applied: bool = False
    paused: list[str] = field(default_factory=list)
    awaiting_restart: list[str] = field(default_factory=list)
    """Plugins of which Airflow keeps the old code until it restarts. Those are not verified."""

    def conclude(self, verified: Verified) -> None:
        self.applied, self.paused, self.awaiting_restart = True, verified.paused, verified.held


@dataclass(frozen=True)
class Shipped:
    number: int
    action: str
    release: str
    commit: str
    subject: str
    who: str
    when: datetime
    outcome: str
    cause: str | None
    live: bool
