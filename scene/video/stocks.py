"""How much of each food a dish has held, through every new guess and every new carving."""

import math
from dataclasses import dataclass

CERTAIN_SD, LEAST_ML = 1.3, 8.0  # of two estimates: they share much of their error


@dataclass
class Stock:
    first_seen_s: float
    served_ml: float
    sd_ml: float
    carved: bool
    moved_ml: float = 0.0
    told: bool = False  # as it now stands

    @property
    def ml(self) -> float:
        return max(self.served_ml + self.moved_ml, 0.0)

    @property
    def sd(self) -> float:
        return self.sd_ml / max(self.served_ml, 1.0)

    def differs_from(self, ml: float, sd_ml: float) -> bool:
        return abs(ml - self.ml) > max(CERTAIN_SD * max(sd_ml, self.sd * self.ml), LEAST_ML)

    def revise(self, ml: float, sd_ml: float, carved: bool) -> None:
        """There is this much now, and the same was so before."""
        self.sd_ml = math.hypot(sd_ml, self.sd * self.moved_ml)
        self.served_ml, self.carved, self.told = ml - self.moved_ml, carved, False
