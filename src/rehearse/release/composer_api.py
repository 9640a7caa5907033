"""One environment, through the Composer API."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from google.api_core import exceptions, retry
from google.cloud.orchestration.airflow import service_v1
from google.protobuf.field_mask_pb2 import FieldMask
from packaging.utils import canonicalize_name

from rehearse.errors import RehearseError, UsageError
from rehearse.release.packages import in_our_spelling
from rehearse.release.records import SOFTWARE, Items
from rehearse.runtime.interface import Announce

UPDATE_SECONDS = 2 * 3600

_FIELDS = dict(
    zip(SOFTWARE, ("pypi_packages", "airflow_config_overrides", "env_variables"), strict=True)
)


class ComposerApi:
    def __init__(self, resource: str, credentials: Any) -> None:
        """`resource` is `projects/P/locations/L/environments/E`."""
        self.resource = resource
        endpoint = os.environ.get("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPOSER", "").rstrip("/")
        self._client = service_v1.EnvironmentsClient(
            credentials=credentials,
            transport="rest",
            client_options={"api_endpoint": endpoint or None},
        )
        self.refresh()

    def refresh(self) -> None:
        try:
            self._environment = self._client.get_environment(
                name=self.resource, retry=retry.Retry(timeout=60), timeout=60
            )
        except exceptions.NotFound:
            raise UsageError(
                f"There is no Composer environment {self.resource}.\n"
                "Correct its project, location and name."
            ) from None

    @property
    def state(self) -> str:
        return str(service_v1.Environment.State(self._environment.state).name)

    @property
    def image(self) -> str:
        return self._environment.config.software_config.image_version

    @property
    def bucket(self) -> str:
        return self._environment.config.dag_gcs_prefix.removeprefix("gs://").partition("/")[0]

    @property
    def airflow_uri(self) -> str:
        return self._environment.config.airflow_uri

    @property
    def gke_cluster(self) -> str:
        return self._environment.config.gke_cluster

    def has_for_pods(self, kind: str, name: str) -> bool:
        """A `Secret` or a `ConfigMap`, on Composer 3."""
        client = self._client
        get = (
            client.get_user_workloads_secret
            if kind == "Secret"
            else client.get_user_workloads_config_map
        )
        try:
            get(name=f"{self.resource}/userWorkloads{kind}s/{name}")
        except exceptions.NotFound:
            return False
        return True

    def items(self) -> Items:
        return {
            f"{kind}/{_ours(kind, name)}": in_our_spelling(value) if kind == "packages" else value
            for kind in SOFTWARE
            for name, value in self._table(kind).items()
        }

    def installed_packages(self) -> str:
        """What `pip list` prints on a worker, asked for as gcloud's `list-packages` does."""
        command = {"command": "list-packages", "subcommand": "pip list"}
        started = self._client.execute_airflow_command({"environment": self.resource, **command})
        names = {key: getattr(started, key) for key in ("execution_id", "pod", "pod_namespace")}
        lines: dict[int, str] = {}
        deadline = time.monotonic() + 600
        while not started.error and time.monotonic() < deadline:
            next_line = {"next_line_number": max(lines, default=0) + 1}
            polled = self._client.poll_airflow_command(
                {"environment": self.resource, **names, **next_line}
            )
            lines |= {line.line_number: line.content for line in polled.output}
            if polled.output_end:
                return "\n".join(lines[number] for number in sorted(lines))
            time.sleep(1)
        raise RehearseError(
            f"{self.resource} did not list its packages. {started.error}\n"
            "Give Google's list for its image with --packages."
        )

    def await_updates(self, announce: Announce) -> None:
        self.refresh()
        deadline, pauses = (
            time.monotonic() + UPDATE_SECONDS,
            retry.exponential_sleep_generator(1, 15),
        )
        if self.state == "UPDATING":
            announce("Waiting for an update that is under way")
        while self.state == "UPDATING" and time.monotonic() < deadline:
            time.sleep(next(pauses))
            self.refresh()

    def await_running(self, announce: Announce) -> None:
        self.await_updates(announce)
        if self.state != "RUNNING":
            raise RehearseError(
                f"{self.resource} is {self.state}.\nRun the command again once it is RUNNING."
            )

    def update(
        self,
        kind: str,
        values: Mapping[str, str | None],
        announce: Announce,
        may: Callable[[], None],
    ) -> None:
        """Sets these entries of one table, or for None removes them, and keeps the others.

        It sends the whole table, as just read. Variables have no other form, and the client would
        rewrite the underscores in a mask that named a key.
        """
        while True:
            self.await_running(announce)
            now = self._table(kind)
            table = {name: value for name, value in now.items() if _ours(kind, name) not in values}
            table |= {name: value for name, value in values.items() if value is not None}
            if table == now:
                return None
            may()  # the wait may have been long
            try:
                operation = self._client.update_environment(
                    name=self.resource,
                    environment=service_v1.Environment(
                        config={"software_config": {_FIELDS[kind]: table}}
                    ),
                    update_mask=FieldMask(paths=[f"config.software_config.{_FIELDS[kind]}"]),
                )
            except exceptions.BadRequest as error:
                if "in state UPDATING" in error.message:
                    continue  # somebody else was quicker
                raise RehearseError(f"Composer refused the {kind}: {error.message}") from None
            if failure := _outcome(operation):
                raise RehearseError(f"Composer could not update the {kind}: {failure}")
            return self.refresh()

    def _table(self, kind: str) -> dict[str, str]:
        return dict(getattr(self._environment.config.software_config, _FIELDS[kind]))


def _ours(kind: str, name: str) -> str:
    return canonicalize_name(name) if kind == "packages" else name


def _outcome(operation: Any) -> str | None:
    """Why it failed, once it has ended."""
    deadline, pauses = time.monotonic() + UPDATE_SECONDS, retry.exponential_sleep_generator(1, 15)
    while not operation.done():
        if time.monotonic() > deadline:
            return f"it has not ended after {UPDATE_SECONDS // 3600} hours."
        time.sleep(next(pauses))
    return operation.operation.error.message or None
