"""Results go only where they overwrite nothing, and are never left half written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import msgspec

from ..files.atomic import replace_file
from ..files.errors import InputError
from ..files.lock import reserved


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Make a folder for a new result, or refuse one that is in use.

    Nobody else can claim it within the block, nor after it once it holds a file.
    """
    with reserved(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} already holds something. Give --out a new or empty folder.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make {folder}: {error.strerror}. Give --out a folder you can write to."
            ) from error
        yield folder


def claim_folder(folder: Path) -> Path:
    """The same until the command ends, which may work for minutes before it writes a file."""
    if command := click.get_current_context(silent=True):
        return command.with_resource(claimed(folder))
    with claimed(folder):
        return folder


def write_json(path: Path, content: object) -> None:
    replace_file(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")
