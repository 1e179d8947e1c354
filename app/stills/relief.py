"""One dish of a still from above: what `compare` needs of its depth, and nothing of a person."""

from dataclasses import dataclass

import numpy as np

from ...completion.interval import PRESENT_M
from ...completion.shape import Shape
from ...intake.album import people_cells
from ...scene.dishes.survey import Sighting
from ...scene.grid import layers
from ...scene.grid.surface import CELL_ML_PER_M, cell_centres_m
from ...scene.scales import BLUR_M
from ...scene.segment.opinion import pixels_of
from ...stream.frame import Frame


@dataclass(frozen=True)
class Relief:
    """Layers as in `scene.grid.surface`, about the dish's centre."""

    dish_id: int
    radius_m: float  # from the centre to the furthest point
    rim_m: float  # the rim's height; 0 for food that lies on no dish
    scale_sd: float  # of a volume, as a share
    inside: np.ndarray
    height_m: np.ndarray  # NaN where unseen
    floor_m: np.ndarray
    floor_sd_m: np.ndarray
    food: np.ndarray  # a food's id, or 0
    thickness_m: np.ndarray  # of that food
    resting: np.ndarray  # bool: food that reaches down to the floor, wherever that is
    clutter: np.ndarray
    pixel: np.ndarray  # the column and row that show each cell

    @property
    def bare(self) -> np.ndarray:
        clear = layers.shrink((self.food == 0) & ~self.clutter & self.inside, BLUR_M)
        return clear & np.isfinite(self.height_m)

    def floor_sd_ml(self, cells: np.ndarray) -> float:
        """What the floor's error does to the food on these cells."""
        footprint = (self.thickness_m / PRESENT_M).clip(max=1)
        return float((self.floor_sd_m * footprint)[cells].sum()) * CELL_ML_PER_M


def relief_of(dish_id: int, dish: Sighting, shapes: dict[int, Shape], frame: Frame) -> Relief:
    """`shapes` are by food id."""
    snapshot, layout = dish.snapshot, dish.snapshot.layout
    food, thickness_m = np.zeros_like(layout.food), np.zeros_like(layout.floor_m)
    resting, people = np.zeros_like(layout.inside), people_cells(snapshot)
    for food_id, shape in shapes.items():
        own = (shape.thickness_m > thickness_m) & ~people
        food[own], thickness_m[own] = food_id, shape.thickness_m[own]
        resting[own] = (shape.bottom_m < layout.floor_m + BLUR_M)[own]
    shown = (layout.inside | (food > 0)) & ~people
    height_m = np.where(shown, snapshot.surface.height_m, np.nan).astype(np.float32)
    top_m = np.where(np.isfinite(height_m), height_m, layout.floor_m + thickness_m)
    points_m = np.dstack([*cell_centres_m(len(food)), top_m])
    u, v, _ = pixels_of(frame, snapshot.views[0].dish_from_camera, points_m)
    return Relief(
        dish_id,
        dish.radius_m,
        dish.rim_m,
        3 * snapshot.errors.scale_sd,
        layout.inside,
        height_m,
        layout.floor_m,
        layout.floor_sd_m,
        food,
        thickness_m,
        resting,
        layout.clutter,
        np.dstack([u, v]).astype(np.int16),
    )
