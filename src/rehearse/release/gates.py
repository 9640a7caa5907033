"""The reasons for which a release may not go to an environment."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rehearse.checks import CheckRequest, examine
from rehearse.errors import RehearseError, did_you_mean, listed
from rehearse.project import Project
from rehearse.project.config import FILE_NAME
from rehearse.release import smoke
from rehearse.release.content import Content
from rehearse.release.records import FILES, Release, kind_of
from rehearse.release.shipment import Proposal
from rehearse.release.target import Target
from rehearse.runtime.interface import Announce
from rehearse.runtime.parsing.facts import Parsed


def checked(
    project: Project, content: Content, label: str, docker: bool | None, announce: Announce
) -> Mapping[str, Parsed]:
    """Runs `check` on the release's files, with the environment's values over the local ones."""
    as_released = replace(project, environment=label, only=frozenset(content.project.files))
    report, parsed = examine(as_released, CheckRequest(docker=docker), announce)
    if report.errors:
        lines = [f"{f.path}:{f.line} [{f.code}] {f.message}" for f in report.errors]
        raise RehearseError(f"`rehearse check` has errors:\n{listed(lines)}\nCorrect them.")
    if not report.dags and not any(facts.errors for facts in parsed.values()):
        raise RehearseError(
            "The commit makes no DAG, so promoting it would remove every one.\n"
            f"Commit the DAGs, or correct [folders] in {FILE_NAME}."
        )
    return parsed


def not_proven(project: Project, target: Target, release: Release) -> Iterator[str]:
    if not (label := target.settings.after):
        return
    earlier = Target(project, label, target.credentials).bucket
    state = earlier.state()
    ended = [e for e in state.history if e.release == release.id and e.outcome != "unfinished"]
    if ended and ended[-1].outcome == "passed":
        return
    cause = f"Release {release.id[:12]} has {'failed in' if ended else 'not passed'} {label}."
    if (entry := state.entry(state.current)) and not ended:
        there, here = earlier.release(entry.record).items, release.items
        common = (*FILES, "packages", "overrides")
        keys = {key for key, _ in there.items() ^ here.items() if kind_of(key) in common}
        what = f":\n{listed(sorted(keys))}" if keys else " the shared values."
        cause += f" From the release that is there it differs in{what}"
    yield f"{cause}\nRun `rehearse promote {label}` on this commit first."


def unmet_needs(target: Target, proposal: Proposal, parsed: Mapping[str, Parsed]) -> Iterator[str]:
    going = {change.key for change in proposal.difference.changes if change.after is None}
    there = (proposal.live.keys() - going) | proposal.wanted.keys()
    tasks = [task for facts in parsed.values() for dag in facts.dags for task in dag.tasks]
    for pool in sorted({task.pool for task in tasks if f"pools/{task.pool}" not in there}):
        yield (
            f"{target.label} would have no pool {pool}, so the tasks that use it would never start."
            f"\nCreate it there, or declare it under [pools] in {FILE_NAME}."
        )
    for dag_id in target.settings.smoke:
        dag = target.airflow.find("dags", dag_id)
        if not dag and dag_id not in proposal.release.dags:
            hint = did_you_mean(dag_id, proposal.release.dags)
            yield f"There is no smoke DAG {dag_id}.{hint}\nCorrect smoke in {FILE_NAME}."
        elif reason := dag and smoke.refusal(dag):
            yield reason


def conflicts(proposal: Proposal) -> Iterator[str]:
    if found := proposal.difference.conflicts:
        lines = [f"{drift.key}: {drift.cause}" for drift in found]
        yield (
            f"These would be overwritten:\n{listed(lines)}\nCommit what is there, leave them out "
            "of the release, or take them over with --overwrite and their names or a glob."
        )
