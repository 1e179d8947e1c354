"""Food that the survey missed: it was hidden then, or it shows itself by being eaten."""

import numpy as np

from ...stream.frame import Frame
from ..grid.layers import grow, islands, reaching, wider_than
from ..grid.surface import CELL_M, CELL_ML_PER_M
from ..segment.appearance import appearance_of
from ..segment.opinion import Opinion
from ..segment.verdict import LIKELY, MORSEL_ML, SLOP_M, sort_out
from .changes import MARGIN_M
from .dish import Dish
from .inquiry import Inquiry
from .pantry import Pantry
from .servings import Servings


class SecondLook:
    def __init__(self, dish: Dish, servings: Servings, pantry: Pantry, inquiry: Inquiry) -> None:
        self._dish, self._servings, self._pantry, self._inquiry = dish, servings, pantry, inquiry
        self.sorted = np.isfinite(dish.map.settled.height_m)  # the cells that have had a verdict

    def at_revealed(self, frame: Frame) -> None:
        """What an arm or a napkin hid from the survey gets its verdict once it shows."""
        revealed = self._unlabelled() & ~self.sorted & self._dish.map.at_rest
        if self._is_much(revealed) and (opinion := self._inquiry.opinion_on(revealed, frame)):
            self._include(opinion, revealed)
            self.sorted |= grow(revealed, SLOP_M)

    def overlooked(self, lost: np.ndarray) -> bool:
        """Whether something that was not taken for food has lost these cells."""
        return self._is_much(self._unlabelled() & lost)

    def at_shrunk(self, opinion: Opinion, lost: np.ndarray) -> None:
        self._include(opinion, reaching(self._unlabelled(), lost), shrunk=True)

    def refresh(self, opinion: Opinion, changed: np.ndarray) -> None:
        """Keep each food's appearance up with the light, and with what is left of it."""
        food = self._dish.map.layout.food * (~grow(changed, MARGIN_M) & (opinion.food > LIKELY))
        for food_id in np.unique(food[wider_than(food > 0, MARGIN_M)]).tolist():
            self._pantry.refresh(food_id, appearance_of(opinion.appearance[food == food_id]))

    def _include(self, opinion: Opinion, cells: np.ndarray, shrunk: bool = False) -> None:
        """Count the food among these cells as having been there all along."""
        verdict = sort_out(
            opinion, self._above_m, self._dish.map.noise_m, cells, cells if shrunk else None
        )
        for patch in islands(grow(verdict.food, SLOP_M)):
            looks = appearance_of(opinion.appearance[patch & verdict.food])
            food_id = self._pantry.likest(looks, self._servings.food_ids) or self._pantry.add(looks)
            self._dish.foods.add(food_id)
            self._servings.include(food_id, reaching(cells, patch) if shrunk else cells & patch)

    @property
    def _above_m(self) -> np.ndarray:
        return self._dish.map.settled.height_m - self._dish.map.layout.floor_m

    def _unlabelled(self) -> np.ndarray:
        layout = self._dish.map.layout
        standing = layout.inside & (self._above_m > self._dish.map.jump_m)
        return wider_than(standing & ~grow((layout.food > 0) | layout.clutter, SLOP_M), 3 * CELL_M)

    def _is_much(self, cells: np.ndarray) -> bool:
        return bool(self._above_m[cells].sum() * CELL_ML_PER_M > MORSEL_ML)
