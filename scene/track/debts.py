"""The cells of a booked change that could not be seen at the time. They amend it once they show."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..findings import Cause, Owed
from ..grid.layers import blur, grow, nearest
from ..grid.surface import CELL_M
from ..scales import MARGIN_M, SOME, SPECK_CELLS, share
from .dishmap import STEADY_S, DishMap
from .hands import TRIP_GAP_S, Hands
from .identity import PIT_M

MOST_DEBTS = 4  # what has stayed hidden for this many changes is a shadow


def pit_carried_on(fall_m: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """How deep a pit is likely to be in each cell, from those in which it was seen."""
    away = cv2.distanceTransform((~seen).view(np.uint8), cv2.DIST_L2, 3).clip(max=len(seen))
    return nearest(blur(fall_m, seen, CELL_M), seen) * (1 - (away * CELL_M / PIT_M) ** 2).clip(0)


@dataclass
class _Debt:
    cells: np.ndarray
    depth_m: np.ndarray  # that they are likely to have lost
    cause: Cause
    booked_s: float
    left_alone: bool = False
    disputed: bool = False  # a hand came again before they showed


class Debts:
    def __init__(self) -> None:
        self._debts: list[_Debt] = []

    @property
    def cells(self) -> np.ndarray | bool:
        return np.any([debt.cells for debt in self._debts if not debt.disputed], axis=0)

    def note(self, unseen: np.ndarray, fall_m: np.ndarray, cause: Cause, time_s: float) -> None:
        """A change was booked, with this fall in each cell that was seen."""
        if unseen.sum() >= SPECK_CELLS:
            depth_m = pit_carried_on(fall_m, np.isfinite(fall_m))
            self._debts = [*self._debts, _Debt(unseen, depth_m, cause, time_s)][-MOST_DEBTS:]

    def take_over(self, dish: DishMap, region: np.ndarray) -> Owed | None:
        """A later change takes in a region. Gives the most that an earlier one was owed there."""
        owed = []
        for debt in self._debts:
            open_cells = debt.cells & region & (dish.intact_s < debt.booked_s)
            if debt.cause.visits and open_cells.sum() >= SPECK_CELLS:
                owed.append(Owed(debt.cause, open_cells, debt.depth_m))
            debt.cells = debt.cells & ~region
        return max(owed, key=lambda each: abs(each.depth_m[each.cells].sum()), default=None)

    def due(
        self, dish: DishMap, hands: Hands, clear: np.ndarray
    ) -> tuple[np.ndarray, Cause] | None:
        """Cells that now show, and the change that they belong to."""
        for debt in (each for each in self._debts if not each.disputed):
            visits = hands.visits(grow(debt.cells, 2 * MARGIN_M), debt.booked_s + TRIP_GAP_S)
            # A cell that sinks only after every arm has been away is of the next bite.
            sunk = dish.sunk & dish.unmoved & (not debt.left_alone)
            debt.left_alone |= dish.time_s - hands.last_over_s(debt.cells) > STEADY_S
            shown = debt.cells & (dish.at_rest | sunk) & clear
            debt.disputed = bool(visits or debt.cells.sum() < SPECK_CELLS)
            if not debt.disputed and share(shown, debt.cells) > SOME:
                debt.cells = debt.cells & ~shown
                return shown, debt.cause
        return None
