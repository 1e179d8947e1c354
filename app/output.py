"""Results go only where they overwrite nothing."""

from pathlib import Path

from ..stream.errors import InputError


def claim_folder(folder: Path) -> Path:
    """Make a folder for a new result, or refuse one that is in use."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Give --out a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
