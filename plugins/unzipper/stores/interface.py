"""What the unzipper needs from a place that holds files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

BOOKKEEPING = "_unzipper"
"""The folder of a destination that holds everything but the unzipped files."""


@dataclass(frozen=True)
class Entry:
    name: str
    size: int
    version: str
    """It changes whenever the content does."""

    gzipped: bool = False


class Stream(Protocol):
    def read(self, size: int = -1, /) -> bytes: ...
    def tell(self) -> int: ...
    def seek(self, position: int, /) -> int: ...


class Store(Protocol):
    """A folder. Names are relative to it, with `/` between their parts. Safe across threads."""

    @property
    def address(self) -> str:
        """Ends with `/`, so that `address + name` is a file's address."""

    def list(self, prefix: str) -> Iterator[Entry]:
        """All files, at any depth, whose names start with `prefix`."""

    def stat(self, name: str) -> Entry | None: ...

    def read(self, entry: Entry, start: int, stop: int) -> bytes:
        """Bytes of exactly that version of the file."""

    def write(
        self, name: str, stream: Stream, size: int, content_type: str, *, replace: bool = False
    ) -> None:
        """The file appears whole, and only once `stream` has been read to its end.

        Raises `NameTakenError` if it exists and is not to be replaced, and `RefusedError` if this
        store cannot hold the name.
        """

    def link(self, entry: Entry, name: str) -> None:
        """Gives the content a second name. Raises as `write` does."""

    def delete(self, entry: Entry) -> None: ...
