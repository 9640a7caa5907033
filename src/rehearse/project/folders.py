"""Maps the repository's files onto Composer's `dags`, `plugins` and `data` folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from rehearse.errors import UsageError
from rehearse.project.config import FILE_NAME, Folders, Source

FOLDERS = ("dags", "plugins", "data")

_NEVER_MAPPED = (".git", ".rehearse", ".venv", ".env", "__pycache__", "*.pyc", ".DS_Store")


def map_files(root: Path, folders: Folders) -> dict[PurePosixPath, Path]:
    """Each name in Composer's bucket, such as `dags/etl.py`, with the file that it comes from."""
    mapped: dict[PurePosixPath, Path] = {}
    for folder in FOLDERS:
        for source in _sources(root, folders, folder):
            excluded = [*folders.exclude, *source.exclude, *_NEVER_MAPPED]
            for file in walk(root / source.path, excluded):
                name = PurePosixPath(folder, source.to, file.relative_to(root / source.path))
                if mapped.setdefault(name, file) != file:
                    raise _clash(name, mapped[name].relative_to(root), file.relative_to(root))
    for name, file in mapped.items():
        if taken := next((parent for parent in name.parents if parent in mapped), None):
            raise _clash(taken, mapped[taken].relative_to(root), file.parent.relative_to(root))
    return mapped


def find_links(root: Path, folders: Folders) -> list[Path]:
    links = []
    for source in (source for folder in FOLDERS for source in _sources(root, folders, folder)):
        excluded = GitIgnoreSpec.from_lines([*folders.exclude, *source.exclude, *_NEVER_MAPPED])
        top = root / source.path
        candidates = (path for path in (top, *top.rglob("*")) if path.is_symlink())
        links += [link for link in candidates if not excluded.match_file(link.relative_to(top))]
    return links


def _sources(root: Path, folders: Folders, folder: str) -> tuple[Source, ...]:
    sources: tuple[Source, ...] | None = getattr(folders, folder)
    if sources is None:
        return (Source.model_validate({"from": folder}),) if (root / folder).is_dir() else ()
    for source in sources:
        if not (root / source.path).is_dir():
            raise UsageError(
                f"{FILE_NAME}  folders.{folder}: {source.path} is not a folder.\n"
                "Create it, or correct the entry."
            )
    return sources


def walk(top: Path, patterns: Iterable[str] = ()) -> Iterator[Path]:
    """The files below `top`, through links too, but for those that the patterns exclude."""
    excluded = GitIgnoreSpec.from_lines(patterns)
    for parent, subfolders, files in os.walk(top, followlinks=True):
        here = Path(parent)
        below = here.relative_to(top)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not excluded.match_file(f"{below / name}/")
            and not here.resolve().is_relative_to((here / name).resolve())  # a link that loops
        )
        for name in sorted(files):
            if not excluded.match_file(below / name) and (here / name).is_file():
                yield here / name


def _clash(name: PurePosixPath, first: Path, second: Path) -> UsageError:
    return UsageError(
        f"{first} and {second} would both become {name} in Composer.\n"
        f"Rename one, or use `to` or `exclude` under [folders] in {FILE_NAME}."
    )
