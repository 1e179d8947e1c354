"""Everything that is reported of one meal: its summary and its tables."""

from dataclasses import asdict, dataclass

import msgspec

from . import dictionary, waste
from .drinks import Drink, drink_measures
from .meal import Meal
from .measures import Measures, Timing, measure, transitions
from .oral import Coding, coding_notes, mouthfuls, oral_measures
from .ratings import Rating
from .tables import Record, bite_rows, food_rows, intake_rows, reasons, values, why_empty

VERSION = 1
TABLES = {
    "foods": dictionary.FOODS,
    "bites": dictionary.BITES,
    "intake": dictionary.INTAKE,
    "dishes": dictionary.DISHES,
    "diners": dictionary.DINERS,
}


class Observed(msgspec.Struct, frozen=True, omit_defaults=True):
    """What people noted of a meal, beside its bites."""

    coding: Coding = Coding()
    drinks: list[Drink] = []
    ratings: list[Rating] = []


@dataclass(frozen=True)
class Summary:
    meal: Meal
    figures: Record  # summary.json
    tables: dict[str, list[Record]]  # by the names in TABLES
    observed: Observed

    @property
    def is_tray(self) -> bool:
        """It was seen in one still or two, so it has no bites and no times."""
        return "pictures" in self.figures


def summarise(
    meal: Meal,
    facts: Record,
    timing: Timing,
    diners: dict[int, str],
    observed: Observed | None = None,
) -> Summary:
    """`facts` are what only the meal's source can say: whose it was, and how well it was seen."""
    observed = observed or Observed()
    coded = _within(observed.coding, facts.get("meal_start_s"), facts.get("meal_end_s"))
    chewed = mouthfuls(meal, coded)

    def measure_all(part: Meal) -> Measures:
        return measure(part, timing, facts.get("meal_start_s")) | oral_measures(part, chewed, coded)

    whole = measure_all(meal)

    def measures(part: Meal) -> Measures:
        same = part.foods == meal.foods and len(part.portions) == len(meal.portions)
        return whole if same else measure_all(part)

    def row(dish_ids: list[int], /, **labels: object) -> Record:
        found = measures(meal.of_dishes(dish_ids))
        return {**labels, **values(found), "why_empty": why_empty(reasons(found))}

    seats = {name: [n for n in diners if diners[n] == name] for name in diners.values()}
    tables = {
        "foods": food_rows(meal, {n: measures(meal.of_food(n)) for n in meal.foods}, diners),
        "bites": bite_rows(meal, diners),
        "intake": intake_rows(meal, diners),
        "dishes": [row([n], dish_id=n, diner=diners.get(n, "")) for n in meal.dish_ids],
        "diners": [row(ids, diner=d, dish_ids=" ".join(map(str, ids))) for d, ids in seats.items()],
    }
    for rows in tables.values():
        for each in rows:
            each["corrected"] = facts["corrected"]
    for each in tables["bites"]:
        each |= values(asdict(chewed[each["bite_id"]])) if each["bite_id"] in chewed else {}

    drunk = drink_measures(observed.drinks, len(coded.sips_s))
    review = [*facts.get("review", []), *meal.notes, *coding_notes(meal, coded, chewed)]
    own = [each for each in meal.portions if each.bite]  # without the other foods on each fork
    if unsized := sum(not meal.foods[b.food_id].units <= b.amounts.keys() for b in own):
        review.append(f"No size for {unsized} of {len(meal.bites)} bites, so amounts are too low.")
    sequence = [bite.food_id for bite in meal.bites]
    figures = {
        "format_version": VERSION,
        **values(facts),
        "review": [each for each in review if each not in facts.get("ticked", [])],
        "unsized_bites": unsized,
        "bout_gap_s": timing.bout_gap_s,
        "pause_s": timing.pause_s,
        **values(whole),
        **values(drunk),
        "empty": reasons(whole | drunk),
        "drinks": [values(msgspec.structs.asdict(each)) for each in observed.drinks],
        "ratings": [msgspec.structs.asdict(each) for each in observed.ratings],
        "sequence": sequence,
        "first_bite_order": list(dict.fromkeys(sequence)),
        "transitions": [
            {"from_food_id": a, "to_food_id": b, "count": count}
            for (a, b), count in sorted(transitions(meal).items())
        ],
        **{name: tables[name] for name in ("foods", "dishes", "diners")},
    }
    if "pictures" in facts:
        figures = waste.tray_figures(meal, figures)
        tables = {name: [] for name in tables} | {"foods": figures["foods"]}
    return Summary(meal, figures, tables, observed)


def to_review(figures: Record) -> list[str]:
    """All that a person has yet to look into, with the notes on the recording."""
    notes = [each for each in figures.get("notes", []) if each not in figures.get("ticked", [])]
    return list(dict.fromkeys([*figures.get("review", []), *notes]))


def _within(coded: Coding, start_s: float | None, end_s: float | None) -> Coding:
    def kept(times_s: list[float]) -> list[float]:
        return [t for t in times_s if (start_s or t) <= t <= (end_s or t)]

    return msgspec.structs.replace(
        coded,
        bites_s={food: kept(times_s) for food, times_s in coded.bites_s.items()},
        **{name: kept(getattr(coded, name)) for name in ("chews_s", "swallows_s", "sips_s")},
    )
