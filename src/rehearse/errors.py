"""The errors that reach the user. A message names the thing, the cause and the next step."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class RehearseError(Exception):
    """The work failed."""

    exit_code = 1


class UsageError(RehearseError):
    """The command line or the project's configuration is wrong."""

    exit_code = 2


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known word; or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def listed(lines: Sequence[str], most: int = 20) -> str:
    """An indented line for each, up to a limit."""
    rest = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return "\n".join(f"  {line}" for line in (*lines[:most], *rest))
