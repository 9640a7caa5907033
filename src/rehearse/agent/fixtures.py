"""The pytest fixtures that `rehearse test` gives a project's tests.

PYTEST_DONT_REWRITE
"""

import fcntl
import os
import secrets
import sqlite3
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from airflow import settings

from .runs_in_tests import Run, Runner
from .versions import AIRFLOW

_HOME = Path(os.environ["AIRFLOW_HOME"])
SEEDED = _HOME / "seeded.db"


def copy_database(source: Path | str, target: Path | str) -> None:
    AIRFLOW.release_connections()
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


@pytest.fixture(scope="session")
def dags() -> dict[str, Any]:
    """Every DAG of the project by its id. If a file does not import, the test fails."""
    folder = Path(os.environ["DAGS_FOLDER"])
    bag = AIRFLOW.empty_bag(folder)
    for file in AIRFLOW.dag_files(folder):
        bag.process_file(file)
    if reports := [f"{file} does not import:\n{r}" for file, r in bag.import_errors.items()]:
        pytest.fail("\n".join(reports), pytrace=False)
    return dict(bag.dags)


@pytest.fixture
def clean_slate() -> Iterator[None]:
    """Airflow's database, the buckets and the data folder, as the project declares them."""
    with (_HOME / "fixtures.lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # the workers of pytest-xdist take turns
        _start_afresh()
        yield
        _start_afresh()


@pytest.fixture
def storage(clean_slate: None) -> Any:
    """Google's client for the test's own Cloud Storage, which holds the sample data."""
    from google.cloud.storage import Client

    return Client(project=os.environ["GCP_PROJECT"])


@pytest.fixture
def bucket(storage: Any) -> Any:
    """A new, empty bucket."""
    return storage.create_bucket(f"test-{secrets.token_hex(4)}")


@pytest.fixture
def run_dag(clean_slate: None, _runner: Runner) -> Callable[..., Run]:
    """`run_dag(dag_id, conf=None, date=None, skip=())` runs it as `rehearse run` does."""
    return _runner.run


@pytest.fixture(scope="session")
def _runner() -> Iterator[Runner]:
    with closing(Runner()) as runner:
        yield runner


def _start_afresh() -> None:
    copy_database(SEEDED, settings.engine.url.database)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(f"http://{os.environ['REHEARSE_RESET']}", data=b"").close()
