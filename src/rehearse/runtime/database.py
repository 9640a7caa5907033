"""Gives a run an empty Airflow database, copied from one that is migrated once per environment."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from rehearse.errors import RehearseError
from rehearse.runtime.pinned import PinnedEnvironment
from rehearse.runtime.settings import airflow_variables
from rehearse.runtime.supervisor import run_to_end
from rehearse.runtime.workspace import Workspace


def create_database(
    environment: PinnedEnvironment, workspace: Workspace, announce: Callable[[str], None]
) -> None:
    template = environment.folder / "empty.db"
    if not template.exists():
        announce("Creating Airflow's database")
        with environment.lock:
            if not template.exists():
                _migrate(environment, template)
    shutil.copyfile(template, workspace.database)


def _migrate(environment: PinnedEnvironment, template: Path) -> None:
    with tempfile.TemporaryDirectory(dir=environment.folder) as folder:
        scratch = Workspace(Path(folder))
        scratch.airflow_home.mkdir()
        command = [str(environment.python), "-m", "airflow", "db", "migrate"]
        done = run_to_end(command, env=airflow_variables(environment, scratch), cwd=scratch.folder)
        if done.returncode:
            raise RehearseError(
                f"Airflow does not start in these packages:\n\n{done.stderr.strip()[-3000:]}\n\n"
                "`rehearse parity` shows what differs from Composer."
            )
        with closing(sqlite3.connect(scratch.database)) as database:
            database.execute("PRAGMA journal_mode = WAL")  # tasks read while one writes
        scratch.database.replace(template)
