"""A folder on disk."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unzipper.errors import NameTakenError, RefusedError, StoreError
from unzipper.stores.interface import BOOKKEEPING, Entry, Stream

_BAD_NAME = {errno.ENAMETOOLONG, errno.ENOTDIR, errno.EILSEQ, errno.EINVAL}


class LocalStore:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self.address = f"{str(self._root).rstrip('/')}/"

    def list(self, prefix: str) -> Iterator[Entry]:
        top = self._root / prefix.rpartition("/")[0]
        for parent, folders, files in os.walk(top):
            here = f"{parent}/".removeprefix(self.address).lstrip("/")
            folders[:] = sorted(name for name in folders if (here + name).startswith(prefix))
            for name in sorted(files):
                if (here + name).startswith(prefix) and (entry := self.stat(here + name)):
                    yield entry

    def stat(self, name: str) -> Entry | None:
        path = self._root / name
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a long name)
            return None
        status = path.stat()
        return Entry(name, status.st_size, _version(status))

    def read(self, entry: Entry, start: int, stop: int) -> bytes:
        with self._failures(entry.name), (self._root / entry.name).open("rb") as file:
            if _version(os.fstat(file.fileno())) != entry.version:
                raise StoreError(f"{self.address}{entry.name} changed while it was being read.")
            file.seek(start)
            return file.read(stop - start)

    def write(
        self, name: str, stream: Stream, size: int, content_type: str, *, replace: bool = False
    ) -> None:
        with self._failures(name):
            draft = self._prepared(f"{BOOKKEEPING}/drafts/{secrets.token_hex(8)}")
            try:
                with draft.open("xb") as file:
                    shutil.copyfileobj(stream, file)
                if replace:
                    draft.replace(self._prepared(name))
                else:
                    self._prepared(name).hardlink_to(draft)  # unlike a rename, it never replaces
            finally:
                draft.unlink(missing_ok=True)

    def link(self, entry: Entry, name: str) -> None:
        with self._failures(name):
            self._prepared(name).hardlink_to(self._root / entry.name)

    def delete(self, entry: Entry) -> None:
        with self._failures(entry.name):
            (self._inside(entry.name)).unlink()

    def _inside(self, name: str) -> Path:
        path = self._root / name
        if not path.parent.resolve().is_relative_to(self._root):
            raise RefusedError("a link in the destination would lead it outside")
        return path

    def _prepared(self, name: str) -> Path:
        path = self._inside(name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            raise RefusedError("a file has the name of its folder") from None
        return path

    @contextmanager
    def _failures(self, name: str) -> Iterator[None]:
        try:
            yield
        except FileExistsError:
            raise NameTakenError(name) from None
        except OSError as error:
            if error.errno in _BAD_NAME:
                raise RefusedError(f"the disk cannot hold its name ({error.strerror})") from None
            raise StoreError(f"{self.address}{name}: {error.strerror}.") from error


def _version(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"
