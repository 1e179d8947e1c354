"""Adding weights, a menu, diners or corrections to a session. What is refused changes nothing."""

from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as revise

from ...analysis.corrections import Corrections
from ...analysis.tables import Record
from ...analysis.weights import read_weights
from ...files.errors import InputError
from ...foods.menu import read_menu
from ..session import changing
from .analysis import CORRECTIONS, Additions, analyse, log_digest, read_json
from .derived import write_analysis


def revise_session(
    folder: Path,
    timing: dict[str, float],
    diners: dict[int, str],
    weights: Path | None = None,
    menu: Path | None = None,
) -> Record:
    """Keep these choices with the session, over its earlier ones, and write its results again."""
    with changing(folder) as session:
        old = Additions.read(folder)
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
    replacing = replacing or file.resolve() == (folder / CORRECTIONS).resolve()
    return apply_corrections(folder, read_json(file, Corrections), str(file), replacing)


def apply_corrections(
    folder: Path, corrections: Corrections, source: str, replacing: bool = False
) -> Record:
    """Put these in place of the session's corrections. `source` names them in a refusal."""
    with changing(folder) as session:
        old = Additions.read(folder)
        analysis = analyse(session, replace(old, corrections=corrections))
        in_force = old.corrections.edits
        if not replacing and in_force == corrections.edits and (in_force or corrections.based_on):
            raise InputError(
                f"{source} was applied before, so nothing changed. Give the newest file, which a "
                "browser may have named 'corrections (1).json'."
            )
        if not replacing and in_force not in (corrections.based_on, *corrections.saved_before):
            raise InputError(
                f"{source} was saved from an older report, and would undo corrections made since. "
                "Reload report.html and correct there, or give --replace."
            )
        kept = Corrections(1, corrections.edits, log_digest(folder))
        replace(old, corrections=kept).save(folder, old)
        return write_analysis(analysis)
