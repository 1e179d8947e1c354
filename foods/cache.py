"""What a model made of a picture or a phrase, kept on disk so that it is made only once."""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing

from ..files.cache import CACHE_VARIABLE, cache_folder
from ..files.errors import InputError

CACHE_FILE = "features-2.sqlite"  # the number is the format's version


def cached(question: bytes, compute: Callable[[], bytes]) -> bytes:
    """Of the question, only a digest is kept."""
    folder = cache_folder()
    key = hashlib.sha256(question).digest()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / CACHE_FILE, timeout=60, isolation_level=None)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, answer)")
            if row := db.execute("SELECT answer FROM answers WHERE key=?", [key]).fetchone():
                return row[0]
            db.execute("REPLACE INTO answers VALUES (?, ?)", [key, answer := compute()])
            return answer
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"The feature cache {folder / CACHE_FILE} cannot be used ({error}). "
            f"Delete it, or set {CACHE_VARIABLE} to a folder that can be written."
        ) from error
