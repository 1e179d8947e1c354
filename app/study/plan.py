"""What the meals of a study have in common, and the menu of each."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace as revise

from ...analysis.measures import Timing
from ...files.errors import InputError
from ...foods.menu import Menu, MenuFood, name_key, read_menu, write_menu
from ..settings import Settings
from .manifest import Entry

INFO, MENUS = "study.json", "served-menus"


class StudyInfo(msgspec.Struct, frozen=True):
    format_version: Literal[1]
    manifest: str  # from the study's folder
    settings: Settings
    timing: Timing


@dataclass(frozen=True)
class Plan:
    out: Path
    settings: Settings
    timing: Timing
    menu: Menu | None  # for the rows that name none
    method: str = ""  # what the meals should all have been measured by


def menu_of(entries: list[Entry], plan: Plan) -> Menu | None:
    """Of entries that share one recording."""
    if len({each.menu for each in entries}) > 1:
        raise InputError("Its diners have different menus. Give them one, and each their foods.")
    return read_menu(entries[0].menu) if entries[0].menu else plan.menu


def served_at(entries: list[Entry]) -> list[str]:
    """Empty, unless every diner's foods are listed."""
    names = {name_key(name): name for each in entries for name in each.foods}
    return list(names.values()) if all(each.foods for each in entries) else []


def naming_choices(entries: list[Entry], plan: Plan) -> tuple[Settings, Menu | None]:
    """The settings of a replay, and the menu in them, which holds only what was served."""
    menu, served, path = menu_of(entries, plan), served_at(entries), entries[0].menu
    if len(served) > 1 or (served and menu):  # one food needs no model to name it
        menu = Menu(tuple((menu and menu.find(name)) or MenuFood(name) for name in sorted(served)))
        path = plan.out / MENUS / f"{hashlib.sha256(repr(menu).encode()).hexdigest()[:12]}.csv"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_menu(menu, path)
    settings = revise(plan.settings, menu=str(path)) if path else plan.settings
    if scale := entries[0].scale:
        settings = revise(settings, **{f"{scale.thing}_mm": scale.mm})
    return settings, menu


def relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()
