"""`rehearse run`"""

import json as json_text
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from rehearse.cli.options import CloudFlag, DockerFlag, JsonFlag, open_project
from rehearse.cli.terminal import err, out, show_json
from rehearse.errors import UsageError


def run(
    dag: Annotated[str, typer.Argument(help="The DAG's id.")],
    conf: Annotated[
        str, typer.Option(metavar="JSON", help="The run's configuration and parameters.")
    ] = "{}",
    date: Annotated[
        str | None, typer.Option(help="The logical date, in UTC unless it says. Default: now.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Print each task's log when it ends.")
    ] = False,
    docker: DockerFlag = None,
    cloud: CloudFlag = False,
    json: JsonFlag = False,
) -> None:
    """Run one DAG now, in Composer's packages, against the local stand-ins."""
    from rehearse.cli.run_view import RunView, show_outcome
    from rehearse.runtime.run import RunRequest, run_dag

    request = RunRequest(dag, _conf(conf), _date(date) if date else None, docker)
    project = open_project(cloud=cloud)
    with RunView(err if json else out, verbose=verbose) as view:
        outcome = run_dag(project, request, view)
    (show_json if json else show_outcome)(outcome)
    raise typer.Exit(0 if outcome.state == "success" else 1)


def _conf(text: str) -> dict[str, Any]:
    try:
        conf = json_text.loads(text)
    except ValueError as error:
        problem = f"is not valid JSON: {error}"
    else:
        if isinstance(conf, dict):
            return conf
        problem = "must be a JSON object"
    raise UsageError(f"""--conf {problem}.\nWrite it as --conf '{{"name": "value"}}'.""")


def _date(text: str) -> datetime:
    try:
        date = datetime.fromisoformat(text)
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"--date {text} is not a date.\nWrite it as 2025-01-31 or 2025-01-31T06:00."
        ) from None
