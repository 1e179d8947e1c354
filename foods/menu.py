"""A menu: the foods that may be served, and what a volume of each weighs and holds."""

import math
import re
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from ..files.errors import InputError
from ..files.headings import key
from ..files.row import Row
from ..files.spreadsheet import read_table
from ..files.unread import name_unread, refuse_suspects
from ..files.writing import write_table

MOST_FOODS = 2000  # each new name costs the text model 0.2 s
PACKING, PACKING_SD = 0.62, 0.07  # the share of a cup that loosely poured pieces fill
WET_FOOD_G_PER_ML = 1.05  # fruit, vegetables and meat are mostly water: no piece is much denser
ASSUMED_DENSITY_SD = 0.10  # as a share of a density that is given without one
DENSITIES_G_PER_ML = (0.01, 2.5)  # from below popcorn to above salt
MOST_KCAL_PER_100G = 902  # pure fat
MOST_NUTRIENTS_G = 105  # in 100 g, as labels are rounded
KJ_PER_KCAL = 4.184
KCAL_PER_G = {"protein_g_per_100g": 4, "fat_g_per_100g": 9, "carbohydrate_g_per_100g": 4}

DENSITY_OF = {
    "piece": "one piece, with no air",
    "cup": "a cup of pieces, air included",
    "heap": "pieces as they lie on the plate, air included",
    "grains": "a heap of bits too small to measure singly, air included",
    "any": "the food however it lies",
}


def _spellings(stems: str, units: str) -> list[str]:
    return [stem + unit for stem in stems.split() for unit in ["", *units.split()]]


_PER_ML = "g/ml g_per_ml g/cm3 g_per_cm3 g/cc kg/l"
_PER_100G = "/100g per_100g _100"
_G_PER_100G = f"{_PER_100G} g g/100g g_per_100g"
COLUMNS = {
    "name": ["food", "food name", "item", "menu item", "dish"],
    "looks_like": [],
    "density_g_per_ml": _spellings("density", _PER_ML) + _PER_ML.split(),
    "density_sd_g_per_ml": _spellings("density_sd sd_density density_uncertainty", _PER_ML),
    "density_of": ["density kind", "density basis", "density type"],
    "kcal_per_100g": _spellings("kcal calories energy energy_kcal calories_kcal", _PER_100G),
    "kcal_per_gram": ["kcal/g", "kcal_per_g", "energy kcal/g", "energy density kcal/g"],
    "kj_per_100g": _spellings("kj energy_kj", _PER_100G),
    "protein_g_per_100g": _spellings("protein proteins", _G_PER_100G),
    "fat_g_per_100g": _spellings("fat fats total_fat lipid lipids", _G_PER_100G),
    "carbohydrate_g_per_100g": _spellings("carbohydrate carbohydrates carbs carb", _G_PER_100G),
    "portion_g": ["standard_portion_g", "serving_g", "portion_size_g", "serving_size_g"],
    "source": [],
}
# A heading that matches one of these was probably meant as that column, in some other unit.
_MEANT = {
    "density_g_per_ml": "^density",
    "kcal_per_100g": "kcal|calorie|energy",
    "protein_g_per_100g": "^protein",
    "fat_g_per_100g": "^fat",
    "carbohydrate_g_per_100g": "^carb",
}
# Beside such a column, figures that do not say "per 100 g" may well be those of a portion.
_PORTION = {
    r"\b(portions?|servings?|amount|quantity|weight|mass|size|per|basis|units?)\b|^(g|grams?)$": (
        "Give the figures for 100 g under headings such as kcal_per_100g"
    )
}


@dataclass(frozen=True)
class Nutrition:
    """An amount of one food. A figure with no source is None."""

    grams: float | None = None
    kcal: float | None = None
    protein_g: float | None = None
    fat_g: float | None = None
    carbohydrate_g: float | None = None


