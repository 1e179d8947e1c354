"""How far this camera's depth spreads food over what lies behind it, told from the recording.

A stereo matcher gives a near surface the pixels beside it. Colour has no such fault, so at each
cliff the step in colour lies inside the step in depth.
"""

from dataclasses import replace

import numpy as np

from ...stream.frame import DepthErrors, Frame, Pose, transform
from ..grid.layers import grow
from ..grid.surface import CELL_M
from ..scales import BLUR_M, SPOT_CELLS

CLIFF_M = 0.015  # a matcher smooths a smaller step, and does not fatten it
REACH_PX = 3  # either side of a cliff, to search for the step in colour
LEAST_STEP = 35.0  # in levels of 255 from one pixel to the next: a weaker one may be shade


def with_fattening(frame: Frame, dish_from_camera: Pose, food: np.ndarray) -> DepthErrors:
    """The source's own errors, and its fattening if this layer's food has cliffs enough to tell."""
    points_m = frame.pinhole.unproject(frame.depth_m)
    near_food, offsets_m = grow(food, BLUR_M), []
    for quarters in range(4):
        points, colour = np.rot90(points_m, quarters), np.rot90(frame.colour, quarters)
        depth_m = points[:, REACH_PX : -REACH_PX - 1, 2]
        v, u = np.nonzero((np.diff(depth_m) > CLIFF_M) & (depth_m[:, :-1] > 0))
        edge_m = points[v, u + REACH_PX]
        cell = transform(dish_from_camera, edge_m)[:, :2] / CELL_M + len(food) / 2
        column, row = cell.astype(int).clip(0, len(food) - 1).T
        across = colour[v[:, None], u[:, None] + np.arange(2 * REACH_PX + 2)]
        offset_px = REACH_PX - _steepest_px(across.astype(np.float32))
        offsets_m += [(offset_px * edge_m[:, 2] / frame.pinhole.fx)[near_food[row, column]]]
    found_m = np.concatenate(offsets_m)
    if np.isfinite(found_m).sum() < SPOT_CELLS:
        return frame.errors
    return replace(frame.errors, fattening_m=float(np.nanmean(found_m)))


def _steepest_px(rows: np.ndarray) -> np.ndarray:
    """Where each row of colours changes most, to a fraction of a pixel; NaN if nowhere clearly."""
    steps = np.linalg.norm(np.diff(rows, axis=1), axis=2)
    at = steps[:, 1:-1].argmax(axis=1) + 1
    before, peak, after = (steps[np.arange(len(at)), at + each] for each in (-1, 0, 1))
    clear = (peak > np.max([before, after], axis=0).clip(LEAST_STEP)) & (
        rows.max(axis=2).min(axis=1) > 0
    )
    return at + (before - after) / np.where(clear, 2 * (before + after - 2 * peak), np.nan)
