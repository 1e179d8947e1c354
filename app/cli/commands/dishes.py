"""`mealscope dishes`."""

from pathlib import Path

import click

from ..options import PATH

folder_option = click.option(
    "--dishes",
    "folder",
    type=PATH,
    default="dishes",
    show_default=True,
    metavar="DIR",
    help="The folder of scans.",
)


@click.group()
def dishes() -> None:
    """Scan empty dishes, to measure soup and full bowls better."""


@dishes.command()
@click.argument("name")
@click.argument("recording", type=PATH)
@folder_option
def scan(name: str, recording: Path, folder: Path) -> None:
    """Scan one empty dish in a RECORDING, and call it NAME.

    A few seconds will do. Stand the dish on the bare table, with all of its floor in view.
    """
    from ....scene.dishes.profiles import profile_path, save_profile
    from ....scene.dishes.scan import scan_dish
    from ....scene.segment.masks import Segmenter
    from ....stream.recording import open_depth

    profile_path(folder, name)
    path = save_profile(scan_dish(name, open_depth(recording), Segmenter()), folder)
    click.echo(f"Saved {path}. To use it, add --dishes {folder} to replay, live or measure.")


@dishes.command("list")
@folder_option
def list_(folder: Path) -> None:
    """Show the scanned dishes."""
    from ....scene.dishes.profiles import load_profiles

    for each in load_profiles(folder):
        length, width = 2000 * each.half_length_m, 2000 * each.half_width_m
        depth = 1000 * (each.floor_m.max() - each.floor_m.min())
        click.echo(f"{each.name}: {length:.0f} x {width:.0f} mm, {depth:.0f} mm deep")
