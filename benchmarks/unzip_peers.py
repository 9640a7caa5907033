"""Other ways to unzip gs://inbox/a.zip into gs://images/a/, for `unzip_speed` to run."""

import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from google.cloud.storage import Client, transfer_manager
from requests.adapters import HTTPAdapter


@contextmanager
def downloaded(client: Client, *, in_chunks: bool = False) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        blob, path = client.bucket("inbox").get_blob("a.zip"), Path(folder, "a.zip")
        if in_chunks:
            transfer_manager.download_chunks_concurrently(blob, str(path), worker_type="thread")
        else:
            blob.download_to_filename(path)
        yield path


def one_at_a_time() -> None:
    client = Client()
    with downloaded(client) as path, zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            with archive.open(info) as member:
                blob = client.bucket("images").blob(f"a/{info.filename}")
                blob.upload_from_file(member, size=info.file_size)


def with_transfer_manager(kind: str = "", workers: str = "") -> None:
    client = Client()
    tuning = {"worker_type": kind, "max_workers": int(workers)} if kind else {}
    if tuning:
        client._http.mount("http://", HTTPAdapter(pool_maxsize=int(workers)))
    with downloaded(client, in_chunks=bool(tuning)) as path, zipfile.ZipFile(path) as archive:
        archive.extractall(path.with_suffix(""))
        transfer_manager.upload_many_from_filenames(
            client.bucket("images"),
            archive.namelist(),
            source_directory=str(path.with_suffix("")),
            blob_name_prefix="a/",
            raise_exception=True,
            **tuning,
        )


def with_fsspec() -> None:
    import fsspec

    archive, _ = fsspec.url_to_fs("zip://::gs://inbox/a.zip", gs={"token": "anon"})
    bucket = fsspec.filesystem("gs", token="anon")
    for name, info in archive.find("", detail=True).items():
        if info["size"] < 32 << 20:
            bucket.pipe_file(f"images/a/{name}", archive.cat_file(name))
        else:
            with (
                archive.open(name) as source,
                bucket.open(f"images/a/{name}", "wb", 32 << 20) as copy,
            ):
                shutil.copyfileobj(source, copy, 1 << 20)


if __name__ == "__main__":
    ways = {
        "serial": one_at_a_time,
        "transfer_manager": with_transfer_manager,
        "fsspec": with_fsspec,
    }
    ways[sys.argv[1]](*sys.argv[2:])
