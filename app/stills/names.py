"""Names for the foods of a still."""

from dataclasses import replace
from functools import cache, lru_cache

from ...foods.crops import crops_of_outline
from ...foods.encoder import Encoder
from ...foods.learned import load_model
from ...foods.menu import Menu, read_menu
from ...foods.namer import Namer
from ..settings import Settings
from .result import Still


def name_foods(still: Still, settings: Settings, menu: Menu | None = None) -> Still:
    """From this menu, or else that of the settings. A food that has a name keeps it."""
    menu = menu or (read_menu(settings.menu) if settings.menu else None)
    foods, labels = [], still.shown_labels
    for food in still.foods:
        if not food.name and (crops := crops_of_outline(still.colour, labels, food.food_id)):
            crops = crops[::2]  # without their mirror images, which double a ward's time
            verdict = _namer(menu, settings.model).name(*zip(*crops, strict=True))
            food = replace(food, name=verdict.name)
        foods.append(food)
    return replace(still, foods=foods)


def refuse_in(still: Still) -> set[int]:
    """The leftovers that look like bones, peel or smears."""
    labels = still.shown_labels
    crops = {f.food_id: crops_of_outline(still.colour, labels, f.food_id) for f in still.foods}
    return {n for n, each in crops.items() if each and _namer(None, None).is_refuse(each[0][0])}


@lru_cache(maxsize=16)  # a ward's worker names tray after tray from a few menus
def _namer(menu: Menu | None, model: str | None) -> Namer:
    return Namer(menu, load_model(model) if model else None, _encoder())


@cache
def _encoder() -> Encoder:
    return Encoder()
