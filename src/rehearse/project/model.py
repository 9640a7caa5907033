"""A repository, as every command sees it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement

from rehearse.composer.environment import Identity
from rehearse.composer.image import PackageList
from rehearse.errors import UsageError
from rehearse.project.config import FILE_NAME, Config
from rehearse.project.folders import map_files
from rehearse.project.packages import read_extras, read_package_list
from rehearse.project.values import LocalValues, local_values


@dataclass(frozen=True)
class Project:
    """Each part is read and checked on first use, so a missing secret does not stop `parity`."""

    root: Path
    config: Config

    @cached_property
    def packages(self) -> PackageList:
        return read_package_list(self.root / self.config.packages.composer)

    @cached_property
    def extras(self) -> tuple[Requirement, ...]:
        named = self.config.packages.extra
        path = self.root / (named or "requirements.txt")
        return read_extras(path, self.packages) if named or path.exists() else ()

    @cached_property
    def files(self) -> dict[PurePosixPath, Path]:
        return map_files(self.root, self.config.folders)

    @cached_property
    def values(self) -> LocalValues:
        return local_values(self.root, self.config)

    @cached_property
    def identity(self) -> Identity:
        local = self.config.local
        return Identity(
            project=local.project,
            location=local.location,
            name="local",
            bucket=f"{local.location}-local-bucket",
            service_account=f"composer@{local.project}.iam.gserviceaccount.com",
        )

    @cached_property
    def state(self) -> Path:
        return state_folder(self.root)


def state_folder(root: Path) -> Path:
    """The folder for local state, which git ignores whatever the repository's own rules say."""
    folder = root / ".rehearse"
    folder.mkdir(exist_ok=True)
    if not (ignore := folder / ".gitignore").exists():
        ignore.write_text("*\n")
    return folder


def find_root() -> Path | None:
    here = Path.cwd()
    return next((p for p in (here, *here.parents) if (p / FILE_NAME).is_file()), None)


def load_project(root: Path | None = None) -> Project:
    root = root or find_root()
    if root is None:
        raise UsageError(
            f"There is no {FILE_NAME} in {Path.cwd()} or above it.\n"
            "Change to the project's folder, or create that file beside your dags folder."
        )
    return Project(root, Config.read(root / FILE_NAME))
