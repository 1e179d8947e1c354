"""Named meals. Each but the demo and the endless one is short and tries one thing.

Every public function of these modules writes the script of the situation that has its name.
"""

from collections.abc import Callable
from inspect import getmembers, isfunction

from ..script import Script
from . import bites, dishes, limits, manners, pictures, plain
from .places import BEECH, BLUE_GLAZE, GINGHAM, RED_CLOTH, SLATE

__all__ = ["BEECH", "BLUE_GLAZE", "GINGHAM", "RED_CLOTH", "SITUATIONS", "SLATE"]

SITUATIONS: dict[str, Callable[[Script], None]] = {
    name: write
    for module in (plain, dishes, manners, bites, pictures, limits)
    for name, write in getmembers(module, isfunction)
    if write.__module__ == module.__name__ and not name.startswith("_")
}
