"""Keeps the best look at each food as it was served."""

import math
from dataclasses import replace

import numpy as np

from ..findings import Finding, Serving
from ..grid.surface import Snapshot
from .dish import Dish
from .dishmap import MEMORY_S

AVERAGED_S = 2 * MEMORY_S  # by then the map is better than the frame that showed something new
UNKNOWN_THING = "it may not be food"
CUT_OFF = "it runs out of the picture, so only a part of it is measured"


class Servings:
    def __init__(self, dish: Dish, doubts: dict[int, str]) -> None:
        """`doubts` has an entry, mostly empty, for each food that was served on the dish."""
        self.untouched = set(doubts)
        self._dish, self._doubts = dish, doubts
        self._first_seen_s = dish.map.time_s
        self._as_served = dict.fromkeys(doubts, dish.snapshot)
        self._changed = np.zeros_like(dish.map.layout.inside)
        self._due_s = [self._first_seen_s]

    @property
    def food_ids(self) -> set[int]:
        """Those that were served on this dish, and not brought to it later."""
        return set(self._as_served)

    def saw_more(self) -> None:
        self._due_s = self._due_s or [self._dish.map.time_s + AVERAGED_S]

    def include(self, food_id: int, cells: np.ndarray) -> None:
        """These cells have held a food all along."""
        if food_id not in self._as_served:
            self.untouched.add(food_id)
        first = self._as_served.get(food_id, self._dish.snapshot)
        food = np.where(cells & (first.layout.food == 0), np.int32(food_id), first.layout.food)
        self._as_served[food_id] = replace(first, layout=replace(first.layout, food=food))
        self._due_s.append(self._dish.map.time_s)

    def touch(self, before: Snapshot, region: np.ndarray) -> list[Finding]:
        """The last look at the foods that a change is the first to reach."""
        touched = self.untouched & set(np.unique(before.layout.food[region]).tolist())
        self.untouched -= touched
        self._as_served |= dict.fromkeys(touched, before)
        self._changed |= region
        return [self._serving(food_id) for food_id in sorted(touched)]

    def revisions(self, at_once: bool = False) -> list[Finding]:
        """What was served, whenever more of it has been seen."""
        now_s = self._dish.map.time_s
        if not (at_once or now_s >= min(self._due_s, default=math.inf)):
            return []
        first = self._due_s == [self._first_seen_s]
        self._due_s = [now_s + AVERAGED_S] if first else [t for t in self._due_s if t > now_s]
        self._as_served |= dict.fromkeys(self.untouched, self._dish.snapshot)
        return [self._serving(food_id) for food_id in sorted(self._as_served)]

    def _serving(self, food_id: int) -> Serving:
        """On today's floor, and with whatever of it has shown only since, and is unchanged."""
        first, now = self._as_served[food_id], self._dish.snapshot
        late = np.isnan(first.surface.height_m) & np.isfinite(now.surface.height_m) & ~self._changed
        surface = first.surface.patched(late, now.surface)
        layout = replace(
            now.layout,
            food=np.where(late, now.layout.food, first.layout.food),
            clutter=first.layout.clutter,
        )
        return Serving(
            self._dish.id,
            self._dish.world_from_dish,
            self._first_seen_s,
            replace(first, surface=surface, layout=layout),
            food_id,
            food_id in self.untouched,
            self._doubts.get(food_id, ""),
        )
