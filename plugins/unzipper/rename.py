"""Gives each file the name that the team's rules and its content call for."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from unzipper.errors import UnzipperError
from unzipper.images import with_right_extension
from unzipper.manifest import File, Manifest, Unzipping, manifests
from unzipper.moves import finish_moves
from unzipper.names import clean, variants
from unzipper.stores import Store


class Rules:
    """Pairs of a regular expression and its replacement, applied in order to a file's own name."""

    def __init__(self, pairs: Iterable[Sequence[str]] = ()) -> None:
        self._rules = [_compile(pair) for pair in pairs]

    def name_for(self, file: File, folder: str) -> str:
        """Worked out from the member's name, so that no rule is ever applied twice."""
        parent, name = posixpath.split(clean(file.member))
        for pattern, replacement in self._rules:
            name = pattern.sub(replacement, name)
        path = posixpath.join(folder, parent, clean(name))
        return with_right_extension(path, file.image) if file.image else path


def rename(destination: Store, rules: Rules, of: Iterable[Unzipping] | None = None) -> int:
    """Renames the files of these archives, or of all. Returns how many got a new name."""
    return sum(_rename(destination, rules, manifest) for manifest in manifests(destination, of))


def _rename(destination: Store, rules: Rules, manifest: Manifest) -> int:
    before = [replace(file) for file in manifest.files]
    finish_moves(destination, manifest)
    for file in manifest.files:
        file.not_renamed = None
    taken: set[str] = set()
    # Nothing moves onto a name in use, so two files that swap names take a second round.
    while _announce_moves(destination, rules, manifest, taken):
        manifest.save(destination)
        taken.update(finish_moves(destination, manifest))
    pairs = list(zip(manifest.files, before, strict=True))
    if any(old.not_renamed and not file.not_renamed for file, old in pairs):
        manifest.save(destination)
    return sum(file.name != old.name for file, old in pairs)


def _announce_moves(destination: Store, rules: Rules, manifest: Manifest, taken: set[str]) -> bool:
    wishes = [(file, rules.name_for(file, manifest.folder)) for file in manifest.files]
    wishes = [
        (file, wanted) for file, wanted in wishes if file.name != wanted and not file.not_renamed
    ]
    if not wishes:
        return False
    taken = taken | {entry.name for entry in destination.list(f"{manifest.folder}/")}
    taken |= {file.name for file in manifest.files}
    for file, wanted in sorted(wishes, key=lambda wish: wish[0].name):
        best = next(name for name in variants(wanted) if name == file.name or name not in taken)
        if best != file.name:
            file.moving_to = best
            taken.add(best)
    return any(file.moving_to for file, _ in wishes)


def _compile(pair: Sequence[str]) -> tuple[re.Pattern[str], str]:
    try:
        pattern, replacement = [] if isinstance(pair, str) else pair
        re.sub(pattern, replacement, "")  # finds a bad replacement too, before any file moves
    except (re.error, ValueError, TypeError, IndexError) as error:
        raise UnzipperError(
            f"The rename rule {pair!r} is not valid: {error}. "
            "A rule is a regular expression and its replacement."
        ) from None
    return re.compile(pattern), replacement