@dataclass(frozen=True)
class MenuFood:
    name: str
    density_g_per_ml: float | None = None
    density_sd_g_per_ml: float | None = None
    density_of: str = "any"
    kcal_per_100g: float | None = None
    protein_g_per_100g: float | None = None
    fat_g_per_100g: float | None = None
    carbohydrate_g_per_100g: float | None = None
    looks_like: str = ""  # plain English for the camera, where the name is not
    source: str = ""
    portion_g: float | None = None  # the standard one, which can stand in for a first picture

    def density(self, solid: bool | None = None) -> tuple[float, float] | None:
        """The g/mL, and its standard deviation, of a volume measured as pieces or as a heap."""
        density, sd = self.density_g_per_ml, self.density_sd_g_per_ml
        if density is None:
            return None
        spread = ASSUMED_DENSITY_SD if sd is None else sd / density
        kind = self.density_of
        if solid is None or kind in ("any", "grains", "piece" if solid else "heap"):
            return density, density * spread
        if kind == "piece":
            poured, whole = density * PACKING, density
        else:
            poured, whole = density, min(density / PACKING, max(density, WET_FOOD_G_PER_ML))
        if solid:
            return whole, whole * math.hypot(spread, PACKING_SD / PACKING)
        # On a plate, pieces lie one or two deep: anywhere from no air to a cup's, evenly likely.
        density = (poured + whole) / 2
        return density, math.hypot(density * spread, (whole - poured) / math.sqrt(12))

    def weighed(self, grams: float) -> Nutrition:
        def held(per_100g: float | None) -> float | None:
            return None if per_100g is None else per_100g * grams / 100

        return Nutrition(
            grams,
            kcal=held(self.kcal_per_100g),
            protein_g=held(self.protein_g_per_100g),
            fat_g=held(self.fat_g_per_100g),
            carbohydrate_g=held(self.carbohydrate_g_per_100g),
        )


@dataclass(frozen=True)
class Menu:
    foods: tuple[MenuFood, ...]

    def find(self, name: str) -> MenuFood | None:
        """The food of this name, whatever its case, spacing and number."""
        wanted = name_key(name)
        return next((food for food in self.foods if name_key(food.name) == wanted), None)


def name_key(name: str) -> str:
    """The same for "Mashed Potatoes" and "mashed_potato"."""
    return "".join(stem(key(word)) for word in re.split(r"[\W_]+", name)) or name


def stem(word: str) -> str:
    """The same for an English word in lower case and its plural. It need not be a word."""
    if len(word) <= 3:
        return word
    return re.sub(r"y$", "ie", re.sub(r"(?<=o)es$|(?<=[cs]h)es?$|(?<!s)s$", "", word))


def read_menu(path: Path | str, stored: bool = False) -> Menu:
    """A session's `stored` menu was accepted once, so its headings are not doubted again."""
    path = Path(path)
    rows = read_table(path, COLUMNS, required=["name"], others=True)
    rows = [row for row in rows if any(key(row.text(column)) for column in COLUMNS)]
    rows = [row for row in rows if key(row.text("name")) not in ("total", "totals", "sum")]
    if not 0 < len(rows) <= MOST_FOODS:
        raise InputError(f"{path} lists {len(rows)} foods. List from 1 to {MOST_FOODS}.")
    if not stored:
        _check_headings(rows)
    lines: dict[str, int] = {}
    for row in rows:
        if not (name := row.text("name")):
            raise row.error("name", "it is empty. Name the food, or remove the row.")
        if (first := lines.setdefault(name_key(name), row.line)) != row.line:
            raise row.error("name", f"{name!r} is also in row {first}. Remove or rename one.")
    return Menu(tuple(map(_food, rows)))


def read_density(row: Row) -> float | None:
    density = row.number("density_g_per_ml", "g/ml")
    if density is not None and not DENSITIES_G_PER_ML[0] <= density <= DENSITIES_G_PER_ML[1]:
        raise row.error("density_g_per_ml", f"no food weighs {density:g} g a mL. Give g/mL.")
    return density


def write_menu(menu: Menu, path: Path) -> None:
    columns = [field.name for field in fields(MenuFood)]
    write_table(path, columns, [asdict(food) for food in menu.foods])


def filled(food: MenuFood, draft: MenuFood) -> MenuFood:
    """With its empty figures taken from a draft. A density brings its own meaning along."""
    names = [field.name for field in fields(MenuFood) if field.name.endswith("_per_100g")]
    taken = [n for n in names if getattr(food, n) is None and getattr(draft, n) is not None]
    if food.density_g_per_ml is None and draft.density_g_per_ml is not None:
        taken += ["density_g_per_ml", "density_sd_g_per_ml", "density_of"]
    source = "; ".join(filter(None, [food.source, draft.source if taken else ""]))
    return replace(food, source=source, **{name: getattr(draft, name) for name in taken})


