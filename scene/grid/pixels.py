"""Carry a dish's layers back into the picture."""

import cv2
import numpy as np

from ...stream.frame import transform
from . import layers
from .surface import CELL_M, Snapshot

BEHIND_M = 0.01  # a pixel this far under a cell's top sees the dish under an overhang
HOLE_M = 0.012  # further than this from any depth, what a pixel sees is unknown


def food_at_pixels(snapshot: Snapshot) -> np.ndarray:
    """The id of the food that each pixel of the newest view sees, or 0."""
    layout, view = snapshot.layout, snapshot.views[0]
    depth_m = layers.nearest(view.depth_m, view.depth_m > 0)
    points = transform(view.dish_from_camera, view.pinhole.unproject(depth_m))
    cells, height_m = len(layout.food), snapshot.surface.height_m
    column, row = (np.floor(points[..., axis] / CELL_M + cells / 2).astype(int) for axis in (0, 1))
    within = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < cells)
    row, column = row * within, column * within
    top_m, floor_m = (
        layers.nearest(height_m, np.isfinite(height_m))[row, column],
        layout.floor_m[row, column],
    )
    under = (points[..., 2] < top_m - BEHIND_M) & (points[..., 2] < floor_m + 2 * snapshot.noise_m)
    over = points[..., 2] > top_m + 2 * BEHIND_M
    gap_px = cv2.distanceTransform((view.depth_m == 0).astype(np.uint8), cv2.DIST_L2, 3)
    near = gap_px * depth_m / view.pinhole.fx < HOLE_M
    return layout.food[row, column] * (within & near & ~under & ~over)
