"""Says what a destination holds: what was written, renamed and refused."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from unzipper.manifest import Manifest
from unzipper.stores import Store


@dataclass(frozen=True)
class Listed:
    archive: str
    member: str
    address: str
    size: int
    renamed: bool


@dataclass
class Report:
    archives: int = 0
    files: list[Listed] = field(default_factory=list)
    skipped: int = 0
    refused: dict[str, list[str]] = field(default_factory=dict)
    """The causes, by the archive's address."""

    @property
    def summary(self) -> dict[str, int]:
        return {
            "archives": self.archives,
            "files": len(self.files),
            "renamed": sum(file.renamed for file in self.files),
            "skipped": self.skipped,
            "refused": len(self.refused),
        }

    @property
    def totals(self) -> str:
        return (
            "Archives: {archives}. Files written: {files}, of which renamed: {renamed}. "
            "Skipped: {skipped}. Archives refused: {refused}."
        ).format_map(self.summary)

    def file_lines(self) -> Iterator[str]:
        for file in self.files:
            yield visible(file.address + (f"  (was {file.member})" if file.renamed else ""))


def report(destination: Store, covering: Iterable[Manifest]) -> Report:
    """It checks the manifests against what is really there."""
    result = Report()
    for manifest in covering:
        _add(result, destination, manifest)
    result.files.sort(key=lambda file: file.address)
    return result


def refusal_lines(archive: str, causes: list[str], most: int = 5) -> Iterator[str]:
    for cause in causes[:most]:
        yield visible(f"Refused {archive}: {cause}")
    if len(causes) > most:
        yield visible(
            f"Refused {archive}: {len(causes) - most} more members, listed in its manifest"
        )


def visible(text: str) -> str:
    """Names come from suppliers, and must not steer a terminal or forge a line of a log."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _add(result: Report, destination: Store, manifest: Manifest) -> None:
    existing = {entry.name for entry in destination.list(f"{manifest.folder}/")}
    causes = list(manifest.refused)
    if manifest.version is None:
        causes.append("it was not unzipped; it may have been removed meanwhile")
    for file in manifest.files:
        name = file.moving_to if file.moving_to in existing else file.name
        if name not in existing:
            causes.append(f"{name} is missing; unzip the archive again")
            continue
        if file.not_renamed:
            causes.append(f"{name} cannot be renamed: {file.not_renamed}")
        renamed = name != f"{manifest.folder}/{file.member}"
        address = f"{destination.address}{name}"
        result.files.append(Listed(manifest.archive, file.member, address, file.size, renamed))
    result.archives += 1
    result.skipped += manifest.skipped
    if causes:
        result.refused.setdefault(manifest.archive, []).extend(causes)
