"""Promotes a commit to a Composer environment, rolls back, and tells what was shipped."""

import getpass
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from rehearse.errors import RehearseError, UsageError
from rehearse.project import Project
from rehearse.project.config import FILE_NAME
from rehearse.project.git import GitError, first_commit, git
from rehearse.release import gates
from rehearse.release.content import committed
from rehearse.release.credentials import google_errors
from rehearse.release.lock import Lock, LockLostError, locked
from rehearse.release.records import SOFTWARE, Action, Entry, State, kind_of
from rehearse.release.reports import Plan, Shipped, Step
from rehearse.release.shipment import Proposal, Shipment
from rehearse.release.target import Target
from rehearse.runtime.interface import Announce
from rehearse.runtime.parsing.history import compare


@dataclass(frozen=True)
class Request:
    environment: str
    announce: Announce
    show: Callable[[Plan], None] = lambda _: None
    """Is given the plan before it is applied."""

    plan_only: bool = False
    overwrite: Sequence[str] = ()
    docker: bool | None = None


def promote(project: Project, request: Request) -> Plan:
    label = request.environment
    project.config.environment(label)
    with committed(project) as content, google_errors():
        target = Target(project, label)
        target.require_image(project.packages.image.name)
        parsed = gates.checked(project, content, label, request.docker, request.announce)
        release = content.release(label, parsed)

        def judge(shipment: Shipment) -> tuple[Proposal, Plan]:
            target.require_image(release.image)
            proposal = shipment.propose(release, request.overwrite, is_old=False)
            plan = _plan(shipment, proposal)
            plan.refusals += gates.not_proven(project, target, release)
            plan.refusals += gates.unmet_needs(target, proposal, parsed)
            plan.refusals += _another_repository(shipment.state, project)
            return proposal, plan

        with _turn(project, target, request, judge) as (shipment, proposal, plan, lock):
            if lock and not _is_there_already(shipment, proposal):
                shipment.state.origin = shipment.state.origin or first_commit(project.root)
                entry = _entry("promote", project, shipment, proposal, shipment.state.current)
                files = {str(name): file for name, file in content.project.files.items()}
                plan.paused, plan.applied = shipment.ship(proposal, entry, files, lock), True
            return plan


def rollback(project: Project, request: Request, to: str | None) -> Plan:
    """`to` is a number in the history, or the start of a release's id or of its commit."""
    with google_errors():
        target = Target(project, request.environment)

        def judge(shipment: Shipment) -> tuple[Proposal, Plan]:
            release = target.bucket.release(_destination(shipment.state, to, target.label).record)
            target.require_image(release.image)
            proposal = shipment.propose(release, request.overwrite, is_old=True)
            return proposal, _plan(shipment, proposal)

        state = target.bucket.state()
        if state.pending and to is None and state.history[-1].action == "promote":
            return _undo(project, target, request)
        with _turn(project, target, request, judge) as (shipment, proposal, plan, lock):
            if lock and not _is_there_already(shipment, proposal):
                previous = _destination(shipment.state, to, target.label).previous
                entry = _entry("rollback", project, shipment, proposal, previous)
                plan.paused, plan.applied = shipment.ship(proposal, entry, {}, lock), True
            return plan


def releases(project: Project, label: str) -> list[Shipped]:
    """The latest first."""
    with google_errors():
        state = Target(project, label).bucket.state()
    return [
        Shipped(**e.model_dump(exclude={"record", "previous"}), live=e.number == state.current)
        for e in reversed(state.history)
    ]


@contextmanager
def _turn(
    project: Project,
    target: Target,
    request: Request,
    judge: Callable[[Shipment], tuple[Proposal, Plan]],
) -> Iterator[tuple[Shipment, Proposal, Plan, Lock | None]]:
    """There is a lock only if the plan is to be applied. A refusal does not write even that."""
    proposal, plan = judge(shipment := Shipment(target, request.announce))
    if request.plan_only or plan.refusals:
        request.show(plan)
        yield shipment, proposal, plan, None
        return
    with _locked(project, target, request.announce) as lock:
        target.composer.refresh()
        target.composer.await_running(request.announce)
        proposal, plan = judge(shipment := Shipment(target, request.announce))
        request.show(plan)
        yield shipment, proposal, plan, None if plan.refusals else lock


