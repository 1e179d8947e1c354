"""Where the colour camera saw each pixel of the depth camera."""

import numpy as np
from numba import njit

from .calibration import Calibration

F = np.float32
UNSEEN_PX = F(-8)  # off the picture, so it is looked up as black
HIDDEN_BEHIND = F(1.04)  # a surface this many times as far as another on its ray is out of sight
MAX_RAY_SLOPE2 = F(2.5)  # 58 degrees off axis, squared; further out a lens's polynomial folds back


def colour_pixels(depth_m: np.ndarray, calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """The column and row in the colour picture, or `UNSEEN_PX`."""
    pose, colour = calibration.colour_from_depth, calibration.colour
    lens = np.array(calibration.depth.pinhole.parameters, F)
    distortion = (*colour.distortion, 0, 0, 0, 0)[:8]
    size = colour.pinhole.width, colour.pinhole.height
    filled_m = fill_holes(depth_m)
    columns, rows = project(
        filled_m, lens, pose.astype(F), np.array(colour.pinhole.parameters + distortion + size, F)
    )
    parallax = (pose[:3, :3].T @ pose[:3, 3])[:2] * lens[:2]
    hide(depth_m, filled_m, parallax.astype(F), columns)
    return columns, rows


@njit(cache=True, nogil=True)
def fill_holes(depth_m: np.ndarray) -> np.ndarray:
    """A hole takes the further of the depths at its ends: a stereo shadow is background."""
    height, width = depth_m.shape
    filled_m = np.empty_like(depth_m)
    fallback_m = F(1)  # for a row with no depth at all
    for v in range(height):
        start, left_m = 0, F(0)
        for u in range(width):
            z = depth_m[v, u]
            if z > 0:
                for k in range(start, u):
                    filled_m[v, k] = max(left_m, z)
                filled_m[v, u] = left_m = fallback_m = z
                start = u + 1
        for k in range(start, width):
            filled_m[v, k] = fallback_m
    return filled_m


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def project(
    depth_m: np.ndarray, lens: np.ndarray, pose: np.ndarray, colour_lens: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6, width, height = colour_lens
    columns, rows = np.empty_like(depth_m), np.empty_like(depth_m)
    r00, r01, r02, tx = pose[0]
    r10, r11, r12, ty = pose[1]
    r20, r21, r22, tz = pose[2]
    one, per_px, centre = F(1), F(1) / lens[0], lens[2]
    for v in range(depth_m.shape[0]):
        b = (F(v) - lens[3]) / lens[1]
        for u in range(depth_m.shape[1]):
            a, z = (F(u) - centre) * per_px, depth_m[v, u]
            scale = one / max(z * (r20 * a + r21 * b + r22) + tz, F(1e-3))
            x = (z * (r00 * a + r01 * b + r02) + tx) * scale
            y = (z * (r10 * a + r11 * b + r12) + ty) * scale
            r2, xy = x * x + y * y, F(2) * x * y
            radial = one + r2 * (k1 + r2 * (k2 + r2 * k3))
            radial /= one + r2 * (k4 + r2 * (k5 + r2 * k6))
            column = fx * (x * radial + p1 * xy + p2 * (r2 + F(2) * x * x)) + cx
            row = fy * (y * radial + p2 * xy + p1 * (r2 + F(2) * y * y)) + cy
            seen = (column >= 0) & (column <= width - one) & (row >= 0) & (row <= height - one)
            seen &= r2 < MAX_RAY_SLOPE2
            columns[v, u] = column if seen else UNSEEN_PX
            rows[v, u] = row if seen else UNSEEN_PX
    return columns, rows


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def hide(
    depth_m: np.ndarray, filled_m: np.ndarray, parallax: np.ndarray, columns: np.ndarray
) -> None:
    """A z-buffer of the depth picture as seen from the colour camera's place."""
    height, width = depth_m.shape
    nearest_m = np.full(height * width + 1, F(1e9))
    spot = np.empty(depth_m.shape, np.uint32)
    across, down, half = parallax[0], parallax[1], F(0.5)
    for v in range(height):
        for u in range(width):
            x = min(max(F(u) + across / filled_m[v, u] + half, F(0)), F(width - 1))
            y = min(max(F(v) + down / filled_m[v, u] + half, F(0)), F(height - 1))
            spot[v, u] = np.int32(y) * width + np.int32(x)
    for v in range(height):
        for u in range(width):
            if columns[v, u] >= 0 and depth_m[v, u] > 0:
                nearest_m[spot[v, u]] = min(nearest_m[spot[v, u]], depth_m[v, u])
    for v in range(height):
        for u in range(width):
            if columns[v, u] >= 0 and filled_m[v, u] > HIDDEN_BEHIND * nearest_m[spot[v, u]]:
                columns[v, u] = UNSEEN_PX
