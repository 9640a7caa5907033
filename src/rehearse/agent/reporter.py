"""Sends events to the tool, from the agent and from every process forked off it."""

import fcntl
import json
import os
import tempfile
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .masking import Masker
from .tracebacks import FRAME, cause_in

_LONGEST_CAUSE = 4000


class Reporter:
    def __init__(self, gcs: Path, mask: Masker) -> None:
        # The pipe to the tool moves off standard output, where anything may be printed.
        self._pipe = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        self._among_processes = tempfile.TemporaryFile()  # noqa: SIM115 (held until exit)
        self._among_threads = threading.Lock()
        self._gcs = gcs
        self.sources: Mapping[str, str] = {}
        """The repository's file for each name in Composer's bucket."""
        self.mask = mask

    def send(self, event: str, **fields: Any) -> None:
        line = json.dumps({"event": event, **fields}, default=str)
        with self._among_threads:
            fcntl.lockf(self._among_processes, fcntl.LOCK_EX)
            try:
                print(line, file=self._pipe, flush=True)
            finally:
                fcntl.lockf(self._among_processes, fcntl.LOCK_UN)

    def failure(self, task: str | None, error: BaseException | str, about: str = "") -> None:
        """`error` may be a traceback as text, which is how Airflow keeps an import error."""
        if isinstance(error, BaseException):
            report = "".join(traceback.format_exception(error))
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        else:
            report, cause = error, cause_in(error)
        frames = [
            {
                "path": source,
                "line": int(frame["line"]),
                "function": frame["function"] or "<module>",
                "source": self.mask((frame["source"] or "").strip()),
            }
            for frame in FRAME.finditer(report)
            if (source := self.source_of(frame["path"]))
        ]
        cause = self.mask(f"{about}: {cause}" if about else cause)
        self.send("failure", task=task, cause=cause[:_LONGEST_CAUSE], frames=frames)

    def begin_a_new_line(self) -> None:
        """A process that was killed may have left half of one."""
        print(file=self._pipe, flush=True)

    def caution(self, text: str) -> None:
        self.send("caution", text=self.mask(text)[:_LONGEST_CAUSE])

    def source_of(self, path: str) -> str | None:
        return self.sources.get(path.removeprefix(f"{self._gcs}/"))
