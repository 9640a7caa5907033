"""Runs one DAG in the pinned environment, against the stand-ins."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rehearse.cloud.offline import offline_cloud
from rehearse.cloud.serving import in_background
from rehearse.composer.environment import DEFAULT_CONNECTIONS
from rehearse.errors import RehearseError, UsageError
from rehearse.project import Project
from rehearse.runtime.database import create_database
from rehearse.runtime.events import AGENT_EVENT, AgentEvent, Event, Rejection, Step
from rehearse.runtime.outcome import Outcome
from rehearse.runtime.pinned import PinnedEnvironment, pinned_environment
from rehearse.runtime.settings import task_variables
from rehearse.runtime.supervisor import supervised
from rehearse.runtime.workspace import Workspace, new_workspace

_BUILT_IN_CONNECTIONS = {
    **dict.fromkeys(DEFAULT_CONNECTIONS, "google-cloud-platform://"),
    "smtp_default": "smtp://localhost:587?disable_ssl=true&from_email=airflow%40localhost",
}


@dataclass(frozen=True)
class RunRequest:
    dag_id: str
    conf: Mapping[str, Any] = field(default_factory=dict)
    date: datetime | None = None
    parallelism: int = max(8, os.cpu_count() or 0)


def run_dag(project: Project, request: RunRequest, listener: Callable[[Event], None]) -> Outcome:
    """`listener` hears each event as it happens, one at a time."""
    started = time.monotonic()
    order = _order(project, request)  # reads the whole project, so mistakes show before any wait

    def announce(description: str) -> None:
        listener(Step(description))

    environment = pinned_environment(project, announce)
    with new_workspace(project) as workspace:
        create_database(environment, workspace, announce)
        announce("Starting Airflow")
        outcome = Outcome(request.dag_id, workspace.logs)
        one_at_a_time = threading.Lock()

        def hear(event: Event) -> None:
            with one_at_a_time:
                outcome.record(event)
                listener(event)

        with in_background(offline_cloud(project, workspace.folder, hear)) as wiring:
            variables = task_variables(project, environment, workspace, wiring.variables)
            for event in _agent(environment, workspace, variables, order):
                hear(event)
    outcome.seconds = time.monotonic() - started
    return outcome


def _order(project: Project, request: RunRequest) -> dict[str, Any]:
    """What the agent is to do. It goes through a pipe, since it holds secrets."""
    values = project.values
    return {
        "dag_id": request.dag_id,
        "conf": request.conf,
        "date": request.date and request.date.isoformat(),
        "parallelism": request.parallelism,
        "variables": values.variables,
        "connections": {**_BUILT_IN_CONNECTIONS, **values.connections},
        "pools": values.pools,
        "secrets": sorted(values.secrets),
        "sources": {
            str(name): str(source.relative_to(project.root))
            for name, source in project.files.items()
            if name.parts[0] != "data"
        },
    }


def _agent(
    environment: PinnedEnvironment,
    workspace: Workspace,
    variables: Mapping[str, str],
    order: Mapping[str, Any],
) -> Iterator[AgentEvent]:
    log = workspace.logs / "airflow.log"
    command = [str(environment.python), "-P", "-u", "-m", "rehearse_agent", str(workspace.logs)]
    with (
        log.open("ab") as noise,
        supervised(command, env=variables, cwd=workspace.home, stderr=noise) as agent,
    ):
        assert agent.stdin
        assert agent.stdout
        with suppress(BrokenPipeError), agent.stdin:
            json.dump(order, agent.stdin)
        for line in agent.stdout:
            event = AGENT_EVENT.validate_json(line)
            if isinstance(event, Rejection):
                raise UsageError(event.reason)
            yield event
            if event.event == "end":
                return
        code = agent.wait()
    last_words = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
    raise RehearseError(
        f"Airflow stopped unexpectedly, with exit code {code}:\n\n{last_words}\n\nSee {log}"
    )
