"""Is it food? This is decided here and nowhere else. The model votes, and so does geometry."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..grid import layers
from ..grid.surface import CELL_M, CELL_ML_PER_M
from ..scales import BLUR_M, FEW, FINGER_M, HARDLY, SOME, SPOT_CELLS
from .head import FOOD, OTHER
from .masks import Masks
from .opinion import Opinion

LIKELY, POSSIBLE = 0.5, 0.2  # the model's chance: between them a thing is food, with a doubt
SURE = 0.9
SHRUNK_ODDS = 10  # food gets smaller, and a spoon or napkin leaves whole
RAISED_SD = 2.5
CRUMB_ML = 0.3  # less is a print, a highlight or a film of sauce
SPOONFUL_ML = 10.0
LARGEST_BOWL_M2 = 0.003  # of a serving spoon
MORSEL_ML = 2.0  # less is not worth a doubt


@dataclass(frozen=True)
class Verdict:
    food: np.ndarray
    doubtful: np.ndarray  # the part of the food that the model did not know
    clutter: np.ndarray  # what stands there and is neither food nor the dish


def food_in_photo(chance: np.ndarray, crumb_px: int) -> np.ndarray:
    """With no heights to tell food from a film of sauce, the model must be sure of a crumb."""
    return layers.reaching(chance > LIKELY, chance > SURE, crumb_px)


def with_both_looks(glance: Masks, close: Masks) -> Masks:
    """The close look, and beyond its box the glance. Neither alone can deny a whole food.

    Close up, a mound of rice may look like a crumpled napkin. What is narrower than a patch of the
    glance, such as a fork in the food, only the close look can tell.
    """
    left, top, right, bottom = close.box
    chances = glance.chances.copy()
    chances[top:bottom, left:right] = close.chances[top:bottom, left:right]
    disputed = (glance.chances[..., FOOD] > SURE) & (chances[..., OTHER] > LIKELY)
    patch = np.ones((len(chances) // len(glance.patches),) * 2, np.uint8)
    broad = layers.reaching(disputed, cv2.erode(disputed.view(np.uint8), patch) > 0)
    chances[broad] = (chances[broad] + glance.chances[broad]) / 2
    return replace(close, chances=chances)


def with_a_pool(opinion: Opinion, level: np.ndarray) -> tuple[Opinion, np.ndarray]:
    """What lies level in a dish, above its well, is food if the model has any vote for that.

    Also gives the cells that are then food by geometry alone, and so in doubt.
    """
    for_food = opinion.food[level].mean() if level.any() else 0.0
    pool = level & (for_food > HARDLY)
    return replace(opinion, food=np.maximum(opinion.food, pool)), pool & (for_food < POSSIBLE)


def with_known_food(opinion: Opinion, known: np.ndarray) -> Opinion:
    """What lies where a food lay, and looks as it did, is no napkin or drink. It may be bare."""
    return replace(opinion, food=np.maximum(opinion.food, known & (opinion.dish < LIKELY)))


def sort_out(
    opinion: Opinion,
    above_m: np.ndarray,
    noise_m: np.ndarray | float,
    asked: np.ndarray,
    shrunk: np.ndarray | None = None,
) -> Verdict:
    """Judge the `asked` cells, given how high each stands above the floor: NaN if unseen.

    `shrunk` are things of which a hand has taken a part.
    """
    seen, chance = np.isfinite(above_m), opinion.food
    if shrunk is not None:
        chance = np.where(shrunk, SHRUNK_ODDS * chance / (1 + (SHRUNK_ODDS - 1) * chance), chance)
    raised = asked & seen & (layers.blur(above_m, seen, CELL_M / 2) > RAISED_SD * noise_m)
    raised = layers.without_specks(raised)

    ml = np.where(raised, above_m, 0) * CELL_ML_PER_M

    food, doubtful, clutter = np.zeros((3, *asked.shape), bool)
    for island in layers.islands(likely := asked & (chance > LIKELY)):
        apart = ~layers.grow(likely & ~island, BLUR_M)  # from the foods that it touches
        thing = layers.reaching(raised & apart | island, island) & opinion.in_sight
        # A few votes on a large thing, such as the bowl of a wooden spoon, do not carry.
        outvoted = opinion.other[thing].mean() > LIKELY and ml[island].sum() < SPOONFUL_ML
        flat = layers.wider_than(island & (chance > SURE), FINGER_M).any()  # such as a slice of ham
        if chance[island].mean() < SURE and _is_in_a_cup(island, above_m, opinion):
            clutter |= island
        elif (ml[island].sum() > CRUMB_ML or flat) and not outvoted:
            food |= island
    edges = layers.grow(food, BLUR_M) & (chance > opinion.other) & (chance > HARDLY)
    gaps = layers.closed(food, FINGER_M / 2) & (opinion.other < POSSIBLE)
    food |= raised & (edges | gaps)

    for thing in layers.islands(raised & ~layers.grow(food | clutter, BLUR_M)):
        votes = [float(each[thing].mean()) for each in (chance, opinion.dish, opinion.other)]
        for_food, for_dish, for_other = votes
        whole = layers.grow(thing, BLUR_M) & raised & ~food
        own_ml, beside_ml = ml[thing].sum(), ml[layers.reaching(food | whole, whole) & food].sum()
        mound = for_food > for_other and layers.wider_than(thing, FINGER_M).any()
        # On a bare table a food's flank has the table's votes. Unlike a fork, it leads nowhere.
        flank = for_other > for_dish and layers.grow(food, FINGER_M / 2 + BLUR_M)[thing].all()
        fringe = own_ml < SOME * beside_ml and (flank or (for_other < LIKELY and for_food > HARDLY))
        unknown = for_other < LIKELY and for_food > (HARDLY if mound else POSSIBLE)
        if fringe or (unknown and own_ml > MORSEL_ML):
            doubtful |= whole & (own_ml > beside_ml)
            food |= whole
        elif for_other > for_dish / 2:
            clutter |= whole
    clutter |= asked & (opinion.other > LIKELY) & layers.grow(clutter, 2 * BLUR_M) & ~food
    return Verdict(food, doubtful, clutter)


def spoon_bowls(foods: np.ndarray, clutter: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The small numbered foods that end a bare handle of their own colour, as wood or horn may."""
    bowls = np.zeros_like(clutter)
    for own in (foods == number for number in np.unique(foods[foods > 0])):
        handle = layers.reaching(clutter, layers.grow(own, BLUR_M))
        cores = [layers.shrink(each, CELL_M) for each in (own, handle)]
        head = own | layers.wider_than(own | handle, FINGER_M)  # the model may give it only a part
        if head.sum() * CELL_M**2 > LARGEST_BOWL_M2 or not all(each.any() for each in cores):
            continue
        leads_away = np.count_nonzero(handle & ~layers.grow(head, FINGER_M)) > 2 * SPOT_CELLS
        bowl_rgb, handle_rgb = (np.median(rgb[each], axis=0) for each in cores)
        alike = np.linalg.norm(bowl_rgb - handle_rgb) < FEW * np.linalg.norm(handle_rgb)
        bowls |= own & (leads_away and alike)
    return bowls


def _is_in_a_cup(cells: np.ndarray, above_m: np.ndarray, opinion: Opinion) -> bool:
    """Whether they are walled in by something higher that is neither food nor a dish."""
    wall = ~cells & (above_m > np.fmax.reduce(above_m[cells]))
    free = np.pad(~layers.grow(wall, BLUR_M), 1, constant_values=True)
    within = layers.reaching(free, np.pad(cells, 1))
    beside = wall & layers.grow(within[1:-1, 1:-1], 2 * BLUR_M)
    return bool(beside.any() and not within[0, 0] and opinion.other[beside].mean() > LIKELY)
