"""Waits until Airflow has parsed this release's files, not the earlier ones, and judges them."""

import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from rehearse.errors import RehearseError, listed
from rehearse.release import probe
from rehearse.release.bucket import side_by_side
from rehearse.release.lock import Lock
from rehearse.release.records import Release, kind_of
from rehearse.release.target import Target
from rehearse.runtime.airflow_api import AirflowApi, AirflowApiError, Json
from rehearse.runtime.interface import Announce

_PARSES = 2
"""Airflow records when a parse ended. Only the second since a moment surely began after it."""


class Verification:
    def __init__(self, target: Target, lock: Lock, announce: Announce) -> None:
        self._target = target
        self._api = target.airflow
        self._lock = lock
        self._announce = announce
        self._deadline = time.monotonic() + target.settings.timeout

    def of(
        self, release: Release | None, touched: Mapping[str, str | None], excused: Collection[str]
    ) -> list[str]:
        """Returns the release's paused DAGs. `excused` are files that may fail to import."""
        reads = release.reads if release else {}
        expected = (
            {name: file_of(dag.file) for name, dag in release.dags.items()} if release else {}
        )
        relevant = {key for key in touched if kind_of(key) != "pools"}
        affects_all = bool(relevant - reads.keys())
        own = {file for file in reads if affects_all or relevant.intersection(reads[file])}
        if relevant:
            arrived = self._await_files(touched)
            others = {self._file(dag) for dag in self._api.dags().values()} - {probe.NAME}
            self._await_parses(own, others if affects_all else set(), arrived, expected)
        dags, errors = self._api.dags(), import_errors(self._api)
        judged = errors.keys() if affects_all else errors.keys() & reads.keys()
        if broken := sorted(set(judged) - set(excused)):
            causes = [f"{file}: {_last_line(errors[file])}" for file in broken]
            raise RehearseError(f"These do not import in {self._target.label}:\n{listed(causes)}")
        # A DAG that its file no longer makes stays listed for a while, with its old time.
        present = {
            name: self._file(dag)
            for name, dag in dags.items()
            if self._file(dag) not in own
            or datetime.fromisoformat(dag["last_parsed_time"]) > arrived
        }
        absent = [
            n for n, file in expected.items() if file not in errors and present.get(n) != file
        ]
        if absent:
            raise RehearseError(
                f"These DAGs are missing, or come from another file:\n{listed(absent)}"
            )
        return sorted(name for name in expected if name in dags and dags[name]["is_paused"])

    def _await_files(self, touched: Mapping[str, str | None]) -> datetime:
        """When, by Airflow's clock, it had them all."""
        self._announce("Waiting for the files to reach Airflow")
        code = {key: md5 for key, md5 in touched.items() if kind_of(key) in {"dags", "plugins"}}
        bucket, token = self._target.bucket, secrets.token_hex(8)
        self._lock.require()
        bucket.write(probe.NAME, probe.source(code, token))
        for _ in self._polls():
            if (dag := self._api.find("dags", probe.DAG_ID)) and dag["description"] == token:
                return datetime.fromisoformat(dag["last_parsed_time"])
            self._hurry([dag] if dag else [])
        raise RehearseError(
            f"The files have not reached Airflow after {self._target.settings.timeout} s. Its DAG "
            f"processor may be down, or an .airflowignore may hide {probe.NAME}."
        )

    def _await_parses(
        self, own: set[str], others: set[str], since: datetime, expected: Mapping[str, str]
    ) -> None:
        """Other teams' files get the same time, but it is no failure if they are never parsed."""
        self._announce(f"Waiting for Airflow to parse the DAG files: {len(own | others)}")
        seen: defaultdict[str, list[datetime]] = defaultdict(list)
        waiting = own | others
        for _ in self._polls():
            dags, errors = self._api.dags(), import_errors(self._api)
            latest = dict(sorted(self._parse_times(dags, errors), key=lambda pair: pair[1]))
            for file, time_ in latest.items():
                if time_ > max([since, *seen[file]]):
                    seen[file].append(time_)
            waiting = {f for f in own | (others & latest.keys()) if len(seen[f]) < _PARSES}
            if not waiting:
                return
            self._hurry(
                {self._file(d): d for d in dags.values() if self._file(d) in waiting}.values()
            )
        if late := sorted(waiting & own):
            made = [f"{f}: {', '.join(n for n, of in expected.items() if of == f)}" for f in late]
            raise RehearseError(
                f"After {self._target.settings.timeout} s, Airflow has not shown a new parse of "
                f"these files' DAGs:\n{listed(made)}"
            )

    def _parse_times(
        self, dags: Mapping[str, Json], errors: Mapping[str, Json]
    ) -> Iterator[tuple[str, datetime]]:
        for dag in dags.values():
            if dag["last_parsed_time"] and self._file(dag) not in errors:
                yield self._file(dag), datetime.fromisoformat(dag["last_parsed_time"])
        yield from ((file, datetime.fromisoformat(e["timestamp"])) for file, e in errors.items())

    def _hurry(self, dags: Iterable[Json]) -> None:
        """Asks for a parse ahead of its time, which Airflow grants from 2.10 on."""

        def ask(dag: Json) -> None:
            with suppress(AirflowApiError):
                self._api.call("PUT", "parseDagFile", dag["file_token"])

        side_by_side(ask, dags)

    def _polls(self) -> Iterator[None]:
        return polls(self._deadline, self._lock)

    def _file(self, dag: Json) -> str:
        return file_of(self._api.name_of(dag["fileloc"]))


def polls(deadline: float, lock: Lock) -> Iterator[None]:
    pause = 0.3
    while time.monotonic() < deadline:
        lock.require()
        yield
        time.sleep(pause := min(pause * 1.15, 10))


def import_errors(api: AirflowApi) -> dict[str, Json]:
    return {file_of(name): error for name, error in api.import_errors().items()}


def file_of(name: str) -> str:
    """The archive, for a file in one."""
    return "".join(name.partition(".zip/")[:2]).rstrip("/")


def _last_line(error: Json) -> str:
    return str(error["stack_trace"]).strip().rpartition("\n")[2]
