"""`mealscope convert`."""

from pathlib import Path

import click

from ..options import PATH


@click.command()
@click.argument("recording", type=PATH)
@click.option("--out", type=PATH, metavar="FILE", help="A new file.  [default: RECORDING.mcap]")
@click.option("--full-colour", is_flag=True, help="Keep all colour and depth, faces too.")
def convert(recording: Path, out: Path | None, full_colour: bool) -> None:
    """Make a small, private MCAP copy of a recording. The original is left alone."""
    from ....stream.recording import open_depth

    frames = open_depth(recording)

    from ...live.convert import convert_recording

    out = out or recording.resolve().with_suffix(".mcap")
    for note in convert_recording(frames, out, full_colour):
        click.echo(note)
    click.echo(f"Wrote {out}: {out.stat().st_size / 1e6:.1f} MB.")
