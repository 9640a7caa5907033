"""Takes one release into one environment, or puts back what was there.

The journal in the bucket is written before anything changes, so any step may be the last.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rehearse.errors import RehearseError
from rehearse.release import probe
from rehearse.release.apply import apply
from rehearse.release.bucket import side_by_side
from rehearse.release.credentials import google_errors
from rehearse.release.lock import Lock
from rehearse.release.plan import Change, Difference, compare, is_redacted
from rehearse.release.records import FILES, PRIVATE, Entry, Items, Pending, Release, kind_of, mark
from rehearse.release.secrets import filled, has_secret, masked
from rehearse.release.smoke import run_smoke_dags
from rehearse.release.target import Target
from rehearse.release.verify import Verification, import_errors
from rehearse.runtime.interface import Announce


@dataclass(frozen=True)
class Proposal:
    release: Release
    wanted: Items
    """With the secrets filled in."""

    live: Items
    difference: Difference


class Shipment:
    def __init__(self, target: Target, announce: Announce) -> None:
        self.target = target
        self.state = target.bucket.state()
        self._announce = announce
        self._private_before: dict[str, str] = {}

    @cached_property
    def current(self) -> Release | None:
        entry = self.state.entry(self.state.current)
        return self.target.bucket.release(entry.record) if entry else None

    def propose(self, release: Release, overwrite: Sequence[str], *, is_old: bool) -> Proposal:
        """An old release may name a secret that is not set. If that is unchanged, it stays."""
        target = self.target
        items = {key: value for key, value in release.items.items() if target.manages(key)}
        keys = {*items, *filter(target.manages, self.state.keys)}
        live = target.live(keys)
        now = self.current.items if self.current and is_old else {}
        wanted = filled(items, {k: live[k] for k in items.keys() & live if now.get(k) == items[k]})
        neighbours = target.bucket.neighbours()
        difference = compare(dict.fromkeys(keys) | wanted, live, self.state, neighbours, overwrite)
        return Proposal(release, wanted, live, difference)

    def ship(
        self, proposal: Proposal, entry: Entry, files: Mapping[str, Path], lock: Lock
    ) -> list[str]:
        """Returns the paused DAGs. `files` are those that may not be in the archive yet."""
        try:
            with google_errors():
                self.deliver(proposal, entry, files, lock)
                paused = self._verify(proposal, lock)
                if entry.action == "promote":
                    run_smoke_dags(self.target, lock, self._announce)
        except RehearseError as error:
            if entry not in self.state.history:  # nothing has changed yet
                raise
            cause = masked(str(error), proposal.release.items)
            raise RehearseError(f"{cause}\n\n{self._retreat(cause, lock)}") from None
        state, entry.outcome = self.state, "passed"
        kept = {key: owned for key, owned in state.owned.items() if not self.target.manages(key)}
        state.owned = kept | {key: self._mark(proposal, key) for key in proposal.difference.ours}
        state.current = entry.number
        self._conclude(lock)
        return paused

    def deliver(
        self, proposal: Proposal, entry: Entry, files: Mapping[str, Path], lock: Lock
    ) -> None:
        changes, release = proposal.difference.changes, proposal.release
        self._archive(proposal, files)
        pending = self.state.pending or Pending(
            import_errors=list(import_errors(self.target.airflow))
        )
        for change in changes:
            self._note(pending, change, self._mark(proposal, change.key))
        lock.require()
        self.state.pending = pending
        self.state.history.append(entry)
        self.target.bucket.save(self.state)
        dag_files = {*release.reads, *(self.current.reads if self.current else ())}
        apply(self.target, changes, dag_files, lock, self._announce)

    def undo(self, lock: Lock) -> list[str]:
        """Puts back all that the unfinished shipment replaced, and verifies that."""
        pending = self.state.pending
        assert pending
        self._announce("Putting back what was there")
        self.target.composer.refresh()
        self.target.composer.await_running(self._announce)
        earlier = self.current.items if self.current else {}
        unknown = pending.written.keys() - pending.before.keys() - self._private_before.keys()
        live = self.target.live(pending.written)
        recalled = filled({key: earlier[key] for key in unknown & earlier.keys()}, live)
        wanted = {**recalled, **self._private_before, **pending.before}
        changes = compare(wanted, live, self.state, {}).changes
        for change in changes:  # so that a kill from here on still leaves them recognisable
            secret = kind_of(change.key) in PRIVATE
            pending.written[change.key].append(mark(change.key, change.after, secret=secret))
        lock.require()
        self.target.bucket.save(self.state)
        dag_files = self.current.reads if self.current else {}
        apply(self.target, changes, dag_files, lock, self._announce)
        verification = Verification(self.target, lock, self._announce)
        paused = verification.of(self.current, wanted, pending.import_errors)
        self._conclude(lock)
        return paused

    def _verify(self, proposal: Proposal, lock: Lock) -> list[str]:
        pending = self.state.pending
        assert pending
        left = {
            drift.key for drift in proposal.difference.drift if drift.resolution == "left alone"
        }
        touched = {key: proposal.wanted.get(key) for key in pending.written.keys() - left}
        excused = set(pending.import_errors) - proposal.release.reads.keys()
        return Verification(self.target, lock, self._announce).of(
            proposal.release, touched, excused
        )

    def _retreat(self, cause: str, lock: Lock) -> str:
        entry, label = self.state.history[-1], self.target.label
        entry.outcome, entry.cause = "failed", cause[:500]
        try:
            with google_errors():
                self.undo(lock)
        except RehearseError as error:
            return (
                f"Putting back what was there failed too: {error}\n"
                f"{label} needs attention. `rehearse rollback {label}` tries again."
            )
        if before := self.state.entry(self.state.current):
            return f"{label} is back on release {before.release[:12]}, and Airflow has parsed that."
        return f"{label} is as it was before."

    def _conclude(self, lock: Lock) -> None:
        lock.require()
        self.target.bucket.remove(probe.NAME)
        self.state.pending = None
        self.target.bucket.save(self.state)

    def _archive(self, proposal: Proposal, files: Mapping[str, Path]) -> None:
        """Keeps the release for a later rollback, and whatever it replaces for an undo."""
        known = set(self.current.items.values()) if self.current else set()
        sources: dict[str, Path | str] = {proposal.wanted[key]: file for key, file in files.items()}
        for change in proposal.difference.changes:
            if kind_of(change.key) in FILES and change.before:
                sources.setdefault(change.before, change.key)
        bucket = self.target.bucket
        if fresh := [(digest, source) for digest, source in sources.items() if digest not in known]:
            self._announce(f"Uploading files: {len(fresh)}")
        side_by_side(lambda pair: bucket.archive(*pair), fresh)
        bucket.keep(proposal.release)

    def _note(self, pending: Pending, change: Change, new_mark: str) -> None:
        if change.key not in pending.written:
            if change.before is None or kind_of(change.key) not in PRIVATE:
                pending.before[change.key] = change.before
            elif not is_redacted(change.key, change.before):
                self._private_before[change.key] = change.before
        pending.written.setdefault(change.key, []).append(new_mark)

    def _mark(self, proposal: Proposal, key: str) -> str:
        value = proposal.wanted.get(key)
        if is_redacted(key, value) and value == proposal.live.get(key) and key in self.state.owned:
            return self.state.owned[key]  # its secret is not set, so it stays as it is
        return mark(key, value, secret=has_secret(key, proposal.release.items.get(key, "")))
