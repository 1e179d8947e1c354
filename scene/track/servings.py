"""Keeps the best look at each food as it was served, and the best floor to put under it."""

import math
from dataclasses import replace

import numpy as np

from ..dishes.floor import refit_floor
from ..findings import Serving
from ..grid.layers import shrink
from ..grid.surface import CELL_M, Layout, Snapshot
from .dish import Dish

AVERAGED_S = 1.3  # by then the map is better than the frame that showed something new
LESS_SURE = 1.5  # times the standard error: a new floor beyond this is a failed fit
NEWLY_BARE_CELLS = 400  # 16 cm² more of the floor are worth a new fit


class Servings:
    def __init__(self, dish: Dish, food_ids: set[int]) -> None:
        self.untouched = set(food_ids)
        self._dish, self._first_seen_s = dish, dish.map.time_s
        self._as_served = dict.fromkeys(food_ids, dish.snapshot)
        self._due_s = [self._first_seen_s, self._first_seen_s + AVERAGED_S]
        self._fitted_cells = int(self._bare().sum())

    def saw_more(self) -> None:
        self._due_s = self._due_s or [self._dish.map.time_s + AVERAGED_S]

    def include(self, food_id: int, cells: np.ndarray) -> None:
        """These cells have held a food all along."""
        layers = self._dish.map
        layers.install(layers.settled, _labelled(layers.layout, food_id, cells))
        if first := self._as_served.get(food_id):
            self._as_served[food_id] = replace(
                first, layout=_labelled(first.layout, food_id, cells)
            )
        else:
            self.untouched.add(food_id)

    def touch(self, before: Snapshot, region: np.ndarray) -> list[Serving]:
        """The last look at the foods that a change is the first to reach."""
        touched = self.untouched & set(np.unique(before.layout.food[region]).tolist())
        self.untouched -= touched
        self._as_served |= dict.fromkeys(touched, before)
        return [self._serving(food_id) for food_id in sorted(touched)]

    def revisions(self, closing: bool = False) -> list[Serving]:
        """What was served, whenever more of it or of the floor under it has been seen."""
        layers, bare = self._dish.map, self._bare()
        refit = bare.sum() > self._fitted_cells + (0 if closing else NEWLY_BARE_CELLS)
        if not (refit or closing or layers.time_s >= min(self._due_s, default=math.inf)):
            return []
        self._due_s = [time_s for time_s in self._due_s if time_s > layers.time_s]
        if refit:
            self._fitted_cells = int(bare.sum())
            self._refit(bare)
        self._as_served |= dict.fromkeys(self.untouched, self._dish.snapshot)
        revised = self._as_served if refit else self.untouched
        return [self._serving(food_id) for food_id in sorted(revised)]

    def _refit(self, bare: np.ndarray) -> None:
        """A bowl's narrow strip of wall can give a wilder floor than the survey's. Refuse it."""
        layers = self._dish.map
        fitted = refit_floor(layers.settled, layers.layout, bare)
        old_m, new_m = (each.floor_sd_m[each.inside].mean() for each in (layers.layout, fitted))
        if new_m < LESS_SURE * old_m:
            layers.install(layers.settled, fitted)

    def _serving(self, food_id: int) -> Serving:
        first, now = self._as_served[food_id], self._dish.map.layout
        layout = replace(first.layout, floor_m=now.floor_m, floor_sd_m=now.floor_sd_m)
        seen = self._dish.id, self._dish.world_from_dish, self._first_seen_s
        return Serving(*seen, replace(first, layout=layout), food_id, food_id in self.untouched)

    def _bare(self) -> np.ndarray:
        layout = self._dish.map.layout
        clear = shrink((layout.food == 0) & ~layout.clutter, 2 * CELL_M)
        return clear & layout.inside & np.isfinite(self._dish.map.settled.height_m)


def _labelled(layout: Layout, food_id: int, cells: np.ndarray) -> Layout:
    return replace(
        layout, food=np.where(cells & (layout.food == 0), np.int32(food_id), layout.food)
    )
