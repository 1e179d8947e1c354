"""Keeps the best look at each food as it was served, and the best floor to put under it."""

import math
from dataclasses import replace

import numpy as np

from ..dishes.floor import HALO_M, add_relief, fit_floor, ground_under
from ..dishes.outline import Outline
from ..findings import Finding, Serving
from ..grid.layers import shrink
from ..grid.surface import Layout, Snapshot
from .dish import Dish

AVERAGED_S = 1.3  # by then the map is better than the frame that showed something new
LESS_SURE = 1.5  # times the standard error: a new floor beyond this is a failed fit
NEWLY_BARE_CELLS = 400  # 16 cm² more of the floor are worth a new fit
UNKNOWN_THING = "it may not be food"
CUT_OFF = "it runs out of the picture, so only a part of it is measured"


class Servings:
    def __init__(
        self, dish: Dish, doubts: dict[int, str], outline: Outline | None, scanned: bool
    ) -> None:
        """`doubts` has an entry, mostly empty, for each food that was served on the dish."""
        self.untouched = set(doubts)
        self._dish, self._doubts, self._outline, self._scanned = dish, doubts, outline, scanned
        self._first_seen_s = dish.map.time_s
        self._as_served = dict.fromkeys(doubts, dish.snapshot)
        self._changed = np.zeros_like(dish.map.layout.inside)
        self._due_s = [self._first_seen_s]
        self._fitted_cells = int(self._bare().sum())

    @property
    def food_ids(self) -> set[int]:
        """Those that were served on this dish, and not brought to it later."""
        return set(self._as_served)

    def saw_more(self) -> None:
        self._due_s = self._due_s or [self._dish.map.time_s + AVERAGED_S]

    def include(self, food_id: int, cells: np.ndarray) -> None:
        """These cells have held a food all along."""
        layers = self._dish.map
        layers.install(layers.settled, _labelled(layers.layout, food_id, cells))
        if food_id not in self._as_served:
            self.untouched.add(food_id)
        first = self._as_served.get(food_id, self._dish.snapshot)
        self._as_served[food_id] = replace(first, layout=_labelled(first.layout, food_id, cells))
        self._due_s.append(layers.time_s)

    def touch(self, before: Snapshot, region: np.ndarray) -> list[Finding]:
        """The last look at the foods that a change is the first to reach."""
        touched = self.untouched & set(np.unique(before.layout.food[region]).tolist())
        self.untouched -= touched
        self._as_served |= dict.fromkeys(touched, before)
        self._changed |= region
        return [self._serving(food_id) for food_id in sorted(touched)]

    def revisions(self, closing: bool = False) -> list[Finding]:
        """What was served, whenever more of it or of the floor under it has been seen."""
        layers, bare = self._dish.map, self._bare()
        refit = bare.sum() > self._fitted_cells + (0 if closing else NEWLY_BARE_CELLS)
        if not (refit or closing or layers.time_s >= min(self._due_s, default=math.inf)):
            return []
        first = self._due_s == [self._first_seen_s]
        self._due_s = (
            [layers.time_s + AVERAGED_S] if first else [t for t in self._due_s if t > layers.time_s]
        )
        if refit and not self._scanned:
            self._refit(bare)
        self._fitted_cells = int(bare.sum()) if refit else self._fitted_cells
        self._as_served |= dict.fromkeys(self.untouched, self._dish.snapshot)
        return [self._serving(food_id) for food_id in sorted(self._as_served)]

    def _refit(self, bare: np.ndarray) -> None:
        """A bowl's narrow strip of wall can give a wilder floor than the survey's. Refuse it."""
        layers = self._dish.map
        height_m, old = layers.settled.height_m, layers.layout
        ground_m = ground_under(height_m, old.inside)
        floor = add_relief(
            fit_floor(height_m, bare, old.food > 0, self._outline, ground_m), height_m, bare
        )
        if floor.sd_m[old.inside].mean() < LESS_SURE * old.floor_sd_m[old.inside].mean():
            floors = {"floor_m": floor.height_m * old.inside, "floor_sd_m": floor.sd_m * old.inside}
            layers.install(layers.settled, replace(old, **floors))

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

    def _bare(self) -> np.ndarray:
        layout = self._dish.map.layout
        clear = shrink((layout.food == 0) & ~layout.clutter, HALO_M)
        return clear & layout.inside & np.isfinite(self._dish.map.settled.height_m)


def _labelled(layout: Layout, food_id: int, cells: np.ndarray) -> Layout:
    food = np.where(cells & (layout.food == 0), np.int32(food_id), layout.food)
    return replace(layout, food=food)
