"""Names for the foods of a still."""

from dataclasses import replace
from functools import cache, lru_cache

from ...foods.crops import crops_of_outline
from ...foods.encoder import Encoder
from ...foods.learned import load_model
from ...foods.menu import Menu, read_menu
from ...foods.namer import Crops, Namer
from ..settings import Settings
from .result import Still


def name_foods(
    still: Still, settings: Settings, menu: Menu | None = None, all_served: bool = False
) -> Still:
    """From this menu, or else that of the settings. A food that has a name keeps it."""
    menu = menu or (read_menu(settings.menu) if settings.menu else None)
    if all(food.name for food in still.foods) or not (crops := _crops(still)):
        return still
    namer = _namer(menu, settings.model)
    if all_served and menu and not settings.model:
        verdicts = namer.name_served([*crops.values()])
    else:
        verdicts = [namer.name(*zip(*each, strict=True)) for each in crops.values()]
    names = {n: verdict.name for n, verdict in zip(crops, verdicts, strict=True)}
    foods = [replace(food, name=food.name or names.get(food.food_id, "")) for food in still.foods]
    return replace(still, foods=foods)


def refuse_in(still: Still) -> set[int]:
    """The leftovers that look like bones, peel or smears."""
    return {n for n, crops in _crops(still).items() if _namer(None, None).is_refuse(crops[0][0])}


def _crops(still: Still) -> dict[int, Crops]:
    """Without their mirror images, which would double a ward's time."""
    labels = still.shown_labels
    crops = {f.food_id: crops_of_outline(still.colour, labels, f.food_id) for f in still.foods}
    return {food_id: each[::2] for food_id, each in crops.items() if each}


@lru_cache(maxsize=16)  # a ward's worker names tray after tray from a few menus
def _namer(menu: Menu | None, model: str | None) -> Namer:
    return Namer(menu, load_model(model) if model else None, _encoder())


@cache
def _encoder() -> Encoder:
    return Encoder()
