"""Results go only where they overwrite nothing, and are never left half written."""

import os
from pathlib import Path

from ..stream.errors import InputError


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


def replace_file(path: Path, content: bytes) -> None:
    """After a crash or a full disk, the file holds either its old content or the new."""
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
