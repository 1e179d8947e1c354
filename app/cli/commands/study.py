"""`mealscope study`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ....files.errors import InputError
from ....files.words import counted
from ..options import PATH, analysis_options, read_settings
from .report import bout_option, pause_option, read_timing

if TYPE_CHECKING:
    from ...study.manifest import Entry
    from ...study.meal import Outcome


@click.command()
@click.argument("manifest", type=PATH)
@click.option(
    "--out", type=PATH, metavar="DIR", help="The study's folder.  [default: MANIFEST-results]"
)
@click.option(
    "--workers", type=click.IntRange(1), metavar="N", help="Local processes.  [default: one a core]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@analysis_options
@bout_option
@pause_option
def study(manifest: Path, out: Path | None, **options: Any) -> None:
    """Measure every meal of a study, and write tidy tables.

    MANIFEST is CSV or xlsx with the columns participant, condition and recording or, for a ward's
    trays, before and after. Run it again to resume: only what has changed is measured again.
    """
    from ....analysis.measures import Timing
    from ...study.manifest import read_manifest

    read_manifest(manifest)  # a mistake in it is said first, and before Dask is loaded

    from ...study.run import run_study
    from ...study.tables import PAGE, WARD_PAGE

    out = out or manifest.parent / f"{manifest.stem}-results"
    settings, timing = read_settings(options), Timing(**read_timing(options))
    click.echo(f"Working in {out}. If this is interrupted, run it again to resume.", err=True)
    tables = run_study(
        manifest, out, settings, timing, options["scheduler"], options["workers"], _progress
    )
    meals, page = tables["meals"], WARD_PAGE if "trays" in tables else PAGE
    statuses = [meal["status"] for meal in meals]
    count = counted(len(meals), "meal")
    click.echo(f"{count}, {statuses.count('review')} to review. See {out / page}")
    if "review" in statuses:
        click.echo(f"To go through them: mealscope review {shlex.quote(str(out))}")
    if failed := statuses.count("failed"):
        raise InputError(f"{failed} of {len(meals)} meals failed. Mend them and run this again.")


def _progress(entry: "Entry", outcome: "Outcome", done: int, meals: int) -> None:
    if outcome.error or outcome.replayed:
        share = outcome.figures.get("eaten_share")
        found = counted(len(outcome.bites), "bite") if share is None else f"{share:.0%} eaten"
        result = f"failed. {outcome.error}" if outcome.error else found
        click.echo(f"[{done}/{meals}] {entry.meal_id}: {result}")
