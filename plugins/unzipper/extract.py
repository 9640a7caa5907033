"""Unzips archives. Running it again writes only what is missing or has changed."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from unzipper import images
from unzipper.concurrency import side_by_side
from unzipper.errors import NameTakenError, RefusedError, StoreError
from unzipper.manifest import File, Manifest, unzipped_names
from unzipper.moves import finish_moves
from unzipper.names import clean, variants
from unzipper.ranges import holds
from unzipper.source import Archive
from unzipper.stores import Store
from unzipper.stores.interface import BOOKKEEPING
from unzipper.zip_reader import Member, MemberStream, read_members

Progress = Callable[[int, int], None]
"""Hears how many of how many bytes of archives are done."""


@dataclass(frozen=True)
class Extracted:
    manifest: Manifest
    written: int
    """How many files this call wrote. The manifest lists the earlier ones too."""


def extract(
    archives: Sequence[Archive], destination: Store, progress: Progress = lambda *_: None
) -> list[Extracted]:
    """A bad archive is noted in its manifest. A store's failure is raised at the end."""
    results, failures = [], []
    done, total = 0, sum(archive.entry.size for archive in archives)
    for archive in archives:
        try:
            extraction = _Extraction(archive, destination)
            for position in extraction.run():
                progress(done + position, total)
            results.append(Extracted(extraction.manifest, extraction.written))
        except StoreError as error:
            failures.append(error)
        done += archive.entry.size
        progress(done, total)
    if failures:
        raise failures[0]
    return results


class _Extraction:
    def __init__(self, archive: Archive, destination: Store) -> None:
        self._archive = archive
        self._destination = destination
        self.manifest = Manifest.of(destination, archive.address, archive.folder)
        finish_moves(destination, self.manifest)
        self._existing = {entry.name for entry in destination.list(f"{archive.folder}/")}
        self._known = {(file.member, file.occurrence): file for file in self.manifest.files}
        self._reserved = {file.name for file in self.manifest.files}
        self._lock = threading.Lock()
        self.written = 0

    def run(self) -> Iterator[int]:
        """Yields how far into the archive it has come."""
        before = self.manifest
        version = self._archive.entry.version
        if before.version == version and not before.refused and self._reserved <= self._existing:
            return
        files = {key: file for key, file in self._known.items() if file.name in self._existing}
        members, refused = [], []
        try:
            if self._archive.folder.partition("/")[0] == BOOKKEEPING:
                raise RefusedError(
                    f"the folder {BOOKKEEPING} is for bookkeeping; rename the archive"
                )
            members = read_members(self._archive)
        except RefusedError as error:
            refused.append(str(error))
        wanted = [member for member in members if not member.is_clutter]
        position = 0
        for member, result in zip(
            wanted, side_by_side(self._place, self._plan(wanted)), strict=True
        ):
            if isinstance(result, File):
                files[member.name, member.occurrence] = result
            else:
                refused.append(f"{member.name}: {result}")
            position += member.info.compress_size
            yield min(position, self._archive.entry.size)
        skipped = len(members) - len(wanted)
        self.manifest = replace(
            before, version=version, refused=refused, skipped=skipped, files=[*files.values()]
        )
        if self.manifest != before:
            self.manifest.save(self._destination)

    def _plan(self, members: Sequence[Member]) -> list[tuple[Member, str]]:
        """Own names are handed out before numbered ones, so that `a-2.jpg` stays `a-2.jpg`."""
        names = {}
        for member in members:
            if known := self._known.get((member.name, member.occurrence)):
                names[member] = known.name
            elif (own := self._own_name(member)) not in self._reserved:
                self._reserved.add(own)
                names[member] = own
        return [(member, names.get(member) or self._reserve(member)) for member in members]

    def _place(self, planned: tuple[Member, str]) -> File | RefusedError:
        member, name = planned
        try:
            if known := self._known.get((member.name, member.occurrence)):
                unchanged = (known.size, known.crc32) == (member.info.file_size, member.info.CRC)
                if unchanged and name in self._existing:
                    return known
                return self._write(member, name, replace=True)
            while not (file := self._claim(member, name)):
                name = self._reserve(member)
        except RefusedError as error:
            return error
        return file

    def _claim(self, member: Member, name: str) -> File | None:
        if name not in self._existing:
            with suppress(NameTakenError):
                return self._write(member, name, replace=False)
        # The same content, in no manifest, is this member from a try that was cut off.
        size, crc32 = member.info.file_size, member.info.CRC
        if name not in self._claimed and holds(self._destination, name, size, crc32):
            return _describe(member, name, MemberStream(self._archive, member))
        return None

    def _write(self, member: Member, name: str, *, replace: bool) -> File:
        stream = MemberStream(self._archive, member)
        file = _describe(member, name, stream)
        content_type = file.image or images.type_by_name(name)
        self._destination.write(name, stream, file.size, content_type, replace=replace)
        with self._lock:
            self.written += 1
        return file

    def _own_name(self, member: Member) -> str:
        return f"{self._archive.folder}/{clean(member.name)}"

    def _reserve(self, member: Member) -> str:
        with self._lock:
            name = next(n for n in variants(self._own_name(member)) if n not in self._reserved)
            self._reserved.add(name)
        return name

    @cached_property
    def _claimed(self) -> set[str]:
        return unzipped_names(self._destination)


def _describe(member: Member, name: str, stream: MemberStream) -> File:
    image = images.image_type(stream.peek(images.HEAD))
    return File(member.name, member.occurrence, name, member.info.file_size, member.info.CRC, image)
