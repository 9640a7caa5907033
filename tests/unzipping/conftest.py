import io

import pytest

from unzipper.extract import extract
from unzipper.manifest import manifests
from unzipper.rename import Rules, rename
from unzipper.report import report
from unzipper.source import find_archives
from unzipper.stores import open_store


class Job:
    """An inbox and a destination, and the job's steps between them."""

    def __init__(self, root, client=None):
        self.client = client and (lambda: client)
        self.inbox = open_store(f"{root}/in", self.client)
        self.out = open_store(f"{root}/out", self.client)

    def put(self, name, data, store=None):
        (store or self.inbox).write(name, io.BytesIO(data), len(data), "x/y", replace=True)

    def find(self, pattern=""):
        return find_archives(self.inbox.address + pattern, self.out, self.client)

    def extract(self):
        return sum(result.written for result in extract(self.find(), self.out))

    def run(self, *rules):
        self.extract()
        rename(self.out, Rules(rules))
        return self.report()

    def report(self):
        return report(self.out, manifests(self.out))

    def files(self):
        entries = (e for e in self.out.list("") if not e.name.startswith("_unzipper/"))
        return {entry.name: self.out.read(entry, 0, entry.size) for entry in entries}

    def versions(self):
        return {entry.name: entry.version for entry in self.out.list("")}

    def causes(self):
        refused = self.report().refused
        return {key.removeprefix(self.inbox.address): causes for key, causes in refused.items()}


@pytest.fixture(params=["local", "cloud"])
def job(request, tmp_path):
    if request.param == "local":
        return Job(tmp_path)
    return Job("gs://photos", request.getfixturevalue("bucket").client)
