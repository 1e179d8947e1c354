"""`mealscope measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..options import PATH, analysis_options, read_settings

if TYPE_CHECKING:
    from ...stills.result import StillFood


@click.command()
@click.argument("sources", type=PATH, nargs=-1, required=True, metavar="SOURCE...")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@click.option("--plate-mm", type=float, help="For photos: the largest round dish's diameter.")
@click.option("--coin-mm", type=float, help="For photos: the diameter of a coin on the table.")
@click.option("--card", is_flag=True, help="For photos: a card of a bank card's size lies there.")
@click.option("--focal-px", type=float, help="For a pair: the colour's focal length, in pixels.")
@click.option("--depth-scale", type=float, help="For a pair: depth units a metre.  [default: 1000]")
@click.option(
    "--name-foods/--no-names",
    default=None,
    help="Foods are named in a photo, and wherever there is a menu or a model.",
)
@analysis_options
def measure(
    sources: tuple[Path, ...],
    out: Path,
    plate_mm: float | None,
    coin_mm: float | None,
    card: bool,
    focal_px: float | None,
    depth_scale: float | None,
    name_foods: bool | None,
    **options: Any,
) -> None:
    """Measure the food in one helping.

    Give photos of it, best one from above and one from the side; a recording; a RealSense Viewer
    snapshot; or a colour picture and its depth, a 16-bit PNG aligned to it.
    Writes foods.csv, labels.png and overlay.jpg.
    """
    from ....files.errors import InputError
    from ....scene.photos.scale import read_scale
    from ....stream.stills import read_still
    from ...output import claim_folder
    from ...stills import names
    from ...stills.depth import measure_frame
    from ...stills.photo import are_photos, measure_photos
    from ...stills.result import write_still

    settings, scale = read_settings(options), read_scale(plate_mm, coin_mm, card)
    paired = len(sources) == 2 and (focal_px is not None or depth_scale is not None)
    if plain := not paired and are_photos(sources):
        still = measure_photos(sources, settings, scale)
    elif len(sources) > 2:
        raise InputError("Give photos only, one recording, or one colour picture and its depth.")
    elif scale:
        raise InputError(
            "--plate-mm, --coin-mm and --card are for photos with no depth. "
            "Give only photos, without --focal-px, or leave the option out."
        )
    else:
        depth = sources[1] if len(sources) == 2 else None
        still = measure_frame(read_still(sources[0], depth, focal_px, depth_scale), settings)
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
        line += f", dish {food.dish_id}: " if food.dish_id else f", {food.method}: "
        line += f"{volume.ml:.0f} mL ({volume.low_ml:.0f} to {volume.high_ml:.0f})"
    line += f", {food.grams.ml:.0f} g" if food.grams else ""
    line += "" if food.kcal is None else f", {food.kcal:.0f} kcal"
    return f"{line}; {food.note}" if food.note else line
