"""A dish's outer wall and the table under it, which a tilted camera sees below the rim."""

import numpy as np
from numba import njit

from ...stream.frame import Pose
from ..grid.surface import CELL_M
from ..scales import CLEAR_M
from .outline import Outline


def from_above(
    height_m: np.ndarray, outline: Outline, rim_m: float, dish_from_camera: Pose
) -> np.ndarray:
    """Without the cells within the outline whose line of sight passes under the rim."""
    *eye_m, eye_height_m = dish_from_camera[:3, 3]
    at = outline.local(*np.array([[0, CELL_M, 0, eye_m[0]], [0, 0, CELL_M, eye_m[1]]]))
    levels_m = np.array([rim_m - CLEAR_M, eye_height_m], np.float32)
    return _from_above(height_m, np.array(at, np.float32), levels_m, float(outline.power))


@njit(cache=True, nogil=True, error_model="numpy")
def _from_above(
    height_m: np.ndarray, at: np.ndarray, levels_m: np.ndarray, power: float
) -> np.ndarray:
    """`at` has the centre, the cells beside and above it, and the eye, in the outline's units."""
    u0, u_right, u_up, u_eye, v0, v_right, v_up, v_eye = at.ravel()
    top_m, eye_m = levels_m
    kept_m, cells = height_m.copy(), len(height_m)
    steps = (np.arange(cells) - (cells - 1) / 2).astype(np.float32)

    def is_within(u: float, v: float) -> bool:
        if u * u + v * v <= 1:
            return True
        return power > 2 and max(abs(u), abs(v)) <= 1 and abs(u) ** power + abs(v) ** power <= 1

    for i in range(cells):
        for j in range(cells):
            u = u0 + (u_right - u0) * steps[j] + (u_up - u0) * steps[i]
            v = v0 + (v_right - v0) * steps[j] + (v_up - v0) * steps[i]
            z = height_m[i, j]
            if z < top_m and is_within(u, v):
                way = (top_m - z) / (eye_m - z)
                if not is_within(u + way * (u_eye - u), v + way * (v_eye - v)):
                    kept_m[i, j] = np.nan
    return kept_m
