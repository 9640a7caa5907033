"""Keeps secrets out of everything that the agent and its tasks print or report."""

import io
import sys
from collections.abc import Callable, Iterable
from pathlib import Path


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = list(secrets)
        self.airflows_own: Callable[[str], str] = str
        """Set once Airflow has loaded. It knows the passwords that tasks have fetched."""

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return self.airflows_own(text).encode(errors="replace").decode()

    def scrub(self, log: Path) -> None:
        """For what a task's subprocess wrote. In place, since something may still be appending."""
        if self._secrets and log.exists():
            with log.open("r+b") as file:
                written = file.read()
                for secret in (secret.encode(errors="replace") for secret in self._secrets):
                    written = written.replace(secret, b"***".ljust(len(secret)))
                file.seek(0)
                file.write(written)

    def cover_standard_streams(self) -> None:
        sys.stdout, sys.stderr = _Masked(1, self), _Masked(2, self)


class _Masked(io.TextIOWrapper):
    def __init__(self, descriptor: int, mask: Masker) -> None:
        file = io.FileIO(descriptor, "w", closefd=False)
        super().__init__(file, encoding="utf-8", write_through=True)
        self._mask = mask

    def write(self, text: str) -> int:
        super().write(self._mask(text))
        return len(text)
