"""Sends events to the tool, from the agent and from every process forked off it."""

import fcntl
import json
import os
import re
import tempfile
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .masking import Masker

_LONGEST_CAUSE = 4000
_FRAME = re.compile(r'File "(?P<path>[^"]+)", line (?P<line>\d+)(?:, in (?P<function>.+))?\n(.*)')


class Reporter:
    def __init__(self, gcs: Path, sources: Mapping[str, str], mask: Masker) -> None:
        # The pipe to the tool moves off standard output, where anything may be printed.
        self._pipe = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        self._among_processes = tempfile.TemporaryFile()  # noqa: SIM115 (held until exit)
        self._among_threads = threading.Lock()
        self._gcs = gcs
        self._sources = sources
        self.mask = mask

    def send(self, event: str, **fields: Any) -> None:
        line = json.dumps({"event": event, **fields})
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
            report, cause = error, _after_last_frame(error)
        frames = [
            {
                "path": source,
                "line": int(frame["line"]),
                "function": frame["function"] or "<module>",
                "source": self.mask(frame[4].strip()),
            }
            for frame in _FRAME.finditer(report)
            if (source := self.source_of(frame["path"]))
        ]
        cause = self.mask(f"{about}: {cause}" if about else cause)
        self.send("failure", task=task, cause=cause[:_LONGEST_CAUSE], frames=frames)

    def caution(self, text: str) -> None:
        self.send("caution", text=self.mask(text)[:_LONGEST_CAUSE])

    def source_of(self, path: str) -> str | None:
        return self._sources.get(path.removeprefix(f"{self._gcs}/"))


def _after_last_frame(report: str) -> str:
    frames = list(_FRAME.finditer(report))
    rest = report[frames[-1].start(4) :] if frames else report
    return re.sub(r"\A(?:[ \t].*\n)*", "", rest).strip()
