"""What lies on a dish and is not food. The map keeps what is beneath it."""

import numpy as np

from ..grid.layers import grow, nearest, reaching
from ..scales import CLEAR_M, SOME, SPECK_CELLS, share
from .dishmap import DishMap


class Covers:
    def __init__(self, cells: np.ndarray, height_m: np.ndarray) -> None:
        self.cells = self.ever = np.zeros_like(cells)  # now, and at any time so far
        self._top_m = np.zeros_like(height_m)
        self._add(cells, height_m)
        self._laid: list[np.ndarray] = []  # since the dish was mapped, each as it came to lie

    @property
    def reach(self) -> np.ndarray:
        """The cells whose heights they spoil."""
        return grow(self.cells, CLEAR_M)

    def lay(self, cells: np.ndarray, height_m: np.ndarray) -> None:
        self._add(cells, height_m)
        self._laid.append(cells)

    def lift(self, dish: DishMap) -> None:
        """Forget those that have gone. A cover leaves whole: what stays behind is another thing."""
        if self.cells.any():
            height_m = dish.recent.height_m
            as_mapped = height_m < dish.expected_m + dish.change_m
            gone = dish.at_rest & (as_mapped | (height_m < self._top_m - dish.jump_m))
            left = reaching(self.cells & ~gone, dish.current | ~dish.unmoved, SPECK_CELLS)
            self._laid, laid = [], self._laid
            for cells in laid:
                if share(left, cells) < SOME:
                    left &= ~cells
                else:
                    self._laid.append(cells)
            self.cells = left

    def _add(self, cells: np.ndarray, height_m: np.ndarray) -> None:
        self.cells, self.ever = self.cells | cells, self.ever | cells
        self._top_m = np.where(cells, nearest(height_m, cells & np.isfinite(height_m)), self._top_m)
