"""`mealscope measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..options import PATH, analysis_options, read_settings

if TYPE_CHECKING:
    from ...stills.result import StillFood


@click.command()
@click.argument("source", type=PATH)
@click.argument("depth", type=PATH, required=False)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@click.option("--focal-px", type=float, help="For a pair: the colour's focal length, in pixels.")
@click.option("--depth-scale", type=float, help="For a pair: depth units a metre.  [default: 1000]")
@click.option(
    "--name-foods/--no-names",
    default=None,
    help="Foods are named in a photo, and wherever there is a menu or a model.",
)
@analysis_options
def measure(
    source: Path,
    depth: Path | None,
    out: Path,
    focal_px: float | None,
    depth_scale: float | None,
    name_foods: bool | None,
    **options: Any,
) -> None:
    """Measure the food in one still.

    SOURCE is a photo, a recording, a RealSense Viewer snapshot, or a colour picture with its
    DEPTH, a 16-bit PNG aligned to it. Writes foods.csv, labels.png and overlay.jpg.
    """
    from ....files.errors import InputError
    from ....foods.photos import is_photo
    from ....stream.realsense.snapshot import is_snapshot
    from ....stream.stills import read_still
    from ...output import claim_folder
    from ...stills import names
    from ...stills.depth import measure_frame
    from ...stills.photo import measure_photo
    from ...stills.result import write_still

    settings = read_settings(options)
    if plain := depth is None and is_photo(source) and not is_snapshot(source):
        still = measure_photo(source, settings)
    else:
        still = measure_frame(read_still(source, depth, focal_px, depth_scale), settings)
    claim_folder(out)
    if name_foods or (name_foods is None and (plain or settings.menu or settings.model)):
        try:
            still = names.name_foods(still, settings)
        except InputError as error:
            click.echo(f"The foods are not named: {error}", err=True)
    write_still(still, out)

    for food in still.foods:
        click.echo(_line(food))
    if not (still.foods or still.rims_px or plain):
        click.echo(
            "No dish or food was seen. It must be on a table within 1.3 m. "
            "If it is, check --depth-scale and --focal-px."
        )
    elif not still.foods:
        click.echo("No food was seen.")
    click.echo(f"Check the outlines in {out / 'overlay.jpg'}.")


def _line(food: "StillFood") -> str:
    line = f"{food.name or 'food'} {food.food_id}"
    if volume := food.volume:
        line += f", dish {food.dish_id}: "
        line += f"{volume.ml:.0f} mL ({volume.low_ml:.0f} to {volume.high_ml:.0f})"
    line += f", {food.grams.ml:.0f} g" if food.grams else ""
    line += "" if food.kcal is None else f", {food.kcal:.0f} kcal"
    return f"{line}; {food.note}" if food.note else line
