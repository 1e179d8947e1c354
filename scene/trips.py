"""Trips of a hand to the mouth, where the camera sees that high."""

import numpy as np
from numba import njit

from ..stream.frame import Frame, Pose
from ..stream.plane import sample_points
from .scales import FEW, LINGER_S

VOXEL_M, VOXELS = 0.04, 32  # the space over the table, 1.3 m each way
MOUTH_M = 0.26  # above the table: a seated diner's hand is this high only at the face
SWING_M = 0.07  # and it sinks this far between two bites
SAMPLES, LEAST_SHARE = 4000, 0.002  # of a picture, and the share of them that a far hand fills


class Trips:
    def __init__(self) -> None:
        self._presence = np.zeros(VOXELS**3, np.float32)
        self._time_s: float | None = None
        self.moving_m = np.empty((0, 3))  # the last frame's points where nothing usually is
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
        points_m = sample_points(frame, round(np.sqrt(frame.depth_m.size / SAMPLES)))[0]
        first = self._time_s is None
        step = 1.0 if self._time_s is None else min((frame.time_s - self._time_s) / LINGER_S, 1.0)
        self._time_s = frame.time_s
        self.moving_m = _moving_m(points_m, table_from_camera, self._presence, np.float32(step))
        if first or len(self.moving_m) < LEAST_SHARE * SAMPLES:
            return None
        return float(np.sort(self.moving_m[:, 2])[int((1 - FEW) * len(self.moving_m))])


@njit(cache=True)
def _moving_m(
    points_m: np.ndarray, pose: Pose, presence: np.ndarray, step: np.float32
) -> np.ndarray:
    """The points in voxels that are mostly empty. Then `presence` moves on."""
    moving_m, count, taken = np.empty(points_m.shape), 0, np.zeros(len(presence), np.bool_)
    for point in range(len(points_m)):
        a, b, c = points_m[point, 0], points_m[point, 1], points_m[point, 2]
        x = pose[0, 0] * a + pose[0, 1] * b + pose[0, 2] * c + pose[0, 3]
        y = pose[1, 0] * a + pose[1, 1] * b + pose[1, 2] * c + pose[1, 3]
        z = pose[2, 0] * a + pose[2, 1] * b + pose[2, 2] * c + pose[2, 3]
        i, j, k = x / VOXEL_M + VOXELS / 2, y / VOXEL_M + VOXELS / 2, z / VOXEL_M - 2
        if min(i, j, k) >= 0 and max(i, j, k) < VOXELS:
            voxel = (int(i) * VOXELS + int(j)) * VOXELS + int(k)
            taken[voxel], moving_m[count] = True, (x, y, z)
            count += presence[voxel] < 0.5
    for voxel in range(len(presence)):
        presence[voxel] += (np.float32(taken[voxel]) - presence[voxel]) * step
    return moving_m[:count]
