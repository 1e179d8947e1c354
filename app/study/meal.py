"""What a study's worker does with one recording: replay it if need be, and return its rows."""

import hashlib
import importlib.metadata
import os
import re
import shutil
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from msgspec.structs import replace as revise

from ...analysis.bite_table import read_bite_table
from ...analysis.grams import Weight, read_weights, with_grams
from ...analysis.meal import Meal
from ...analysis.measures import Timing
from ...analysis.summary import Summary, summarise
from ...analysis.tables import Record
from ...files.errors import InputError
from ...foods.menu import Menu
from ..results.analysis import CHOICES, CORRECTIONS, Additions, analyse, log_digest
from ..results.derived import table_facts, write_analysis
from ..session import EVENTS, MENU, About, load_session
from ..settings import Settings
from .manifest import Entry

SESSIONS, SUPERSEDED, FINGERPRINT = "sessions", "superseded", "fingerprint.txt"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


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

    ours = not (path / EVENTS).exists()  # a session made elsewhere is only read
    folder = plan.out / SESSIONS / _folder_name(entries[0].recording) if ours else path
    participant, name, condition = (
        _joined(entries, n) for n in ("participant", "meal", "condition")
    )
    about = About(str(path), participant, name, condition)
    replayed = ours and _replay_if_changed(path, folder, about, plan)
    session, old = load_session(folder), Additions.read(folder)
    analysis = analyse(session, old)
    own_weights = [each for each in old.choices.weights if not each.from_manifest]
    choices = revise(
        old.choices,
        timing=plan.timing,
        weights=_weights(entries, analysis.meal) or (own_weights if ours else old.choices.weights),
        diners={n: e.participant for e in entries for n in e.dish_ids} or old.choices.diners,
    )
    new = replace(old, choices=choices, menu=plan.menu or old.menu)
    if new != old or (ours and session.info.about != about):
        if ours:
            session = replace(session, info=revise(session.info, about=about))
        analysis = analyse(session, new)
        if ours:
            session.info.save(folder)
            new.save(folder, old)
            write_analysis(analysis)
    summaries = [
        summarise(_part(analysis.meal, each), analysis.facts, plan.timing, choices.diners)
        for each in entries
    ]
    return [replace(_outcome(each), session=folder, replayed=replayed) for each in summaries]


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
            weights.append(Weight(tuple(part.foods), entry.scale_g, entry.added_g))
    return [revise(each, from_manifest=True) for each in weights]


def _folder_name(recording: str) -> str:
    """After the recording alone, so that mending a label in the manifest replays nothing."""
    stem = re.sub(r"[^\w-]+", "-", Path(recording).stem).strip("-")[:40] or "meal"
    return f"{stem}-{_digest(Path(recording).as_posix())[:8]}"


def _replay_if_changed(recording: Path, folder: Path, about: About, plan: Plan) -> bool:
    stamp = folder / FINGERPRINT
    method = _method(plan)
    fingerprint = f"{method} {_digest(_stats(recording))}"
    # The session of a recording that has been archived stands, as long as the method does.
    if stamp.exists() and stamp.read_text().startswith(
        fingerprint if recording.exists() else method
    ):
        return False

    from ...stream.recording import open_recording
    from ..runner import Outputs, run

    # A session takes its name only when it is whole, so a killed worker leaves just a draft.
    for stale in folder.parent.glob(f".{folder.name}.*"):
        shutil.rmtree(stale, ignore_errors=True)
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    try:
        run(open_recording(recording), draft, plan.settings, about, Outputs(quiet=True))
        (draft / FINGERPRINT).write_text(fingerprint)
        if folder.exists():
            _supersede(folder, draft, plan.out)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    write_analysis(analyse(load_session(folder)))  # under its own name, with what was carried over
    return True


def _supersede(old: Path, new: Path, out: Path) -> None:
    """A person's work is carried over if the events are the same, and otherwise set aside."""
    work = [name for name in (CHOICES, CORRECTIONS) if (old / name).exists()]
    if (old / EVENTS).exists() and log_digest(old) == log_digest(new):
        for name in (*work, MENU):
            if (old / name).exists() and not (new / name).exists():
                shutil.copy(old / name, new / name)
    elif CORRECTIONS in work or (work and _has_own_choices(old)):
        kept = out / SUPERSEDED / f"{old.name}-{uuid.uuid4().hex[:6]}"
        kept.parent.mkdir(exist_ok=True)
        info = load_session(new).info
        note = f"It was measured again, without what was added by hand. That is in {SUPERSEDED}/."
        revise(info, notes=[*info.notes, note]).save(new)
        old.rename(kept)
        return
    shutil.rmtree(old)


def _has_own_choices(folder: Path) -> bool:
    choices = Additions.read(folder).choices
    return bool(choices.diners) or not all(each.from_manifest for each in choices.weights)


def _method(plan: Plan) -> str:
    """Changes with anything but the recording that could change the events."""
    settings = plan.settings
    inputs = [settings.weights, settings.profiles, settings.model]
    parts = [
        importlib.metadata.version("mealscope"),
        revise(settings, weights=None, profiles=None, menu=None, model=None),
        [(food.name, food.looks_like) for food in plan.menu.foods] if plan.menu else None,
        [_stats(Path(each)) if each else None for each in inputs],
    ]
    return _digest(parts)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()


def _stats(path: Path) -> list[tuple[int, int]]:
    files = [Path(root, name) for root, _, names in os.walk(path) for name in names] or [path]
    stats = (file.stat() for file in sorted(files) if file.is_file() and file.name[0] != ".")
    return [(each.st_size, int(each.st_mtime)) for each in stats]
