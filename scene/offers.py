"""Food that goes away from the diner. An arm that brings a bite to the mouth draws back."""

from dataclasses import dataclass

import numpy as np

from .scales import LINGER_S
from .track.hands import TRIP_S
from .trips import VOXEL_M

FOREARM_M = 0.3  # what moves this near to a touch tells from where the arm comes
OFFERED_M = 0.16  # beyond the food: further than any utensil swings as it is lifted


@dataclass
class _Touch:
    time_s: float
    spot_m: np.ndarray
    onwards: np.ndarray  # along the arm, away from its shoulder
    passed_s: float | None = None  # when the arm last reached far beyond the spot


class Offers:
    def __init__(self) -> None:
        self._touch: _Touch | None = None

    def step(self, time_s: float, moving_m: np.ndarray, spot_m: np.ndarray | None) -> float | None:
        """The time of a touch after which the arm stretched on, and touched no other dish.

        The points that move, and the spot being touched, are in the table's frame.
        """
        if spot_m is not None:
            from_spot_m = moving_m[:, :2] - spot_m[:2]
            arm_m = from_spot_m[np.hypot(*from_spot_m.T) < FOREARM_M].sum(axis=0)
            length_m = np.hypot(*arm_m)
            touch = _Touch(time_s, spot_m[:2], -arm_m / length_m) if length_m else None
            # Another hand that is already out there cannot be told from this one.
            self._touch = None if touch and _ahead(touch, moving_m)[-2:].any() else touch
        elif touch := self._touch:
            if time_s - (touch.passed_s or touch.time_s) > TRIP_S:
                self._touch = None
                return touch.passed_s and touch.time_s
            if time_s - touch.time_s < LINGER_S and _ahead(touch, moving_m).all():
                touch.passed_s = time_s  # with no break, as there is before an arm from opposite
        return None


def _ahead(touch: _Touch, moving_m: np.ndarray) -> np.ndarray:
    """How many points lie at each step beyond the spot."""
    from_spot_m = moving_m[:, :2] - touch.spot_m
    away_m = np.hypot(*from_spot_m.T)
    ahead = from_spot_m @ touch.onwards > away_m / 2  # within 60 degrees
    steps = round(OFFERED_M / VOXEL_M)
    return np.histogram(away_m[ahead], steps, (VOXEL_M, VOXEL_M + OFFERED_M))[0]
