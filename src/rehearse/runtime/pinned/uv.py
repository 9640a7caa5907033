"""Calls uv, and tells apart the ways in which it fails."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import NormalizedName, canonicalize_name
from uv import find_uv_bin

from rehearse.composer.image import PYTHON
from rehearse.errors import RehearseError
from rehearse.processes.supervisor import Launch, run_to_end

Versions = dict[NormalizedName, str]

_UNAVAILABLE = {
    r"Failed to build `([\w.-]+)[^`]*`.*The build backend returned an error": (
        "it could not be built here; it needs a compiler and system headers"
    ),
    r"Because ([\w.-]+)==\S+ has no wheels with a matching": "it has no build for this platform",
}


class UvError(RehearseError):
    def __init__(self, report: str) -> None:
        super().__init__(
            f"Composer's packages could not be installed. uv says:\n\n{report.strip()}\n\n"
            "Check the network and the package index, then run the command again."
        )
        self.report = report.strip()
        self._one_line = " ".join(report.split())

    @property
    def is_conflict(self) -> bool:
        return "No solution found" in self._one_line

    @property
    def unknown(self) -> NormalizedName | None:
        """The package that no index has, if that was the trouble."""
        found = re.search(
            r"Because ([\w.-]+) was not found in the package registry", self._one_line
        )
        return canonicalize_name(found[1]) if found else None

    @property
    def unavailable(self) -> tuple[NormalizedName, str] | None:
        """The package that this machine cannot have, with the reason, if that was the trouble."""
        for pattern, reason in _UNAVAILABLE.items():
            if found := re.search(pattern, self._one_line):
                return canonicalize_name(found[1]), reason
        return None


@dataclass(frozen=True)
class Uv:
    venv: Path
    project: Path
    """uv reads a private index from a `uv.toml` here, or from its own variables."""

    def create(self) -> None:
        self._run("venv", "--no-project", "--python", PYTHON, self.venv)

    def install(self, versions: Versions) -> None:
        options = ["--no-deps", "--compile-bytecode", "--requirements", "-"]
        self._run("pip", "install", "--python", self.venv, *options, stdin=_lines(pinned(versions)))

    def install_apart(self, requirement: str, folder: Path, beside: Versions) -> None:
        """Into `folder`, at versions that agree with the environment's."""
        options: list[str | Path] = ["--target", folder, "--constraints", "-", requirement]
        self._run("pip", "install", "--python", self.venv, *options, stdin=_lines(pinned(beside)))

    def resolve(
        self, requirements: Iterable[str], prefer: Versions, exclude: Iterable[str]
    ) -> Versions:
        with tempfile.TemporaryDirectory() as scratch:
            (result := Path(scratch, "result.txt")).write_text(_lines(pinned(prefer)))
            (excludes := Path(scratch, "excludes.txt")).write_text(_lines(exclude))
            self._run(
                *("pip", "compile", "-", "--python", self.venv, "--no-header", "--no-annotate"),
                *("--output-file", result, "--excludes", excludes),
                stdin=_lines(requirements),
            )
            found = re.findall(r"^([\w.-]+)==(\S+)", result.read_text(), re.MULTILINE)
        return {canonicalize_name(name): version for name, version in found}

    def _run(self, *arguments: str | Path, stdin: str = "") -> None:
        command = [find_uv_bin(), "--color", "never", "--quiet", *arguments]
        env = os.environ | {"UV_NO_WRAP": "1"}
        if (done := run_to_end(Launch(command, env, self.project), stdin)).returncode:
            raise UvError(done.stderr)


def pinned(versions: Mapping[NormalizedName, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items()]


def _lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)
