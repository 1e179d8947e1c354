"""Food that the survey missed: it was hidden then, or it shows itself by being eaten."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..grid.layers import grow, islands, reaching, without_specks
from ..grid.surface import CELL_ML_PER_M
from ..scales import BLUR_M
from ..segment.appearance import appearance_of
from ..segment.opinion import Opinion
from ..segment.verdict import MORSEL_ML, sort_out
from .dishmap import DishMap


@dataclass(frozen=True)
class Missed:
    """Food that has been there all along."""

    cells: np.ndarray
    appearance: np.ndarray


def unlabelled(dish: DishMap) -> np.ndarray:
    """What stands on the dish, and is taken for neither food nor clutter."""
    layout = dish.layout
    standing = layout.inside & (_above_m(dish) > dish.jump_m)
    return without_specks(standing & ~grow((layout.food > 0) | layout.clutter, BLUR_M))


def is_much(dish: DishMap, cells: np.ndarray) -> bool:
    return bool(_above_m(dish)[cells].sum() * CELL_ML_PER_M > MORSEL_ML)


def missed_among(
    dish: DishMap, opinion: Opinion, cells: np.ndarray, shrunk: bool = False
) -> Iterator[Missed]:
    """If a hand has `shrunk` these cells' things, each is food as a whole or not at all."""
    verdict = sort_out(opinion, _above_m(dish), dish.noise_m, cells, cells if shrunk else None)
    for patch in islands(grow(verdict.food, BLUR_M)):
        looks = appearance_of(opinion.appearance[patch & verdict.food])
        yield Missed(reaching(cells, patch) if shrunk else cells & patch, looks)


def _above_m(dish: DishMap) -> np.ndarray:
    return dish.settled.height_m - dish.layout.floor_m
