"""How much of each food a dish has held, through every new guess and every new carving."""

import math
from dataclasses import dataclass

import numpy as np

from ..track.pantry import Pantry
from .findings import Amount

CERTAIN_SD, LEAST_ML = 1.3, 8.0  # of two estimates: they share much of their error

Estimates = dict[int, tuple[float, float]]
"""By food id: how much there is now, in mL, and its standard deviation."""


@dataclass
class Stock:
    first_seen_s: float
    served_ml: float
    sd_ml: float
    carved: bool
    moved_ml: float = 0.0
    told: bool = False  # as it now stands
    ever_told: bool = False

    @property
    def ml(self) -> float:
        return max(self.served_ml + self.moved_ml, 0.0)

    @property
    def sd(self) -> float:
        return self.sd_ml / max(self.served_ml, 1.0)

    def differs_from(self, ml: float, sd_ml: float) -> bool:
        return abs(ml - self.ml) > max(CERTAIN_SD * max(sd_ml, self.sd * self.ml), LEAST_ML)

    def revise(self, ml: float, sd_ml: float, carved: bool) -> None:
        """There is this much now, and nothing has gone unbooked."""
        self.sd_ml = math.hypot(sd_ml, self.sd * self.moved_ml)
        self.served_ml, self.carved, self.told = ml - self.moved_ml, carved, False


class Stocks(dict[int, Stock]):
    """By food id."""

    def __init__(self, pantry: Pantry) -> None:
        super().__init__()
        self._pantry = pantry

    def count_known(self, looks: dict[int, np.ndarray]) -> int:
        return sum(bool(self._pantry.likest(each, self)) for each in looks.values())

    def give_ids(self, labels: np.ndarray, looks: dict[int, np.ndarray]) -> np.ndarray:
        """Numbered foods get the ids of the dish's own that they look like, or else new ones."""
        ids = np.zeros(max([labels.max(), *looks]) + 1, np.int32)
        for number, each in looks.items():
            ids[number] = self._pantry.likest(each, self) or self._pantry.add(each)
        return ids[labels]

    def restock(
        self, time_s: float, now: Estimates, carved: bool, handled: bool, rescaled: bool
    ) -> list[Amount]:
        """A better estimate revises what was served. After a dish was `handled`, what clearly
        differs has come or gone, and is given back to be booked."""
        amounts = []
        for food_id in sorted(now.keys() | self.keys()):
            ml, sd_ml = now.get(food_id, (0.0, 0.0))
            if not (stock := self.get(food_id)):
                self[food_id] = Stock(time_s, ml, sd_ml, carved)
            elif not (ml or stock.ever_told):
                del self[food_id]
            elif rescaled or (carved and not (stock.carved and stock.moved_ml)):
                stock.revise(ml, sd_ml, carved)
            elif stock.differs_from(ml, sd_ml) and (handled or carved):
                amounts.append(Amount(food_id, ml - stock.ml, sd_ml / 2, stock.sd))
            elif stock.differs_from(ml, sd_ml) and not stock.carved:
                stock.revise(ml, sd_ml, carved)
        return amounts
