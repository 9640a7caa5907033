"""The folder of one run: its copy of Composer's bucket, its database, home and logs."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from rehearse.project import Project

KEPT_RUNS = 20

_AGENT = Path(__file__).parents[1] / "agent"


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def gcs(self) -> Path:
        """Stands for `/home/airflow/gcs`."""
        return self.folder / "gcs"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def airflow_home(self) -> Path:
        return self.folder / "airflow"

    @property
    def database(self) -> Path:
        return self.airflow_home / "airflow.db"

    @property
    def site(self) -> Path:
        """All that the pinned Python sees of this tool: the agent and the network guard."""
        return self.folder / "site"

    @property
    def lock(self) -> FileLock:
        return FileLock(self.folder / "lock")


@contextmanager
def new_workspace(project: Project) -> Iterator[Workspace]:
    (runs := project.state / "runs").mkdir(exist_ok=True)
    workspace = Workspace(Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs)))
    with workspace.lock:
        _remove_old_runs(runs)
        for folder in (workspace.logs, workspace.home, workspace.airflow_home, workspace.site):
            folder.mkdir()
        (workspace.site / "rehearse_agent").symlink_to(_AGENT)
        (workspace.site / "sitecustomize.py").symlink_to(_AGENT / "network_guard.py")
        _copy_code(project, workspace.gcs)
        (workspace.gcs / "data").symlink_to(_refresh_data(project))
        yield workspace


def _copy_code(project: Project, gcs: Path) -> None:
    """Copies, as in Composer: a task cannot change the checkout, nor reach what is not mapped."""
    for folder in ("dags", "plugins"):
        (gcs / folder).mkdir(parents=True)
    for name, source in project.files.items():
        if name.parts[0] != "data":
            _copy(source, gcs / name)


def _refresh_data(project: Project) -> Path:
    """The data folder lasts from run to run. Only the mapped files follow the repository."""
    (folder := project.state / "data").mkdir(exist_ok=True)
    record = project.state / "data.json"
    with FileLock(record.with_suffix(".lock")):
        before = json.loads(record.read_text()) if record.exists() else {}
        now = {}
        for name, source in project.files.items():
            if name.parts[0] == "data":
                status = source.stat()
                now[str(name)] = [status.st_size, status.st_mtime_ns]
        for gone in before.keys() - now.keys():
            (project.state / gone).unlink(missing_ok=True)
        for kept, stamp in now.items():
            if stamp != before.get(kept) or not (project.state / kept).exists():
                _copy(project.files[PurePosixPath(kept)], project.state / kept)
        if now != before:
            (draft := record.with_suffix(".draft")).write_text(json.dumps(now))
            draft.replace(record)
    return folder


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target)


def _remove_old_runs(runs: Path) -> None:
    for folder in sorted(runs.glob("[0-9]*"))[:-KEPT_RUNS]:
        with suppress(Timeout, OSError), Workspace(folder).lock.acquire(blocking=False):
            shutil.rmtree(folder)
