"""`mealscope validate`."""

from pathlib import Path
from typing import Any

import click

from ..options import PATH
from .report import choice_options, finite, offset_option, read_choice


@click.command()
@click.argument("source", type=PATH, metavar="SESSION|STUDY|TABLE")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@click.option("--events", type=PATH, metavar="FILE", help="From BORIS, ELAN or The Observer.")
@click.option("--scale", type=PATH, metavar="CSV", help="Weighed bites, or a scale's trace.")
@click.option("--weights", type=PATH, metavar="CSV", help="Weights before and after.")
@offset_option
@click.option(
    "--scale-offset",
    type=float,
    metavar="S",
    callback=finite,
    help="The same for the scale's clock.  [default: --offset]",
)
@choice_options
@click.option("--first-log", default="", help="The same, in the first of two coders' files.")
@click.option("--menu", type=PATH, metavar="CSV", help="Densities, to set volumes against grams.")
@click.option(
    "--density",
    type=click.FloatRange(0.01, 2.5),
    metavar="G/ML",
    callback=finite,
    help="For each food that has none.",
)
def validate(source: Path, out: Path, **options: Any) -> None:
    """Compare meals with a coder's events and a scale's weights.

    For many meals, give a study or a table, with the columns session, events, scale, weights,
    offset_s and scale_offset_s. For one coder against another, give the first's file in place of
    the session.
    """
    from ...results.references import Reference
    from ...results.validation import PAGE, run_validation

    files = options["events"], options["scale"], options["weights"]
    more = read_choice(options), options["scale_offset"], options["first_log"]
    reference = Reference(source, *files, options["offset"], *more)
    found = run_validation(reference, out, options["menu"], options["density"])
    for row in [each for each in found.detection if not each["meal"]]:
        click.echo(
            f"Bites {row['rule']}: F1 {row['f1']:.2f} ({row['matched']} matched, of "
            f"{row['found']} found and {row['coded']} in the reference)"
        )
    for row in [each for each in found.agreement if each["unit"] == "g"]:
        icc = "" if row["icc"] is None else f", ICC {row['icc']:.3f}"
        click.echo(f"Grams by {row['level']}: bias {row['bias']:+.1f}{icc} (n = {row['n']})")
    for note in [*found.notes, *["Corrected meals are included."] * found.corrected]:
        click.echo(note)
    click.echo(f"See {out / PAGE}")
