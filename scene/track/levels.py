"""Foods that sink all over, by too little for any one cell to show: soup, and nibbled heaps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..findings import Cause
from ..grid.layers import fill, grow, reaching, shrink, spread
from ..grid.surface import CELL_M, CELL_ML_PER_M, Layout, Surface
from ..scales import LINGER_S, MARGIN_M, MOST, SOME
from ..segment.verdict import MORSEL_ML
from .causes import GLIMPSE_S
from .dishmap import CHANGE_SD, SETTLE_S, DishMap
from .hands import RESTING_S, TRIP_S, Hands, Visit, merged

SMALLEST_EVEN_ML = 1.5
PATIENCE_S = RESTING_S + SETTLE_S  # a hand that has lain over a level this long will stay
NIBBLES_SHARE = 0.005  # of a solid's volume, on top: its slopes are measured less well than a level


@dataclass(frozen=True)
class Fall:
    food_id: int
    ml: float
    cause: Cause | None  # None while the average still holds the old level: look afresh first


class Levels:
    def __init__(self, dish: DishMap, hands: Hands) -> None:
        self._dish, self._hands = dish, hands
        # When each food was last found to have lost nothing, and when first to be sinking.
        self._intact_s: dict[int, float] = defaultdict(lambda: -np.inf)
        self._sinking_s: dict[int, float] = defaultdict(lambda: -np.inf)

    def falls(
        self, foods: set[int], liquids: set[int], busy: np.ndarray, last: bool
    ) -> Iterator[Fall]:
        """The `last` time of asking, a level is not given time to steady."""
        layers = self._dish
        busy = busy | (layers.arm_s > layers.time_s - SETTLE_S)
        for food_id in sorted(foods):
            cells, liquid = layers.layout.food == food_id, food_id in liquids
            if not liquid and busy[cells].any():
                continue
            steady = layers.current & ~busy if last and liquid else layers.at_rest
            if not (loss := _even_loss(layers, cells, steady, liquid)):
                continue
            ml, least_ml = loss
            if ml < least_ml / 2:
                self._intact_s[food_id] = layers.time_s
            if ml < least_ml:
                continue
            if liquid and not last and self._sinking_s[food_id] < layers.time_s - PATIENCE_S:
                self._sinking_s[food_id] = layers.time_s
                yield Fall(food_id, ml, None)
            elif (cause := _cause(layers, self._hands, cells, self._intact_s[food_id])) or liquid:
                yield Fall(food_id, ml, cause or Cause(layers.time_s))


def keeps_a_pit(dish: DishMap, pool: np.ndarray, lost: np.ndarray) -> bool:
    """If so, it is no liquid."""
    if not (lost := lost & pool & dish.at_rest).any():
        return False
    rise_m = dish.rise_m
    below_m = np.median(rise_m[pool & dish.current]) - rise_m[lost]
    return bool(below_m[below_m > dish.change_m].sum() * CELL_ML_PER_M > MORSEL_ML)


def levelled(dish: DishMap, pool: np.ndarray) -> Surface:
    """A liquid as it is now. Where it is hidden, or a spoon stands in it, it fell as elsewhere."""
    now, old = dish.with_recent(pool), dish.settled
    rise_m = now.height_m - old.height_m
    level = pool & (np.abs(rise_m - np.nanmedian(rise_m[pool])) < dish.jump_m)
    carried = pool & ~level & np.isfinite(old.height_m)
    fallen_m = np.fmax(
        old.height_m + fill(rise_m, level), np.fmin(old.height_m, dish.layout.floor_m)
    )
    return now.patched(carried, Surface(fallen_m, old.colour))


def drained(dish: DishMap, now: Surface, food_id: int) -> Layout:
    """A liquid's outline draws in with its level."""
    layout, pool = dish.layout, dish.layout.food == food_id
    dry = pool & ~grow(_wet(dish, pool, now.height_m), CELL_M)
    return replace(layout, food=layout.food * ~dry)


def _wet(dish: DishMap, pool: np.ndarray, height_m: np.ndarray) -> np.ndarray:
    """A liquid's surface: within its outline, and short of where the wall is seen to rise from it.

    It goes on behind the near wall as it does before the far one.
    """
    seen = np.isfinite(height_m)
    if not (pool & seen).any():
        return pool
    above_m = height_m - np.median(height_m[pool & seen])
    dry = above_m > max(dish.change_m, CHANGE_SD * spread(above_m[pool & seen]))
    wet = ~reaching(dry | ~pool, ~pool)
    return reaching(np.where(seen, wet, wet[::-1, ::-1] & dish.layout.inside), pool & seen)


def _even_loss(
    dish: DishMap, food: np.ndarray, steady: np.ndarray, liquid: bool
) -> tuple[float, float] | None:
    """What a food has lost all over, and the least that would be real, in mL. None if hidden.

    It may be a spoonful of soup, or nibbles that have added up.
    """
    gentle = (shrink(food, MARGIN_M) if liquid else food) & np.isfinite(dish.target[..., 0])
    compared = gentle & steady
    # A level is the same all over, so it need not wait for a hand that stays.
    awaited = gentle & ~(liquid & ~dish.unmoved & (dish.time_s - dish.intact_s > PATIENCE_S))
    if compared.sum() < max(MOST * awaited.sum(), SOME * gentle.sum(), 1):
        return None
    rise_m = (dish.recent.height_m - dish.settled.height_m)[compared]
    ml = -float(rise_m.mean()) * len(rise_m) * CELL_ML_PER_M
    if liquid and ml > 0:
        # A gentle shore is measured, however far it has drawn in. All else fell with the level.
        wet = _wet(dish, food, dish.settled.height_m)
        shore = wet & ~compared & steady & np.isfinite(dish.target[..., 0])
        shore &= dish.rise_m < dish.jump_m  # else it is the wall of a dish that was nudged
        ml *= float(np.count_nonzero(wet & ~shore) / len(rise_m))
        ml -= float((dish.recent.height_m - dish.settled.height_m)[shore].sum()) * CELL_ML_PER_M
    held_ml = float((dish.expected_m - dish.layout.floor_m)[food].sum()) * CELL_ML_PER_M
    least_ml = SMALLEST_EVEN_ML + (not liquid) * NIBBLES_SHARE * held_ml
    if ml > least_ml:
        least_ml = max(least_ml, CHANGE_SD * dish.noise_ml(food))
    return ml, least_ml


def _cause(dish: DishMap, hands: Hands, food: np.ndarray, intact_s: float) -> Cause | None:
    """None if nothing can have touched the food since it was last booked."""
    booked_s = float(np.median(dish.booked_s[food]))
    known_s = max(intact_s, booked_s)
    if hands.watched_since_s - known_s > LINGER_S:
        return Cause(dish.time_s, unobserved_s=(known_s, hands.watched_since_s))
    if visits := hands.visits(grow(food, MARGIN_M), max(intact_s - GLIMPSE_S, booked_s - SETTLE_S)):
        return Cause(dish.time_s, tuple(merged(visits, TRIP_S)))  # a full spoon goes slowly
    left_s = float(hands.over_s.max())  # a steel spoon has no depth, but its hand has
    if left_s > booked_s - SETTLE_S:
        left_s = min(left_s, max(known_s, hands.watched_since_s) + GLIMPSE_S)
        return Cause(dish.time_s, (Visit(left_s, left_s),))
    if hands.watched_since_s > known_s:
        return Cause(dish.time_s, unobserved_s=(known_s, hands.watched_since_s))
    return None
