"""Keeps secrets out of everything that the agent and its tasks print or report."""

import io
import sys
from collections.abc import Callable, Iterable

_SHORTEST_SECRET = 4


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        worth_hiding = (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
        self._secrets = sorted(worth_hiding, key=len, reverse=True)
        self.airflows_own: Callable[[str], str] = str
        """Set once Airflow has loaded. It knows the passwords that tasks have fetched."""

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return self.airflows_own(text).encode(errors="replace").decode()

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
