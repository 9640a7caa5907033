"""Folders to read and write, in Cloud Storage or on disk."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from unzipper.errors import UnzipperError
from unzipper.stores.interface import Entry, Store, Stream
from unzipper.stores.local import LocalStore

if TYPE_CHECKING:
    from google.cloud.storage import Client

__all__ = ["ClientFactory", "Entry", "Store", "Stream", "open_store"]

ClientFactory = Callable[[], "Client"]


def open_store(address: str, client: ClientFactory | None = None) -> Store:
    """`client` is called for a `gs://` address only. The default finds credentials by itself."""
    if address.startswith("gs://"):
        from unzipper.stores.cloud import CloudStore, default_client

        return CloudStore(address, (client or default_client)())
    if re.match(r"\w\w+:/|$", address):
        raise UnzipperError(f"{address!r} is neither a gs:// address nor a local path.")
    return LocalStore(Path(address))
