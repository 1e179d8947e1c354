"""The cells of a booked change that could not be seen at the time. They amend it once they show."""

from dataclasses import dataclass

import numpy as np

from ..findings import Cause
from ..grid.layers import grow
from ..scales import MARGIN_M, SOME, SPECK_CELLS, share
from .dishmap import STEADY_S, DishMap
from .hands import TRIP_GAP_S, Hands

MOST_DEBTS = 4  # what has stayed hidden for this many changes is a shadow


@dataclass
class _Debt:
    cells: np.ndarray
    cause: Cause
    booked_s: float
    left_alone: bool = False


class Debts:
    def __init__(self) -> None:
        self._debts: list[_Debt] = []

    @property
    def cells(self) -> np.ndarray | bool:
        return np.any([debt.cells for debt in self._debts], axis=0)

    def note(self, region: np.ndarray, unseen: np.ndarray, cause: Cause, time_s: float) -> None:
        """A change was booked in a region, and takes over whatever was owed there."""
        for debt in self._debts:
            debt.cells = debt.cells & ~region
        self._debts = [*self._debts, _Debt(unseen, cause, time_s)][-MOST_DEBTS:]

    def due(
        self, dish: DishMap, hands: Hands, clear: np.ndarray
    ) -> tuple[np.ndarray, Cause] | None:
        """Cells that now show, and the change that they belong to."""
        for debt in list(self._debts):
            visits = hands.visits(grow(debt.cells, 2 * MARGIN_M), debt.booked_s + TRIP_GAP_S)
            # A cell that sinks only after every arm has been away is of the next bite.
            sunk = dish.sunk & dish.unmoved & (not debt.left_alone)
            debt.left_alone |= dish.time_s - hands.last_over_s(debt.cells) > STEADY_S
            shown = debt.cells & (dish.at_rest | sunk) & clear
            if visits or debt.cells.sum() < SPECK_CELLS:
                self._debts = [each for each in self._debts if each is not debt]
            elif share(shown, debt.cells) > SOME:
                debt.cells = debt.cells & ~shown
                return shown, debt.cause
        return None
