"""Runs one DAG in Composer's packages, against the stand-ins."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rehearse.composer.environment import GCS_FOLDER
from rehearse.errors import RehearseError, UsageError
from rehearse.project import Project
from rehearse.runtime.events import AGENT_EVENT, AgentEvent, Event, Rejection, Step
from rehearse.runtime.outcome import Outcome
from rehearse.runtime.settings import database_values
from rehearse.runtime.stage import Stage, set_stage
from rehearse.runtime.supervisor import supervised


@dataclass(frozen=True)
class RunRequest:
    dag_id: str
    conf: Mapping[str, Any] = field(default_factory=dict)
    date: datetime | None = None
    docker: bool | None = None
    parallelism: int = max(8, os.cpu_count() or 0)


def run_dag(project: Project, request: RunRequest, listener: Callable[[Event], None]) -> Outcome:
    """`listener` hears each event as it happens, one at a time."""
    started = time.monotonic()
    outcome = Outcome(request.dag_id)
    one_at_a_time = threading.Lock()

    def hear(event: Event) -> None:
        with one_at_a_time:
            outcome.record(event)
            listener(event)

    with set_stage(project, request.docker, lambda step: hear(Step(step)), hear) as stage:
        outcome.logs = stage.workspace.logs
        hear(Step("Starting Airflow"))
        for event in _agent(stage, _order(project, request)):
            hear(event)
    if not stage.variables["DAGS_FOLDER"].startswith(GCS_FOLDER) and outcome.blames(GCS_FOLDER):
        outcome.advice = f"{GCS_FOLDER} exists only in the image. Run this again with --docker."
    outcome.seconds = time.monotonic() - started
    return outcome


def _order(project: Project, request: RunRequest) -> dict[str, Any]:
    """What the agent is to do. It goes through a pipe, since it holds secrets."""
    return {
        "dag_id": request.dag_id,
        "conf": request.conf,
        "date": request.date and request.date.isoformat(),
        "parallelism": request.parallelism,
        "values": database_values(project),
        "sources": {
            str(name): str(source.relative_to(project.root))
            for name, source in project.files.items()
            if name.parts[0] != "data"
        },
    }


def _agent(stage: Stage, order: Mapping[str, Any]) -> Iterator[AgentEvent]:
    workspace = stage.workspace
    log = workspace.logs / "airflow.log"
    arguments = ["-P", "-u", "-m", "rehearse_agent", str(workspace.logs)]
    with (
        log.open("ab") as noise,
        stage.runtime.python(arguments, stage.variables, workspace, workspace.home) as launch,
        supervised(launch, stderr=noise) as agent,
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
