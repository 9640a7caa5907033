"""Reads an archive's directory and members by ranges, with no copy of the archive."""

import io
import lzma
import stat
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from unzipper.errors import RefusedError
from unzipper.ranges import BLOCK, RangeFile
from unzipper.source import Archive

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_MAGIC = b"PK\x03\x04"
_HEADER_ALLOWANCE = 2048
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_DOS_FOLDER = 0x10
_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA}
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, OSError)


@dataclass(frozen=True)
class Member:
    name: str
    occurrence: int
    """0, unless an earlier member has the same name."""

    info: zipfile.ZipInfo

    @property
    def is_clutter(self) -> bool:
        parts = self.name.replace("\\", "/").split("/")
        is_link = stat.S_ISLNK(self.info.external_attr >> 16)
        return is_link or "__MACOSX" in parts or parts[-1] == ".DS_Store"


def read_members(archive: Archive) -> list[Member]:
    """All but the folders."""
    if archive.entry.gzipped:
        raise RefusedError("it is stored with Content-Encoding: gzip, which rules out ranged reads")
    try:
        with zipfile.ZipFile(file := RangeFile(archive.store, archive.entry)) as directory:
            infos = directory.infolist()
        # One damaged length makes zipfile pass over the members after it without a word.
        stated = zipfile._EndRecData(file)[zipfile._ECD_ENTRIES_TOTAL]  # type: ignore[attr-defined]
        if stated not in (len(infos), len(infos) % 0x10000, 0xFFFF):
            raise zipfile.BadZipFile
        # Of an archive that is cut short, zipfile may find the directory of a zip inside it.
        file.seek(0)
        if all(info.header_offset for info in infos) and file.read(4) == _MAGIC:
            raise zipfile.BadZipFile
    except (*_DAMAGE, ValueError, NotImplementedError):
        if RangeFile(archive.store, archive.entry).read(2) == b"PK":
            raise RefusedError("it is cut short or damaged; have it sent again") from None
        raise RefusedError("it is not a zip archive") from None
    members, seen = [], Counter[str]()
    for info in infos:
        name = _name(info)
        is_folder = name.endswith(("/", "\\")) or info.external_attr & _DOS_FOLDER
        if info.file_size or not is_folder:
            members.append(Member(name, seen[name], info))
            seen[name] += 1
    return members


class MemberStream:
    """A member's content. The read that reaches its end raises instead if the CRC is wrong."""

    def __init__(self, archive: Archive, member: Member) -> None:
        info = member.info
        if info.flag_bits & _ENCRYPTED:
            raise RefusedError("it is encrypted")
        if info.compress_type not in _METHODS:
            method = zipfile.compressor_names.get(info.compress_type, info.compress_type)  # type: ignore[attr-defined]
            raise RefusedError(f"its compression method, {method}, is not supported")
        block = min(info.compress_size + _HEADER_ALLOWANCE, BLOCK)
        file = io.BufferedReader(RangeFile(archive.store, archive.entry), block)
        with _damage_refused():
            file.seek(info.header_offset)
            magic, name_length, extra_length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
            if magic != _MAGIC:
                raise zipfile.BadZipFile("no header where the directory says")
            listed = info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8_NAME else "cp437")
            if file.read(name_length).replace(b"\\", b"/") != listed.replace(b"\\", b"/"):
                raise zipfile.BadZipFile("its header has another name")
            file.seek(extra_length, io.SEEK_CUR)
        self._content = zipfile.ZipExtFile(file, "r", info)
        self._size = info.file_size

    def peek(self, size: int) -> bytes:
        with _damage_refused():
            return self._content.peek(size)

    def read(self, size: int = -1, /) -> bytes:
        with _damage_refused():
            data = self._content.read(size)
            if (size < 0 or len(data) < size) and self.tell() != self._size:
                raise zipfile.BadZipFile("shorter than the directory says")
        return data

    def tell(self) -> int:
        return self._content.tell()

    def seek(self, position: int, /) -> int:
        return self._content.seek(position)


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        detail = "bad CRC" if "CRC" in str(error) else str(error) or "it ends early"
        raise RefusedError(f"its data is damaged ({detail})") from None


def _name(info: zipfile.ZipInfo) -> str:
    if not info.flag_bits & _UTF8_NAME:  # macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            return info.orig_filename.encode("cp437").decode()
    return info.orig_filename
