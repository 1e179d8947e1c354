"""What `measure` and `compare` have in common: their options, and how they tell a result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .options import scale_options

UNITS = {"share": ("%", 100), "ml": (" mL", 1), "g": (" g", 1), "kcal": (" kcal", 1)}
OPTIONS = {
    "--focal-px": "For a picture with its depth: the colour's focal length, in pixels.",
    "--depth-scale": "For a picture with its depth: depth units a metre.  [default: 1000]",
}


def capture_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [click.option(name, type=float, help=text) for name, text in OPTIONS.items()]
    naming = "Foods are named in a photo, and wherever there is a menu or a model."
    options.append(click.option("--name-foods/--no-names", default=None, help=naming))
    for option in reversed(options):
        command = option(command)
    return scale_options(command)


def read_capture_options(options: dict[str, Any]) -> dict[str, Any]:
    names = "plate_mm", "coin_mm", "card", "focal_px", "depth_scale", "name_foods"
    return {name: options[name] for name in names}


def announce_tray(figures: dict[str, Any], folder: Path) -> None:
    from ...analysis.summary import to_review

    for food in figures["foods"]:
        label = f"{food['name'] or 'food'} {food['food_id']}"
        label += f", dish {food['dish_id']}" if food["dish_id"] else ""
        label += f", {food['method']}" if food["method"] not in ("", "depth") else ""
        click.echo(f"{label}: {'; '.join(filter(None, [_amounts(food), food['note']]))}")
    if figures["eaten_share"] is not None:
        click.echo(f"In all, by {figures['share_of']}: {_amounts(figures)}")
    for sentence in to_review(figures):
        click.echo(sentence)
    click.echo(f"Check the outlines in {folder / 'report.html'}")


def _amounts(row: dict[str, Any]) -> str:
    compared, parts = row["eaten_share"] is not None, []
    what = "eaten" if compared else "served"
    for unit, (symbol, factor) in UNITS.items():
        value, low, high = (row.get(f"{what}_{end}{unit}") for end in ("", "low_", "high_"))
        if value is not None:
            parts.append(f"{factor * value:.0f}{symbol}")
        if low is not None and high is not None and low != high:
            parts[-1] += f" ({factor * low:.0f} to {factor * high:.0f})"
    return "ate " * compared + ", ".join(parts)
