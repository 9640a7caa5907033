"""Finds the archives that a source names, and shares them out."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from unzipper.errors import UnzipperError
from unzipper.manifest import unzipped_names
from unzipper.names import clean
from unzipper.stores import ClientFactory, Entry, Store, open_store

_WILDCARD = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]/]+\]")
_MEANING = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ALL_ARCHIVES = "**/*.zip"


@dataclass(frozen=True)
class Archive:
    store: Store
    entry: Entry

    @property
    def address(self) -> str:
        return self.store.address + self.entry.name

    @property
    def folder(self) -> str:
        """Where its members go: its path below the source's fixed folder, less its suffix."""
        return clean(posixpath.splitext(self.entry.name)[0])


def find_archives(
    source: str, destination: Store, client: ClientFactory | None = None
) -> list[Archive]:
    """`source` is one archive, a folder (all the `.zip` files below it) or a pattern."""
    found = _search(source, client)
    inside = [archive for archive in found if archive.address.startswith(destination.address)]
    if inside:  # an archive that came out of another is a result, not more work
        results = {destination.address + name for name in unzipped_names(destination)}
        found = [archive for archive in found if archive.address not in results]
    if not found:
        raise UnzipperError(f"No archive matches {source}. Check the address and its wildcards.")
    return found


def spread(archives: Sequence[Archive], most: int) -> list[list[Archive]]:
    """At most `most` groups, about equal in bytes.

    Archives whose folders nest, such as `a.zip` and `a/b.zip`, stay together: they may want the
    same names, so they must take turns.
    """
    folders = {PurePosixPath(archive.folder) for archive in archives}
    clusters = defaultdict(list)
    for archive in archives:
        path = PurePosixPath(archive.folder)
        clusters[next(p for p in [*reversed(path.parents), path] if p in folders)].append(archive)
    groups: list[list[Archive]] = [[] for _ in range(min(most, len(clusters)))]
    loads = [0] * len(groups)
    for cluster in sorted(clusters.values(), key=_size, reverse=True):
        lightest = loads.index(min(loads))
        groups[lightest] += cluster
        loads[lightest] += _size(cluster) + 1
    return groups


def _size(archives: Sequence[Archive]) -> int:
    return sum(archive.entry.size for archive in archives)


def _search(source: str, client: ClientFactory | None) -> list[Archive]:
    """The plain readings come first, so that `photos [2024].zip` is just a name."""
    as_folder = open_store(source, client)
    if not re.fullmatch(r"gs://[^/]*|.*/", source):
        folder, name = _split_at(source, len(source))
        if entry := (store := open_store(folder, client)).stat(name):
            return [Archive(store, entry)]
    if found := _matching(as_folder, _ALL_ARCHIVES):
        return found
    if wildcard := _WILDCARD.search(source):
        folder, pattern = _split_at(source, wildcard.start())
        return _matching(open_store(folder, client), pattern)
    return []


def _split_at(source: str, position: int) -> tuple[str, str]:
    cut = source.rfind("/", 0, position) + 1
    return source[:cut] or ".", source[cut:]


def _matching(store: Store, pattern: str) -> list[Archive]:
    literals, wildcards = _WILDCARD.split(pattern), [*_WILDCARD.findall(pattern), ""]
    expression = "".join(
        re.escape(literal) + _meaning(wildcard)
        for literal, wildcard in zip(literals, wildcards, strict=True)
    )
    try:
        matcher = re.compile(re.sub(r"(?i)\\\.zip$", r"(?i:\\.zip)", expression), re.DOTALL)
    except re.error as error:
        raise UnzipperError(f"{pattern} is not a valid pattern: {error.msg}.") from None
    return [
        Archive(store, entry)
        for entry in store.list(literals[0])
        if matcher.fullmatch(entry.name)
        and not entry.name.endswith("/")
        and not posixpath.basename(entry.name).startswith("._")  # macOS's attribute files
    ]


def _meaning(wildcard: str) -> str:
    if wildcard.startswith("["):
        negated = wildcard.startswith("[!")
        members = re.escape(wildcard[1 + negated : -1]).replace(r"\-", "-")
        return f"[{'^/' * negated}{members}]"
    return _MEANING.get(wildcard, "")
