"""A DAG file that reports when Airflow's copy of the bucket has caught up.

Nothing else shows that: a DAG's source can be new while the helper that it imports is still old.
It also names the changed files that the parser has imported for good, as it does with plugins.
It is in the bucket only while a release is being verified.
"""

from collections.abc import Mapping

DAG_ID = "rehearse_probe"
NAME = f"dags/{DAG_ID}.py"

_SOURCE = '''\
"""Tells a running `rehearse promote` when its files have arrived. It is removed afterwards."""

import hashlib
import sys
from datetime import datetime
from pathlib import Path

from airflow import DAG

EXPECTED = {expected!r}


def digest(name):
    path = Path(__file__).parent.parent / name
    return hashlib.md5(path.read_bytes()).hexdigest() if path.is_file() else None


arrived = all(digest(name) == expected for name, expected in EXPECTED.items())
loaded = [getattr(module, "__dict__", {{}}).get("__file__") for module in [*sys.modules.values()]]
held = [name for name in EXPECTED if str(Path(__file__).parent.parent / name) in loaded]
dag = DAG(
    {dag_id!r},
    description="\\n".join([{token!r}, *held]) if arrived else "Waiting for a release's files",
    schedule=None,
    start_date=datetime(2025, 1, 1),
    is_paused_upon_creation=True,
)
'''


def source(expected: Mapping[str, str | None], token: str) -> str:
    """`expected` has each changed file's MD5, or None if it is to be gone."""
    comparable = {name: md5 for name, md5 in expected.items() if md5 is None or len(md5) == 32}
    return _SOURCE.format(expected=comparable, dag_id=DAG_ID, token=token)
