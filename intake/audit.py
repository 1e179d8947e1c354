"""The independent account of a dish: what is left, measured afresh, against what was booked."""

import math
from dataclasses import dataclass

import numpy as np

from ..completion.shape import Shape
from ..scene.grid.surface import CELL_ML_PER_M, Snapshot

CERTAIN_SD = 2.5  # an amount this far from zero is real
LEAST_ML = 3.0  # less than a small bite is the noise of outlines


@dataclass
class Stock:
    """What the books say of one food on one dish."""

    served: Shape | None = None
    moved_ml: float = 0.0
    variance_ml2: float = 0.0  # of the movements

    @property
    def ml(self) -> float:
        return (self.served.volume_ml if self.served else 0.0) + self.moved_ml


def discrepancy(
    stocks: dict[int, Stock], left: dict[int, Shape], snapshot: Snapshot
) -> tuple[int, float, float] | None:
    """The food that is most off, how much more than booked is on the dish, and that figure's sd.

    Foods are summed, since the borders between them shift. None if the two accounts agree.
    """
    extra_ml = {food_id: left[food_id].volume_ml - stocks[food_id].ml for food_id in stocks}
    sds_ml = []
    for food_id, stock in stocks.items():
        now, first = left[food_id], stock.served
        # The floor's error cancels wherever there was food and still is.
        bared = (now.thickness_m > 0) != ((first.thickness_m > 0) if first else False)
        floor_ml = float(snapshot.layout.floor_sd_m[bared].sum()) * CELL_ML_PER_M
        guessed_ml = max(now.sd_ml, first.sd_ml if first else 0.0)
        sds_ml += [floor_ml, guessed_ml, math.sqrt(stock.variance_ml2)]
    ml, sd_ml = sum(extra_ml.values()), float(np.linalg.norm(sds_ml))
    if abs(ml) < max(CERTAIN_SD * sd_ml, LEAST_ML):
        return None
    return max(extra_ml, key=lambda food_id: extra_ml[food_id] * ml), ml, sd_ml
