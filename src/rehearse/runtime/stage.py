"""Sets up all that one run of Airflow needs, for `run` and for `test`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rehearse.cloud.notices import Notify
from rehearse.cloud.serving import in_background
from rehearse.cloud.stand_ins import Placement, stand_ins
from rehearse.project import Project
from rehearse.runtime.choice import runtime_for
from rehearse.runtime.database import create_database
from rehearse.runtime.docker.storage import cluster_storage
from rehearse.runtime.interface import Announce, Runtime
from rehearse.runtime.settings import task_variables
from rehearse.runtime.workspace import Workspace, new_workspace


@dataclass(frozen=True)
class Stage:
    runtime: Runtime
    workspace: Workspace
    variables: dict[str, str]


@contextmanager
def set_stage(
    project: Project, docker: bool | None, announce: Announce, notify: Notify
) -> Iterator[Stage]:
    """The steps that can wait for minutes come last, so that a mistake shows at once."""
    project.validate()
    with new_workspace(project) as workspace:
        place = Placement(
            trust_bundle=workspace.folder / "trusted.pem",
            mail=workspace.folder / "mail",
            storage_elsewhere=cluster_storage(project.state),
        )
        with in_background(stand_ins(project, place, notify)) as wiring:
            runtime = runtime_for(project, docker, announce)
            create_database(runtime, workspace, announce)
            layout = runtime.layout(workspace)
            variables = task_variables(project, layout, wiring.seen_as(runtime.loopback))
            yield Stage(runtime, workspace, variables)
