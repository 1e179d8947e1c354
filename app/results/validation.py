"""Setting meals beside their references, and writing how they agree."""

from dataclasses import asdict, replace
from pathlib import Path

from msgspec.structs import replace as revise

from ...analysis.bite_table import read_bite_table
from ...analysis.coding import read_coded_bites
from ...analysis.grams import with_grams
from ...analysis.meal import Meal
from ...analysis.oral import read_coding
from ...analysis.tables import Record
from ...analysis.validation import Case, Validation, validate
from ...analysis.weights import Weight, read_weights
from ...files.atomic import replace_file
from ...files.writing import write_table
from ...foods.menu import Menu, read_menu
from ...viz.pages.validation import validation_page
from ..output import claimed, write_json
from ..session import load_session
from .analysis import Additions, analyse
from .references import Reference, gather
from .table import read_meal_table

VERSION, PAGE = 1, "validation.html"


def run_validation(
    given: Reference, out: Path, menu: Path | None, density_g_per_ml: float | None
) -> Validation:
    """`given.session` may also be a study, a table of sessions, or a first coder's file."""
    foods = read_menu(menu) if menu else None
    cases = [_load_case(each, foods, density_g_per_ml) for each in gather(given)]
    found = validate(cases)
    with claimed(out):
        for name, rows in found.tables.items():
            if rows:
                write_table(out / f"{name}.csv", rows[0], rows)
        write_json(out / "validation.json", {"format_version": VERSION, **asdict(found)})
        replace_file(out / PAGE, validation_page(given.session.resolve().stem, cases, found))
    return found


def _load_case(reference: Reference, menu: Menu | None, density_g_per_ml: float | None) -> Case:
    source, by_s = reference.session, reference.offset_s
    menu = menu or (read_menu(reference.menu) if reference.menu else None)
    meal, menu, facts = (_coded if source.is_file() else _measured)(reference, menu)

    weights = read_weights(reference.weights, meal) if reference.weights else []
    if reference.scale_g is not None and not weights:
        weights = [Weight(tuple(meal.foods), reference.scale_g)]
    usual = Weight(tuple(meal.foods), density_g_per_ml=density_g_per_ml)
    meal = with_grams(meal, [usual, *(revise(each, eaten_g=None) for each in weights)])
    meal = with_grams(meal, [], menu)  # the energy of those that have just been given grams

    coded_s, chews, notes = None, None, []
    if events := reference.events:
        coded_s = [(a + by_s, b + by_s) for a, b in read_coded_bites(events, reference.choice)]
        if facts.get("chews") and (theirs := read_coding(events, reference.choice).chews_s):
            chews = facts["chews"], len(theirs)
    scale_by_s = by_s if reference.scale_offset_s is None else reference.scale_offset_s
    weighed = []
    if reference.scale:
        scale = read_bite_table(reference.scale)
        notes = scale.notes
        for bite in scale.bites:
            span_s = bite.time_s + scale_by_s, (bite.end_s or bite.time_s) + scale_by_s
            weighed.append((span_s, bite.amounts["g"].value if "g" in bite.amounts else None))
    files = {name: getattr(reference, name) for name in ("session", "events", "scale", "weights")}
    return Case(
        name=reference.name or source.resolve().name,
        meal=meal,
        corrected=facts["corrected"],
        coded_s=coded_s,
        weighed_bites=weighed,
        weights=weights,
        scale_clock_assumed=bool(events and reference.scale) and reference.scale_offset_s is None,
        participant=reference.participant or facts.get("participant", ""),
        condition=reference.condition or facts.get("condition", ""),
        menu=menu,
        chews=chews,
        notes=notes,
        inputs={name: path.name if path else "" for name, path in files.items()}
        | {"offset_s": by_s if events else None}
        | {"scale_offset_s": scale_by_s if reference.scale else None}
        | {"scale_g": reference.scale_g, "measured_by": facts.get("measured_by", "")},
    )


def _measured(reference: Reference, menu: Menu | None) -> tuple[Meal, Menu | None, Record]:
    old = Additions.read(folder := reference.session)
    # Grams that were scaled to a scale would agree with it by construction.
    densities = [revise(each, eaten_g=None) for each in old.choices.weights]
    choices = revise(old.choices, weights=densities, served=reference.served or old.choices.served)
    additions = replace(old, choices=choices, menu=menu or old.menu)
    analysis = analyse(load_session(folder), additions)
    meal = analysis.meal
    meal.require_dishes(reference.dish_ids, folder)
    meal = meal.of_dishes(reference.dish_ids) if reference.dish_ids else meal
    return meal, additions.menu, analysis.facts


def _coded(reference: Reference, menu: Menu | None) -> tuple[Meal, Menu | None, Record]:
    choice = replace(reference.choice, log=reference.first_log)
    meal, more = read_meal_table(reference.session, choice)
    chews = len(more["coding"].chews_s) if more else 0
    return with_grams(meal, [], menu), menu, {"corrected": False, "chews": chews}
