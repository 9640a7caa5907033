"""The JSON API of Cloud Storage."""

from rehearse.cloud.storage.api.server import StorageApi

__all__ = ["StorageApi"]
