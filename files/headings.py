"""Which column a heading means, and in what unit.

A column's name says the unit in which it is read, as `before_g` does. "Before (kg)" is that column
too, and its numbers are converted.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .grids import Cell

Columns = Mapping[str, Sequence[str]]  # each column's name, and its other spellings
LONGEST_UNIT_WORDS = 4  # hh:mm:ss.ms
# Marks that tell no two labels apart. Those of "1.5", "-fat" and "A+" do.
STRAY = re.compile(r"""^[.,;:'"_]+(?!\d)|[.,;:'"!_]+$|(?<=[^\W\d])[ ._-]+(?=\w)|(?<=\d) (?=\D)""")


def key(text: Cell) -> str:
    """What is left of a heading or a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(text)).casefold())


def label_key(text: str) -> str:
    """The same for "Low-fat" and "low fat.", but it keeps more apart than `key` does."""
    return STRAY.sub("", unicodedata.normalize("NFKC", text).casefold()) or text


def words(text: Cell) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", str(text)))
    return re.findall(r"[^\W_]+", spaced.casefold())


@dataclass(frozen=True)
class Unit:
    symbol: str
    base: str  # as the names of columns spell it
    factor: float = 1.0  # to the base


UNITS = {
    key(spelling): Unit(spellings.split()[0], base, factor)
    for base, factor, spellings in [
        ("s", 1.0, "s sec secs second seconds ss.msec mm:ss h:mm:ss hh:mm:ss hh:mm:ss.ms min:sec"),
        ("s", 1e-3, "ms msec millisecond milliseconds"),
        ("s", 60.0, "min mins minute minutes"),
        ("g", 1.0, "g gr gram grams gramme grammes"),
        ("g", 1e-3, "mg"),
        ("g", 1e3, "kg"),
        ("g", 28.349523125, "oz"),
        ("g", 453.59237, "lb lbs"),
        ("ml", 1.0, "ml cm3 cc"),
        ("ml", 1e3, "l"),
        ("kcal", 1.0, "kcal"),
        ("kj", 1.0, "kj"),
        ("g_per_ml", 1.0, "g/ml g_per_ml g/cm3 g/cc kg/l"),
        ("per_100g", 1.0, "/100g per_100g"),
        ("g_per_100g", 1.0, "g/100g g_per_100g"),
        ("kcal_per_100g", 1.0, "kcal/100g kcal_per_100g"),
        ("kj_per_100g", 1.0, "kj/100g kj_per_100g"),
    ]
    for spelling in spellings.split()
}


def split_unit(heading: Cell) -> tuple[str, Unit | None]:
    """The heading without the unit at its end, and that unit."""
    parts = words(heading)
    for at in range(max(len(parts) - LONGEST_UNIT_WORDS, 0), len(parts)):
        if unit := UNITS.get("".join(parts[at:])):
            return " ".join(parts[:at]).removesuffix(" in"), unit
    return " ".join(parts), None


@dataclass(frozen=True)
class Meaning:
    column: str
    rank: int  # of two headings for one column, the lower is read
    unit: Unit | None = None  # if the heading states one


class Vocabulary:
    """The headings that one kind of table understands."""

    def __init__(self, columns: Columns) -> None:
        self._names = {key(each): name for name, more in columns.items() for each in (name, *more)}

    def meaning(self, heading: Cell) -> Meaning | None:
        stem, unit = split_unit(heading)
        if column := self._names.get(key(heading)):
            unit = unit if unit and self.takes(column, unit) else None
            # Beside a column's own name, another spelling is something else: a "session" number.
            return Meaning(column, int(key(heading) != key(column)), unit)
        if unit:
            for spelling in (stem + unit.base, stem):
                if (column := self._names.get(key(spelling))) and self.takes(column, unit):
                    clock = ":" in str(heading)  # ELAN gives a time in several ways at once
                    return Meaning(column, 2 + clock + 2 * (unit.factor != 1), unit)
        return None

    def takes(self, column: str, unit: Unit) -> bool:
        return f"_{unit.base}_" in f"_{column}_" or self._names.get(unit.base) == column

    def is_quantity(self, column: str) -> bool:
        return any(self.takes(column, unit) for unit in UNITS.values())
