"""The whole table from above, coarsely."""

import cv2
import numpy as np
from numba import njit

from ...stream.frame import Frame, Pose
from ..grid.surface import HIGHEST_M, LOWEST_M
from .table_plane import REACH_M

PLAN_CELL_M, PLAN_CELLS = 0.004, 320  # 1.3 m of table, centred on the origin of its frame
PLAN_ML_PER_M = PLAN_CELL_M**2 * 1e6


def draw_plan(frame: Frame, table_from_camera: Pose, highest_m: float = HIGHEST_M) -> np.ndarray:
    """The height of whatever is highest over each cell, or NaN."""
    lens = frame.pinhole
    step = max(1, round(lens.fx * PLAN_CELL_M / 2 / max(table_from_camera[2, 3], 0.3)))
    pose = table_from_camera.astype(np.float32)
    height_m = _highest(frame.depth_m, lens.parameters, pose, step, highest_m)
    closed_m = cv2.morphologyEx(height_m, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cv2.copyTo(closed_m, (height_m == -1).view(np.uint8), height_m)
    np.copyto(height_m, np.nan, where=height_m == -1)
    return height_m


@njit(cache=True, nogil=True)
def _highest(
    depth_m: np.ndarray, lens: tuple[float, ...], pose: np.ndarray, step: int, highest_m: float
) -> np.ndarray:
    """-1 where nothing is seen."""
    fx, fy, cx, cy = lens
    height_m = np.full((PLAN_CELLS, PLAN_CELLS), -1, np.float32)
    across = ((np.arange(depth_m.shape[1]) - cx) / fx).astype(np.float32)
    cell_m, middle = np.float32(PLAN_CELL_M), np.float32(PLAN_CELLS / 2)
    for v in range(0, depth_m.shape[0], step):
        down = np.float32((v - cy) / fy)
        xb, yb, zb = [pose[axis, 1] * down + pose[axis, 2] for axis in range(3)]
        for u in range(0, depth_m.shape[1], step):
            d, a = depth_m[v, u], across[u]
            x, y = d * (pose[0, 0] * a + xb) + pose[0, 3], d * (pose[1, 0] * a + yb) + pose[1, 3]
            z = d * (pose[2, 0] * a + zb) + pose[2, 3]
            on_plan = max(abs(x), abs(y)) < (PLAN_CELLS / 2 - 1) * PLAN_CELL_M
            if on_plan and 0 < d < REACH_M and LOWEST_M < z < highest_m:
                cell = int(y / cell_m + middle), int(x / cell_m + middle)
                height_m[cell] = max(height_m[cell], z)
    return height_m


def plan_centres_m() -> tuple[np.ndarray, np.ndarray]:
    axis = ((np.arange(PLAN_CELLS) - (PLAN_CELLS - 1) / 2) * PLAN_CELL_M).astype(np.float32)
    x, y = np.meshgrid(axis, axis)
    return x, y


def on_plan(layer: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """The layer's value at each (x, y)."""
    cell = (points_m / PLAN_CELL_M + PLAN_CELLS / 2).astype(int).clip(0, PLAN_CELLS - 1)
    return layer[cell[..., 1], cell[..., 0]]
