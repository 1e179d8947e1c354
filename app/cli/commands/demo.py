"""`mealscope demo`."""

import tempfile
from pathlib import Path
from typing import Any

import click

from ..options import PATH, output_options, read_outputs


@click.command()
@click.option("--out", type=PATH, metavar="DIR", help="A new folder; by default a temporary one.")
@click.option("--phone", is_flag=True, help="As plain video: round the plate, then from a stand.")
@output_options
def demo(out: Path | None, phone: bool, **options: Any) -> None:
    """Measure a simulated meal, and compare the result with its truth."""
    click.echo("This meal is simulated: no camera or person was involved, and its truth is exact.")

    from ...demo import run_demo

    run_demo(out or Path(tempfile.mkdtemp(prefix="mealscope-demo-")), read_outputs(options), phone)
