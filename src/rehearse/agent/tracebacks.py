"""Reads a traceback as text, which is how Airflow keeps an import error."""

import re

FRAME = re.compile(
    r'File "(?P<path>[^"]+)", line (?P<line>\d+)(?:, in (?P<function>.+))?\n(?P<source> {4}.*\n)?'
)


def cause_in(report: str) -> str:
    """The exception's type and message."""
    frames = list(FRAME.finditer(report))
    rest = report[frames[-1].end() :] if frames else report
    return re.sub(r"\A(?:[ \t].*\n)*", "", rest).strip()
