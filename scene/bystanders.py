"""Things on the table that were taken for neither dish nor food. Only food gets smaller."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..stream.frame import Frame, Pose
from .dishes.plan import PLAN_CELL_M, PLAN_ML_PER_M, plan_centres_m
from .findings import Concern
from .grid import layers
from .scales import CLEAR_M, FINGER_M, mostly
from .segment.opinion import pixels_of
from .segment.verdict import MORSEL_ML

MOST_THINGS = 32  # more than lie on a table
HOLE = np.ones((round(FINGER_M / PLAN_CELL_M),) * 2, np.uint8)


@dataclass
class _Thing:
    around: np.ndarray  # flat indices of its cells, and of those where a nudge might take it
    cells: np.ndarray  # which of those are its own
    centres_m: np.ndarray  # their x and y
    height_m: np.ndarray  # as they were first seen, and the least and most that they may read
    bounds_m: np.ndarray
    handled: bool = False  # something higher has been at it
    lost_ml: float = 2 * MORSEL_ML  # so far; less is noise

    def seen_through(self, frame: Frame, table_from_camera: Pose) -> np.ndarray:
        """The table that shows under a raised thing, from another side, is no loss."""
        points_m = np.column_stack([self.centres_m, np.nan_to_num(self.height_m)])
        u, v, range_m = pixels_of(frame, table_from_camera, points_m)
        return (range_m > 0) & (frame.depth_m[v, u] > range_m + CLEAR_M)


class Bystanders:
    def __init__(self) -> None:
        self._things: list[_Thing] = []

    def add(self, cells: np.ndarray, height_m: np.ndarray, bounds_m: np.ndarray) -> None:
        """From layers of the plan. Those that are already watched stay as they were first seen."""
        for thing in layers.islands(cells):
            if not any(thing.take(each.around[each.cells]).any() for each in self._things):
                around = np.flatnonzero(layers.grow(thing, FINGER_M, PLAN_CELL_M))
                seen = height_m.take(around), bounds_m.reshape(2, -1)[:, around]
                centres_m = np.column_stack([each.take(around) for each in plan_centres_m()])
                self._things.append(_Thing(around, thing.take(around), centres_m, *seen))
        self._things = self._things[-MOST_THINGS:]

    def check(
        self,
        frame: Frame,
        table_from_camera: Pose,
        height_m: np.ndarray,
        resting: np.ndarray,
        claimed: np.ndarray,
    ) -> list[Concern]:
        concerns = []
        if self._things:  # holes in depth come and go by themselves, and may show what is behind
            closed_m = cv2.morphologyEx(cv2.patchNaNs(height_m.copy(), 0), cv2.MORPH_CLOSE, HOLE)
            height_m = np.maximum(height_m, closed_m)
        for thing in list(self._things):
            seen_m, (lowest_m, highest_m) = height_m.take(thing.around), thing.bounds_m
            thing.handled |= bool((seen_m > highest_m[thing.cells].max()).any())
            now_m = np.where(resting.take(thing.around), seen_m, np.nan)
            rise_ml = np.nan_to_num(now_m - thing.height_m) * PLAN_ML_PER_M
            lost = thing.cells & (now_m < lowest_m) & thing.seen_through(frame, table_from_camera)
            lost_ml, gained_ml = -rise_ml[lost].sum(), rise_ml[now_m > highest_m].sum()
            over_half_m = (now_m - thing.height_m / 2)[thing.cells]
            stayed = mostly(over_half_m > 0)  # or has come back: a roll is bitten in the hand
            if claimed.take(thing.around).any():
                self._things = [each for each in self._things if each is not thing]
            elif stayed and thing.handled and lost_ml - 2 * gained_ml > thing.lost_ml + MORSEL_ML:
                thing.lost_ml = float(lost_ml)
                text = (
                    f"Something on the table that is not measured has lost about {lost_ml:.0f} mL. "
                    "If it is food, add its bites, or weigh it."
                )
                topic = f"unmeasured {thing.around[0]}"
                concerns.append(
                    Concern(topic, frame.time_s, text, more_ml=round(2 * thing.lost_ml))
                )
        return concerns
