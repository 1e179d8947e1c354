"""Which food each cell holds after a change."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..grid.colour import SAME_FOOD, describe, distance, tones
from ..grid.layers import blur, grow, islands, nearest, reaching, shrink, wider_than
from ..grid.surface import CELL_M, CELL_ML_PER_M, Layout, Surface
from ..segment.foods import GREY, is_food
from .changes import Difference
from .dishmap import SETTLE_S, DishMap
from .pantry import CARRIED_S, RECOGNISED, Pantry, Taken

THINNEST_M = 0.0025  # food must stand this high, unless its colour gives it away
SMALLEST_NEW_FOOD_ML = 3.0
SPOON_ML = 15.0  # a smaller grey thing may be the head of a utensil whose neck has no depth
UTENSIL_ML, NECK_M = 25.0, 0.012  # the space under a blade, and a gap in its depth
PROBATION_S = 1.0
PIT_M = 0.016  # the radius of a spoon
PUSHED_SHARE = 0.5  # a gain that a loss beside it covers this far is the same food, moved
MIXED_SHARE = 0.15  # of the stirred cells, for a food to be part of a mixture
UNMIXED_SHARE = 0.6  # of the stirred cells that still look like one of the foods


@dataclass(frozen=True)
class Arrival:
    """A patch that has risen. With no food id, it is not food."""

    cells: np.ndarray
    food_id: int = 0
    is_new: bool = False
    remains_of: int = 0


def identify(dish: DishMap, part: Difference, pantry: Pantry, own: set[int]) -> list[Arrival]:
    """What each risen patch of a change is."""
    now, layout = dish.with_recent(dish.current), dish.layout
    rise_m = dish.rise_m
    losers = {int(food_id) for food_id in np.unique(layout.food[part.lost]) if food_id}
    lost_ml = -float(rise_m[part.lost].sum()) * CELL_ML_PER_M
    risen = dish.current & (rise_m > dish.change_m) & grow(part.gained, 3 * CELL_M)
    held, arrivals = dish.time_s - dish.arm_s < SETTLE_S, []
    for area in islands(grow(part.gained, 2 * CELL_M)):
        patch = area & risen | area & part.gained
        tone, ml = describe(now, patch), float(rise_m[patch].sum()) * CELL_ML_PER_M
        here = own | {each.food_id for each in arrivals if each.food_id}
        known = pantry.recognise(tone, ml, dish.time_s, here)
        edible, last = is_food(now, layout, patch), pantry.last_taken
        # What is neither known nor pushed there must lie a while, or it may be a pausing hand.
        stayed = dish.time_s - np.median(dish.jumped_s[patch & part.gained]) > PROBATION_S
        least_ml = SPOON_ML if np.hypot(*tone[:2]) < GREY else SMALLEST_NEW_FOOD_ML
        if losers and lost_ml > PUSHED_SHARE * ml and (edible or known):
            arrivals.append(
                Arrival(patch, pantry.closest(tone, own) or _likest(pantry, tone, losers))
            )
        elif ml < UTENSIL_ML and (grow(patch, NECK_M) & held).any():
            arrivals.append(Arrival(patch))  # the other end of what lies over the rim
        elif known and edible:
            arrivals.append(Arrival(patch, known))
        elif stayed and last and _is_remains(last, patch, ml, dish.time_s):
            arrivals.append(Arrival(patch, remains_of=last.food_id))
            pantry.last_taken = None
        elif stayed and edible and ml > least_ml:
            arrivals.append(Arrival(patch, pantry.add(tone), is_new=True))
        else:
            arrivals.append(Arrival(patch))
    return [_fleck_or_not(each, arrivals, rise_m) for each in arrivals]


def _fleck_or_not(arrival: Arrival, arrivals: list[Arrival], rise_m: np.ndarray) -> Arrival:
    """A fleck amid food that has come is a shaded pit in that food."""
    small = rise_m[arrival.cells].sum() * CELL_ML_PER_M < SMALLEST_NEW_FOOD_ML
    if small and not arrival.food_id and not arrival.remains_of:
        for came in arrivals:
            if came.food_id and grow(came.cells, PIT_M)[arrival.cells].all():
                return Arrival(arrival.cells, came.food_id)
    return arrival


def overlooked(dish: DishMap, lost: np.ndarray, pantry: Pantry, own: set[int]) -> Arrival | None:
    """Food that the survey missed, and that shows itself by being taken."""
    layout, above_m = dish.layout, dish.settled.height_m - dish.layout.floor_m
    standing = (
        (above_m > dish.jump_m)
        & layout.inside
        & ~grow((layout.food > 0) | layout.clutter, 2 * CELL_M)
    )
    if above_m[standing & lost].sum() * CELL_ML_PER_M < SMALLEST_NEW_FOOD_ML:
        return None
    patch = grow(reaching(standing, lost), CELL_M) & layout.inside & (layout.food == 0)
    if not is_food(dish.settled, layout, patch):
        return None
    tone = describe(dish.settled, patch)
    known = pantry.closest(tone, own, SAME_FOOD)
    return Arrival(patch, known or pantry.add(tone), is_new=not known)


def relabel(
    dish: DishMap, now: Surface, region: np.ndarray, arrivals: list[Arrival], pantry: Pantry
) -> Layout:
    layout = dish.layout
    food, clutter = layout.food.copy(), layout.clutter.copy()
    for arrival in arrivals:
        food[arrival.cells], clutter[arrival.cells] = arrival.food_id, not arrival.food_id
    seen = np.isfinite(now.height_m)
    standing = blur(now.height_m - layout.floor_m, seen, CELL_M / 2) > THINNEST_M
    standing = seen & layout.inside & standing
    clutter &= ~region | standing | ~seen
    is_food_cell = standing & ~grow(clutter, CELL_M) | _looks_like_its_food(
        layout, food, now, pantry
    )
    is_food_cell &= reaching(is_food_cell, wider_than(is_food_cell, 3 * CELL_M) & (food > 0))
    beside = nearest(food, (food > 0) & (is_food_cell | ~region))
    # An outline can spread only where food has come, or into what was its shadow.
    came = np.any([grow(each.cells, 4 * CELL_M) for each in arrivals if each.food_id], axis=0)
    kept = np.where(is_food_cell & ((food > 0) | came | np.isnan(dish.settled.height_m)), beside, 0)
    food = np.where(region, nearest(np.where(region, kept, food), seen), food)
    # A hidden cell that food surrounds is in a pit, whatever the nearest seen cell holds.
    in_pit = region & ~seen & (food == 0) & shrink(grow(food > 0, PIT_M), PIT_M)
    food = np.where(in_pit, nearest(food, food > 0), food)
    return replace(layout, food=np.where(layout.inside & ~clutter, food, 0), clutter=clutter)


def mixture(before: Layout, now: Surface, part: Difference, pantry: Pantry) -> tuple[int, ...]:
    """The foods that were stirred into each other, so that the result looks like none of them."""
    stirred = grow(part.cells, 2 * CELL_M) & (before.food > 0)
    shares = np.bincount(before.food[stirred], minlength=1) / max(stirred.sum(), 1)
    food_ids = tuple(np.flatnonzero(shares > MIXED_SHARE).tolist())
    stirred &= now.height_m - before.floor_m > 2 * THINNEST_M
    if len(food_ids) < 2 or not (part.gained.any() and part.lost.any() and stirred.any()):
        return ()
    tone = blur(tones(now.colour), stirred, 2 * CELL_M)[stirred]
    looks = [pantry.tones[food_id] for food_id in food_ids]
    alike = min(SAME_FOOD, float(distance(looks[0], looks[1])) / 3)
    unmixed = np.min([distance(tone, look) for look in looks], axis=0) < alike
    return food_ids if unmixed.mean() < UNMIXED_SHARE else ()


def taken(dish: DishMap, lost: np.ndarray, after: Layout) -> Taken | None:
    """The food that was mostly lost from these cells, and how much."""
    counts = np.bincount(dish.layout.food[lost], minlength=2)[1:]
    if not counts.any():
        return None
    food_id = int(counts.argmax()) + 1
    ml = -float(dish.rise_m[lost].sum()) * CELL_ML_PER_M
    whole = (after.food[lost] == food_id).mean() < 0.2
    return Taken(food_id, dish.time_s, ml, _length_m(lost), bool(whole))


def _likest(pantry: Pantry, tone: np.ndarray, food_ids: set[int]) -> int:
    return pantry.closest(tone, food_ids, np.inf) or min(food_ids)


def _is_remains(last: Taken, patch: np.ndarray, ml: float, time_s: float) -> bool:
    """Whether a patch could be what is left of the piece that was just picked up."""
    if not last.whole or time_s - last.time_s > CARRIED_S:
        return False
    return SMALLEST_NEW_FOOD_ML < ml < last.ml and _length_m(patch) < 1.5 * last.length_m


def _length_m(cells: np.ndarray) -> float:
    return max(cv2.minAreaRect(np.argwhere(cells).astype(np.float32))[1]) * CELL_M


def _looks_like_its_food(
    layout: Layout, food: np.ndarray, now: Surface, pantry: Pantry
) -> np.ndarray:
    """Cells that have their food's colour and not the dish's, where the two differ."""
    glaze = describe(now, layout.inside & (food == 0) & ~layout.clutter)
    tone, alike = tones(now.colour), np.zeros(food.shape, bool)
    for food_id in np.unique(food[food > 0]):
        own, cells = pantry.tones[food_id], food == food_id
        if not distance(own, glaze) < RECOGNISED:
            alike[cells] = ~(distance(tone[cells], glaze) < 2 * distance(tone[cells], own))
    return alike & np.isfinite(now.height_m)
