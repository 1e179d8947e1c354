"""Where a utensil went on to as a food lost some. Until that place shows, the food may be there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..findings import Cause, Concern
from ..grid.layers import grow, wider_than
from ..scales import FINGER_M, SPECK_CELLS, mostly
from ..segment.verdict import MORSEL_ML
from .causes import NEARBY_M
from .dish import Dish
from .hands import TRIP_S


@dataclass(frozen=True)
class _Loss:
    cause: Cause
    ml: float


class Trails:
    def __init__(self, dish: Dish) -> None:
        self._dish = dish
        self._losses: list[_Loss] = []

    def note(self, cause: Cause, lost_ml: float) -> None:
        if cause.visits and lost_ml > MORSEL_ML:
            self._losses.append(_Loss(cause, lost_ml))

    def cause_of(self, gained: np.ndarray) -> Cause | None:
        """Food that shows at the end of a trail was pushed there, however long ago."""
        seen_s = self._dish.map.intact_s[gained]
        for loss in self._leading_to(grow(gained, NEARBY_M)):
            if mostly(seen_s < loss.cause.visits[-1].end_s + TRIP_S):
                return loss.cause
        return None

    def concerns(self, covered: np.ndarray) -> Iterator[Concern]:
        """About the trails whose ends are still hidden, by something wider than cutlery."""
        hidden = wider_than(covered | self._dish.hands.hiding, 2 * FINGER_M)
        for loss in self._leading_to(hidden):
            time_s = loss.cause.visits[-1].end_s
            text = (
                f"About {loss.ml:.0f} mL went from dish {self._dish.id}, and where the hand went "
                "next has been covered ever since. If it was only pushed there, delete that bite."
            )
            yield Concern(f"buried {time_s:.1f}", time_s, text, less_ml=round(loss.ml, 1))

    def _leading_to(self, cells: np.ndarray) -> Iterator[_Loss]:
        """The losses whose visits touched some of these cells, which have not shown since."""
        layers, touched_s = self._dish.map, self._dish.hands.first_touch_s
        mapped = np.isfinite(layers.settled.height_m)
        times_s = touched_s[cells & mapped & (touched_s >= layers.intact_s)]
        for loss in reversed(self._losses):
            start_s, end_s = loss.cause.visits[0].start_s, loss.cause.visits[-1].end_s + TRIP_S
            if np.count_nonzero((start_s <= times_s) & (times_s < end_s)) > SPECK_CELLS:
                yield loss
