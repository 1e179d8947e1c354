"""Hands and utensils over a dish: what they hide, and when they touched it."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from ..stream.frame import Frame, Pose
from .layers import grow
from .surface import CELL_M

LINK_M = 0.006  # twice this bridges the holes in a steel utensil
HALO_M = 0.006  # depth is smeared this far around an edge
BEYOND_RIM_M = 0.012  # food may hang over the rim by this much; an arm goes further
TALLEST_FOOD_M = 0.14
FLOATING_SHARE = 0.7  # a thing with this much of the dish in sight under it does not rest there
SMALLEST_ARM_CELLS = 12
TOUCH_M = 0.022  # the lowest part of a utensil that has depth is this near what it touches
TIP_M = 0.008  # its tip is whatever comes within this of that lowest part
RESTING_S = 2.0  # what has been in one place for about this long is not at work
TRIP_GAP_S = 0.6  # no hand gets to the mouth and back in less
REMEMBERED_S = 60.0
IN_SIGHT, UNKNOWN, HIDDEN_FROM_AFAR = -1, -2, -3


@dataclass(frozen=True)
class Visit:
    """A utensil or hand was at a spot, without going away in between."""

    start_s: float
    end_s: float


class Arms:
    def __init__(self, inside: np.ndarray) -> None:
        self._inside, self._beyond = inside, ~grow(inside, BEYOND_RIM_M)
        self._presence = np.zeros(inside.shape, np.float32)
        self._touches: deque[tuple[float, np.ndarray]] = deque()
        self._time_s = 0.0
        self.hiding = np.zeros(inside.shape, bool)  # the cells under, behind or beside an arm
        self.tip = np.empty(0, int)  # the cells being touched, as flat indices
        self.watched_since_s = 0.0  # the dish has been in the picture ever since

    def observe(
        self,
        frame: Frame,
        dish_from_depth: Pose,
        height_m: np.ndarray,
        expected_m: np.ndarray,
        highest_m: np.ndarray,
    ) -> None:
        """Find the arms among the heights that are above the highest that the map allows."""
        lens, camera_from_dish = frame.pinhole.parameters, np.linalg.inv(dish_from_depth)
        blocker = _blockers(expected_m, frame.depth_m, lens, camera_from_dish, dish_from_depth)
        raised = height_m > highest_m
        count, parts = cv2.connectedComponents(grow(raised, LINK_M).view(np.uint8))
        arm, hiding = _arms(parts, count, raised, height_m, self._beyond, blocker)
        self.hiding = grow(hiding, HALO_M)
        if frame.time_s - self._time_s > TRIP_GAP_S:
            self.watched_since_s = frame.time_s
        self._note_touch(frame.time_s, arm, height_m - expected_m)

    def visits(self, cells: np.ndarray, since_s: float) -> list[Visit]:
        """The visits to these cells that were not over by then."""
        visits: list[Visit] = []
        for time_s, tip in self._touches:
            if cells.ravel()[tip].any():
                resumed = visits and time_s - visits[-1].end_s < TRIP_GAP_S
                visits.append(Visit(visits.pop().start_s if resumed else time_s, time_s))
        return [visit for visit in visits if visit.end_s >= since_s]

    def _note_touch(self, time_s: float, arm: np.ndarray, clearance_m: np.ndarray) -> None:
        low = arm & self._inside & (clearance_m < TOUCH_M)
        share = min((time_s - self._time_s) / RESTING_S, 1.0)
        self._time_s = time_s
        cv2.accumulateWeighted(grow(low, HALO_M).view(np.uint8), self._presence, share)
        working = np.flatnonzero(low & (self._presence < 0.6))
        self.tip = working[:0]
        if len(working) >= 3:
            clearance_m = clearance_m.ravel()[working]
            self.tip = working[clearance_m < clearance_m.min() + TIP_M]
            self._touches.append((time_s, self.tip))
        while self._touches and self._touches[0][0] < time_s - REMEMBERED_S:
            self._touches.popleft()


@njit(cache=True, nogil=True)
def _blockers(
    height_m: np.ndarray,
    depth_m: np.ndarray,
    lens: tuple[float, float, float, float],
    view: np.ndarray,
    pose: np.ndarray,
) -> np.ndarray:
    """For each cell, the cell that holds whatever stands between it and the camera."""
    fx, fy, cx, cy = lens
    cells = len(height_m)
    blocker = np.full((cells, cells), UNKNOWN, np.int32)
    for i in range(cells):
        for j in range(cells):
            x, y = (j - (cells - 1) / 2) * CELL_M, (i - (cells - 1) / 2) * CELL_M
            z = height_m[i, j]
            range_m = view[2, 0] * x + view[2, 1] * y + view[2, 2] * z + view[2, 3]
            inverse = 1 / max(range_m, 1e-6)
            u = (view[0, 0] * x + view[0, 1] * y + view[0, 2] * z + view[0, 3]) * inverse * fx + cx
            v = (view[1, 0] * x + view[1, 1] * y + view[1, 2] * z + view[1, 3]) * inverse * fy + cy
            if not (0 <= u <= depth_m.shape[1] - 1 and 0 <= v <= depth_m.shape[0] - 1):
                continue
            d = depth_m[int(v + 0.5), int(u + 0.5)]
            if d <= 0 or d > range_m - HALO_M:
                blocker[i, j] = IN_SIGHT if d > 0 else UNKNOWN
                continue
            column = (pose[0, 3] + (x - pose[0, 3]) * d * inverse) / CELL_M + cells / 2
            row = (pose[1, 3] + (y - pose[1, 3]) * d * inverse) / CELL_M + cells / 2
            on_map = min(row, column) >= 0 and max(row, column) < cells
            blocker[i, j] = int(row) * cells + int(column) if on_map else HIDDEN_FROM_AFAR
    return blocker


@njit(cache=True, nogil=True)
def _arms(
    parts: np.ndarray,
    count: int,
    raised: np.ndarray,
    height_m: np.ndarray,
    beyond: np.ndarray,
    blocker: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The raised parts that come from outside or do not rest on the dish, and all they hide."""
    size, floating, outside = np.zeros(count), np.zeros(count), np.zeros(count)
    cells = len(parts)
    for i in range(cells):
        for j in range(cells):
            if raised[i, j]:
                size[parts[i, j]] += 1
                floating[parts[i, j]] += blocker[i, j] == IN_SIGHT
                outside[parts[i, j]] += beyond[i, j] or height_m[i, j] > TALLEST_FOOD_M
    arm, hiding = np.zeros_like(raised), np.zeros_like(raised)
    is_arm = np.zeros(count, np.bool_)
    for part in range(1, count):
        unsupported = outside[part] >= 3 or floating[part] > FLOATING_SHARE * size[part]
        is_arm[part] = size[part] >= SMALLEST_ARM_CELLS and unsupported
    for i in range(cells):
        for j in range(cells):
            hit = blocker[i, j]
            arm[i, j] = raised[i, j] and is_arm[parts[i, j]]
            behind = (
                is_arm[parts[hit // cells, hit % cells]] if hit >= 0 else hit == HIDDEN_FROM_AFAR
            )
            hiding[i, j] = arm[i, j] or behind
    return arm, hiding
