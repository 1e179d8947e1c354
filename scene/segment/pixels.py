"""Carry a dish's foods back into the picture."""

import numpy as np

from ...stream.frame import transform
from ..grid import layers
from ..grid.surface import CELL_M, Snapshot
from ..scales import BLUR_M
from .head import FOOD
from .masks import Masks
from .verdict import LIKELY


def label_pixels(snapshot: Snapshot, masks: Masks) -> np.ndarray:
    """The food that each pixel of the newest view sees, or 0.

    The model draws the outline of what it knows, since depth has holes and fattens edges.
    """
    layout, view = snapshot.layout, snapshot.views[0]
    depth_m = layers.nearest(view.depth_m, view.depth_m > 0)
    points = transform(view.dish_from_camera, view.pinhole.unproject(depth_m))
    cells = len(layout.food)
    column, row = (np.floor(points[..., axis] / CELL_M + cells / 2).astype(int) for axis in (0, 1))
    within = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < cells)
    row, column, food = row * within, column * within, layout.food > 0
    near = layers.nearest(layout.food, food) * layers.grow(food, 2 * BLUR_M)
    core = layers.shrink(food & np.isfinite(snapshot.surface.height_m), BLUR_M)[row, column]
    on_top = np.abs(points[..., 2] - snapshot.surface.height_m[row, column]) < BLUR_M
    shown = (masks.chances[..., FOOD] > LIKELY) | core & on_top & (view.depth_m > 0)
    return near[row, column] * (within & shown)
