"""One command at a time in a folder."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

PATIENCE_S = 60.0  # writing a session's results takes about a second


def exclusive(folder: Path, wait: bool = True) -> AbstractContextManager[None]:
    """Keep this machine's other commands out. The system frees the lock of one that is killed."""
    return _holding(_lock(folder, "lock"), folder, PATIENCE_S if wait else 0)


def reserved(folder: Path) -> AbstractContextManager[None]:
    """Refuse at once if another thread or command has reserved it. Its holder may do so again."""
    return _holding(_lock(folder, "claim", reentrant=True), folder, 0)


def _lock(folder: Path, kind: str, reentrant: bool = False) -> "BaseFileLock":
    """It lies outside the folder, which can thus be renamed, and gains no file."""
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    path = Path(tempfile.gettempdir(), f"mealscope-{name}.{kind}")
    return FileLock(path, mode=0o666, is_singleton=reentrant)


@contextmanager
def _holding(lock: "BaseFileLock", folder: Path, patience_s: float) -> Iterator[None]:
    from filelock import Timeout

    try:
        lock.acquire(timeout=patience_s)
    except Timeout:
        raise InputError(
            f"Another mealscope command is working in {folder}. Try again when it has ended."
        ) from None
    try:
        yield
    finally:
        lock.release()
