"""The whole table from above, coarsely."""

import cv2
import numpy as np

from ...stream.frame import Frame, Pose
from ..grid.surface import HIGHEST_M, LOWEST_M
from .table_plane import REACH_M

PLAN_CELL_M, PLAN_CELLS = 0.004, 320  # 1.3 m of table, centred on the origin of its frame


def draw_plan(frame: Frame, table_from_camera: Pose, highest_m: float = HIGHEST_M) -> np.ndarray:
    """The height of whatever is highest over each cell, or NaN."""
    lens = frame.pinhole
    step = max(1, round(lens.fx * PLAN_CELL_M / 2 / max(table_from_camera[2, 3], 0.3)))
    depth = frame.depth_m[::step, ::step]
    u = ((np.arange(0, lens.width, step) - lens.cx) / lens.fx).astype(np.float32)
    v = ((np.arange(0, lens.height, step) - lens.cy) / lens.fy).astype(np.float32)[:, None]
    x, y, z = (depth * (a * u + (b * v + c)) + d for a, b, c, d in table_from_camera[:3].tolist())
    keep = (depth > 0) & (depth < REACH_M) & (z > LOWEST_M) & (z < highest_m)
    keep &= np.maximum(np.abs(x), np.abs(y)) < (PLAN_CELLS / 2 - 1) * PLAN_CELL_M
    column, row = ((c[keep] / PLAN_CELL_M + PLAN_CELLS / 2).astype(np.int32) for c in (x, y))
    height_m = np.full((PLAN_CELLS, PLAN_CELLS), -1, np.float32)
    np.maximum.at(height_m.ravel(), row * PLAN_CELLS + column, z[keep])
    closed_m = cv2.morphologyEx(height_m, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    height_m = np.where(height_m > -1, height_m, closed_m)
    return np.where(height_m > -1, height_m, np.nan)


def plan_centres_m() -> tuple[np.ndarray, np.ndarray]:
    axis = ((np.arange(PLAN_CELLS) - (PLAN_CELLS - 1) / 2) * PLAN_CELL_M).astype(np.float32)
    x, y = np.meshgrid(axis, axis)
    return x, y


def on_plan(layer: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """The layer's value at each (x, y)."""
    cell = (points_m / PLAN_CELL_M + PLAN_CELLS / 2).astype(int).clip(0, PLAN_CELLS - 1)
    return layer[cell[..., 1], cell[..., 0]]
