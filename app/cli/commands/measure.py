"""`mealscope measure`."""

from pathlib import Path
from typing import Any

import click

from ..options import PATH, analysis_options, read_settings


@click.command()
@click.argument("rgb", type=PATH)
@click.argument("depth", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@click.option("--focal-px", type=float, required=True, help="The focal length, in pixels.")
@click.option(
    "--depth-scale", type=float, default=1000, show_default=True, help="Depth units a metre."
)
@click.option("--name-foods", is_flag=True, help="Name foods, even with no menu or model.")
@analysis_options
def measure(
    rgb: Path, depth: Path, out: Path, focal_px: float, depth_scale: float, **options: Any
) -> None:
    """Measure the food in one still.

    RGB is a colour picture, and DEPTH a 16-bit PNG aligned to it. Writes foods.csv, labels.png
    and overlay.jpg.
    """
    from ....files.errors import InputError
    from ...output import claim_folder
    from ...still import measure_still, name_foods, read_frame, write_still

    settings = read_settings(options)
    frame = read_frame(rgb, depth, focal_px, depth_scale)
    claim_folder(out)
    still, naming = measure_still(frame, settings), {}
    if settings.menu or settings.model or options["name_foods"]:
        try:
            naming = name_foods(still, settings)
        except InputError as error:
            click.echo(f"The foods are not named: {error}", err=True)
    write_still(still, out, naming)

    for food in still.foods:
        named, volume = naming.get(food.food_id, {}), food.volume
        line = f"{named.get('name') or 'food'} {food.food_id}, dish {food.dish_id}: "
        line += f"{volume.ml:.0f} mL ({volume.low_ml:.0f} to {volume.high_ml:.0f})"
        for unit in ("g", "kcal"):
            if (amount := named.get(f"served_{unit}")) is not None:
                line += f", {amount:.0f} {unit}"
        click.echo(f"{line}; {food.note}" if food.note else line)
    if not still.dishes:
        click.echo(
            "No dish was seen. It must stand on a table within 1.3 m, with most of its rim in "
            "view. If it does, check --depth-scale and --focal-px."
        )
    elif not still.foods:
        click.echo("No food was seen on the dish.")
    click.echo(f"Check the outlines in {out / 'overlay.jpg'}.")
