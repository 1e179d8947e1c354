"""Things on the table that were taken for neither dish nor food. Only food gets smaller."""

from dataclasses import dataclass

import cv2
import numpy as np

from .dishes.plan import PLAN_CELL_M
from .findings import Concern
from .grid import layers
from .segment.verdict import MORSEL_ML

PLAN_ML_PER_M = PLAN_CELL_M**2 * 1e6
AROUND = np.ones((9, 9), np.uint8)  # as far as a thing goes when it is only nudged


@dataclass
class _Thing:
    cells: np.ndarray
    around: np.ndarray
    height_m: np.ndarray  # of the cells around it, and the least and most that they may read
    bounds_m: np.ndarray
    lost_ml: float = 2 * MORSEL_ML  # so far; less is noise


class Bystanders:
    def __init__(self) -> None:
        self._things: list[_Thing] = []

    def add(self, cells: np.ndarray, height_m: np.ndarray, bounds_m: np.ndarray) -> None:
        """From layers of the plan. Those that are already watched stay as they were first seen."""
        for thing in layers.islands(cells):
            if not any(thing[each.around][each.cells].any() for each in self._things):
                around = cv2.dilate(thing.view(np.uint8), AROUND) > 0
                self._things.append(
                    _Thing(thing[around], around, height_m[around], bounds_m[:, around])
                )

    def check(self, resting_m: np.ndarray, claimed: np.ndarray, time_s: float) -> list[Concern]:
        """`resting_m` is the plan, with NaN where anything moves."""
        concerns = []
        for thing in list(self._things):
            now_m, (lowest_m, highest_m) = resting_m[thing.around], thing.bounds_m
            rise_ml = np.nan_to_num(now_m - thing.height_m) * PLAN_ML_PER_M
            lost = thing.cells & (now_m < lowest_m)
            lost_ml, gained_ml = -rise_ml[lost].sum(), rise_ml[now_m > highest_m].sum()
            stayed, gone = (
                each[thing.cells].mean() > 0.5
                for each in (now_m > thing.height_m / 2, now_m <= thing.height_m / 2)
            )
            if gone or claimed[thing.around].any():
                self._things = [each for each in self._things if each is not thing]
            elif stayed and lost_ml - 2 * gained_ml > thing.lost_ml + MORSEL_ML:
                thing.lost_ml = float(lost_ml)
                text = (
                    f"Something on the table that is not measured has lost about {lost_ml:.0f} mL. "
                    "If it is food, add its bites, or weigh it."
                )
                topic = f"unmeasured {thing.around.argmax()}"
                concerns.append(Concern(topic, time_s, text, more_ml=round(2 * thing.lost_ml)))
        return concerns