def _check_headings(rows: list[Row]) -> None:
    """Refuse "kcal per serving" rather than drop it in silence."""
    row = rows[0]
    energies = {"kcal_per_100g", "kcal_per_gram", "kj_per_100g"}
    given = {*row.cells, *(energies if energies & row.cells.keys() else [])}
    for heading in [each for each in row.cells if each not in COLUMNS]:
        for column, pattern in _MEANT.items():
            if column not in given and re.search(pattern, key(heading)):
                raise InputError(
                    f"{row.path}: the unit of column {heading!r} is not understood. "
                    f"Give it as {column}."
                )

    _check_energy(rows)
    figures = [column for column in row.headings if column in COLUMNS and "100g" in column]
    if not all(_says(row, column, "100") for column in figures):
        refuse_suspects(rows, COLUMNS.keys() - {"portion_g"}, _PORTION)
    name_unread(rows, COLUMNS)


def _check_energy(rows: list[Row]) -> None:
    """Energy with no unit is in kcal only if some food's nutrients hold too much for kJ."""
    column = "kcal_per_100g"
    if column not in rows[0].cells or _says(rows[0], column, "cal"):
        return
    bare = [r for r in rows if "cal" not in key(r.text(column)) and r.number(column, "kcal")]
    for row in bare:
        held = sum(kcal * (row.number(name, "g") or 0) for name, kcal in KCAL_PER_G.items())
        if 2 * held > (row.number(column) or 0):
            return
    if bare:
        problem = f"{bare[0].text(column)} may be kJ. Head it kj_per_100g or kcal_per_100g."
        raise bare[0].error(column, problem)


def _says(row: Row, column: str, word: str) -> bool:
    """Whether the column's heading or its unit has this in it."""
    unit = row.units.get(column)
    return word in key(row.headings[column]) or bool(unit and word in unit.base)


def _food(row: Row) -> MenuFood:
    density = read_density(row)
    density_sd = row.number("density_sd_g_per_ml", "g/ml", minimum=0)
    if density and density_sd and density_sd > density:
        raise row.error("density_sd_g_per_ml", "it is above the density. Give g/mL, not per cent.")
    kinds = {stem(kind): kind for kind in DENSITY_OF} | {"": "any", "bulk": "heap"}
    if (density_of := kinds.get(stem(key(row.text("density_of"))))) is None:
        choices = "; ".join(f"{kind} for {meaning}" for kind, meaning in DENSITY_OF.items())
        raise row.error("density_of", f"{row.text('density_of')!r} is unclear. Write {choices}.")
    protein, fat, carbohydrate = (row.number(column, "g", minimum=0) for column in KCAL_PER_G)
    if (grams := (protein or 0) + (fat or 0) + (carbohydrate or 0)) > MOST_NUTRIENTS_G:
        raise row.error("name", f"its nutrients weigh {grams:g} g. Give them per 100 g.")
    return MenuFood(
        name=" ".join(row.text("name").split()),
        density_g_per_ml=density,
        density_sd_g_per_ml=density_sd,
        density_of=density_of,
        kcal_per_100g=_kcal(row),
        protein_g_per_100g=protein,
        fat_g_per_100g=fat,
        carbohydrate_g_per_100g=carbohydrate,
        looks_like=row.text("looks_like"),
        source=row.text("source"),
        portion_g=row.number("portion_g", "g", minimum=0) or None,
    )


def _kcal(row: Row) -> float | None:
    column, kcal = "kcal_per_100g", row.number("kcal_per_100g", "kcal", minimum=0)
    if kcal is None and (per_gram := row.number("kcal_per_gram", minimum=0)) is not None:
        column, kcal = "kcal_per_gram", round(100 * per_gram, 1)
    if kcal is None and (kj := row.number("kj_per_100g", "kj", minimum=0)) is not None:
        column, kcal = "kj_per_100g", round(kj / KJ_PER_KCAL, 1)
    if kcal is not None and kcal > MOST_KCAL_PER_100G:
        raise row.error(column, f"no food holds {kcal:g} kcal in 100 g. Check the unit.")
    return kcal