@contextmanager
def _locked(project: Project, target: Target, announce: Announce) -> Iterator[Lock]:
    try:
        with locked(target.bucket, _who(project, target), project.state, announce) as lock:
            yield lock
    except LockLostError:
        raise RehearseError(
            f"This command stood still for so long that another has taken {target.label} over.\n"
            f"See `rehearse releases {target.label}`."
        ) from None


def _undo(project: Project, target: Target, request: Request) -> Plan:
    """Takes back a promotion that was cut off."""
    state = target.bucket.state()
    before = state.entry(state.current)
    keys = sorted(state.pending.written if state.pending else ())
    steps = [Step(key, "restore", None, None) for key in keys]
    note = f"This takes back the unfinished promotion by {state.history[-1].who}."
    release, commit = (before.release, before.commit) if before else ("", "")
    request.show(plan := Plan(target.label, release, commit, steps, [], [], [note], []))
    if not request.plan_only:
        with _locked(project, target, request.announce) as lock:
            if (shipment := Shipment(target, request.announce)).state != state:
                raise RehearseError(f"{target.label} has just changed.\nRun the command again.")
            plan.paused, plan.applied = shipment.undo(lock), True
    return plan


def _plan(shipment: Shipment, proposal: Proposal) -> Plan:
    target, release, difference = shipment.target, proposal.release, proposal.difference
    notes = []
    if shipment.state.pending:
        notes.append(f"The last change, by {shipment.state.history[-1].who}, is unfinished.")
    if target.composer.state != "RUNNING":
        notes.append(f"The environment is {target.composer.state}.")
    software = {key: value for key, value in release.items.items() if kind_of(key) in SOFTWARE[:2]}
    if target.settings.files_only:
        unlike = (key for key, value in software.items() if proposal.live.get(key) != value)
        notes += [f"{key} differs, and files_only leaves it so." for key in unlike]
    return Plan(
        environment=target.label,
        release=release.id,
        commit=release.commit,
        changes=[Step.of(change) for change in difference.changes],
        drift=difference.drift,
        dags=list(compare(shipment.current.dags if shipment.current else {}, release.dags)),
        notes=notes,
        refusals=list(gates.conflicts(proposal)),
    )


def _is_there_already(shipment: Shipment, proposal: Proposal) -> bool:
    state, current, release = shipment.state, shipment.current, proposal.release
    return (
        bool(current and (current.id, current.items) == (release.id, release.items))
        and not (state.pending or proposal.difference.changes)
        and proposal.difference.ours <= state.owned.keys()
    )


def _another_repository(state: State, project: Project) -> Iterator[str]:
    origin = first_commit(project.root)
    if origin and state.origin and origin != state.origin:
        yield (
            f"Another repository has promoted here as {project.config.name}, and its files would "
            f"be removed.\nGive this one a name of its own in {FILE_NAME}."
        )


def _destination(state: State, to: str | None, label: str) -> Entry:
    current = state.entry(state.current)
    if to is None:
        is_resumed = state.pending and state.history[-1].action == "rollback"
        if entry := state.history[-1] if is_resumed else current and state.entry(current.previous):
            return entry
        raise RehearseError(f"{label} has no earlier release.\nSee `rehearse releases {label}`.")
    for entry in reversed(state.history):
        by_digest = len(to) >= 7 and (entry.release.startswith(to) or entry.commit.startswith(to))
        if entry.outcome == "passed" and (by_digest or to == str(entry.number)):
            return entry
    raise UsageError(f"No release {to} has passed in {label}.\nSee `rehearse releases {label}`.")


def _entry(
    action: Action, project: Project, shipment: Shipment, proposal: Proposal, previous: int | None
) -> Entry:
    release = proposal.release
    return Entry(
        number=len(shipment.state.history) + 1,
        action=action,
        release=release.id,
        record=release.record,
        commit=release.commit,
        subject=release.subject,
        who=_who(project, shipment.target),
        when=datetime.now(UTC),
        previous=previous,
    )


def _who(project: Project, target: Target) -> str:
    person = os.environ.get("GITHUB_ACTOR")
    with suppress(GitError):
        person = person or git(project.root, "config", "user.email").strip()
    account = getattr(target.credentials, "service_account_email", None)
    return (person or getpass.getuser()) + (f" as {account}" if account else "")
