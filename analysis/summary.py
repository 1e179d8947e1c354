"""Everything that is reported of one meal: its summary and its tables."""

from dataclasses import dataclass

from . import dictionary
from .meal import Meal
from .measures import Measures, Timing, measure, transitions
from .tables import Record, bite_rows, food_rows, intake_rows, reasons, values, why_empty

VERSION = 1
TABLES = {
    "foods": dictionary.FOODS,
    "bites": dictionary.BITES,
    "intake": dictionary.INTAKE,
    "dishes": dictionary.DISHES,
    "diners": dictionary.DINERS,
}


@dataclass(frozen=True)
class Summary:
    meal: Meal
    figures: Record  # summary.json
    tables: dict[str, list[Record]]  # by the names in TABLES


def summarise(meal: Meal, facts: Record, timing: Timing, diners: dict[int, str]) -> Summary:
    """`facts` are what only the meal's source can say: whose it was, and how well it was seen."""
    whole = measure(meal, timing)

    def measures(part: Meal) -> Measures:
        same = part.foods == meal.foods and len(part.portions) == len(meal.portions)
        return whole if same else measure(part, timing)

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

    review = [*facts.get("review", []), *meal.notes]
    if unsized := sum(not meal.foods[b.food_id].units <= b.amounts.keys() for b in meal.bites):
        review.append(f"No size for {unsized} of {len(meal.bites)} bites, so amounts are too low.")
    sequence = [bite.food_id for bite in meal.bites]
    figures = {
        "format_version": VERSION,
        **values(facts),
        "review": review,
        "unsized_bites": unsized,
        "bout_gap_s": timing.bout_gap_s,
        "pause_s": timing.pause_s,
        **values(whole),
        "empty": reasons(whole),
        "sequence": sequence,
        "first_bite_order": list(dict.fromkeys(sequence)),
        "transitions": [
            {"from_food_id": a, "to_food_id": b, "count": count}
            for (a, b), count in sorted(transitions(meal).items())
        ],
        **{name: tables[name] for name in ("foods", "dishes", "diners")},
    }
    return Summary(meal, figures, tables)
