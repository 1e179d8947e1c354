"""Bites while the camera goes round: the views since a hand left are held against the relief.

A bite is measured again as more views of it come, until a hand is back at its spot.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .bites import SKIRT_M, by_many_views, differences
from .relief import ML_PER_M, Relief, grown
from .sights import Sight

MEASURED_WITH = (3, 4, 6, 8, 10)  # views since the hand left
BRISK = 4  # views: in a longer trip the hand has also hovered, before its bite or after
REACH_M = 0.035  # beyond where a fork was seen: its tip is in the food, and moves between views
OVERLOOKED_ML = 3.0  # so little beside an earlier bite is a part of it that was hidden
REMEMBERED = 20  # trips, and views


@dataclass(frozen=True)
class Remeasured:
    region: np.ndarray
    time_s: float
    after: Relief
    amends: bool


@dataclass(eq=False)
class _Trip:
    """A hand came to the food, and left it."""

    came_s: float
    reached: np.ndarray
    region: np.ndarray  # what it changed
    left_s: float = np.inf
    bite_s: float = np.nan
    before: Relief | None = None  # while it may still be measured
    measured: bool = False


class Circuit:
    def __init__(self) -> None:
        self._trips: list[_Trip] = []

    @property
    def unexplained_s(self) -> list[float]:
        """When the hands came whose bites may have been missed."""
        unmeasured = [each.came_s for each in self._trips[-1:] if not each.measured]
        # A hand passes, pokes and rests too, but on food with no texture no trip leaves a trace.
        idle = [each.came_s for each in self._trips if each.measured and not each.region.any()]
        return unmeasured + idle * (2 * len(idle) > len(self._trips))

    @property
    def _under_way(self) -> bool:
        return bool(self._trips) and self._trips[-1].left_s == np.inf

    def step(self, relief: Relief, sights: Sequence[Sight]) -> list[Remeasured]:
        """With a new sight, which is the last. Each relief that it gives follows from the last."""
        for sight in sights[-1:] if self._trips else sights[-2:]:  # a hand's coming ends a carving
            self._follow_hand(relief, sight)
        found: list[Remeasured] = []
        for index, trip in enumerate(self._trips):
            count = sum(each.time_s >= trip.left_s for each in sights)
            trip.before = None if count > MEASURED_WITH[-1] else trip.before
            if trip.before and count in MEASURED_WITH:
                found += self._measure(index, found[-1].after if found else relief, sights, count)
        return found

    def _follow_hand(self, relief: Relief, sight: Sight) -> None:
        if sight.picture.is_handled:
            covered = sight.covered(relief)
            if not self._under_way:
                trip = _Trip(sight.time_s, covered, np.zeros_like(covered))
                self._trips = [*self._trips[-REMEMBERED:], trip]
            self._trips[-1].reached = self._trips[-1].reached | covered
        elif self._under_way:
            self._trips[-1].left_s, self._trips[-1].before = sight.time_s, relief

    def _measure(
        self, index: int, relief: Relief, sights: Sequence[Sight], count: int
    ) -> list[Remeasured]:
        earlier, trip, later = self._trips[:index], self._trips[index], self._trips[index + 1 :]
        before, cells = trip.before or relief, grown(trip.reached, REACH_M)
        for each in later:
            if each.came_s < sights[-2].time_s:  # it has had time to take something
                cells &= grown(trip.region, 3 * SKIRT_M) & ~grown(each.reached, REACH_M)
        now, trip.measured = by_many_views(before, cells, sights[-count:]), True
        region = np.any([trip.region, *differences(before, now)], axis=0) & cells
        if not (region & (before.food > 0)).any():
            return []
        ml, owner = _apart_ml(before, now, region), trip
        beside = [each for each in earlier if grown(each.region, SKIRT_M)[region].any()]
        if beside and ml < OVERLOOKED_ML and not trip.region.any():
            if count < MEASURED_WITH[-1]:
                return []
            owner = beside[-1]
        if not (amends := bool(owner.region.any())):
            owner.bite_s = _dated(trip, before, region, ml, sights)
        owner.region = owner.region | region
        return [Remeasured(region, owner.bite_s, relief.patched(region, now), amends)]


def _dated(
    trip: _Trip, before: Relief, region: np.ndarray, ml: float, sights: Sequence[Sight]
) -> float:
    """When its hand left; or for a long trip, from which view on the change shows."""
    during = [n for n, each in enumerate(sights) if trip.came_s < each.time_s < trip.left_s]
    for start in during[1:] if len(during) >= BRISK else ():
        window = sights[start : start + MEASURED_WITH[0]]
        hidden = any(each.covered(before)[region].mean() > 0.5 for each in window[:2])
        if not hidden and _apart_ml(before, by_many_views(before, region, window), region) > ml / 2:
            return window[0].time_s
    return trip.left_s


def _apart_ml(before: Relief, after: Relief, region: np.ndarray) -> float:
    return float(np.abs(before.thickness_m - after.thickness_m)[region].sum()) * ML_PER_M
