"""Makes a release of the current commit, or says why there can be none."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rehearse.composer.names import object_name_refusal
from rehearse.composer.options import translated
from rehearse.errors import RehearseError, UsageError, listed
from rehearse.project import Project, load_project
from rehearse.project.config import FILE_NAME, Values
from rehearse.project.exports import with_exports
from rehearse.project.git import checked_out, commit_of, git, uncommitted
from rehearse.project.values import as_text
from rehearse.release.packages import as_items
from rehearse.release.records import Items, Release
from rehearse.runtime.parsing.facts import Parsed
from rehearse.runtime.parsing.history import Outline

MONITORING_DAG = "dags/airflow_monitoring.py"


@dataclass(frozen=True)
class Content:
    """A copy of the commit, so that nothing which git ignores, and no later edit, can be in it."""

    project: Project
    commit: str
    subject: str

    def release(
        self, environment: str, parsed: Mapping[str, Parsed], images: Mapping[str, str]
    ) -> Release:
        """`images` has a digest of each pod image's sources."""
        project = self.project
        overrides = translated(project.packages.image, project.overrides)
        settings = {
            **as_items(project.extras),
            **{f"overrides/{s}-{option}": v for (s, option), v in overrides.items()},
            **_values(with_exports(project.config, project.root)),
        }
        contents = {str(name): _digests(file) for name, file in project.files.items()}
        exact = {name: sha256 for name, (_, sha256) in contents.items()}
        identity = json.dumps(
            [project.packages.image.name, exact, settings, images], sort_keys=True
        )
        own = _values(with_exports(project.config.environments[environment], project.root))
        dag_files = [facts for facts in parsed.values() if facts.dags]
        return Release(
            id=hashlib.sha256(identity.encode()).hexdigest(),
            commit=self.commit,
            subject=self.subject,
            image=project.packages.image.name,
            items={name: md5 for name, (md5, _) in contents.items()} | settings | own,
            dags={dag.id: Outline.of(dag) for facts in dag_files for dag in facts.dags},
            reads={facts.name: list(facts.reads) for facts in dag_files},
        )


@contextmanager
def committed(project: Project) -> Iterator[Content]:
    commit = commit_of(project.root, "HEAD")
    if dirty := uncommitted(project.root):
        raise RehearseError(
            "A release is the content of one commit, and these are not committed:\n"
            f"{listed(dirty)}\nCommit them, stash them, or list them in .gitignore."
        )
    subject = git(project.root, "log", "-1", "--format=%s", commit).strip()
    with checked_out(project.root, commit) as copy:
        if not (copy.root / FILE_NAME).exists():
            raise UsageError(f"git ignores {FILE_NAME}.\nCommit it.")
        content = Content(load_project(copy.root), commit, subject)
        _require_whole(content.project, copy.top, copy.missing_submodules)
        yield content


def _require_whole(project: Project, top: Path, missing: list[Path]) -> None:
    named = [source.path for source in project.config.folders.sources]
    folders = [project.root / path for path in (*named, "dags", "plugins", "data")]
    for submodule in missing:
        if any(submodule.is_relative_to(f) or f.is_relative_to(submodule) for f in folders):
            raise RehearseError(
                f"The submodule {submodule.relative_to(top)} is not checked out.\n"
                "Run `git submodule update --init --recursive`."
            )
    if not any(
        name.startswith("dags/") and name.endswith((".py", ".zip")) for name in project.code
    ):
        raise RehearseError(
            "The commit's DAG folder is empty, so promoting it would remove every DAG.\n"
            f"Commit the DAGs, or correct [folders] in {FILE_NAME}."
        )
    for name, file in project.files.items():
        path = file.relative_to(project.root)
        if reason := object_name_refusal(str(name)):
            raise RehearseError(f"{path} cannot be stored in a bucket: {reason}.\nRename it.")
        if str(name) == MONITORING_DAG:
            raise RehearseError(f"{path} is Composer's own file.\nExclude it under [folders].")
    for link in project.links:
        if not (link.exists() and link.resolve().is_relative_to(top)):
            raise RehearseError(
                f"{link.relative_to(project.root)} is a link to something that is not in the "
                "commit.\nCommit the file itself, or exclude the link under [folders]."
            )


def _values(layer: Values) -> Items:
    return {
        **{f"env/{name}": value for name, value in layer.env.items()},
        **{f"variables/{name}": as_text(value) for name, value in layer.variables.items()},
        **{f"pools/{name}": str(slots) for name, slots in layer.pools.items()},
    }


def _digests(path: Path) -> tuple[str, str]:
    md5, sha256 = hashlib.md5(usedforsecurity=False), hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            md5.update(piece)
            sha256.update(piece)
    return md5.hexdigest(), sha256.hexdigest()
