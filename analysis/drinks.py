"""Drinks, typed in by weight. The camera does not measure them, and they are in no `eaten`."""

import re

from msgspec import Struct

from ..foods.menu import Menu
from .measures import Empty, Measures

MOST_G = 5000
DRINK = re.compile(r"\s*([^=:;,]*[^\W\d][^=:;,]*?)\s*[=: ]\s*(\d+(?:[.,]\d\d?)?)\s*g?\s*(?:[;,]|$)")


class Drink(Struct, frozen=True, omit_defaults=True):
    name: str
    grams: float
    kcal: float | None = None


def parse_drinks(text: str) -> list[Drink]:
    """From "water=180; juice=95 g". Raises ValueError, with the remedy."""
    if len(text) > 1000 or DRINK.sub("", text).strip():
        raise ValueError(f"{text[:40]!r} is unclear. Write the grams drunk, as in water=180.")
    drinks = [Drink(name, float(grams.replace(",", "."))) for name, grams in DRINK.findall(text)]
    if any(each.grams > MOST_G for each in drinks):
        raise ValueError(f"nobody drinks over {MOST_G} g with a meal. Correct it.")
    return drinks


def with_energy(drinks: list[Drink], menu: Menu | None) -> list[Drink]:
    def kcal(drink: Drink) -> float | None:
        if entry := menu and menu.find(drink.name):
            return entry.weighed(drink.grams).kcal
        return 0.0 if drink.name.casefold() == "water" or not drink.grams else None

    return [Drink(each.name, each.grams, kcal(each)) for each in drinks]


def drink_measures(drinks: list[Drink], sips: int) -> Measures:
    none = None if drinks else Empty("no drink was given")
    no_sips = None if sips else Empty("no sips were coded")
    unknown = Empty("needs a menu entry for every drink")
    grams, energies = sum(each.grams for each in drinks), [each.kcal for each in drinks]
    return {
        "drunk_g": none or grams,
        "drunk_kcal": none or (unknown if None in energies else float(sum(filter(None, energies)))),
        "sips": no_sips or sips,
        "sip_mean_g": none or no_sips or grams / sips,
    }
