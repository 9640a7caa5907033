"""Carries out the renames that a manifest announces, from whatever point they had reached."""

from functools import partial

from unzipper.concurrency import side_by_side
from unzipper.errors import NameTakenError, RefusedError
from unzipper.manifest import File, Manifest
from unzipper.ranges import holds
from unzipper.stores import Store


def finish_moves(destination: Store, manifest: Manifest) -> dict[str, Exception]:
    """Returns each name that could not be had, with the reason. Its file stays where it was."""
    if not (moving := {file.moving_to: file for file in manifest.files if file.moving_to}):
        return {}
    errors = list(side_by_side(partial(_move, destination), moving.values()))
    manifest.save(destination)
    return {name: error for name, error in zip(moving, errors, strict=True) if error}


def _move(destination: Store, file: File) -> Exception | None:
    target, file.moving_to = file.moving_to, None
    assert target
    if source := destination.stat(file.name):
        try:
            destination.link(source, target)
        except RefusedError as error:
            return error
        except NameTakenError as error:
            if not holds(destination, target, file.size, file.crc32):
                return error
        destination.delete(source)
    file.name = target
    return None
