"""Runs the project's DAG tests with Composer's own pytest."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rehearse.cloud.notices import Notify
from rehearse.errors import UsageError
from rehearse.processes.supervisor import Launch
from rehearse.project import Project
from rehearse.runtime.files import write_json
from rehearse.runtime.imports import libraries
from rehearse.runtime.interface import Announce
from rehearse.runtime.settings import database_values
from rehearse.runtime.stage import set_stage

_TAKES_A_PATH = re.compile(
    r"-[ckmop]|--(basetemp|cov.*|deselect|ignore.*|junit.*|log-file|rootdir)"
)


@contextmanager
def pytest_launch(
    project: Project,
    arguments: Sequence[str],
    docker: bool | None,
    announce: Announce,
    notify: Notify,
) -> Iterator[Launch]:
    """Paths among the arguments are relative to the project's root."""
    if not _names_tests(project, arguments):
        if not (project.root / project.config.tests).exists():
            raise UsageError(
                f"There is no folder {project.config.tests}.\n"
                'Create it, or name yours with tests = "..." at the top of rehearse.toml.'
            )
        arguments = [project.config.tests, *arguments]
    project.validate()
    with set_stage(project, docker, announce, notify, isolated=True) as stage:
        seed = stage.workspace.folder / "seed.json"
        settings = {
            "values": database_values(project),
            "secrets": project.values.hidden,
            "sources": project.sources,
            "preload": libraries(project.code, project.code),
            "logs": str(stage.workspace.logs),
        }
        write_json(seed, settings)
        variables = stage.variables | {"REHEARSE_SEED": str(seed), "PYTHONDONTWRITEBYTECODE": "1"}
        colour = ["--color=yes"] if sys.stdout.isatty() else []
        command = ["-P", "-u", "-m", "rehearse_agent.testing", *colour, *arguments]
        try:
            with stage.runtime.python(command, variables, stage.workspace, project.root) as launch:
                yield launch
        finally:
            seed.unlink()


def _names_tests(project: Project, arguments: Sequence[str]) -> bool:
    return any(
        (project.root / argument.partition("::")[0]).exists()
        for before, argument in zip(["", *arguments], arguments, strict=False)
        if not _TAKES_A_PATH.fullmatch(before)
    )
