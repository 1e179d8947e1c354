"""Measure the food in one aligned pair of pictures."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..completion.complete import Completer
from ..completion.interval import served_volume
from ..completion.shape import Shape
from ..files.errors import InputError
from ..files.spreadsheet import write_table
from ..intake.events import Volume
from ..scene.dishes.profiles import load_profiles
from ..scene.dishes.survey import Sighting, survey
from ..scene.dishes.table_plane import find_table
from ..scene.grid.pixels import food_at_pixels
from ..scene.grid.surface import cell_centres_m
from ..stream.frame import Frame, Pinhole, transform
from ..stream.pictures import MAX_RECORD_BYTES, Damaged, decode_file
from ..stream.plausible import check_depth
from ..stream.privacy.rule import conceal
from ..viz.overlay import draw_overlay
from .settings import Settings

COLUMNS = (
    *("food_id", "dish_id", "name", "x_m", "y_m", "z_m"),
    *("served_ml", "served_low_ml", "served_high_ml"),
    *("served_g", "served_low_g", "served_high_g", "served_kcal", "dish", "note"),
)
VIEW_DEGREES = (20, 130)  # no depth camera's picture is narrower or wider
DEPTH_SCALES = (1, 1e6)  # units a metre: from metres to micrometres
CUT_OFF, HIDDEN = 0.95, 0.05  # shares of a dish's outline in view, and of the dish under an arm


@dataclass(frozen=True)
class Food:
    food_id: int
    dish_id: int
    id_on_dish: int
    centre_m: np.ndarray  # in the camera's frame
    volume: Volume
    note: str


@dataclass(frozen=True)
class Still:
    frame: Frame
    dishes: list[Sighting]
    shapes: list[dict[int, Shape]]  # for each dish
    foods: list[Food]
    labels: np.ndarray  # each pixel's food id, or 0


def read_frame(rgb: Path, depth: Path, focal_px: float, depth_scale: float) -> Frame:
    """The principal point is taken to be the picture's centre."""
    colour, units = _read(rgb, is_depth=False), _read(depth, is_depth=True)
    height, width = units.shape
    if colour.shape[:2] != units.shape:
        raise InputError(
            f"The colour picture is {colour.shape[1]}x{colour.shape[0]} and the depth "
            f"{width}x{height}. Give a pair that is aligned, pixel for pixel."
        )
    degrees = math.degrees(2 * math.atan2(max(width, height) / 2, focal_px))
    if not VIEW_DEGREES[0] < degrees < VIEW_DEGREES[1]:
        raise InputError(
            f"--focal-px {focal_px:g} would mean a view {degrees:.0f} degrees wide. "
            "Give the focal length in pixels: about 615 for a D435's colour at 640x480."
        )
    if not DEPTH_SCALES[0] <= depth_scale <= DEPTH_SCALES[1]:
        raise InputError(
            f"--depth-scale is units a metre, so {depth_scale:g} cannot be right. "
            "Give 1000 for millimetres."
        )
    depth_m = units.astype(np.float32) / np.float32(depth_scale)
    check_depth([depth_m] if units.any() else [], 1 / depth_scale, lambda _: None)
    lens = Pinhole(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
    return Frame(0.0, 0.0, depth_m, colour, lens)


def _read(path: Path, is_depth: bool) -> np.ndarray:
    try:
        if not path.is_file():
            raise InputError("There is no such file. Check the path.")
        if path.stat().st_size > MAX_RECORD_BYTES:
            raise InputError("It is too large for one picture. Give a PNG or JPEG.")
        return decode_file(path.read_bytes(), is_depth)
    except Damaged as error:
        raise InputError(f"{path} is damaged, or not a picture. Give a PNG or JPEG.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def measure_still(frame: Frame, settings: Settings) -> Still:
    profiles, table = load_profiles(settings.profiles), find_table(frame)
    completer = Completer(settings.completion, settings.weights)
    dishes = [] if table is None else survey(frame, table, profiles=profiles)
    shapes = [completer.complete(dish.snapshot) for dish in dishes]
    foods, labels = [], np.zeros(frame.depth_m.shape, np.uint16)
    for dish_id, dish in enumerate(dishes, 1):
        snapshot, pixels = dish.snapshot, food_at_pixels(dish.snapshot)
        x, y = cell_centres_m(len(snapshot.layout.food))
        camera_from_dish = np.linalg.inv(snapshot.views[0].dish_from_camera)
        for own_id, shape in shapes[dish_id - 1].items():
            cells = snapshot.layout.food == own_id
            middle_m = np.dstack([x, y, (shape.top_m + shape.bottom_m) / 2])[cells].mean(0)
            volume = Volume.around(*served_volume(shape, snapshot))
            centre_m, food_id = transform(camera_from_dish, middle_m), len(foods) + 1
            foods.append(Food(food_id, dish_id, own_id, centre_m, volume, _note(dish, own_id)))
            labels[pixels == own_id] = food_id
    return Still(frame, dishes, shapes, foods, labels)


def _note(dish: Sighting, own_id: int) -> str:
    notes = {
        "its dish is partly out of the picture, so some may be missed": dish.in_view < CUT_OFF,
        "something is over its dish, so some may be missed": dish.hidden > HIDDEN,
        "level, on a floor that is not seen": own_id in dish.liquids and not dish.profile,
    }
    return "; ".join(note for note, holds in notes.items() if holds)


def name_foods(still: Still, settings: Settings) -> dict[int, dict[str, object]]:
    """Each food's name and, if a menu says how dense it is, its weight and energy."""
    from ..foods.menu import read_menu
    from .naming import name_still

    menu, names = read_menu(settings.menu) if settings.menu else None, []
    for dish, shapes in zip(still.dishes, still.shapes, strict=True):
        seen = still.frame, dish.snapshot.views[0].dish_from_camera, dish.snapshot
        names.append(name_still(*seen, settings.menu, settings.model, shapes))
    columns: dict[int, dict[str, object]] = {}
    for food in still.foods:
        if named := names[food.dish_id - 1].get(food.id_on_dish):
            columns[food.food_id] = {"name": named.name}
            if menu and (listed := menu.find(named.name)):
                portion = listed.portion(food.volume.ml, food.volume.sd_ml, named.solid)
                if portion.grams is not None:
                    weight = Volume.around(portion.grams, portion.grams_sd or 0.0)
                    columns[food.food_id] |= {
                        "served_g": round(weight.ml, 1),
                        "served_low_g": round(weight.low_ml, 1),
                        "served_high_g": round(weight.high_ml, 1),
                        "served_kcal": portion.kcal and round(portion.kcal),
                    }
    return columns


def write_still(still: Still, folder: Path, naming: dict[int, dict[str, object]]) -> None:
    """`naming` holds the name, grams and kcal of some foods, by id."""
    rows = [
        {
            "food_id": food.food_id,
            "dish_id": food.dish_id,
            **dict(zip(("x_m", "y_m", "z_m"), food.centre_m.round(4).tolist(), strict=True)),
            "served_ml": round(food.volume.ml, 1),
            "served_low_ml": round(food.volume.low_ml, 1),
            "served_high_ml": round(food.volume.high_ml, 1),
            "dish": still.dishes[food.dish_id - 1].profile,
            "note": food.note,
            **naming.get(food.food_id, {}),
        }
        for food in still.foods
    ]
    write_table(folder / "foods.csv", COLUMNS, rows)
    captions = {food.food_id: f"{food.food_id}: {food.volume.ml:.0f} mL" for food in still.foods}
    colour = conceal(still.frame, find_table(still.frame)).colour
    overlay = draw_overlay(colour, still.labels, captions, map(_rim_px, still.dishes))
    labels = still.labels.astype(np.uint8) if len(still.foods) < 256 else still.labels
    for name, picture in (("labels.png", labels), ("overlay.jpg", overlay[..., ::-1])):
        (folder / name).write_bytes(cv2.imencode(name[-4:], picture)[1].tobytes())


def _rim_px(dish: Sighting) -> np.ndarray:
    view, around_m = dish.snapshot.views[0], dish.outline.points(120)
    rim_m = np.column_stack([around_m, np.full(len(around_m), dish.rim_m)])
    return view.pinhole.project(transform(np.linalg.inv(view.dish_from_camera), rim_m))
