"""What the stand-ins tell the user about a task's traffic."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Refusal:
    host: str
    message: str


@dataclass(frozen=True)
class Mail:
    sender: str
    recipients: tuple[str, ...]
    subject: str
    path: Path


Notify = Callable[[Refusal | Mail], None]
