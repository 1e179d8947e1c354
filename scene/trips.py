"""Trips of a hand to the mouth, where the camera sees that high."""

import numpy as np
from numba import njit

from ..stream.frame import Frame, Pose, transform
from ..stream.plane import sample_points

VOXEL_M, VOXELS = 0.04, 32  # the space over the table, 1.3 m each way
MOUTH_M = 0.26  # above the table: a seated diner's hand is this high only at the face
SWING_M = 0.07  # and it sinks this far between two bites
SETTLED_S = 3.0  # what has been in one place for about this long is a head or a wall
SAMPLES, LEAST_SHARE = 4000, 0.002  # of a picture, and the share of them that a far hand fills


class Trips:
    def __init__(self) -> None:
        self._presence = np.zeros(VOXELS**3, np.float32)
        self._time_s: float | None = None
        self._lowest_m, self._peak = np.inf, (0.0, 0.0)  # since the last trip; its height and time

    def step(self, frame: Frame, table_from_camera: Pose) -> float | None:
        """The time at which a hand was at the mouth, once it has come down again."""
        hand_m = self._moving_height_m(frame, table_from_camera)
        if hand_m is None:
            return None
        if hand_m > max(MOUTH_M, self._lowest_m + SWING_M, self._peak[0]):
            self._peak = hand_m, frame.time_s
        self._lowest_m = min(self._lowest_m, hand_m)
        height_m, time_s = self._peak
        if hand_m > height_m - SWING_M:
            return None
        self._lowest_m, self._peak = hand_m, (0.0, 0.0)
        return time_s

    def _moving_height_m(self, frame: Frame, table_from_camera: Pose) -> float | None:
        """The top of whatever is where nothing usually is."""
        step = round(np.sqrt(frame.depth_m.size / SAMPLES))
        at, height_m = _voxels(transform(table_from_camera, sample_points(frame, step)[0]))

        first = self._time_s is None
        share = 1.0 if self._time_s is None else min((frame.time_s - self._time_s) / SETTLED_S, 1)
        self._time_s, moving_m = frame.time_s, height_m[self._presence[at] < 0.5]
        self._presence *= np.float32(1 - share)
        self._presence[at] += np.float32(share)
        if first or len(moving_m) < LEAST_SHARE * SAMPLES:
            return None
        ranks = np.arange(len(moving_m))  # np.quantile takes longer than all the rest
        return float(np.interp(0.9 * ranks[-1], ranks, np.sort(moving_m)))


@njit(cache=True)
def _voxels(points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat index and the height of each point that is in the space over the table."""
    at, height_m, count = np.empty(len(points_m), np.intp), np.empty(len(points_m)), 0
    for x, y, z in points_m:
        i, j, k = x / VOXEL_M + VOXELS // 2, y / VOXEL_M + VOXELS // 2, z / VOXEL_M - 2
        if min(i, j, k) >= 0 and max(i, j, k) < VOXELS:
            at[count], height_m[count] = (int(i) * VOXELS + int(j)) * VOXELS + int(k), z
            count += 1
    return at[:count], height_m[:count]
