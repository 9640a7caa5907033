"""Names that are safe to write."""

import posixpath
import re
from collections.abc import Iterator
from itertools import count


def clean(path: str) -> str:
    """A relative path that cannot leave the folder that it is put in."""
    path = re.sub(r"^[A-Za-z]:/", "", path.replace("\\", "/"))
    path = re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "_", path)
    return "/".join(part for part in path.split("/") if part not in {"", ".", ".."}) or "_"


def variants(name: str) -> Iterator[str]:
    """`a.jpg`, then `a-2.jpg`, `a-3.jpg` and so on."""
    yield name
    stem, extension = posixpath.splitext(name)
    for number in count(2):
        yield f"{stem}-{number}{extension}"
