"""Which food each cell holds after a change."""

from dataclasses import dataclass, replace

import numpy as np

from ..grid.layers import blur, closed, grow, islands, nearest, reaching, wider_than, without_specks
from ..grid.surface import CELL_M, CELL_ML_PER_M, Layout, Surface
from ..scales import BLUR_M, FEW, FINGER_M, MARGIN_M, mostly
from ..segment.appearance import appearance_of
from ..segment.opinion import Opinion
from ..segment.verdict import LIKELY, sort_out, with_known_food
from .dishmap import DishMap
from .pantry import Pantry, Taken

THINNEST_M = CELL_M  # a cell that is lower has been scraped bare
PIT_M = 0.016  # the radius of a spoon


@dataclass(frozen=True)
class Arrival:
    """A patch that has risen. One that is no food, old or new, and no remains only covers."""

    cells: np.ndarray
    food_id: int = 0
    new: np.ndarray | None = None  # the appearance of a food that was not on the table before
    remains_of: int = 0
    doubtful: bool = False

    @property
    def covers(self) -> bool:
        return not (self.food_id or self.remains_of or self.new is not None)


def risen_patches(dish: DishMap, gained: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Each separate gain with its thin edge, and its volume in mL. The largest comes first."""
    rise_m = dish.rise_m
    risen = gained | dish.current & (rise_m > dish.change_m)
    patches = [area & risen for area in islands(grow(gained, BLUR_M))]
    measured = [(patch, float(rise_m[patch].sum()) * CELL_ML_PER_M) for patch in patches]
    return sorted(measured, key=lambda each: -each[1])


def crumbs(dish: DishMap, patch: np.ndarray, larger: list[Arrival]) -> Arrival:
    """What is too small for the model to name goes with what it lies beside."""
    beside = dish.layout.food.copy()
    for each in larger:
        beside[each.cells] = each.food_id or -1
    beside = (nearest(beside, beside != 0) * grow(beside != 0, PIT_M))[patch]
    return Arrival(patch, int(np.bincount(beside.clip(0)).argmax()))


def identify(
    dish: DishMap,
    patch: np.ndarray,
    lost: np.ndarray,
    opinion: Opinion,
    pantry: Pantry,
    own: set[int],
) -> list[Arrival]:
    """What a risen patch is, given the cells `lost` with it and the foods that are its dish's."""
    losers = set(dish.layout.food[lost].tolist()) - {0}
    ml, lost_ml = (abs(float(dish.rise_m[each].sum())) * CELL_ML_PER_M for each in (patch, lost))
    pushed = bool(losers) and lost_ml > ml / 2
    above_m = dish.with_recent(dish.current).height_m - dish.layout.floor_m
    own_food = (dish.layout.food > 0) & pantry.looks_like(opinion.appearance, losers)
    opinion = with_known_food(opinion, own_food & (dish.rise_m < FINGER_M / 2))
    verdict = sort_out(opinion, above_m, dish.noise_m, patch, patch if pushed else None)
    if not mostly(verdict.food[patch]):
        return [Arrival(patch)]
    covers = without_specks(patch & verdict.clutter)
    looks, patch = appearance_of(opinion.appearance[verdict.food]), patch & ~covers
    if known := pantry.recognise(looks, ml, dish.time_s, own):
        food = Arrival(patch, known)
    elif pushed:
        food = Arrival(patch, pantry.likest(looks, losers, least=-1))
    elif whole := pantry.source_of_remains(ml, dish.time_s):
        food = Arrival(patch, remains_of=whole)
    else:
        food = Arrival(patch, new=looks, doubtful=mostly(verdict.doubtful[patch]))
    return [Arrival(covers), food] if covers.any() else [food]


def may_be_bare(dish: DishMap, lost: np.ndarray) -> np.ndarray:
    """Where a pit has come near a floor that is only a guess, heights cannot say what it shows."""
    layout = dish.layout
    near = dish.recent.height_m < layout.floor_m + 2 * layout.floor_sd_m
    return wider_than(lost & dish.current & near & layout.guessed, PIT_M)


def relabel(
    dish: DishMap,
    now: Surface,
    region: np.ndarray,
    arrivals: list[Arrival],
    opinion: Opinion | None = None,
) -> Layout:
    """Outlines follow the heights: out to where food has come, and back from what is bare."""
    layout = dish.layout
    food, clutter = layout.food.copy(), layout.clutter.copy()
    for arrival in arrivals:
        food[arrival.cells], clutter[arrival.cells] = arrival.food_id, not arrival.food_id
    seen = np.isfinite(now.height_m)
    standing = blur(now.height_m - layout.floor_m, seen, CELL_M / 2) > THINNEST_M
    guessed = layout.guessed & (layout.food > 0)
    standing = np.where(guessed, opinion is None or opinion.dish < LIKELY, standing)
    standing &= seen & layout.inside
    clutter &= ~region | standing | ~seen
    stays = (food > 0) & (np.abs(now.height_m - dish.settled.height_m) < dish.faint_m)
    held = (standing | stays) & ~grow(clutter, CELL_M)
    # What is left of a food is more than the floor's own misfit.
    body = held & standing & (stays | guessed | (now.height_m - layout.floor_m > dish.jump_m))
    held = reaching(held, without_specks(body) & (food > 0))
    beside = nearest(food, (food > 0) & (held | ~region))
    came = np.any([grow(each.cells, MARGIN_M) for each in arrivals if each.food_id], axis=0)
    came = came & (now.height_m - dish.settled.height_m > dish.faint_m)
    kept = np.where(held & ((food > 0) | came | np.isnan(dish.settled.height_m)), beside, 0)
    food = np.where(region, nearest(np.where(region, kept, food), seen), food)
    # A hidden cell that food surrounds is in a pit, whatever the nearest seen cell holds.
    in_pit = region & ~seen & (food == 0) & closed(food > 0, PIT_M)
    food = np.where(in_pit, nearest(food, food > 0), food)
    return replace(layout, food=np.where(layout.inside & ~clutter, food, 0), clutter=clutter)


def taken(dish: DishMap, lost: np.ndarray, after: Layout) -> Taken | None:
    """The food that was mostly lost from these cells, and how much."""
    counts = np.bincount(dish.layout.food[lost], minlength=2)[1:]
    if not counts.any():
        return None
    food_id = int(counts.argmax()) + 1
    ml = -float(dish.rise_m[lost].sum()) * CELL_ML_PER_M
    return Taken(food_id, dish.time_s, ml, whole=bool((after.food[lost] == food_id).mean() < FEW))
