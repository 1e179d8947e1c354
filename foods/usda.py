"""Menu rows drafted from ABBREV.txt, the short form of USDA's Standard Reference."""

import csv
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

from ..files.errors import InputError
from .menu import DENSITIES_G_PER_ML, MenuFood, stem

MOST_BYTES = 20_000_000  # the real file has 2 MB
FIELDS = 53
ML = {"cup": 236.6, "quart": 946.4, "pint": 473.2, "fl oz": 29.57, "cubic inch": 16.39}
ML |= {"tbsp": 14.79, "tablespoon": 14.79, "tsp": 4.929, "teaspoon": 4.929}
VOLUME = re.compile(rf"(?:1 serving\W+)?(\d+/[1-9]|\d*\.?\d+) ({'|'.join(ML)})s?\b(.*)")
NOT_AS_LISTED = re.compile(r"yield|unprepared|to make|shell|with pits|with hulls|dry|crumbs|sifted")
CRUSHED = re.compile(r"mashed|pur[eé]e|melted")
SMOOTH = re.compile(r"mashed|pur[eé]e|^ice cream|^frozen yogurt|^oil|^sherbet|mousse|whipped")
FINE = re.compile(r"\b(peas|corn|rice|seeds|ground|grated|shredded|lettuce|spinach|coleslaw)\b")
AIRLESS_G_PER_ML = 0.93  # a cup that weighs this much has no room for gaps

# Assumed, as USDA publishes none: the standard deviation of a density, as a share of it.
SMOOTH_SD, CUP_OF_PIECES_SD, SPOON_OF_PIECES_SD = 0.05, 0.12, 0.20


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


FILLER = _stems("a an and of or the in with w wo on piece slice sliced diced half")
COOKED = _stems("cooked boiled baked roasted grilled broiled braised steamed stewed fried heated")
PLAIN = COOKED - _stems("fried") | _stems(
    "raw fresh drained salt whole plain regular enriched prepared home commercially flesh all "
    "type var commercial ripe meat only dry heat moist common"
)
NOT_AS_SERVED = _stems(
    "dried dehydrated powder unprepared uncooked unheated purchased mix concentrate "
    "flour babyfood imitation meatless substitute leave sprouted juice oil native"
)
ADDITIONS = _stems("sweetened sweetener sugar syrup flavor blend")
KINDS = _stems(
    "beef pork lamb veal fish crustaceans mollusks nuts seeds cereals squash melons cheese"
)
KEPT = _stems("frozen canned")
EATEN_RAW = _stems("tomato cucumber lettuce celery radish pepper watercress arugula endive")
FRUIT_AND_NUTS = ("09", "12")  # the first digits of an id are its food group
GRAINS_AND_PULSES = ("08", "16", "20")
ANOTHER_FOOD = 7  # the oddness of an entry that would give wrong figures

Figure = float | None


@dataclass(frozen=True)
class Entry:
    id: str
    description: str
    nutrients: tuple[Figure, Figure, Figure, Figure]  # kcal, protein, fat and carbohydrate in 100 g
    measures: tuple[tuple[float, str], ...]  # the grams in a household measure, and what it is

    def as_food(self, name: str) -> MenuFood:
        source = f"USDA SR {self.id}: {self.description}"
        if (found := self._density(name)) is None:
            return MenuFood(name, None, None, "any", *self.nutrients, source=source)
        density, spread, density_of, measure = found
        figures = round(density, 3), round(density * spread, 3), density_of, *self.nutrients
        return MenuFood(name, *figures, source=f"{source}; {measure}")

    def _density(self, name: str) -> tuple[float, float, str, str] | None:
        """From the largest measure that is a volume of this food in the form that `name` means."""
        words = " ".join(_spelled_out(self.description))
        smooth = bool(SMOOTH.search(f"{words} {name.lower()}"))
        options = []
        for grams, measure in self.measures:
            volume = VOLUME.match(" ".join(measure.lower().split()))
            if not volume or NOT_AS_LISTED.search(volume[3]):
                continue
            ml = float(Fraction(volume[1])) * ML[volume[2]]
            if not DENSITIES_G_PER_ML[0] * ml < grams < DENSITIES_G_PER_ML[1] * ml:
                continue
            crushed = bool(CRUSHED.search(volume[3]))
            if volume[2] == "cubic inch" or (crushed and not smooth):
                spread, density_of = CUP_OF_PIECES_SD, "piece"
            elif smooth or volume[2] == "fl oz" or grams / ml >= AIRLESS_G_PER_ML:
                spread, density_of = SMOOTH_SD, "any"
            else:
                spread = CUP_OF_PIECES_SD if volume[2] == "cup" else SPOON_OF_PIECES_SD
                fine = self.id.startswith(GRAINS_AND_PULSES) or FINE.search(f"{words} {volume[3]}")
                density_of = "grains" if fine else "cup"
            found = grams / ml, spread, density_of, f"{' '.join(measure.split())} = {grams:g} g"
            options.append(((crushed == smooth, ml), found))
        return max(options, key=lambda each: each[0])[1] if options else None


