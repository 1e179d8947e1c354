"""A session's folder: the event log, and how it came about."""

import importlib.metadata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from ..files.errors import InputError
from ..files.lock import exclusive
from ..intake.events import Event
from ..intake.ledger import Ledger
from ..intake.log import read_log
from .method import method_digest
from .output import write_json

if TYPE_CHECKING:
    from pandas import DataFrame

VERSION = 1
EVENTS, INFO, MENU = "events.jsonl", "session.json", "menu.csv"
TRAY = "tray.json"  # only a session of stills has it
TRAJECTORY, VIEW, PICTURES, MESHES = "trajectory.txt", "view.rrd", "pictures", "ply"


class About(msgspec.Struct, frozen=True):
    """Whose meal it was, and where its frames came from."""

    source: str = ""
    participant: str = ""
    meal: str = ""
    condition: str = ""
    simulated: bool = False


class Info(msgspec.Struct, frozen=True):
    """What `session.json` holds."""

    format_version: int
    mealscope_version: str
    started: str  # ISO 8601, with the offset from UTC
    about: About
    settings: dict[str, Any]
    notes: list[str] = []  # damage that was carried past, and why a session ended early
    method: str = ""  # a digest of the code and weights that measured it; 0.1.0 kept none

    @property
    def measured_by(self) -> str:
        return f"{self.mealscope_version} {self.method}".strip()

    def save(self, folder: Path) -> None:
        write_json(folder / INFO, self)


@dataclass(frozen=True)
class Session:
    folder: Path
    info: Info
    events: list[Event]

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.of(self.events)

    def tables(self) -> dict[str, "DataFrame"]:
        """Its tables, with the corrections, weights and menu that the folder now holds."""
        from .results.frames import session_frames

        return session_frames(self)

    def transfer_picture(self, transfer_id: int, side: Literal["before", "after"]) -> Path:
        return self.folder / PICTURES / f"transfer-{transfer_id}-{side}.jpg"

    def change_outline(self, transfer_id: int) -> Path:
        return self.folder / PICTURES / f"transfer-{transfer_id}-change.svg"

    def dish_picture(self, dish_id: int, moment: Literal["first", "last"]) -> Path:
        return self.folder / PICTURES / f"dish-{dish_id}-{moment}.jpg"

    def tray_picture(self, moment: Literal["before", "after"]) -> Path:
        return self.folder / PICTURES / f"tray-{moment}.jpg"

    def served_picture(self, food_id: int) -> Path:
        return self.folder / PICTURES / f"served-{food_id}.jpg"


def wall_clock() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def start_session(folder: Path, about: About, settings: object = None) -> Session:
    """Record the start of a session in an existing folder."""
    info = Info(
        format_version=VERSION,
        mealscope_version=importlib.metadata.version("mealscope"),
        started=wall_clock(),
        about=about,
        settings=msgspec.to_builtins(settings or {}, enc_hook=str),
        method=method_digest(),
    )
    info.save(folder)
    return Session(folder, info, [])


def load_session(folder: Path | str) -> Session:
    """Read a session, whether or not it finished."""
    folder = Path(folder)
    events = read_log(folder / EVENTS)
    return Session(folder, read_info(folder), events)


@contextmanager
def changing(folder: Path) -> Iterator[Session]:
    """A session to which no other command adds meanwhile, so that neither's work is lost."""
    with exclusive(folder):
        yield load_session(folder)


def read_info(folder: Path) -> Info:
    path = folder / INFO
    try:
        info = msgspec.json.decode(path.read_text("utf-8-sig"), type=Info)
    except (FileNotFoundError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Restore it, or replay the recording."
        ) from error
    if info.format_version != VERSION:
        raise InputError(
            f"{path} has format version {info.format_version}, and this mealscope reads "
            f"{VERSION}. Upgrade mealscope."
        )
    return info
