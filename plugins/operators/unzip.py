"""Operators that find, unzip, rename and list image archives.

The results go into manifests in the destination. XCom carries only addresses and counts.
"""

import logging
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from airflow.providers.google.cloud.hooks.gcs import GCSHook

from operators.compat import AirflowFailException, BaseOperator
from unzipper.errors import UnzipperError
from unzipper.extract import extract
from unzipper.manifest import Unzipping, manifests
from unzipper.rename import Rules, rename
from unzipper.report import refusal_lines, report
from unzipper.source import find_archives, spread
from unzipper.stores import Store, open_store

log = logging.getLogger(__name__)

_LOGGED_FILES = 1000
_SHOWN_FILES = 20
_PROGRESS_SECONDS = 0.25


class _DestinationOperator(BaseOperator):
    """
    :param destination: A ``gs://`` folder, or an absolute path. (templated)
    :param gcp_conn_id: The connection to Google Cloud. (templated)
    :param impersonation_chain: A service account to act as, or a chain that ends in it. (templated)
    """

    template_fields: Sequence[str] = ("destination", "gcp_conn_id", "impersonation_chain")

    def __init__(
        self,
        *,
        destination: str,
        gcp_conn_id: str = "google_cloud_default",
        impersonation_chain: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.destination = destination
        self.gcp_conn_id = gcp_conn_id
        self.impersonation_chain = impersonation_chain

    @cached_property
    def hook(self) -> GCSHook:
        return GCSHook(gcp_conn_id=self.gcp_conn_id, impersonation_chain=self.impersonation_chain)

    def execute(self, context: Any) -> Any:
        if not self.destination.startswith(("gs://", "/")):  # a worker's own folder does not last
            raise AirflowFailException(
                f"The destination {self.destination!r} must start with gs:// or with /."
            )
        try:
            return self.work(open_store(self.destination, self.client))
        except UnzipperError as error:
            raise AirflowFailException(str(error)) from None

    def client(self) -> Any:
        return self.hook.get_conn()

    def work(self, destination: Store) -> Any:
        raise NotImplementedError


class FindArchivesOperator(_DestinationOperator):
    """Finds archives and returns each one's address and folder, in groups of about equal size.

    :param source: An archive, a folder of them, or a pattern. (templated)
    :param max_groups: The most groups to make; map ``UnzipOperator`` over them.
    """

    template_fields = ("source", *_DestinationOperator.template_fields)

    def __init__(self, *, source: str, max_groups: int = 7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if max_groups < 1:
            raise ValueError("max_groups must be at least 1.")
        self.source = source
        self.max_groups = max_groups

    def work(self, destination: Store) -> list[list[list[str]]]:
        archives = find_archives(self.source, destination, self.client)
        log.info("Archives that match %s: %d", self.source, len(archives))
        groups = spread(archives, self.max_groups)
        return [[[a.address, a.folder] for a in group] for group in groups]


class UnzipOperator(_DestinationOperator):
    """Unzips each archive into its own folder below the destination.

    :param source: An archive, a folder of them, or a pattern. (templated)
    :param archives: Unzip only these: one of ``FindArchivesOperator``'s groups.
    :param fail_on_refusal: Whether a bad archive fails this task, once the good ones are done.
        Turn it off where a ``ListUnzippedOperator`` follows, which then fails instead.
    """

    template_fields = ("source", *_DestinationOperator.template_fields)

    def __init__(
        self,
        *,
        source: str,
        archives: Sequence[Unzipping] | None = None,
        fail_on_refusal: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source = source
        self.archives = archives
        self.fail_on_refusal = fail_on_refusal

    def work(self, destination: Store) -> dict[str, int]:
        archives = find_archives(self.source, destination, self.client)
        if self.archives is not None:
            wanted = {address for address, _ in self.archives}
            archives = [archive for archive in archives if archive.address in wanted]
        results = extract(archives, destination, _ProgressLog())
        refused = {r.manifest.archive: r.manifest.refused for r in results if r.manifest.refused}
        if refused and self.fail_on_refusal:
            raise AirflowFailException(_describe(refused))
        if refused:
            log.warning("%s", _describe(refused))
        written = sum(result.written for result in results)
        return {"archives": len(results), "written": written, "refused": len(refused)}


class _GroupsOperator(_DestinationOperator):
    """
    :param groups: The output of ``FindArchivesOperator``. Default: all that the destination holds.
    """

    template_fields = ("groups", *_DestinationOperator.template_fields)

    def __init__(
        self, *, groups: Sequence[Sequence[Unzipping]] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.groups = groups

    @property
    def archives(self) -> list[Unzipping] | None:
        return None if self.groups is None else [a for group in self.groups for a in group]


class RenameImagesOperator(_GroupsOperator):
    """Gives each unzipped image the extension that its content shows, and applies the rules.

    :param rules: Pairs of a regular expression and its replacement. (templated)
    """

    template_fields = ("rules", *_GroupsOperator.template_fields)

    def __init__(self, *, rules: Iterable[Sequence[str]] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rules = rules

    def work(self, destination: Store) -> dict[str, int]:
        return {"renamed": rename(destination, Rules(self.rules), self.archives)}


class ListUnzippedOperator(_GroupsOperator):
    """Reports what was written, renamed and refused, and fails if anything was refused."""

    def work(self, destination: Store) -> dict[str, int]:
        found = report(destination, manifests(destination, self.archives))
        for number, line in enumerate(islice(found.file_lines(), _LOGGED_FILES)):
            log.info("%s", line, extra={"show": number < _SHOWN_FILES})
        log.info("%s", found.totals, extra={"show": True})
        if found.refused:
            raise AirflowFailException(_describe(found.refused))
        return found.summary


class _ProgressLog:
    """At most a line for each per cent. `rehearse run` draws a bar from them."""

    def __init__(self) -> None:
        self._percent, self._time = 0, time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        percent = 100 * done // (total or 1)
        if percent > self._percent and time.monotonic() - self._time > _PROGRESS_SECONDS:
            self._percent, self._time = percent, time.monotonic()
            log.info("Unzipped %d%%", percent, extra={"progress": (done, total)})


def _describe(refused: dict[str, list[str]]) -> str:
    return "\n".join(line for entry in refused.items() for line in refusal_lines(*entry))
