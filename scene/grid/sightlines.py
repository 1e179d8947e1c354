"""What the camera sees along the line to a point above each cell."""

import numpy as np
from numba import njit

from ...stream.frame import Frame, Pose
from .surface import CELL_M

CLEAR_M = 0.006  # a depth that differs from the point's by less is the point itself
IN_SIGHT, SEEN_THROUGH, UNKNOWN, HIDDEN_FROM_AFAR, AT_BORDER = -1, -2, -3, -4, -5
BORDER = 0.02  # of the picture's width: a thing this near its edge may go on beyond it


def trace(frame: Frame, dish_from_depth: Pose, height_m: np.ndarray) -> np.ndarray:
    """For each cell, one of the codes above, or the flat index of the cell that is in the way."""
    pixels_from_dish = frame.pinhole.matrix @ np.linalg.inv(dish_from_depth)[:3]
    return _trace(height_m, frame.depth_m, pixels_from_dish, dish_from_depth[:2, 3].copy())


@njit(cache=True, nogil=True, error_model="numpy")
def _trace(
    height_m: np.ndarray, depth_m: np.ndarray, view: np.ndarray, eye_m: np.ndarray
) -> np.ndarray:
    cells, (rows, columns) = len(height_m), depth_m.shape
    border_px, middle = BORDER * columns, (cells - 1) / 2
    found = np.full((cells, cells), UNKNOWN, np.int32)
    for i in range(cells):
        y = (i - middle) * CELL_M
        u0, v0, w0 = (
            view[0, 1] * y + view[0, 3],
            view[1, 1] * y + view[1, 3],
            view[2, 1] * y + view[2, 3],
        )
        for j in range(cells):
            x, z = (j - middle) * CELL_M, height_m[i, j]
            range_m = view[2, 0] * x + view[2, 2] * z + w0
            if not range_m > 0:
                continue
            inverse = 1 / range_m
            u = (view[0, 0] * x + view[0, 2] * z + u0) * inverse + 0.5
            v = (view[1, 0] * x + view[1, 2] * z + v0) * inverse + 0.5
            if min(u, v, columns - u, rows - v) < border_px:
                found[i, j] = AT_BORDER
                continue
            d = depth_m[np.uint32(v), np.uint32(u)]
            if d > range_m - CLEAR_M:
                found[i, j] = SEEN_THROUGH if d > range_m + CLEAR_M else IN_SIGHT
            elif d > 0:
                column = (eye_m[0] + (x - eye_m[0]) * d * inverse) / CELL_M + cells / 2
                row = (eye_m[1] + (y - eye_m[1]) * d * inverse) / CELL_M + cells / 2
                on_map = min(row, column) >= 0 and max(row, column) < cells
                found[i, j] = int(row) * cells + int(column) if on_map else HIDDEN_FROM_AFAR
    return found
