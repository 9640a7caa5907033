"""The folder of one run: its copy of Composer's bucket, its database, home and logs."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from filelock import FileLock, Timeout

from rehearse.project import Project
from rehearse.runtime.files import mirror
from rehearse.runtime.settings import Layout

KEPT_RUNS = 20

AGENT = Path(__file__).parents[1] / "agent"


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
        """All that the pinned Python sees of this tool."""
        return self.folder / "site"

    @property
    def lock(self) -> FileLock:
        return FileLock(self.folder / "lock")

    def create(self) -> None:
        folders = [self.logs, self.home, self.airflow_home, self.gcs / "dags", self.gcs / "plugins"]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        install_agent(self.site)

    def layout(self, inherited: Mapping[str, str], gcs: PurePath | None = None) -> Layout:
        return Layout(
            gcs=gcs or self.gcs,
            logs=self.airflow_home / "logs",
            airflow_home=self.airflow_home,
            home=self.home,
            site=self.site,
            database=f"sqlite:///{self.database}?timeout=600",
            inherited=inherited,
        )


def install_agent(site: Path, *hooks: str) -> None:
    """A copy, so that a container can see it and an upgrade cannot change it in mid-run."""
    shutil.copytree(AGENT, site / "rehearse_agent", dirs_exist_ok=True)
    for hook in ("sitecustomize.py", *hooks):
        shutil.copy(AGENT / "hooks" / hook, site)


@contextmanager
def new_workspace(project: Project) -> Iterator[Workspace]:
    """The code is copied, as in Composer: a task cannot change the checkout, nor import from it."""
    (runs := project.state / "runs").mkdir(exist_ok=True)
    workspace = Workspace(Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs)))
    with workspace.lock:
        _remove_old_runs(runs)
        workspace.create()
        code = {name: source for name, source in project.files.items() if name.parts[0] != "data"}
        data = {name: source for name, source in project.files.items() if name not in code}
        mirror(code, workspace.gcs, workspace.folder / "copied.json")
        mirror(data, project.state, project.state / "data.json")
        (project.state / "data").mkdir(exist_ok=True)
        (workspace.gcs / "data").symlink_to(project.state / "data")  # it lasts from run to run
        yield workspace


def _remove_old_runs(runs: Path) -> None:
    for folder in sorted(runs.glob("[0-9]*"))[:-KEPT_RUNS]:
        with suppress(Timeout, OSError), Workspace(folder).lock.acquire(blocking=False):
            shutil.rmtree(folder)
