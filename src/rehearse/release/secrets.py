"""Fills in a release's secrets. They come from the shell alone, never from `.env`."""

import json
import os
import re
from collections.abc import Iterable, Mapping

from rehearse.errors import UsageError
from rehearse.project.values import Secrets, printed_forms
from rehearse.release.records import PRIVATE, Items, kind_of


def has_secret(key: str, template: str) -> bool:
    return kind_of(key) in PRIVATE and "${" in template


def filled(items: Mapping[str, str], otherwise: Mapping[str, str] | None = None) -> Items:
    """`otherwise` has values to use where a secret is not set."""
    secrets = Secrets(os.environ, "Set it in the environment: a promotion does not read .env.")
    values = dict(items)
    for key, template in items.items():
        try:
            if has_secret(key, template):
                values[key] = _fill(secrets, key, template)
        except UsageError:
            if key not in (otherwise or {}):
                raise
            values[key] = (otherwise or {})[key]
    return values


def masked(text: str, templates: Iterable[tuple[str, str]], values: Iterable[str] = ()) -> str:
    """For what Google or Airflow says, which may quote a value."""
    names = re.findall(r"\$\{(\w+)\}", " ".join(v for k, v in templates if has_secret(k, v)))
    for form in printed_forms([*values, *(os.environ.get(name, "") for name in names)]):
        text = text.replace(form, "***")
    return text


def _fill(secrets: Secrets, key: str, template: str) -> str:
    where = key.replace("/", ".", 1)
    try:
        structure = json.loads(template) if kind_of(key) == "variables" else None
    except ValueError:
        structure = None
    if isinstance(structure, dict | list):  # a secret's quotes must not end its string
        return json.dumps(secrets.fill(structure, where))
    return str(secrets.fill(template, where))
