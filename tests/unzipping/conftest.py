import pytest

from tests.support.job import Job


@pytest.fixture
def local_job(tmp_path):
    with Job(tmp_path) as job:
        yield job


@pytest.fixture
def cloud_job(bucket, endpoint, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", endpoint)
    with Job("gs://photos") as job:
        yield job


@pytest.fixture(params=["local", "cloud"])
def job(request):
    return request.getfixturevalue(f"{request.param}_job")
