"""Adding weights, a menu, diners or corrections to a session. What is refused changes nothing."""

from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as revise

from ...analysis.corrections import Corrections
from ...analysis.grams import read_weights
from ...analysis.tables import Record
from ...files.errors import InputError
from ...foods.menu import read_menu
from ..session import load_session
from .analysis import Additions, analyse, log_digest, read_json
from .derived import write_analysis


def revise_session(
    folder: Path,
    timing: dict[str, float],
    diners: dict[int, str],
    weights: Path | None = None,
    menu: Path | None = None,
) -> Record:
    """Keep these choices with the session, over its earlier ones, and write its results again."""
    session, old = load_session(folder), Additions.read(folder)
    meal = analyse(session, old).meal
    meal.require_dishes(diners, folder)
    choices = revise(
        old.choices,
        timing=revise(old.choices.timing, **timing),
        diners={n: name for n, name in sorted((old.choices.diners | diners).items()) if name},
        weights=read_weights(weights, meal) if weights else old.choices.weights,
    )
    new = replace(old, choices=choices, menu=read_menu(menu) if menu else old.menu)
    analysis = analyse(session, new)
    new.save(folder, old)
    return write_analysis(analysis)


def correct_session(folder: Path, file: Path, replacing: bool = False) -> Record:
    session, old = load_session(folder), Additions.read(folder)
    corrections = read_json(file, Corrections)
    analysis = analyse(session, replace(old, corrections=corrections))
    if not replacing and old.corrections.edits not in (corrections.based_on, corrections.edits):
        raise InputError(
            f"{file} was saved from an older report, and would undo corrections made since. "
            "Reload report.html and correct there, or give --replace."
        )
    kept = Corrections(1, corrections.edits, log_digest(folder))
    replace(old, corrections=kept).save(folder, old)
    return write_analysis(analysis)
