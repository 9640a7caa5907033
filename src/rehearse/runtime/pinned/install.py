"""Installs Composer's pins with the team's extras on top, moving as few pins as it can."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import NormalizedName, canonicalize_name

from rehearse.composer.image import AIRFLOW_PACKAGES, INTERNAL_PACKAGES, PackageList
from rehearse.errors import RehearseError
from rehearse.project.packages import RequirementsError
from rehearse.runtime.files import READABLE, write_json
from rehearse.runtime.pinned.uv import Uv, UvError, Versions, pinned

RECEIPT = "receipt.json"


@dataclass(frozen=True)
class Installation:
    versions: Versions
    left_out: dict[NormalizedName, str]
    """The pins that this machine cannot have, each with the reason."""

    def save(self, path: Path) -> None:
        write_json(path, asdict(self), READABLE)


def install(uv: Uv, packages: PackageList, extras: Sequence[Requirement]) -> Installation:
    dispensable = packages.public_pins.keys() - AIRFLOW_PACKAGES
    left_out: dict[NormalizedName, str] = {}
    while True:
        pins = {name: v for name, v in packages.public_pins.items() if name not in left_out}
        try:
            versions = resolve(uv, pins, extras, left_out)
            uv.install(versions)
        except UvError as error:
            if error.unknown in pins:
                name, reason = error.unknown, "no index has a package of that name"
            elif error.unavailable:
                name, reason = error.unavailable
            else:
                raise
            if name not in dispensable or name in left_out:
                raise RehearseError(
                    f"{name} cannot be installed: {reason}.\n\n{error.report}\n\n"
                    "Install what it needs, or ask for another version in requirements.txt."
                ) from None
            left_out[name] = reason
        else:
            return Installation(versions, left_out)


def resolve(
    uv: Uv, pins: Versions, extras: Sequence[Requirement], left_out: Iterable[NormalizedName] = ()
) -> Versions:
    """Even with no extras there can be more to install: what a pin needs on this very Python."""
    extras = [extra for extra in extras if canonicalize_name(extra.name) not in INTERNAL_PACKAGES]

    def solve(free: set[NormalizedName]) -> Versions:
        """The solution in which only the `free` pins may move."""
        held = {name: version for name, version in pins.items() if name not in free}
        requirements = [*pinned(held), *sorted(free), *map(str, extras)]
        try:
            return uv.resolve(requirements, pins, exclude=[*INTERNAL_PACKAGES, *left_out])
        except UvError as error:
            if error.is_conflict and not error.unavailable and error.unknown not in pins:
                raise _ConflictError(error.report) from None
            raise

    def moved(solution: Versions) -> set[NormalizedName]:
        return {name for name, version in pins.items() if solution.get(name, version) != version}

    try:
        return solve(free=set())
    except _ConflictError:
        if not extras:  # Google's list is the truth, whatever a resolver thinks of it
            return pins
        best = solve(free=pins.keys() - AIRFLOW_PACKAGES)
    # A resolver keeps the pins that it meets first. Offer each of the others its place back.
    for name in sorted(moved(best)):
        if name in moved(best):
            with suppress(_ConflictError):
                best = solve(free=moved(best) - {name})
    return best


class _ConflictError(RequirementsError):
    def __init__(self, report: str) -> None:
        super().__init__(
            "The packages in requirements.txt cannot be installed beside Composer's. uv says:\n\n"
            f"{report}\n\nCorrect the name, or loosen the version."
        )
