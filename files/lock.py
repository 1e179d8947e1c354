"""One command at a time in a folder."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

PATIENCE_S = 60.0  # writing a session's results takes about a second


@contextmanager
def exclusive(folder: Path, wait: bool = True) -> Iterator[None]:
    """Keep this machine's other commands out. The system frees the lock of one that is killed.

    The lock lies outside the folder, which can thus be renamed, and gains no file.
    """
    from filelock import FileLock, Timeout

    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    lock = FileLock(Path(tempfile.gettempdir(), f"mealscope-{name}.lock"), mode=0o666)
    try:
        lock.acquire(timeout=PATIENCE_S if wait else 0)
    except Timeout:
        raise InputError(
            f"Another mealscope command is working in {folder}. Try again when it has ended."
        ) from None
    try:
        yield
    finally:
        lock.release()
