"""What was measured in one still, and its files."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from ...files.spreadsheet import write_table
from ...intake.events import Point, Volume
from ...viz.overlay import draw_overlay

COLUMNS = (
    *("food_id", "dish_id", "name", "x_m", "y_m", "z_m"),
    *("served_ml", "served_low_ml", "served_high_ml"),
    *("served_g", "served_low_g", "served_high_g", "served_kcal", "dish", "note", "method"),
)


@dataclass(frozen=True)
class StillFood:
    food_id: int
    dish_id: int | None = None
    centre_m: Point | None = None  # in the camera's frame
    volume: Volume | None = None
    solid: bool | None = None  # whole pieces, rather than a heap that holds air
    dish: str = ""  # the scanned dish that it lies on
    note: str = ""
    name: str = ""
    grams: Volume | None = None
    kcal: float | None = None
    method: str = "depth"  # how the volume was measured


@dataclass(frozen=True)
class Still:
    colour: np.ndarray  # as it may be saved
    labels: np.ndarray  # each pixel's food id, or 0
    foods: list[StillFood]
    rims_px: list[np.ndarray] = field(default_factory=list)


def write_still(still: Still, folder: Path) -> None:
    write_table(folder / "foods.csv", COLUMNS, [_row(food) for food in still.foods])
    captions = {
        food.food_id: f"{food.food_id}: "
        + (f"{food.volume.ml:.0f} mL" if food.volume else food.name)
        for food in still.foods
    }
    labels = still.labels.astype(np.uint8) if len(still.foods) < 256 else still.labels
    shown = cv2.resize(labels, still.colour.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    overlay = draw_overlay(still.colour, shown, captions, still.rims_px)
    for name, picture in (("labels.png", labels), ("overlay.jpg", overlay[..., ::-1])):
        (folder / name).write_bytes(cv2.imencode(name[-4:], picture)[1].tobytes())


def _row(food: StillFood) -> dict[str, object]:
    row: dict[str, object] = {name: getattr(food, name) for name in ("food_id", "dish_id", "name")}
    row |= {"dish": food.dish, "note": food.note, "served_kcal": food.kcal and round(food.kcal)}
    row["method"] = food.method if food.volume else ""
    row |= dict(zip(("x_m", "y_m", "z_m"), food.centre_m or (), strict=False))
    for unit, amount in (("ml", food.volume), ("g", food.grams)):
        if amount:
            ends = {"": amount.ml, "_low": amount.low_ml, "_high": amount.high_ml}
            row |= {f"served{end}_{unit}": round(value, 1) for end, value in ends.items()}
    return row
