"""What a study's worker does with one recording: replay it if need be, and return its rows."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec.structs import replace as revise

from ...analysis.bite_table import read_bite_table
from ...analysis.grams import with_grams
from ...analysis.meal import Meal
from ...analysis.measures import Timing
from ...analysis.summary import Summary, summarise
from ...analysis.tables import Record
from ...analysis.weights import Weight, read_weights
from ...files.errors import InputError
from ...foods.menu import Menu
from ..results.analysis import Additions, Analysis, analyse
from ..results.derived import table_facts, write_analysis
from ..session import EVENTS, About, Session, changing, load_session
from ..settings import Settings
from .manifest import TABLE_SUFFIXES, Entry
from .replay import is_current, replay_if_changed, session_folder

STALE = (
    "It was measured by other code or options than the study now uses, and its recording is gone. "
    "Put the recording back, and run the study again."
)


@dataclass(frozen=True)
class Plan:
    """What all meals of a study have in common."""

    out: Path
    settings: Settings
    timing: Timing
    menu: Menu | None


@dataclass(frozen=True)
class Outcome:
    figures: Record = field(default_factory=dict)
    foods: list[Record] = field(default_factory=list)
    bites: list[Record] = field(default_factory=list)
    session: Path | None = None
    replayed: bool = False
    error: str = ""


def process(entries: list[Entry], plan: Plan) -> list[Outcome]:
    """An outcome for each of the entries, which share one recording."""
    try:
        return _process(entries, plan)
    except InputError as error:
        return [Outcome(error=str(error))] * len(entries)
    except Exception as error:  # whatever it was, the other meals go on
        return [Outcome(error=f"{type(error).__name__}: {error}")] * len(entries)


def _process(entries: list[Entry], plan: Plan) -> list[Outcome]:
    path = entries[0].path
    if path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir():
        meal = read_bite_table(path)
        meal = with_grams(meal, _weights(entries, meal), plan.menu)
        return [
            _outcome(summarise(_part(meal, e), table_facts(path), plan.timing, {})) for e in entries
        ]

    if (path / EVENTS).exists():  # a session made elsewhere is only read
        folder, replayed, stale = path, False, False
        analysis = _analyse(load_session(path), Additions.read(path), entries, plan)
    else:
        folder = session_folder(plan.out, entries[0].recording)
        who, name, condition = (_joined(entries, n) for n in ("participant", "meal", "condition"))
        about = About(str(path), who, name, condition)
        replayed = replay_if_changed(path, folder, about, plan.settings, plan.menu)
        stale = not is_current(folder, plan.settings, plan.menu)
        analysis = _update(folder, about, entries, plan)
    facts = analysis.facts | {"notes": [*analysis.facts["notes"], *[STALE] * stale]}
    diners = analysis.additions.choices.diners
    summaries = [summarise(_part(analysis.meal, e), facts, plan.timing, diners) for e in entries]
    return [replace(_outcome(each), session=folder, replayed=replayed) for each in summaries]


def _analyse(session: Session, own: Additions, entries: list[Entry], plan: Plan) -> Analysis:
    """With what the study says of it over the session's own additions."""
    choices = revise(
        own.choices,
        timing=plan.timing,
        weights=_weights(entries, analyse(session, own).meal) or own.choices.weights,
        diners={n: e.participant for e in entries for n in e.dish_ids} or own.choices.diners,
    )
    return analyse(session, replace(own, choices=choices, menu=plan.menu or own.menu))


def _update(folder: Path, about: About, entries: list[Entry], plan: Plan) -> Analysis:
    """The results are written on every run, since the last may have been killed among them."""
    with changing(folder) as session:
        old = Additions.read(folder)
        weights = [each for each in old.choices.weights if not each.from_manifest]
        own = replace(old, choices=revise(old.choices, weights=weights))
        labelled = replace(session, info=revise(session.info, about=about))
        analysis = _analyse(labelled, own, entries, plan)
        if labelled.info != session.info:
            labelled.info.save(folder)
        analysis.additions.save(folder, old)
        write_analysis(analysis)
    return analysis


def _outcome(summary: Summary) -> Outcome:
    return Outcome(summary.figures, summary.tables["foods"], summary.tables["bites"])


def _joined(entries: list[Entry], label: str) -> str:
    return " and ".join(dict.fromkeys(getattr(each, label) for each in entries))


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
            weights.append(revise(weight, food_only=entry.food_only))
    return [revise(each, from_manifest=True) for each in weights]
