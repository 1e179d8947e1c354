"""Adding weights, a menu, observations or corrections. What is refused changes nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec.structs import replace as revise

from ...analysis.edits import Corrections
from ...analysis.tables import Record
from ...analysis.weights import read_weights
from ...files.errors import InputError
from ...foods.menu import read_menu
from ..session import Session, changing
from .analysis import CORRECTIONS, Additions, Analysis, analyse, log_digest, read_json
from .derived import write_analysis


def revise_session(
    folder: Path,
    timing: dict[str, float],
    diners: dict[int, str],
    weights: Path | None = None,
    menu: Path | None = None,
    observed: dict[str, Any] | None = None,
) -> Record:
    """Keep these choices with the session, over its earlier ones, and write its results again.

    `observed` holds some fields of `Observed`.
    """
    with changing(folder) as session:
        old = Additions.read(folder)
        meal = analyse(session, old).meal
        meal.require_dishes(diners, folder)
        choices = revise(
            old.choices,
            timing=revise(old.choices.timing, **timing),
            diners={n: name for n, name in sorted((old.choices.diners | diners).items()) if name},
            weights=read_weights(weights, meal) if weights else old.choices.weights,
            observed=revise(old.choices.observed, **observed or {}),
        )
        if choices.observed.coding.source and len(set(choices.diners.values())) > 1:
            raise InputError(
                "A coder's events are of one diner, and this session has several. "
                "Give each a row of a study, with dish_id and events."
            )
        new = replace(old, choices=choices, menu=read_menu(menu) if menu else old.menu)
        analysis = analyse(session, new)
        new.save(folder, old)
        return write_analysis(analysis)


def correct_session(folder: Path, file: Path, replacing: bool = False) -> Record:
    """Put the file's corrections in place of the session's."""
    corrections = read_json(file, Corrections)
    with changing(folder) as session:
        old = Additions.read(folder)
        if not replacing and file.resolve() != (folder / CORRECTIONS).resolve():
            analyse(session, replace(old, corrections=corrections))  # its refusal says more
            _check_newer(corrections, old.corrections, file)
        return write_analysis(keep_corrections(session, old, corrections))


def keep_corrections(session: Session, old: Additions, corrections: Corrections) -> Analysis:
    """Store them if they can be applied. The caller is `changing` the session."""
    analysis = analyse(session, replace(old, corrections=corrections))
    kept = Corrections(1, corrections.edits, log_digest(session.folder))
    replace(old, corrections=kept).save(session.folder, old)
    return analysis


def follows(corrections: Corrections, in_force: Corrections) -> bool:
    """Whether whoever made them had seen all that are in force."""
    return in_force.edits in (corrections.based_on, *corrections.saved_before)


def _check_newer(corrections: Corrections, in_force: Corrections, source: Path) -> None:
    if in_force.edits == corrections.edits and (in_force.edits or corrections.based_on):
        raise InputError(
            f"{source} was applied before, so nothing changed. Give the newest file, which a "
            "browser may have named 'corrections (1).json'."
        )
    if not follows(corrections, in_force):
        raise InputError(
            f"{source} was saved from an older report, and would undo corrections made since. "
            "Reload report.html and correct there, or give --replace."
        )
