"""The event log: a header line with the format's version, then one JSON object for each event."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from ..files.errors import InputError
from .events import Event, Served, Transfer

FORMAT, VERSION = "mealscope-events", 2
OLDEST_VERSION = 1  # it lacks doubts and shared errors, and is otherwise the same
LARGEST_MB = 50  # an hour's meal writes under 1


class Header(msgspec.Struct, frozen=True):
    format: str
    version: int


class LogWriter:
    """Appends to a new log. When `append` returns, its events are on the disk."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        self._unwritten = msgspec.json.encode(Header(FORMAT, VERSION)) + b"\n"
        self.append([])

    def append(self, events: Iterable[Event]) -> None:
        """After an OSError, such as a full disk, the next call goes on from the same byte."""
        self._unwritten += msgspec.json.Encoder().encode_lines(events)
        while self._unwritten:
            self._unwritten = self._unwritten[self._file.write(self._unwritten) :]
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_log(path: Path) -> list[Event]:
    """Every event, except a last one that a crash cut short."""
    if not path.is_file():
        raise InputError(f"There is no event log at {path}. Give the folder of a session.")
    if path.stat().st_size > LARGEST_MB * 1e6:
        raise InputError(f"{path} is over {LARGEST_MB} MB, so it is not the log of one meal.")
    header, *lines = path.read_bytes().split(b"\n")
    _check_header(header, path)
    decoder = msgspec.json.Decoder(Event)
    events, foods = [], set()
    for number, line in enumerate(lines, start=2):
        if not line.strip():
            continue
        try:
            event = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            if number > len(lines):  # only this piece lacks the line end written with each event
                break
            raise _damaged(path, number, " ".join(str(error).split())[:200]) from error
        if isinstance(event, Served):
            foods.add(event.food_id)
        elif isinstance(event, Transfer) and event.food_id not in foods:
            raise _damaged(path, number, f"food {event.food_id} was never served")
        events.append(event)
    return events


def _damaged(path: Path, number: int, cause: str) -> InputError:
    return InputError(
        f"Line {number} of {path} is damaged ({cause}). Restore the file, or replay the recording."
    )


def _check_header(line: bytes, path: Path) -> None:
    try:
        header = msgspec.json.decode(line, type=Header)
    except (ValueError, RecursionError):
        header = None
    if header is None or header.format != FORMAT:
        raise InputError(f"{path} is not a mealscope event log. Give the folder of a session.")
    if not OLDEST_VERSION <= header.version <= VERSION:
        raise InputError(
            f"{path} has format version {header.version}, and this mealscope reads up to "
            f"{VERSION}. Upgrade mealscope."
        )
