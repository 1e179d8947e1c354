"""The figures of a manifest's rows: their session's, with all that the study says of them."""

import importlib.metadata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec.structs import replace as revise

from ...analysis.grams import with_grams
from ...analysis.meal import Meal
from ...analysis.oral import read_coding
from ...analysis.ratings import read_ratings
from ...analysis.served import name_as_served
from ...analysis.summary import Observed, Summary, summarise
from ...analysis.tables import Record
from ...analysis.weights import UnknownFoodError, Weight, read_weights
from ...files.errors import InputError
from ...foods.menu import Menu
from ..method import method_digest
from ..results.analysis import Additions, Analysis, analyse, completed
from ..results.table import read_meal_table, table_facts
from ..session import Session, load_session, read_info
from .manifest import LABELS, Entry
from .plan import Plan, menu_of, naming_choices, served_at
from .replay import is_current, session_folder

STALE = "It was measured by other code or options than the study now uses"
GONE = f"{STALE}, and its recording is gone. Put the recording back, and run the study again."
DUE = f"{STALE}. Run the study again before you correct it."


@dataclass(frozen=True)
class Result:
    entry: Entry
    summary: Summary
    analysis: Analysis | None = None  # a bite table has none


def results_of(entries: list[Entry], plan: Plan) -> list[Result]:
    """Of entries that share one recording, whose session is only read."""
    first = entries[0]
    if first.is_table:
        meal, own = read_meal_table(first.path, first.choice)
        menu, weights = menu_of(entries, plan), _weights(entries, meal)
        meal = with_grams(name_as_served(meal, served_at(entries)), weights, menu)
        known = meal, table_facts(first.path), Observed(**own), weights, menu
        return [Result(each, _summary(each, plan, {}, *known)) for each in entries]

    session = load_session(folder := folder_of(first, plan))
    analysis = analyse_as_listed(session, Additions.read(folder), entries, plan)
    choices, menu = analysis.additions.choices, analysis.additions.menu
    notes = [*session.info.notes, *_method_notes(session, entries, plan)]
    facts = analysis.facts | {"notes": notes, "settings": _settings(session)}
    own = choices.observed if len(entries) == 1 else Observed()
    known = analysis.meal, facts, own, choices.weights, menu
    return [Result(e, _summary(e, plan, choices.diners, *known), analysis) for e in entries]


def folder_of(entry: Entry, plan: Plan) -> Path:
    return session_folder(plan.out, entry.recording) if entry.is_recording else entry.path


def analyse_as_listed(
    session: Session, own: Additions, entries: list[Entry], plan: Plan
) -> Analysis:
    """With what the study says of it over the session's own additions."""
    kept = [
        each for each in own.choices.weights if not (each.from_manifest and entries[0].is_recording)
    ]
    choices = revise(
        own.choices,
        timing=plan.timing,
        weights=kept,
        served=served_at(entries),
        diners={n: e.participant for e in entries for n in e.dish_ids} or own.choices.diners,
    )
    weights, notes = kept, []
    try:
        weights = _weights(entries, analyse(session, replace(own, choices=choices)).meal) or kept
    except UnknownFoodError as error:  # the meal must open in review, where the food can be named
        notes = [f"The weights are not used until their foods are named. {error}"]
    menu = menu_of(entries, plan) or own.menu
    analysis = analyse(session, replace(own, choices=revise(choices, weights=weights), menu=menu))
    return replace(analysis, meal=replace(analysis.meal, notes=[*analysis.meal.notes, *notes]))


def usual_method(entries: list[Entry], plan: Plan) -> str:
    """This code, if it measures any of the meals, and otherwise what measured most."""
    ours, methods = f"{importlib.metadata.version('mealscope')} {method_digest()}", Counter()
    for entry in [each for each in entries if not each.is_table]:
        if entry.is_recording and entry.path.exists():
            return ours
        with suppress(InputError, OSError):  # that meal will fail by itself
            methods[read_info(folder_of(entry, plan)).measured_by] += 1
    return max(methods, key=lambda method: (method == ours, methods[method]), default="")


def _summary(
    entry: Entry,
    plan: Plan,
    diners: dict[int, str],
    meal: Meal,
    facts: Record,
    own: Observed,
    weights: list[Weight],
    menu: Menu | None,
) -> Summary:
    part, (noted, notes) = _part(meal, entry), _observed(entry)
    if menu and (lacking := [name for name in entry.foods if not menu.find(name)]):
        notes.append(f"Served, but not on the menu: {', '.join(lacking)}.")
    weights = [each for each in weights if set(each.food_ids) <= part.foods.keys()]
    facts = facts | {name: getattr(entry, name) for name in LABELS} | {"excluded": entry.excluded}
    part = replace(part, notes=[*part.notes, *notes])
    return summarise(
        part, facts, plan.timing, diners, completed(revise(own, **noted), weights, menu)
    )


def _observed(entry: Entry) -> tuple[dict[str, Any], list[str]]:
    """A meal's own figures stand without a file that cannot be read, and it is listed for that."""
    noted: dict[str, Any] = {"drinks": entry.drinks} if entry.drinks else {}
    notes = []
    try:
        if entry.events:
            noted["coding"] = read_coding(entry.events, entry.choice, entry.offset_s)
    except InputError as error:
        notes.append(f"The coder's events are not joined. {error}")
    try:
        if entry.ratings:
            noted["ratings"] = read_ratings(entry.ratings)
    except InputError as error:
        notes.append(f"The ratings are not read. {error}")
    return noted, notes


def _method_notes(session: Session, entries: list[Entry], plan: Plan) -> list[str]:
    if entries[0].is_recording and not is_current(session.folder, *naming_choices(entries, plan)):
        return [DUE if entries[0].path.exists() else GONE]
    if plan.method and (method := session.info.measured_by) != plan.method:
        return [
            f"It was measured by mealscope {method}, and other meals by {plan.method}. "
            "List the recordings, so that all are measured alike."
        ]
    return []


def _settings(session: Session) -> Record:
    """Without the paths, which differ between machines: only whether each file was given."""
    settings = session.info.settings
    return {
        name: value if name == "completion" else bool(value) for name, value in settings.items()
    }


def _part(meal: Meal, entry: Entry) -> Meal:
    meal.require_dishes(entry.dish_ids, Path(entry.recording))
    return replace(meal.of_dishes(entry.dish_ids), notes=meal.notes) if entry.dish_ids else meal


def _weights(entries: list[Entry], meal: Meal) -> list[Weight]:
    weights = []
    for entry in entries:
        part = _part(meal, entry)
        if entry.weights:
            weights += read_weights(entry.weights, part)
        elif entry.scale_g is not None:
            weight = Weight(tuple(part.foods), entry.scale_g, entry.added_g)
            weights.append(revise(weight, food_only=entry.food_only, drink_g=entry.drink_g))
    return [revise(each, from_manifest=True) for each in weights]