def read_usda(path: Path) -> list[Entry]:
    remedy = "Give the path of ABBREV.txt from USDA's Standard Reference."
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is too large. {remedy}")
        lines = path.read_text(encoding="latin-1").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    entries, rows = [], csv.reader(lines, delimiter="^", quotechar="~")
    try:
        for row in (row for row in rows if "".join(row).strip("\x1a ")):  # DOS's end of file
            if len(row) != FIELDS:
                raise ValueError
            kcal, protein, fat, carbs = (float(row[at]) if row[at] else None for at in (3, 4, 5, 7))
            nutrients = kcal, protein, fat, carbs
            measures = tuple((float(row[at]), row[at + 1]) for at in (48, 50) if row[at])
            entries.append(Entry(re.sub(r"\D", "", row[0]), row[1], nutrients, measures))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num}, is not a USDA food. {remedy}") from error
    if not entries:
        raise InputError(f"{path} is empty. {remedy}")
    return entries


def matches(name: str, entries: list[Entry]) -> list[Entry]:
    """The entries that hold every word of `name`, with the plainest as it is served first."""
    wanted = _words(name)
    usual = _usual_id(name)
    found = [e for e in entries if e.id == usual or (wanted and wanted <= _words(e.description))]
    return sorted(found, key=lambda each: (_oddness(each, name), each.id))


def is_close(entry: Entry, name: str) -> bool:
    """Whether the entry may stand for the food before a person has confirmed it."""
    return _oddness(entry, name) < ANOTHER_FOOD


def _oddness(entry: Entry, name: str) -> float:
    """About the number of words by which an entry is something else than was asked for."""
    wanted, words = _words(name), _words(entry.description)
    if entry.id == _usual_id(name):
        return -1
    extra = words - wanted
    food = re.sub(r"\b(W|WO)/.*", "", entry.description)  # without what comes with it
    parts = re.sub(r"\(.*?\)", "", food).split(",")
    head, said = _words(parts[0]), _words(",".join(parts)) - wanted
    uncooked = "raw" in extra or ("dry" in extra and not words & (COOKED | {"prepared"}))
    eaten_raw = entry.id.startswith(FRUIT_AND_NUTS) or head & EATEN_RAW
    faults = [
        not wanted <= _words(food),
        bool(head & wanted and head - wanted - PLAIN),  # "apple strudel" is no apple
        not head & wanted and not head <= KINDS and not wanted & _words(_alias(food)),
        bool(said & NOT_AS_SERVED or "condensed" in extra) and "prepared" not in words,
        bool(_words(re.sub(r"\bWO/[^,]*", "", entry.description)) & ADDITIONS - wanted),
        "powder" in extra and "prepared" not in words,
        uncooked and not eaten_raw,
    ]
    oddness = ANOTHER_FOOD * sum(faults) + 0.7 * len(said - PLAIN) + 0.1 * len(extra)
    oddness += 0.5 * len(said & KEPT) + 2 * bool(eaten_raw and extra & COOKED)
    return oddness + (entry.as_food(name).density_g_per_ml is None)


def _alias(description: str) -> str:
    """Its other name, in brackets. "(FOR BEER)" is none."""
    return re.sub(r"^FOR .*", "", description.partition("(")[2])


def _usual_id(name: str) -> str | None:
    """A name may also be the id itself."""
    return name.zfill(5) if name.isdecimal() else _usual().get(_words(name))


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(map(stem, _spelled_out(text))) - FILLER


def _spelled_out(text: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", text.lower())
    return " ".join(_meanings().get(stem(word), str(word)) for word in words).split()


@cache
def _meanings() -> dict[str, str]:
    return {stem(word): meaning for word, meaning in _pairs("usda_words.txt")}


@cache
def _usual() -> dict[frozenset[str], str]:
    return {_words(name): id for id, names in _pairs("usda_usual.txt") for name in names.split(",")}


def _pairs(file: str) -> list[list[str]]:
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [line.split(" ", 1) for line in lines if not line.startswith("#")]
