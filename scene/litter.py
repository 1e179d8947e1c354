"""What comes to lie on the bare table, too low to stand out in one plan: a spill, or a bone."""

from collections.abc import Sequence

import cv2
import numpy as np

from .dishes.plan import PLAN_CELL_M, PLAN_CELLS, PLAN_ML_PER_M
from .dishes.sites import Claim, claimed_by
from .grid import layers
from .scales import BLUR_M, CLEAR_M, FINGER_M, MOST, share
from .segment.verdict import MORSEL_ML

AVERAGED = 6  # plans
TALLEST_M = 2 * FINGER_M  # a hand is taller somewhere, even if it lies flat


class Litter:
    def __init__(self) -> None:
        self._plans_m: list[np.ndarray] = []
        self._bare = np.zeros((PLAN_CELLS, PLAN_CELLS), bool)  # at some time since it held a scrap

    def add(self, height_m: np.ndarray, known: Sequence[Claim]) -> list[float]:
        """The mL of each scrap that has lain still through the last few plans. Each comes once."""
        self._plans_m.append(height_m)
        if len(self._plans_m) < AVERAGED:
            return []
        plans_m, self._plans_m = np.array(self._plans_m), []
        mean_m, highest_m = plans_m.mean(axis=0), np.fmax.reduce(plans_m)
        if not (table := np.abs(mean_m) < CLEAR_M).any():
            return []
        above_m = mean_m - np.median(mean_m[table])  # a cell's highest point is above its middle
        raised = (above_m > BLUR_M) | (highest_m > FINGER_M)
        raised &= ~claimed_by(known, raised)
        risen = cv2.medianBlur(raised.view(np.uint8), 3) > 0
        standing = layers.grow(risen, BLUR_M, PLAN_CELL_M)
        low = standing & ~layers.reaching(standing, highest_m > TALLEST_M)
        still, scraps_ml = highest_m < mean_m + CLEAR_M, []
        for cells in layers.islands(layers.reaching(low, risen & self._bare)):
            ml = float(np.nansum(above_m[cells])) * PLAN_ML_PER_M
            if ml > 2 * MORSEL_ML and share(self._bare & still, cells & risen) > MOST:
                scraps_ml.append(ml)
                self._bare &= ~cells
        self._bare |= (above_m < BLUR_M) & ~standing
        return scraps_ml
