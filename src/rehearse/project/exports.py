"""Reads the files that `airflow variables export` and its siblings write."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rehearse.errors import UsageError
from rehearse.project.config import Values, describe
from rehearse.project.text import read_dotenv, read_text


def with_exports(layer: Values, root: Path) -> Values:
    """The layer's values, over those of the files that it names."""
    for table, entry in [("variables", _variable), ("connections", _connection), ("pools", _pool)]:
        if name := getattr(layer, f"{table}_file"):
            entries = {key: _as_written(entry(value)) for key, value in _read(root / name).items()}
            try:
                exported = getattr(Values.model_validate({table: entries}), table)
            except ValidationError as error:
                raise UsageError(
                    "\n".join(describe(each, name) for each in error.errors())
                ) from None
            layer = layer.model_copy(update={table: exported | getattr(layer, table)})
    return layer


def _read(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".env":
        return read_dotenv(path, required=True)
    import yaml  # slow to import

    is_yaml = path.suffix.lower() in {".yaml", ".yml"}
    try:
        document = (yaml.safe_load if is_yaml else json.loads)(read_text(path))
    except (ValueError, yaml.YAMLError) as error:
        mark = getattr(error, "problem_mark", None)  # the message itself may quote a password
        line = mark.line + 1 if mark else getattr(error, "lineno", 1)
        kind = "YAML" if is_yaml else "JSON"
        raise UsageError(f"{path.name}:{line}  This is not valid {kind}.\nCorrect it.") from None
    if not isinstance(document, dict):
        raise UsageError(
            f"{path.name} does not hold names with their values.\n"
            "Write it with Airflow's own export command."
        )
    return {str(key): value for key, value in document.items()}


def _variable(value: Any) -> Any:
    has_description = isinstance(value, dict) and value.keys() == {"value", "description"}
    return value["value"] if has_description else value


def _connection(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value.get("uri"):
        return value["uri"]
    names = {"extra_dejson": "extra"}
    given = {
        key: item for key, item in value.items() if item not in (None, "") and key != "conn_id"
    }
    return {names.get(key, key): item for key, item in given.items()}


def _pool(value: Any) -> Any:
    return value.get("slots") if isinstance(value, dict) else value


def _as_written(value: Any) -> Any:
    """In an export, `${...}` is text and not a secret's name."""
    match value:
        case str():
            return escaped(value)
        case dict():
            return {key: _as_written(item) for key, item in value.items()}
        case list():
            return [_as_written(item) for item in value]
    return value


def escaped(text: str) -> str:
    return re.sub(r"\$\{[^{}]*\}", r"$\g<0>", text)
