"""Which parts of a dish differ from its map, whether they have settled, and what caused it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..findings import Cause
from ..grid.layers import blur, grow, islands, reaching, wider_than
from ..grid.surface import CELL_M, CELL_ML_PER_M
from .dishmap import SETTLE_S, SHADOW_M, DishMap
from .hands import Hands, Visit

SMALLEST_CORE_ML = 0.2  # of what lies beyond the neighbours' heights: a change of about 1 mL
MARGIN_M = 0.008  # the edge of a change is too shallow to see cell by cell
SKIRT_M = 0.02  # and a shallow skirt may run on this far
RESTING_SHARE = 0.8
PATIENCE_S = 2.5  # a hand that has lain beside a change for this long is not about to move
EMERGED_CELLS = 25  # where there was shadow, this much food in sight has been pushed there
STIRRING_S = 2.0  # a longer visit may have smeared food about too thinly to show
ON_THE_SPOT_M, NEARBY_M = 0.008, 0.035
GLIMPSE_S = 1.0  # a spot that was out of sight for longer, with no arm seen, went unobserved
REACH_S = 4.0  # an arm that hid a spot for longer may have been there more than once


@dataclass(frozen=True)
class Difference:
    """The cells that are clearly lower, and clearly higher, than the map."""

    lost: np.ndarray
    gained: np.ndarray

    @property
    def cells(self) -> np.ndarray:
        return self.lost | self.gained

    def within(self, cells: np.ndarray) -> "Difference":
        return Difference(self.lost & cells, self.gained & cells)


def difference(dish: DishMap) -> Difference:
    def cores(excess_m: np.ndarray) -> np.ndarray:
        cells = dish.layout.inside & (excess_m > dish.change_m)
        kept = np.zeros_like(cells)
        if excess_m[cells].sum() * CELL_ML_PER_M > SMALLEST_CORE_ML:
            for core in islands(reaching(cells, wider_than(cells, 3 * CELL_M))):
                if excess_m[core].sum() * CELL_ML_PER_M > SMALLEST_CORE_ML:
                    kept |= core
        return kept

    height_m = np.where(dish.current, dish.recent.height_m, np.nan)
    fall_m = np.where(dish.vanished, 2 * dish.jump_m, dish.lowest_m - height_m)
    return Difference(cores(fall_m), cores(height_m - dish.highest_m))


@dataclass(frozen=True)
class Settled:
    difference: Difference
    cause: Cause
    disturbed: np.ndarray  # the whole of any food that was stirred, pushed or added to


def settled_changes(
    dish: DishMap, hands: Hands, changed: Difference, last: bool = False
) -> Iterator[Settled]:
    """The separate changes that are at rest, with no arm at work beside them.

    The `last` time of asking, all that shows will do.
    """
    if not changed.cells.any():
        return
    resting = dish.at_rest | dish.vanished & dish.unmoved | last
    busy, food = dish.time_s - dish.arm_s < SETTLE_S, dish.layout.food
    emerged = np.isnan(dish.settled.height_m) & (dish.rise_m > 2 * dish.jump_m)
    for area in islands(grow(changed.cells, MARGIN_M)):
        part, disturbed = changed.within(area), np.zeros_like(area)
        if resting[part.cells].mean() < RESTING_SHARE:
            continue
        cause = cause_of(dish, hands, part.cells)
        stirred = any(each.end_s - each.start_s > STIRRING_S for each in cause.visits)
        pushed_into_shadow = np.count_nonzero(emerged & grow(area, MARGIN_M)) > EMERGED_CELLS
        if part.gained.any() or stirred or pushed_into_shadow:
            touched = np.isin(food, food[grow(part.cells, CELL_M)]) & (food > 0)
            disturbed = reaching(grow(touched, 2 * CELL_M), area) & dish.layout.inside
            area = reaching(grow(changed.cells, MARGIN_M) | disturbed, area)
            part = changed.within(area)
            cause = cause_of(dish, hands, part.cells)
        waited_s = dish.time_s - np.quantile(dish.jumped_s[part.cells], RESTING_SHARE)
        if area.ravel()[hands.tip].any() or resting[part.cells].mean() < RESTING_SHARE:
            continue
        at_work = (busy & area).any() or grow(area, NEARBY_M).ravel()[hands.tip].any()
        if last or waited_s > PATIENCE_S or not at_work:
            yield Settled(part, cause, disturbed)


def shortened_shadows(dish: DishMap, hands: Hands) -> Iterator[Settled]:
    """Where floor has come into sight after a visit: food went from the side that is not seen."""
    layout, low = dish.layout, dish.recent.height_m < dish.layout.floor_m + dish.jump_m
    bared = np.isnan(dish.settled.height_m) & dish.at_rest & low & layout.inside
    if bared.sum() < EMERGED_CELLS:
        return
    for patch in islands(wider_than(bared & grow(layout.food > 0, SKIRT_M), 3 * CELL_M)):
        near = grow(patch, SKIRT_M) & layout.inside
        visits = hands.visits(near, max(float(dish.booked_s[patch].max()), dish.time_s - REACH_S))
        over = visits and dish.time_s - max(visits[-1].end_s, dish.arm_s[near].max()) > SETTLE_S
        if over and patch.sum() >= EMERGED_CELLS / 2:
            yield Settled(
                Difference(patch, patch & False), Cause(visits[-1].end_s, (visits[-1],)), near
            )


def region_of(dish: DishMap, core: np.ndarray) -> np.ndarray:
    """All that a change may have reached: its core, its thin skirt, and the shadows beside it."""
    rise_m = dish.recent.height_m - dish.settled.height_m
    compared = dish.current & np.isfinite(rise_m)
    skirt = compared & (np.abs(blur(rise_m, compared, CELL_M)) > dish.change_m / 2)
    region = grow(core, MARGIN_M) | grow(reaching(skirt & grow(core, SKIRT_M) | core, core), CELL_M)
    region |= reaching(~compared & grow(core, SHADOW_M) | region, core)
    return region & dish.layout.inside


def cause_of(dish: DishMap, hands: Hands, core: np.ndarray) -> Cause:
    intact_s = float(np.quantile(dish.intact_s[core], 0.2))
    shown_s = np.where(dish.altered_s > dish.intact_s, dish.altered_s, dish.time_s)[core]
    first_s, last_s = (float(time_s) for time_s in np.quantile(shown_s, (0.2, 0.9)))
    visits = hands.visits(grow(core, ON_THE_SPOT_M), intact_s - SETTLE_S)
    visits = visits or hands.visits(grow(core, NEARBY_M), intact_s - SETTLE_S)
    if visits:
        # Of the visits before anything showed, all but the last were only pokes.
        idle = sum(visit.start_s < first_s for visit in visits) - 1
        visits = visits[max(idle, 0) :]
        beside = grow(core, NEARBY_M) & ~grow(core, MARGIN_M) & (dish.layout.food > 0)
        if (
            len(visits) > 1
            and (dish.altered_s[beside] > visits[0].start_s).sum() > beside.sum() / 2
        ):
            visits = visits[:1]  # the whole piece was gone, and the next visit brought it back
        return Cause(first_s, tuple(visits))
    hidden_s = float(np.median(dish.altered_s[core] - dish.intact_s[core]))
    arm_came = hands.over_s[grow(core, NEARBY_M)].max() > intact_s - GLIMPSE_S
    watched = hands.watched_since_s < intact_s
    if arm_came and watched and hidden_s < REACH_S:  # a utensil that has no depth
        return Cause(first_s, (Visit(first_s, min(last_s, first_s + SETTLE_S)),))
    return Cause(first_s, unobserved_s=(intact_s, first_s) if hidden_s > GLIMPSE_S else None)
