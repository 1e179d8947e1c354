"""Results go only where they overwrite nothing, and are never left half written."""

from pathlib import Path

import msgspec

from ..files.atomic import replace_file
from ..files.errors import InputError


def claim_folder(folder: Path) -> Path:
    """Make a folder for a new result, or refuse one that is in use."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Give --out a new or empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make {folder}: {error.strerror}. Give --out a folder that you can write to."
        ) from error
    return folder


def write_json(path: Path, content: object) -> None:
    replace_file(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")
