"""The record of what became of one archive, kept under `_unzipper/` in the destination.

A manifest is JSON Lines: a line about the archive, then a line for each file.
"""

import hashlib
import io
import json
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from unzipper.errors import UnzipperError
from unzipper.stores import Entry, Store
from unzipper.stores.interface import BOOKKEEPING

FORMAT = 1

_FOLDER = f"{BOOKKEEPING}/manifests/"


@dataclass(slots=True)
class File:
    member: str
    """Its name in the archive."""

    occurrence: int
    name: str
    """Its name now, below the destination."""

    size: int
    crc32: int
    image: str | None
    """The image type that its content shows."""

    moving_to: str | None = None
    """Set before a rename begins, so that one that was cut off can be finished."""


@dataclass
class Manifest:
    archive: str
    folder: str
    version: str | None = None
    refused: list[str] = field(default_factory=list)
    """Why the archive, or each of some members, could not be unzipped."""

    skipped: int = 0
    files: list[File] = field(default_factory=list)

    @classmethod
    def of(cls, destination: Store, archive: str, folder: str) -> "Manifest":
        """The stored manifest, or an empty one."""
        entry = destination.stat((empty := cls(archive, folder))._name)
        return _read(destination, entry) if entry else empty

    def save(self, destination: Store) -> None:
        head = {"format": FORMAT} | {k: v for k, v in vars(self).items() if k != "files"}
        lines = [head, *({key: getattr(f, key) for key in File.__slots__} for f in self.files)]
        data = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        stream = io.BytesIO(data)
        destination.write(self._name, stream, len(data), "application/x-ndjson", replace=True)

    @property
    def _name(self) -> str:
        label = re.sub(r"[^\w-]", "_", posixpath.basename(self.folder), flags=re.ASCII)[:60]
        return f"{_FOLDER}{label}.{_digest(self.archive)}.{_digest(self.folder)[:8]}.jsonl"


def manifests(destination: Store, archives: Collection[str] | None = None) -> Iterator[Manifest]:
    """The manifests of the archives with these addresses, or all."""
    wanted = None if archives is None else set(map(_digest, archives))
    for entry in list(destination.list(_FOLDER)):
        found = re.search(r"\.(\w+)\.\w+\.jsonl$", entry.name)
        if found and (wanted is None or found[1] in wanted):
            yield _read(destination, entry)


def unzipped_names(destination: Store) -> set[str]:
    """Every name that some manifest claims."""
    files = (file for manifest in manifests(destination) for file in manifest.files)
    return {name for file in files for name in (file.name, file.moving_to) if name}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _read(destination: Store, entry: Entry) -> Manifest:
    address = destination.address + entry.name
    try:
        head, *files = map(json.loads, destination.read(entry, 0, entry.size).splitlines())
        if (version := head.pop("format")) != FORMAT:
            raise UnzipperError(
                f"{address} has format {version}, and this unzipper reads format {FORMAT}. "
                "Upgrade the unzipper."
            )
        return Manifest(**head, files=[File(**file) for file in files])
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UnzipperError(
            f"{address} is damaged. Delete it and the archive's folder to unzip that afresh."
        ) from None
