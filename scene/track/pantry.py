"""Which food is which, across all dishes: ids, looks, and what has lately been taken."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..grid.colour import SAME_FOOD, distance

RECOGNISED = 1.5 * SAME_FOOD  # a food that comes back shows another side, in another light
CARRIED_S = 180.0
CARRIED_SHARE = 0.6  # what was taken must be about as much as what turns up


@dataclass(frozen=True)
class Taken:
    food_id: int
    time_s: float
    ml: float  # roughly, as the space under it
    length_m: float
    whole: bool  # a piece, of which nothing stayed behind


class Pantry:
    def __init__(self) -> None:
        self.tones: dict[int, np.ndarray] = {}
        self.last_taken: Taken | None = None
        self._taken: dict[int, Taken] = {}

    def add(self, tone: np.ndarray) -> int:
        food_id = len(self.tones) + 1
        self.tones[food_id] = tone
        return food_id

    def take(self, taken: Taken) -> None:
        self.last_taken = self._taken[taken.food_id] = taken

    def closest(self, tone: np.ndarray, food_ids: Iterable[int], within: float = RECOGNISED) -> int:
        """The one of these foods that looks most like a tone, or 0 if none does."""
        gaps = {food_id: float(distance(tone, self.tones[food_id])) for food_id in food_ids}
        return min((each for each in gaps if gaps[each] < within), key=gaps.__getitem__, default=0)

    def recognise(self, tone: np.ndarray, ml: float, time_s: float, own: Iterable[int]) -> int:
        """What has turned up on a dish: one of its own foods, one carried there, or 0 if new."""
        carried = [
            taken.food_id
            for taken in self._taken.values()
            if time_s - taken.time_s < CARRIED_S and taken.ml > CARRIED_SHARE * ml
        ]
        best = self.closest(tone, [*own, *carried])
        # The same food may be on two dishes under two ids: then it is the one that was taken.
        return best and (self.closest(self.tones[best], carried, SAME_FOOD) or best)
