"""Asks git about the project."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rehearse.errors import UsageError


class GitError(UsageError):
    pass


def git(root: Path, *arguments: str, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=root,
            env=env and os.environ | env,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise GitError("git is not on your PATH.\nInstall it.") from None
    if done.returncode:
        raise GitError(f"git says: {done.stderr.strip()}")
    return done.stdout


def commit_of(root: Path, ref: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
    except GitError as error:
        raise GitError(
            f"{ref} is not a commit here. {error}\n"
            "Correct the name, or fetch it: a shallow clone has only its latest commit."
        ) from None


@contextmanager
def checked_out(root: Path, commit: str) -> Iterator[Path]:
    """The project's root in a copy of that commit. The repository's own index is not touched."""
    top, _, below = git(root, "rev-parse", "--show-toplevel", "--show-prefix").partition("\n")
    with tempfile.TemporaryDirectory() as scratch:
        own_index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(Path(top), "read-tree", "--no-sparse-checkout", commit, env=own_index)
        as_committed = ["-c", "core.autocrlf=false", "-c", "core.eol=lf"]
        prefix = f"--prefix={scratch}/tree/"
        git(Path(top), *as_committed, "checkout-index", "--all", prefix, env=own_index)
        (copy := Path(scratch, "tree", below.removesuffix("\n"))).mkdir(parents=True, exist_ok=True)
        yield copy
