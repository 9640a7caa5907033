"""Drops the findings that a comment or `rehearse.toml` silences."""

import re
from collections.abc import Iterable

from rehearse.checks.findings import CODES, Finding
from rehearse.checks.subject import Subject
from rehearse.errors import UsageError, did_you_mean
from rehearse.project.config import FILE_NAME

_COMMENT = re.compile(r"(?:#|--|;)\s*rehearse:\s*ignore\s*\[([^\]]*)\]", re.IGNORECASE)


def require_known_codes(codes: Iterable[str]) -> None:
    for code in codes:
        if code not in CODES:
            hint = did_you_mean(code, CODES) or " The manual's page on checks lists them."
            raise UsageError(f"{FILE_NAME}  check.ignore: there is no rule {code}.{hint}")


def is_silenced(finding: Finding, subject: Subject) -> bool:
    """A comment counts on the finding's line, or alone on the line above."""
    lines = ["", *subject.text(finding.path).split("\n")][max(finding.line - 1, 0) :]
    above, own, *_ = *lines[:2], "", ""
    comments = [_COMMENT.search(own), _COMMENT.match(above.lstrip().removeprefix("{"))]
    named = {code.strip() for found in comments if found for code in found[1].split(",")}
    return finding.code in named or finding.code in subject.project.config.check.ignore
