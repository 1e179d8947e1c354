"""A session's figures, worked out from its log and from what a person has added beside it."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from ...analysis.corrections import Corrected, correct
from ...analysis.drinks import Drink, with_energy
from ...analysis.edits import Check, Corrections
from ...analysis.grams import with_grams
from ...analysis.helpings import weigh_tray
from ...analysis.meal import Meal
from ...analysis.measures import Timing
from ...analysis.quality import assess
from ...analysis.served import name_as_served
from ...analysis.summary import Observed, Summary, summarise
from ...analysis.tables import Record
from ...analysis.tray import Tray
from ...analysis.weights import Weight
from ...files.errors import InputError
from ...foods.menu import Menu, read_menu, write_menu
from ...intake.ledger import Ledger
from ..output import write_json
from ..session import EVENTS, MENU, TRAY, Session

CHOICES, CORRECTIONS = "analysis.json", "corrections.json"
LARGEST_MB = 10  # of either file; a thousand corrections take 0.1
Stored = TypeVar("Stored")


class Choices(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What `analysis.json` holds: the options of `mealscope report`, kept for the next time."""

    format_version: Literal[1] = 1
    timing: Timing = Timing()
    diners: dict[int, str] = {}  # by dish id
    weights: list[Weight] = []
    observed: Observed = Observed()
    served: list[str] = []  # the foods in its row of a study


@dataclass(frozen=True)
class Additions:
    """All that a person adds to a session."""

    choices: Choices
    corrections: Corrections
    menu: Menu | None

    @classmethod
    def read(cls, folder: Path) -> "Additions":
        choices, corrections, menu = (folder / name for name in (CHOICES, CORRECTIONS, MENU))
        return cls(
            read_json(choices, Choices) if choices.exists() else Choices(),
            read_json(corrections, Corrections) if corrections.exists() else Corrections(1, []),
            read_menu(menu, stored=True) if menu.exists() else None,
        )

    def save(self, folder: Path, old: "Additions") -> None:
        """Write those that differ from what the folder holds."""
        if self.choices != old.choices:
            write_json(folder / CHOICES, self.choices)
        if self.corrections != old.corrections:
            write_json(folder / CORRECTIONS, self.corrections)
        if self.menu and self.menu != old.menu:
            write_menu(self.menu, folder / MENU)


@dataclass(frozen=True)
class Analysis:
    session: Session
    additions: Additions
    corrected: Corrected
    meal: Meal
    facts: Record

    @cached_property
    def summary(self) -> Summary:
        choices = self.additions.choices
        observed = completed(choices.observed, choices.weights, self.additions.menu)
        return summarise(self.meal, self.facts, choices.timing, choices.diners, observed)


def completed(observed: Observed, weights: list[Weight], menu: Menu | None) -> Observed:
    """With the drinks' energy. Drinks that were typed in include any on the scale."""
    on_the_scale = [Drink("", each.drink_g) for each in weights if each.drink_g is not None]
    drinks = with_energy(observed.drinks or on_the_scale, menu)
    return msgspec.structs.replace(observed, drinks=drinks)


def analyse(session: Session, additions: Additions | None = None) -> Analysis:
    additions = additions or Additions.read(session.folder)
    choices, corrections = additions.choices, additions.corrections
    if corrections.log and corrections.log != log_digest(session.folder):
        raise InputError(
            f"The corrections were made for another session than {session.folder}. "
            "Make them in this session's report.html."
        )
    corrected = correct(Ledger.of(session.events), corrections.edits)
    ledger, meal = corrected.ledger, Meal.of(corrected.ledger)

    def done(edits: dict[int, list[str]], number: int) -> str:
        return ", ".join(dict.fromkeys(edits.get(number, [])))

    def heirs(weight: Weight) -> Weight:
        ids = {corrected.merged.get(n, n) for n in weight.food_ids} & meal.foods.keys()
        return msgspec.structs.replace(weight, food_ids=tuple(sorted(ids)))

    meal = replace(
        meal,
        foods={n: replace(f, corrected=done(corrected.foods, n)) for n, f in meal.foods.items()},
        portions=[replace(p, corrected=done(corrected.bites, p.id)) for p in meal.portions],
    )
    meal = name_as_served(meal, choices.served)
    changes = sum(not isinstance(edit, Check) for edit in corrections.edits)
    weights = list(map(heirs, choices.weights))
    if (session.folder / TRAY).exists():
        tray = read_json(session.folder / TRAY, Tray)
        meal, findings = weigh_tray(meal, tray, corrected, weights, additions.menu)
    else:
        meal = with_grams(meal, weights, additions.menu)
        findings = asdict(assess(ledger, meal))
    facts = {
        **msgspec.structs.asdict(session.info.about),
        "started": session.info.started,
        "measured_by": session.info.measured_by,
        "time_means": "when the food left the dish, about a second before it reached the mouth",
        "corrected": bool(changes),
        "corrections": changes,
        "review_log": [
            {
                "edit": type(e).__name__.lower(),
                "what": what,
                "by": e.by,
                "why": e.why,
                "blind": e.blind,
            }
            for e, what in zip(corrections.edits, corrected.sentences, strict=True)
        ],
        "served": choices.served,
        "ticked": corrected.ticked,
        "meal_start_s": corrected.bound.start_s,
        "meal_end_s": corrected.bound.end_s,
        **findings,
        "notes": session.info.notes,
        "gaps": [
            {
                "start_s": g.time_s,
                "end_s": g.end_s,
                "reason": g.reason,
                "food_id": g.food_id or None,
            }
            for g in ledger.gaps
        ],
        "markers": [{"time_s": each.time_s, "text": each.text} for each in ledger.markers],
        "mixtures": [{"time_s": m.time_s, "food_ids": list(m.food_ids)} for m in ledger.mixtures],
    }
    return Analysis(session, additions, corrected, meal, facts)


def corrected_names(session: Session) -> dict[int, str]:
    """The names that a person gave, by food id."""
    foods = analyse(session).meal.foods.values()
    return {food.id: food.name for food in foods if food.name and "renamed" in food.corrected}


def log_digest(folder: Path) -> str:
    return hashlib.sha256((folder / EVENTS).read_bytes()).hexdigest()


def read_json(path: Path, kind: type[Stored]) -> Stored:
    try:
        if path.stat().st_size > LARGEST_MB * 1e6:
            raise ValueError(f"it is over {LARGEST_MB} MB")
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or str(error)[:200]
        raise InputError(f"Cannot read {path}: {cause}. Mend it, or save it again.") from error
