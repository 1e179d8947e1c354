"""The commands that Python programs can call, with data frames for their tables."""

from pathlib import Path
from typing import TYPE_CHECKING

from .settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

AnyPath = Path | str


def study(
    manifest: AnyPath,
    out: AnyPath,
    settings: Settings | None = None,
    *,
    bout_gap_s: float | None = None,
    pause_s: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> dict[str, "DataFrame"]:
    """As `mealscope study`. Returns its tables by name; a meal that fails has that `status`."""
    from ..analysis.measures import Timing
    from .results.frames import frame
    from .study.run import run_study

    given = {"bout_gap_s": bout_gap_s, "pause_s": pause_s}
    timing = Timing(**{name: value for name, value in given.items() if value is not None})
    tables = run_study(
        Path(manifest), Path(out), settings or Settings(), timing, scheduler, workers
    )
    return {name: frame(rows) for name, rows in tables.items()}


def validate(
    source: AnyPath,
    out: AnyPath,
    *,
    events: AnyPath | None = None,
    scale: AnyPath | None = None,
    weights: AnyPath | None = None,
    offset_s: float = 0.0,
    scale_offset_s: float | None = None,
    menu: AnyPath | None = None,
    density_g_per_ml: float | None = None,
    behaviours: tuple[str, ...] = (),
    subject: str = "",
    observation: str = "",
    log: str = "",
    first_log: str = "",
) -> dict[str, "DataFrame"]:
    """As `mealscope validate`. Returns its tables by name, and its warnings as `notes`."""
    from ..analysis.coding import Choice
    from .results.frames import frame
    from .results.references import Reference
    from .results.validation import run_validation

    files = [Path(each) if each else None for each in (events, scale, weights)]
    choice = Choice(behaviours, subject, observation, log)
    reference = Reference(
        Path(source), files[0], files[1], files[2], offset_s, choice, scale_offset_s, first_log
    )
    found = run_validation(reference, Path(out), Path(menu) if menu else None, density_g_per_ml)
    tables = found.tables | {"notes": [{"note": each} for each in found.notes]}
    return {name: frame(rows) for name, rows in tables.items()}
