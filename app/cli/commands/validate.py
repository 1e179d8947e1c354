"""`mealscope validate`."""

from pathlib import Path
from typing import Any

import click

from ....files.errors import InputError
from ..options import PATH
from .report import choice_options, finite, read_choice

offset_option = click.option(
    "--offset",
    default=0.0,
    metavar="S",
    callback=finite,
    help="The session's time at which the other clock reads 0.",
)


@click.command()
@click.argument("source", type=PATH, metavar="SESSION|STUDY|TABLE")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@click.option("--events", type=PATH, metavar="FILE", help="From BORIS, ELAN or The Observer.")
@click.option("--scale", type=PATH, metavar="CSV", help="Weighed bites: start_s,end_s,grams.")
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
    offset_s and scale_offset_s.
    """
    from ....analysis import validation
    from ....foods.menu import read_menu
    from ...output import claim_folder
    from ...results.validation import PAGE, Reference, load_case, read_references, write_validation

    files = options["events"], options["scale"], options["weights"]
    reference = Reference(
        source, *files, options["offset"], read_choice(options), options["scale_offset"]
    )
    many = source.is_file() or (source / "study.json").exists()
    if many and not reference.is_empty:
        raise InputError(
            f"{source} is not one session, which --events, --scale and --weights are for. "
            "Give a session's folder first, or put those files in the table's columns."
        )
    if not many and reference.is_empty:
        raise InputError("There is nothing to compare with. Give --events, --scale or --weights.")
    menu = read_menu(options["menu"]) if options["menu"] else None
    references = read_references(source, reference) if many else [reference]
    cases = [load_case(each, menu, options["density"]) for each in references]
    found = validation.validate(cases)
    write_validation(claim_folder(out), source.resolve().stem, cases, found)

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
