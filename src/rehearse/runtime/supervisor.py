"""The one place that starts child processes. None outlives the block that started it."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_WATCHDOG = Path(__file__).with_name("watchdog.py")


@contextmanager
def supervised(
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stderr: IO[Any] | int = subprocess.PIPE,
) -> Iterator[subprocess.Popen[str]]:
    """Starts `command` with pipes for its input and output."""
    lifeline, held = os.pipe()
    try:
        process = subprocess.Popen(
            [sys.executable, "-I", _WATCHDOG, str(lifeline), *command],
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            errors="replace",
            pass_fds=[lifeline],
            start_new_session=True,  # Ctrl-C reaches this process alone, which then stops the rest
        )
    finally:
        os.close(lifeline)
    with process:
        try:
            yield process
        finally:
            os.close(held)
            process.wait()


def run_to_end(
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: str = "",
) -> subprocess.CompletedProcess[str]:
    with supervised(command, env=env, cwd=cwd) as process:
        stdout, stderr = process.communicate(stdin)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
