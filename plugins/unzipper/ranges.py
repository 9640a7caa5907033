"""Reads a stored file by ranges."""

import io
import zlib
from typing import TYPE_CHECKING

from unzipper.stores import Entry, Store

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK = 2 << 20


class RangeFile(io.RawIOBase):
    """A seekable file whose every read is one request."""

    def __init__(self, store: Store, entry: Entry) -> None:
        self._store = store
        self._entry = entry
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._entry.size)[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readall(self) -> bytes:
        return self.read(max(self._entry.size - self._position, 0))

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        stop = min(self._position + len(view), self._entry.size)
        if stop <= self._position:
            return 0
        data = self._store.read(self._entry, self._position, stop)
        view[: len(data)] = data
        self._position += len(data)
        return len(data)


def holds(store: Store, name: str, size: int, crc32: int) -> bool:
    """Whether a file of exactly this name has the content with that size and checksum."""
    entry = next(store.list(name), None)  # a disk that ignores case would fool `stat`
    if entry is None or (entry.name, entry.size) != (name, size):
        return False
    actual = 0
    for start in range(0, size, BLOCK):
        actual = zlib.crc32(store.read(entry, start, min(start + BLOCK, size)), actual)
    return actual == crc32
