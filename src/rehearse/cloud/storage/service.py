"""Opens a store and serves it."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rehearse.cloud.serving import serve
from rehearse.cloud.storage.api import StorageApi
from rehearse.cloud.storage.sample_data import load_sample_data
from rehearse.cloud.storage.store import Store
from rehearse.cloud.wiring import LOOPBACK
from rehearse.project.model import Project, find_root, load_project, state_folder


@dataclass(frozen=True)
class StorageSite:
    """Where a store lives, and what it starts with."""

    folder: Path
    buckets: tuple[str, ...] = ()
    sample_data: Path | None = None

    @classmethod
    def of(cls, project: Project) -> "StorageSite":
        buckets = tuple(filter(None, [project.identity.bucket, *project.config.local.buckets]))
        return cls(project.state / "storage", buckets, project.root / "sample-data")

    @classmethod
    def here(cls, folder: Path | None) -> "StorageSite":
        """The given folder, or else the project's store, or else one in the current folder."""
        if folder is None and (root := find_root()):
            return cls.of(load_project(root))
        return cls(folder or state_folder(Path.cwd()) / "storage")

    @contextmanager
    def open(self) -> Iterator[Store]:
        with closing(Store(self.folder)) as store:
            self.fill(store)
            yield store

    def fill(self, store: Store) -> None:
        for bucket in self.buckets:
            store.ensure_bucket(bucket)
        if self.sample_data:
            load_sample_data(store, self.sample_data)


@asynccontextmanager
async def serve_storage(
    site: StorageSite, port: int = 0, latency_seconds: float = 0
) -> AsyncIterator[str]:
    """Gives the address to put in `STORAGE_EMULATOR_HOST`."""
    with site.open() as store:
        async with serve(StorageApi(store, latency_seconds), port) as bound:
            yield f"http://{LOOPBACK}:{bound}"
