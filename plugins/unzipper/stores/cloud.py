"""A folder in Cloud Storage."""

from collections.abc import Iterator
from contextlib import contextmanager

from google.api_core.exceptions import GoogleAPIError, NotFound, PreconditionFailed
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.cloud.storage import Blob, Client
from google.cloud.storage.retry import DEFAULT_RETRY
from requests.adapters import HTTPAdapter

from unzipper.errors import NameTakenError, RefusedError, StoreError, UnzipperError
from unzipper.stores.interface import Entry, Stream

_MAX_NAME_BYTES = 1024
_CHUNK = 4 << 20
_CONNECTIONS = 64
_LISTED = "items(name,size,generation,contentEncoding),nextPageToken"


def default_client() -> Client:
    try:
        return Client()
    except (DefaultCredentialsError, OSError) as error:
        raise UnzipperError(
            f"{error}\nSign in with gcloud, or set STORAGE_EMULATOR_HOST for a local storage."
        ) from None


class CloudStore:
    def __init__(self, address: str, client: Client) -> None:
        bucket, _, folder = address.removeprefix("gs://").partition("/")
        if not (bucket[:1].isalnum() and bucket[-1].isalnum()):
            raise UnzipperError(f"{address} does not name a bucket. Write gs://bucket/path.")
        self._bucket = client.bucket(bucket)
        self._folder = f"{folder.removesuffix('/')}/" if folder else ""
        self.address = f"gs://{bucket}/{self._folder}"
        if not getattr(client._http, "is_mtls", False):  # the default pool is too small
            for scheme in ("http://", "https://"):
                client._http.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS))

    def list(self, prefix: str) -> Iterator[Entry]:
        with self._failures(prefix):
            try:
                for blob in self._bucket.list_blobs(prefix=self._folder + prefix, fields=_LISTED):
                    yield self._entry(blob)
            except NotFound:
                raise UnzipperError(
                    f"The bucket {self._bucket.name} does not exist. Create it, or check its name."
                ) from None

    def stat(self, name: str) -> Entry | None:
        with self._failures(name):
            blob = self._bucket.get_blob(self._folder + name)
        return self._entry(blob) if blob else None

    def read(self, entry: Entry, start: int, stop: int) -> bytes:
        if start >= stop:
            return b""
        with self._failures(entry.name):
            data: bytes = self._version(entry).download_as_bytes(
                start=start, end=stop - 1, raw_download=True, checksum=None
            )
        return data

    def write(
        self, name: str, stream: Stream, size: int, content_type: str, *, replace: bool = False
    ) -> None:
        with self._failures(name):
            self._new(name).upload_from_file(
                stream,
                size=size if size <= _CHUNK else None,  # without a size it goes chunk by chunk
                content_type=content_type,
                checksum="crc32c",
                if_generation_match=None if replace else 0,
                retry=DEFAULT_RETRY,
            )

    def link(self, entry: Entry, name: str) -> None:
        source, target = self._version(entry), self._new(name)
        with self._failures(name):
            token, *_ = target.rewrite(source, if_generation_match=0)
            while token:
                token, *_ = target.rewrite(source, token, if_generation_match=0)

    def delete(self, entry: Entry) -> None:
        with self._failures(entry.name):
            self._version(entry).delete()

    def _entry(self, blob: Blob) -> Entry:
        name = blob.name.removeprefix(self._folder)
        return Entry(name, blob.size, str(blob.generation), blob.content_encoding == "gzip")

    def _version(self, entry: Entry) -> Blob:
        return self._bucket.blob(self._folder + entry.name, generation=int(entry.version))

    def _new(self, name: str) -> Blob:
        if len((self._folder + name).encode()) > _MAX_NAME_BYTES:
            raise RefusedError(f"its name is over Cloud Storage's {_MAX_NAME_BYTES} bytes")
        return self._bucket.blob(self._folder + name, chunk_size=_CHUNK)

    @contextmanager
    def _failures(self, name: str) -> Iterator[None]:
        try:
            yield
        except PreconditionFailed:
            raise NameTakenError(name) from None
        except (GoogleAPIError, GoogleAuthError, OSError) as error:
            raise StoreError(f"{self.address}{name}: {error}") from error
