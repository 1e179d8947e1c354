"""Hands and utensils over a dish: what they hide, and when they touched it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from ...stream.frame import Frame, Pose
from ..grid.layers import grow, reaching
from ..grid.sightlines import AT_BORDER, IN_OWN_SHADOW, IN_SIGHT, trace
from ..grid.surface import CELL_M, TALLEST_FOOD_M
from ..scales import BLUR_M, FEW, FINGER_M, MOST, share
from .arms import SMEAR_M, TIP_CELLS, arms_among
from .dishmap import SHADOW_M, DishMap

BEYOND_RIM_M = 2 * SMEAR_M  # food may hang over the rim by this much; an arm goes further
TOUCH_M = 0.022  # the lowest part of a utensil that has depth is this near what it touches
RESTING_S = 2.0  # what has been in one place for about this long is not at work
RESTING_PRESENCE = 0.6  # the running share of the time that a cell has then been taken up
TRIP_GAP_S = 0.75  # no hand gets to the mouth and back in less
TRIP_S = 1.2  # and one that is careful, or loaded, takes this long
REMEMBERED_S = 60.0


@dataclass(frozen=True)
class Visit:
    """A utensil or hand was at a spot, without going away in between."""

    start_s: float
    end_s: float


def merged(visits: Iterable[Visit], gap_s: float = TRIP_GAP_S) -> list[Visit]:
    """In order, and as one wherever the hand cannot have been to the mouth in between."""
    trips: list[Visit] = []
    for visit in sorted(visits, key=lambda visit: visit.start_s):
        if trips and visit.start_s - trips[-1].end_s < gap_s:
            last = trips.pop()
            visit = Visit(last.start_s, max(last.end_s, visit.end_s))
        trips.append(visit)
    return trips


class Hands:
    def __init__(self, inside: np.ndarray, time_s: float) -> None:
        self._inside, self._beyond = inside, ~grow(inside, BEYOND_RIM_M)
        self._presence = np.zeros(inside.shape, np.float32)
        # Each touch's time and cells, and when the dish was last free of arms before it.
        self._touches: deque[tuple[float, np.ndarray, float]] = deque()
        self._arms: deque[tuple[float, np.ndarray, np.ndarray]] = deque()  # times, heights, cells
        self._last_tip: tuple[np.ndarray, np.ndarray]  # its heights and cells, once there is one
        self._time_s = self._free_s = time_s
        self._low_s = np.full(inside.shape, time_s)  # when nothing last stood on each cell
        self.hiding = np.zeros(inside.shape, bool)  # the cells behind an arm, or beside a low one
        self.overhead = self.hiding  # those that the camera sees under a high one
        self.over_s = np.full(inside.shape, -np.inf)  # when an arm was last over each cell
        self.first_touch_s = np.full(inside.shape, -np.inf)  # since each cell was seen as mapped
        self.tip = np.empty(0, int)  # the cells being touched, as flat indices
        self.watched_since_s = time_s  # the dish has been in the picture ever since

    def observe(
        self, frame: Frame, dish_from_depth: Pose, height_m: np.ndarray, dish: DishMap
    ) -> None:
        """Find the arms among the heights that are above the highest that the map allows."""
        blocker = trace(frame, dish_from_depth, dish.expected_m)
        rise_m = height_m - dish.highest_m
        raised = rise_m > dish.jump_m
        sight = trace(frame, dish_from_depth, np.where(raised, height_m, np.float32(np.nan)))
        cut = self._cut_by_the_border(frame.time_s, raised, sight == AT_BORDER)
        beyond = self._beyond | cut | (height_m > TALLEST_FOOD_M)
        aloft = (blocker == IN_SIGHT) & (rise_m > TOUCH_M)
        arm, behind = arms_among(raised, height_m, beyond, aloft, blocker)
        self.hiding = grow(behind | arm & (rise_m < TOUCH_M), SMEAR_M)
        # A forkful that passes through a shadow leaves heights there, which nothing would replace.
        self.hiding |= (blocker == IN_OWN_SHADOW) & grow(arm, SHADOW_M)
        self.overhead = arm & ~self.hiding
        self.over_s[arm | self.hiding] = frame.time_s
        if frame.time_s - self._time_s > TRIP_GAP_S:
            self.watched_since_s = frame.time_s
        self._arms.append((frame.time_s, height_m, arm))
        while len(self._arms) > 1 and self._arms[1][0] < frame.time_s - TRIP_GAP_S:
            self._arms.popleft()
        self._note_touch(frame.time_s, arm, height_m, dish.expected_m)
        afresh = self.tip[self.first_touch_s.take(self.tip) < dish.intact_s.take(self.tip)]
        self.first_touch_s.put(afresh, frame.time_s)

    def forget_touches(self) -> None:
        """What seemed to touch a dish while it moved was its own food."""
        while self._touches and self._touches[-1][0] > self._time_s - RESTING_S:
            self._touches.pop()

    def last_over_s(self, cells: np.ndarray) -> float:
        """When an arm was last over any of these cells, whether or not it was seen to touch."""
        return float(self.over_s.max(where=cells, initial=-np.inf))

    def visits(self, cells: np.ndarray, since_s: float) -> list[Visit]:
        """The visits to these cells that were not over by then."""
        return [visit for visit, _ in self._visits(cells, since_s)]

    def touched(self, cells: np.ndarray) -> Iterator[tuple[Visit, np.ndarray]]:
        """Each visit to these cells that is remembered, with those that it touched."""
        for visit, tips in self._visits(cells, -np.inf):
            reached = np.zeros_like(cells)
            reached.ravel()[np.concatenate(tips)] = True
            yield visit, reached & cells

    def _visits(self, cells: np.ndarray, since_s: float) -> list[tuple[Visit, list[np.ndarray]]]:
        visits: list[tuple[Visit, list[np.ndarray]]] = []
        flat, stayed_since_s = cells.ravel(), np.inf
        for time_s, tip, free_s in reversed(self._touches):
            # A spoon that is deep in the food does not show, but its hand does.
            gap_s = TRIP_S if stayed_since_s < time_s else TRIP_GAP_S
            resumed = visits and visits[-1][0].start_s - time_s < gap_s
            if time_s < since_s and not resumed:
                break
            if flat[tip].any():
                later, tips = visits.pop() if resumed else (Visit(time_s, time_s), [])
                visits.append((Visit(time_s, later.end_s), [tip, *tips]))
                stayed_since_s = free_s
        return visits[::-1]

    def _cut_by_the_border(self, time_s: float, raised: np.ndarray, edge: np.ndarray) -> np.ndarray:
        """An arm crosses the picture's edge. What only touches it and keeps still was put there."""
        self._low_s[~raised] = time_s
        if not edge.any():
            return edge
        thing = reaching(raised, edge)
        rests = share(self._low_s < time_s - TRIP_S, thing) > MOST
        return edge & (share(edge, thing) > FEW or not rests)

    def _note_touch(
        self, time_s: float, arm: np.ndarray, height_m: np.ndarray, top_m: np.ndarray
    ) -> None:
        clearance_m = height_m - top_m
        low = arm & self._inside & (clearance_m < TOUCH_M)
        step = min((time_s - self._time_s) / RESTING_S, 1.0)
        self._time_s, self._free_s = time_s, self._free_s if arm.any() else time_s
        cv2.accumulateWeighted(grow(low, SMEAR_M).view(np.uint8), self._presence, step)
        working = low & (self._presence < RESTING_PRESENCE)
        working &= ~self._drifting(time_s, height_m, working)
        self.tip = np.empty(0, int)
        if np.count_nonzero(working) >= TIP_CELLS:
            working &= clearance_m < clearance_m[working].min() + 2 * BLUR_M
            self.tip, self._last_tip = np.flatnonzero(working), (height_m, working)
            self._touches.append((time_s, self.tip, self._free_s))
        while self._touches and self._touches[0][0] < time_s - REMEMBERED_S:
            self._touches.popleft()

    def _drifting(self, time_s: float, height_m: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """A knife that is held over the food was there a moment ago too, and was not at work."""
        drifting = _near(height_m, cells, *self._arms[0][1:])
        if self._touches and time_s - self._touches[-1][0] < TRIP_GAP_S:
            drifting &= ~_near(height_m, drifting, *self._last_tip)
        return drifting


@njit(cache=True, nogil=True)
def _near(
    height_m: np.ndarray, cells: np.ndarray, other_m: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """The cells that have one of the others within a finger's width, at about their own height."""
    near, reach = np.zeros_like(cells), round(FINGER_M / CELL_M)
    for i, j in np.argwhere(cells):
        for m in range(max(i - reach, 0), min(i + reach + 1, len(cells))):
            for n in range(max(j - reach, 0), min(j + reach + 1, len(cells))):
                near[i, j] |= others[m, n] and abs(other_m[m, n] - height_m[i, j]) < FINGER_M / 2
            if near[i, j]:
                break
    return near
