"""Reads the team's Airflow settings."""

import configparser
import re
from pathlib import Path

from rehearse.errors import UsageError
from rehearse.project.text import read_text

Options = dict[tuple[str, str], str]
"""Values by section and option."""


def read_overrides(path: Path) -> Options:
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    try:
        parser.read_string(read_text(path), source=path.name)
    except (configparser.DuplicateOptionError, configparser.DuplicateSectionError) as error:
        raise UsageError(f"{path.name}:{error.lineno}  This is given twice.\nKeep one.") from None
    except configparser.ParsingError as error:
        line = getattr(error, "lineno", None) or error.errors[0][0]
        raise UsageError(
            f"{path.name}:{line}  This is not a [section], nor option = value below one.\n"
            "Correct it, or start it with # to make it a comment."
        ) from None
    options = {
        (section.strip().lower(), option): value
        for section in parser.sections()
        for option, value in parser.items(section)
    }
    for (section, option), value in options.items():
        if not re.fullmatch(r"\w+", section + option, re.ASCII):
            raise UsageError(f"{path.name}  [{section}] {option} is not an option's name.")
        if re.search(r"^\S+\s+[#;]\s|\n[\w-]+ *= ", value):
            raise UsageError(
                f"{path.name}  Airflow would take what follows [{section}] {option} as part of its "
                "value.\nPut each comment and each option on a line of its own, with no indent."
            )
        if re.fullmatch(r"([\"'])[^\"']*\1", value):
            raise UsageError(
                f"{path.name}  Airflow would take the quotes as part of [{section}] {option}.\n"
                "Remove them."
            )
    return options
