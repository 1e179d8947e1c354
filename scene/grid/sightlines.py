"""What the camera sees along the line to a point above each cell."""

import numpy as np
from numba import njit

from ...stream.frame import Frame, Pose
from ..scales import CLEAR_M
from .surface import CELL_M

IN_SIGHT, SEEN_THROUGH, UNKNOWN, HIDDEN_FROM_AFAR, AT_BORDER, IN_OWN_SHADOW = range(-1, -7, -1)
BORDER = 0.02  # of the picture's width: a thing this near its edge may go on beyond it


def trace(frame: Frame, dish_from_depth: Pose, height_m: np.ndarray) -> np.ndarray:
    """For each cell, one of the codes above, or the flat index of the cell that is in the way."""
    pixels_from_dish = frame.pinhole.matrix @ np.linalg.inv(dish_from_depth)[:3]
    view, eye_m = pixels_from_dish.astype(np.float32), dish_from_depth[:3, 3].copy()
    return _trace(height_m.astype(np.float32, copy=False), frame.depth_m, view, eye_m)


@njit(cache=True, nogil=True, error_model="numpy")
def _trace(
    height_m: np.ndarray, depth_m: np.ndarray, view: np.ndarray, eye_m: np.ndarray
) -> np.ndarray:
    cells, (rows, columns) = len(height_m), depth_m.shape
    axis_m = ((np.arange(cells) - (cells - 1) / 2) * CELL_M).astype(np.float32)
    found, flat_m = np.full((cells, cells), UNKNOWN, np.int32), depth_m.ravel()
    pixel, range_m = np.empty(cells, np.int32), np.empty(cells, np.float32)
    edge, half = np.float32(BORDER * columns), np.float32(0.5)
    right, bottom = np.float32(columns) - edge, np.float32(rows) - edge
    ux, uy, uz, u0, vx, vy, vz, v0, wx, wy, wz, w0 = view.ravel()
    for i, y in enumerate(axis_m):
        for j in range(cells):  # no branches: it is vectorised
            x, z = axis_m[j], height_m[i, j]
            range_m[j] = w = wx * x + wz * z + (wy * y + w0)
            u = (ux * x + uz * z + (uy * y + u0)) / w + half
            v = (vx * x + vz * z + (vy * y + v0)) / w + half
            within = (u >= edge) & (v >= edge) & (u <= right) & (v <= bottom)
            pixel[j] = np.int32(v) * columns + np.int32(u) if within else -1
        for j in range(cells):
            if not range_m[j] > 0:
                continue
            if pixel[j] < 0:
                found[i, j] = AT_BORDER
                continue
            d = flat_m[np.uint32(pixel[j])]
            if d > range_m[j] - CLEAR_M:
                found[i, j] = SEEN_THROUGH if d > range_m[j] + CLEAR_M else IN_SIGHT
            elif d > 0:
                way = d / range_m[j]
                column = (eye_m[0] + (axis_m[j] - eye_m[0]) * way) / CELL_M + cells / 2
                row = (eye_m[1] + (y - eye_m[1]) * way) / CELL_M + cells / 2
                if min(row, column) < 0 or max(row, column) >= cells:
                    found[i, j] = HIDDEN_FROM_AFAR
                    continue
                m, n = int(row), int(column)
                top_m = height_m[max(m - 1, 0) : m + 2, max(n - 1, 0) : n + 2].max()
                own = eye_m[2] + (height_m[i, j] - eye_m[2]) * way < top_m + CLEAR_M
                found[i, j] = IN_OWN_SHADOW if own else m * cells + n
    return found
