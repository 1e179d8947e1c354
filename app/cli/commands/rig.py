"""`mealscope rig`."""

import sys
from pathlib import Path
from typing import Any

import click

from ..options import PATH, read_settings


@click.command()
@click.argument("recording", type=PATH)
@click.option("--object-ml", type=float, help="The volume of the one object on the dish.")
@click.option("--removed-ml", type=float, help="The volume taken off the dish while recording.")
@click.option("--dishes", type=PATH, metavar="DIR", help="From `mealscope dishes scan`.")
def rig(recording: Path, object_ml: float | None, removed_ml: float | None, **options: Any) -> None:
    """Check your camera and table against a known volume.

    Record a plate that holds an object of known volume, or from which you take a known amount.
    Keep your hands away for the first and last three seconds. Exits with 1 if the error is over
    5% and over 1.5 mL.
    """
    known = [ml for ml in (object_ml, removed_ml) if ml is not None]
    if len(known) != 1:
        raise click.UsageError("Give either --object-ml or --removed-ml.")

    from ....stream.recording import open_depth
    from ...rig import check_rig

    settings = read_settings({"completion": "auto", **options})
    check = check_rig(open_depth(recording), known[0], removed_ml is not None, settings)
    volume = check.measured
    click.echo(f"Known     {check.known_ml:.1f} mL")
    click.echo(f"Measured  {volume.ml:.1f} mL ({volume.low_ml:.1f} to {volume.high_ml:.1f})")
    click.echo(f"Error     {check.error_ml:+.1f} mL ({check.error_ml / check.known_ml:+.1%})")
    click.echo(f"Camera    {check.range_m * 100:.1f} cm away, {check.tilt_deg:.0f}° from overhead")
    click.echo(f"Depth     {check.noise_m * 1000:.1f} mm of noise, {check.holes:.0%} holes")
    click.echo("The rig passes." if check.passed else "The rig does not pass.")
    for line in check.advice:
        click.echo(f"- {line}")
    sys.exit(not check.passed)
