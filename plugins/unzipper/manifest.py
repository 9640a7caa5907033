"""The record of what became of one archive, kept under `_unzipper/` in the destination.

A manifest is JSON Lines: a line about the archive, then a line for each file.
"""

import hashlib
import io
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from unzipper.errors import RefusedError, UnzipperError
from unzipper.stores import Entry, Store
from unzipper.stores.interface import BOOKKEEPING

FORMAT = 1

_FOLDER = f"{BOOKKEEPING}/manifests/"

Unzipping = Sequence[str]
"""An archive's address, and the folder that it goes into."""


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

    not_renamed: str | None = None
    """Why it could not be given the name that it should have."""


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
        try:
            destination.write(self._name, stream, len(data), "application/x-ndjson", replace=True)
        except RefusedError as error:
            raise UnzipperError(
                f"{destination.address} cannot be a destination: {error}."
            ) from None

    @property
    def _name(self) -> str:
        label = re.sub(r"[^\w-]", "_", posixpath.basename(self.folder), flags=re.ASCII)[:60]
        return f"{_FOLDER}{label}.{_digest(self.archive)}.{_digest(self.folder)[:8]}.jsonl"


def manifests(destination: Store, of: Iterable[Unzipping] | None = None) -> Iterator[Manifest]:
    """These, whether stored yet or not, or else all that are stored."""
    if of is not None:
        return (Manifest.of(destination, *unzipping) for unzipping in of)
    stored = [entry for entry in destination.list(_FOLDER) if entry.name.endswith(".jsonl")]
    return (_read(destination, entry) for entry in stored)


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
