"""Reads the project's text files."""

from pathlib import Path

from rehearse.errors import UsageError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path.name} is not UTF-8 text.\nSave it as UTF-8.") from None
    except OSError as error:
        raise UsageError(
            f"{path} cannot be read: {error.strerror}.\nRestore it, or correct its name in "
            "rehearse.toml."
        ) from None
