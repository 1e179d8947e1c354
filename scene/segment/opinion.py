"""The model's masks, carried from the picture onto cells of the table."""

from dataclasses import dataclass

import numpy as np

from ...stream.frame import Frame, Pose, transform
from ..grid import layers
from ..grid.sightlines import BORDER
from ..grid.surface import CELL_M, TALLEST_FOOD_M, cell_centres_m
from ..scales import CLEAR_M
from .masks import Masks


@dataclass(frozen=True)
class Opinion:
    """Of each cell of a dish. Where the camera cannot see the cell, every chance is 0."""

    food: np.ndarray
    dish: np.ndarray
    other: np.ndarray
    appearance: np.ndarray
    colour: np.ndarray  # uint8 RGB, also where there is no depth

    @property
    def in_sight(self) -> np.ndarray:
        return self.food + self.dish + self.other > 0


def opinion_of(masks: Masks, frame: Frame, dish_from_camera: Pose, height_m: np.ndarray) -> Opinion:
    """A cell with no height is taken to be level with those around it."""
    seen = np.isfinite(height_m)
    points_m = np.dstack(
        [*cell_centres_m(len(seen)), np.where(seen, height_m, layers.fill(height_m, seen))]
    )
    u, v, range_m = pixels_of(frame, dish_from_camera, points_m)
    depth_m = frame.depth_m[v, u]
    in_sight = (range_m > 0) & (seen | (depth_m == 0) | (depth_m > range_m - CLEAR_M))
    eye_m = dish_from_camera[2, 3]
    shown_m = eye_m + (points_m[..., 2] - eye_m) * depth_m / np.maximum(range_m, CELL_M)
    in_sight &= (depth_m == 0) | (shown_m < TALLEST_FOOD_M)  # else it is held over the table
    other, dish, food = np.moveaxis(masks.chances[v, u], 2, 0) * in_sight
    return Opinion(food, dish, other, masks.appearance_at(u, v), frame.colour[v, u])


def near_border(frame: Frame, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Whether what these pixels show may go on beyond the picture."""
    lens = frame.pinhole
    return np.minimum.reduce([u, v, lens.width - u, lens.height - v]) < BORDER * lens.width


def pixels_of(
    frame: Frame, here_from_camera: Pose, points_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's nearest pixel, and its depth, which is 0 if it is out of the picture."""
    lens, points_m = frame.pinhole, transform(np.linalg.inv(here_from_camera), points_m)
    points_m[..., 2] = np.maximum(points_m[..., 2], CELL_M)
    exact = np.rint(lens.project(points_m))
    within = exact.clip(0, (lens.width - 1, lens.height - 1))
    u, v = np.moveaxis(within.astype(int), -1, 0)
    return u, v, points_m[..., 2] * (exact == within).all(axis=-1)
