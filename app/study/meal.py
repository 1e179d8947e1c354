"""What a study's worker does with one recording: replay it if need be, and return its rows."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec.structs import replace as revise

from ...analysis.comparison import Curve, intake_curves
from ...analysis.tables import Record
from ...files.errors import InputError
from ..results.analysis import Additions
from ..results.derived import write_analysis
from ..session import About, changing
from .manifest import Entry
from .plan import Plan, naming_choices
from .replay import replay_if_changed
from .reports import write_failure, write_report
from .rows import Result, analyse_as_listed, folder_of, results_of


@dataclass(frozen=True)
class Outcome:
    figures: Record = field(default_factory=dict)
    foods: list[Record] = field(default_factory=list)
    bites: list[Record] = field(default_factory=list)
    intake: dict[str, Curve] = field(default_factory=dict)  # by unit
    session: Path | None = None
    replayed: bool = False
    error: str = ""


def process(entries: list[Entry], plan: Plan, replay: bool = True) -> list[Outcome]:
    """An outcome and a report for each of the entries, which share one recording."""
    try:
        replayed = entries[0].is_recording and _update(entries, plan, replay)
        results = results_of(entries, plan)
        for result in results:
            write_report(result, plan)
        return [replace(outcome_of(each), replayed=replayed) for each in results]
    except InputError as error:
        cause = str(error)
    except Exception as error:  # whatever it was, the other meals go on
        cause = f"{type(error).__name__}: {error}"
    for entry in entries:
        write_failure(entry, cause, plan)
    return [Outcome(error=cause)] * len(entries)


def outcome_of(result: Result) -> Outcome:
    summary = result.summary
    tables = summary.tables["foods"], summary.tables["bites"]
    folder = result.analysis.session.folder if result.analysis else None
    return Outcome(summary.figures, *tables, intake_curves(summary.meal), folder)


def _update(entries: list[Entry], plan: Plan, replay: bool) -> bool:
    """The results are written on every run, since the last may have been killed among them."""
    path, folder = entries[0].path, folder_of(entries[0], plan)
    who, name, condition = (_joined(entries, n) for n in ("participant", "meal", "condition"))
    about = About(str(path), who, name, condition)
    replayed = replay and replay_if_changed(
        entries[0], folder, about, *naming_choices(entries, plan)
    )
    with changing(folder) as session:
        old = Additions.read(folder)
        labelled = replace(session, info=revise(session.info, about=about))
        analysis = analyse_as_listed(labelled, old, entries, plan)
        if labelled.info != session.info:
            labelled.info.save(folder)
        analysis.additions.save(folder, old)
        write_analysis(analysis)
    return replayed


def _joined(entries: list[Entry], label: str) -> str:
    return " and ".join(dict.fromkeys(getattr(each, label) for each in entries))
