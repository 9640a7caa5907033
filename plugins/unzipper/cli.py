"""The `unzipper` command: the job without Airflow."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from unzipper.errors import StoreError, UnzipperError
from unzipper.extract import extract
from unzipper.manifest import Manifest, manifests
from unzipper.rename import Rules, rename
from unzipper.report import refusal_lines, report, visible
from unzipper.source import find_archives
from unzipper.stores import Store, open_store


def main() -> None:
    arguments = _parser().parse_args()
    try:
        sys.exit(arguments.command(arguments))
    except (UnzipperError, StoreError) as error:
        sys.exit("\n".join(map(visible, str(error).split("\n"))))
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="unzipper", description="Unzip, rename and list image archives.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in {"extract": _extract, "rename": _rename, "list": _list}.items():
        sub = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        sub.set_defaults(command=command)
        if command is _extract:
            sub.add_argument("source", help="an archive, a folder of them, or a quoted pattern")
        sub.add_argument("destination", help="a gs:// address or a local folder")
        if command is _rename:
            sub.add_argument(
                "--rule",
                nargs=2,
                action="append",
                default=[],
                metavar=("PATTERN", "REPLACEMENT"),
                help="a regular expression to replace in each file's name; repeat it for more",
            )
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _extract(arguments: Namespace) -> int:
    """Unzip each archive into its own folder below the destination."""
    destination = open_store(arguments.destination)
    results = extract(find_archives(arguments.source, destination), destination)
    written = sum(result.written for result in results)
    refused = {r.manifest.archive: r.manifest.refused for r in results if r.manifest.refused}
    if arguments.json:
        print(json.dumps({"archives": len(results), "written": written, "refused": refused}))
    else:
        print(f"Archives: {len(results)}. Files written: {written}.")
    return _refuse(refused)


def _rename(arguments: Namespace) -> int:
    """Give each image the extension that its content shows, and apply the rules."""
    destination = open_store(arguments.destination)
    _require_manifests(destination)
    renamed = rename(destination, Rules(arguments.rule))
    print(json.dumps({"renamed": renamed}) if arguments.json else f"Files renamed: {renamed}.")
    return 0


def _list(arguments: Namespace) -> int:
    """Show what was written, renamed and refused."""
    destination = open_store(arguments.destination)
    _require_manifests(destination)
    found = report(destination, filter(_still_matters, manifests(destination)))
    print(
        json.dumps(asdict(found))
        if arguments.json
        else "\n".join([*found.file_lines(), found.totals])
    )
    return _refuse(found.refused)


def _still_matters(manifest: Manifest) -> bool:
    """An archive that gave nothing is forgotten once it has been removed or replaced."""
    if manifest.files or not manifest.refused:
        return True
    folder, _, name = manifest.archive.rpartition("/")
    current = open_store(f"{folder}/").stat(name)
    return current is not None and current.version == manifest.version


def _require_manifests(destination: Store) -> None:
    if next(manifests(destination), None) is None:
        raise UnzipperError(
            f"Nothing was unzipped into {destination.address}. Run `extract` first."
        )


def _refuse(refused: dict[str, list[str]]) -> int:
    for archive, causes in refused.items():
        print(*refusal_lines(archive, causes), sep="\n", file=sys.stderr)
    return 1 if refused else 0
