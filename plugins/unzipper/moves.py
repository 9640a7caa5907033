"""Carries out the renames that a manifest announces, from whatever point they had reached."""

from functools import partial

from unzipper.concurrency import side_by_side
from unzipper.errors import NameTakenError, RefusedError
from unzipper.manifest import File, Manifest
from unzipper.ranges import holds
from unzipper.stores import Store


def finish_moves(destination: Store, manifest: Manifest) -> list[str]:
    """Returns the names that turned out to be taken. Their files stay where they were."""
    if not (moving := [file for file in manifest.files if file.moving_to]):
        return []
    taken = [name for name in side_by_side(partial(_move, destination), moving) if name]
    manifest.save(destination)
    return taken


def _move(destination: Store, file: File) -> str | None:
    target, file.moving_to = file.moving_to, None
    assert target
    if source := destination.stat(file.name):
        try:
            destination.link(source, target)
        except RefusedError as error:
            file.not_renamed = str(error)
            return None
        except NameTakenError:
            if not holds(destination, target, file.size, file.crc32):
                return target
        destination.delete(source)
    file.name = target
    return None
