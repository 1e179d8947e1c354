"""The figures of a meal that is anyone's table, and no session."""

from pathlib import Path
from typing import Any

from ...analysis import coding
from ...analysis.bite_table import COLUMNS, as_meal
from ...analysis.coding import Choice
from ...analysis.grams import with_grams
from ...analysis.meal import Meal
from ...analysis.measures import Timing
from ...analysis.oral import as_coding
from ...analysis.summary import Observed, Summary, summarise
from ...analysis.tables import Record
from ...analysis.weights import read_weights
from ...foods.menu import read_menu
from .analysis import completed


def read_meal_table(table: Path, choice: Choice) -> tuple[Meal, dict[str, Any]]:
    """Its meal and, as a field of `Observed`, the chews, swallows and sips that it has too."""
    every = coding.read_events(table, COLUMNS)
    meal, more = as_meal(table, every, choice), any(each.kind for each in every)
    return meal, {"coding": as_coding(table, every, choice)} if more else {}


def summarise_table(
    table: Path,
    timing: Timing,
    weights: Path | None,
    menu: Path | None,
    choice: Choice,
    observed: dict[str, Any],
) -> Summary:
    meal, own = read_meal_table(table, choice)
    weighed, foods = read_weights(weights, meal) if weights else [], menu and read_menu(menu)
    noted = completed(Observed(**own | observed), weighed, foods)
    return summarise(with_grams(meal, weighed, foods), table_facts(table), timing, {}, noted)


def table_facts(table: Path) -> Record:
    return {"source": table.name, "time_means": "as in the table", "corrected": False}
