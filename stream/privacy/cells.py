"""The rule for a dish's map, which is seen from above and knows where its dish and foods are."""

import numpy as np

from .blocks import grow, label, parts_with, shrink
from .people import CEILING_M, FEATURE_M, HIDDEN_CEILING_M, RAISED_M, SPECK_BLOCKS

BARE_M = 0.008  # a cell this near its dish's floor is the floor
LINK_M = 0.006  # from above, a steep face is slivers, with gaps of up to twice this
SHADOW_M = 0.03  # a wider part that was not seen may have been behind a head
FRINGE_M = 0.006  # round which the head's colour has bled this far


def find_people(
    height_m: np.ndarray,
    floor_m: np.ndarray,
    dish: np.ndarray,
    food: np.ndarray,
    cut: np.ndarray,
    cell_m: float,
) -> np.ndarray:
    """The cells that may be part of a person, even if they were taken for dish or food.

    `cut` marks those at the edge of what the camera saw, beyond which a thing may go on.
    """
    link, feature = (round(length_m / cell_m) for length_m in (LINK_M, FEATURE_M))
    beside = ~grow(dish | food, link)
    stands_out = (height_m - floor_m > BARE_M) & (dish | food | beside)  # a bowl's wall does not
    things = label(grow(stands_out & (height_m > RAISED_M), link))[1]
    people = parts_with(things, height_m > CEILING_M)
    people |= parts_with(things, (beside | cut) & (height_m > HIDDEN_CEILING_M), SPECK_BLOCKS)
    people |= dish & ~food & (height_m - floor_m > RAISED_M)  # cutlery lies flatter
    near = grow(people, feature)
    sure_food = parts_with(label(food)[1], ~near)
    return people | (near & stands_out & ~sure_food)


def find_shadows(height_m: np.ndarray, cell_m: float) -> np.ndarray:
    """The cells in and around whatever was hidden by something that may have been a head."""
    half, fringe = (round(length_m / cell_m) for length_m in (SHADOW_M / 2, FRINGE_M))
    unseen = np.isnan(height_m)
    return grow(unseen & grow(shrink(unseen, half), 2 * half), fringe)
