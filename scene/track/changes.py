"""Which parts of a dish differ from its map, and whether they have settled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..findings import Cause
from ..grid.layers import blur, grow, islands, nearest, reaching, without_specks
from ..grid.surface import CELL_M, CELL_ML_PER_M
from ..scales import LINGER_S, MARGIN_M, MOST, SPECK_CELLS, SPOT_CELLS
from ..segment.verdict import MORSEL_ML
from .causes import NEARBY_M, cause_of
from .dishmap import CHANGE_SD, SETTLE_S, SHADOW_M, DishMap
from .hands import RESTING_S, TRIP_GAP_S, Hands, Visit

SMALLEST_CORE_ML = 0.2  # of what lies beyond the neighbours' heights: a change of about 1 mL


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
            for core in islands(reaching(cells, without_specks(cells))):
                if excess_m[core].sum() * CELL_ML_PER_M > SMALLEST_CORE_ML:
                    kept |= core
        return kept

    height_m = np.where(dish.current, dish.recent.height_m, np.nan)
    fall_m = np.where(dish.vanished, dish.step_m, dish.lowest_m - height_m)
    return Difference(cores(fall_m), cores(height_m - dish.highest_m))


@dataclass(frozen=True)
class Settled:
    difference: Difference
    cause: Cause
    disturbed: np.ndarray  # the whole of any food that was stirred, pushed or added to
    own: np.ndarray | bool = True  # the cells that are nearer to it than to a later change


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
    emerged = np.isnan(dish.settled.height_m) & (dish.rise_m > dish.step_m)
    for area in islands(grow(changed.cells, MARGIN_M)):
        part, disturbed = changed.within(area), np.zeros_like(area)
        if resting[part.cells].mean() < MOST:
            continue
        cause = cause_of(dish, hands, part.cells)
        # A long visit may have smeared food about too thinly to show.
        stirred = any(each.end_s - each.start_s > RESTING_S for each in cause.visits)
        pushed_into_shadow = np.count_nonzero(emerged & grow(area, MARGIN_M)) > SPOT_CELLS
        touched = np.isin(food, food[grow(part.cells, CELL_M)]) & (food > 0)
        smeared = _has_risen(dish, touched & ~grow(changed.cells, MARGIN_M))
        if part.gained.any() or stirred or pushed_into_shadow or smeared:
            disturbed = reaching(grow(touched, 2 * CELL_M), area) & dish.layout.inside
            area = reaching(grow(changed.cells, MARGIN_M) | disturbed, area)
            part = changed.within(area)
            cause = cause_of(dish, hands, part.cells)
        waited_s = dish.time_s - np.quantile(dish.jumped_s[part.cells], MOST)
        if area.ravel()[hands.tip].any() or resting[part.cells].mean() < MOST:
            continue
        at_work = (busy & area).any() or grow(area, NEARBY_M).ravel()[hands.tip].any()
        if last:
            yield Settled(part, cause, disturbed)
        elif waited_s > TRIP_GAP_S or not at_work:  # an arm that stays may come to hide more
            yield _first_of(Settled(part, cause, disturbed), hands)


def _first_of(settled: Settled, hands: Hands) -> Settled:
    """Of losses that show together, the part that the first of their visits went to, if plain."""
    visits, lost = settled.cause.visits, settled.difference.lost
    if len(visits) < 2 or settled.disturbed.any():
        return settled
    holes = islands(lost, SPOT_CELLS * CELL_M**2)
    if len(holes) < 2:
        return settled
    numbers = nearest(np.argmax(holes, axis=0), np.any(holes, axis=0))
    went_to = [
        np.bincount(numbers[tip]).argmax()
        for visit, tip in hands.touched(grow(lost, MARGIN_M))
        if visit.end_s >= visits[0].start_s
    ]
    if len(went_to) != len(visits) or went_to[0] in went_to[1:]:
        return settled
    own = ~np.isin(numbers, went_to[1:])
    cause = replace(settled.cause, visits=visits[:1])
    return Settled(settled.difference.within(own), cause, settled.disturbed, own)


def faint_changes(dish: DishMap, hands: Hands, covered: np.ndarray) -> Iterator[Settled]:
    """Changes too thin to be sure of by themselves, where a hand's coming vouches for them.

    A slice off a piece moves its edge by a cell or two. One off its hidden end only shortens its
    shadow, and the fork that took it was hidden too. What was once `covered` is no shadow.
    """
    layout, top_m = dish.layout, dish.settled.height_m
    rise_m = np.where(dish.sunk, layout.floor_m - top_m, dish.rise_m)
    bared = np.isnan(top_m) & dish.at_rest & (rise_m < dish.jump_m) & layout.inside
    stepped = np.isfinite(top_m) & (np.abs(rise_m) > dish.step_m) & dish.unmoved
    # A cell that was left out when a moved dish was mapped afresh is as another view showed it.
    afresh = dish.booked_s >= np.median(dish.booked_s[::4, ::4])
    bared = without_specks(bared & afresh & ~grow(covered, MARGIN_M))
    stepped = reaching(stepped & afresh, stepped, SPECK_CELLS)  # a strip, not scattered flicker
    if bared.sum() < SPOT_CELLS and np.abs(rise_m[stepped]).sum() * CELL_ML_PER_M < MORSEL_ML:
        return
    for food in islands(grow(layout.food > 0, CELL_M)):
        near = grow(food, SHADOW_M) & layout.inside
        if -rise_m[stepped & food].sum() * CELL_ML_PER_M > MORSEL_ML:
            lost = stepped & food & (rise_m < 0)
        elif (lost := bared & near).sum() < SPOT_CELLS:
            continue
        near = grow(lost, SHADOW_M) & layout.inside
        came_s = hands.last_over_s(grow(lost, NEARBY_M))
        if came_s > np.median(dish.booked_s[lost]):
            visits = hands.visits(near, max(float(dish.booked_s[near].max()), came_s - LINGER_S))
            last = visits[-1] if visits else Visit(came_s, came_s)
            if dish.time_s - max(last.end_s, dish.arm_s[grow(lost, MARGIN_M)].max()) > SETTLE_S:
                yield Settled(Difference(lost, lost & False), Cause(last.end_s, (last,)), near)


def _has_risen(dish: DishMap, cells: np.ndarray) -> bool:
    """Whether what a pit lost may have been spread over these cells, too thinly to show in one."""
    cells = cells & dish.at_rest & np.isfinite(dish.target[..., 0])
    ml = float(dish.rise_m[cells].sum()) * CELL_ML_PER_M
    return ml > MORSEL_ML / 2 and ml > CHANGE_SD * dish.noise_ml(cells)


def region_of(dish: DishMap, core: np.ndarray) -> np.ndarray:
    """All that a change may have reached: its core, its thin skirt, and the shadows beside it."""
    rise_m = dish.recent.height_m - dish.settled.height_m
    compared = dish.current & np.isfinite(rise_m)
    skirt = compared & (np.abs(blur(rise_m, compared, CELL_M)) > dish.faint_m)
    region = grow(core, MARGIN_M) | grow(
        reaching(skirt & grow(core, 2 * MARGIN_M) | core, core), CELL_M
    )
    emerged = dish.current & np.isnan(dish.settled.height_m)
    region |= reaching(~compared & grow(core, SHADOW_M) | emerged | region, core)
    return region & dish.layout.inside
