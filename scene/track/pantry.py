"""Which food is which, across all dishes: ids, appearances, and what has lately been taken."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..scales import MOST, SOME
from ..segment.appearance import SAME_FOOD, appearance_of

RECOGNISED = SAME_FOOD - 0.1  # a food that comes back shows another side, in another light
HEAD_START = 0.2  # in likeness
CARRIED_S = 180.0


@dataclass(frozen=True)
class Taken:
    food_id: int
    time_s: float
    ml: float  # roughly, as the space under it
    whole: bool  # a piece, of which nothing stayed behind


class Pantry:
    def __init__(self) -> None:
        self.last_taken: Taken | None = None
        self._appearances: dict[int, np.ndarray] = {}
        self._taken: list[Taken] = []

    def add(self, appearance: np.ndarray) -> int:
        food_id = len(self._appearances) + 1
        self._appearances[food_id] = appearance
        return food_id

    def label(self, appearances: np.ndarray, food_ids: set[int]) -> np.ndarray:
        """For a layer of appearances, the likest of these foods; 0 if there is none."""
        ids = np.array([0, *sorted(food_ids)], np.int32)
        likeness = [appearances @ self._appearances[food_id] for food_id in ids[1:]]
        return ids[np.argmax([np.full(appearances.shape[:2], -np.inf), *likeness], axis=0)]

    def looks_like(self, appearances: np.ndarray, food_ids: set[int]) -> np.ndarray:
        """For a layer of appearances, where it is like any of these foods."""
        return np.any([appearances @ self._appearances[n] > RECOGNISED for n in food_ids], axis=0)

    def refresh(self, food_id: int, appearance: np.ndarray) -> None:
        """A food changes its looks as it is eaten, and with the light."""
        self._appearances[food_id] = appearance_of(
            np.array([self._appearances[food_id], appearance])
        )

    def take(self, taken: Taken) -> None:
        self.last_taken = taken
        self._taken = [*(t for t in self._taken if taken.time_s - t.time_s < CARRIED_S), taken]

    def source_of_remains(self, ml: float, time_s: float) -> int:
        """The food that was just picked up whole, if this much could be what is left; else 0."""
        last = self.last_taken
        if last and last.whole and time_s - last.time_s < CARRIED_S and ml < last.ml:
            return last.food_id
        return 0

    def put_back(self, food_id: int) -> None:
        """Some of a food, or its remains, is out of the hand again."""
        if self.last_taken and self.last_taken.food_id == food_id:
            self.last_taken = None

    def likest(
        self, appearance: np.ndarray, food_ids: Iterable[int], least: float = RECOGNISED
    ) -> int:
        """The one of these foods that looks most like this, or 0 if none does."""
        likeness = {each: float(appearance @ self._appearances[each]) for each in food_ids}
        return max(
            (n for n in likeness if likeness[n] > least), key=likeness.__getitem__, default=0
        )

    def recognise(
        self, appearance: np.ndarray, ml: float, time_s: float, own: Iterable[int]
    ) -> int:
        """What has turned up on a dish: one of its own foods, one carried there, or 0 if new."""
        carried = [
            taken.food_id
            for taken in self._taken
            if time_s - taken.time_s < CARRIED_S and taken.ml > (1 - SOME) * ml
        ]
        best = self.likest(appearance, [*own, *carried])
        if (last := self.last_taken) and last.whole and last.food_id in carried:
            # The piece that was just picked up has a head start. A smaller thing may be its bone.
            rival = float(appearance @ self._appearances[best]) if best else RECOGNISED
            same_size = ml > MOST * last.ml
            least = max(rival - HEAD_START, RECOGNISED - HEAD_START * same_size)
            best = self.likest(appearance, [last.food_id], least) or best
        # The same food may be on two dishes under two ids: then it is the one that was taken.
        return best and (self.likest(self._appearances[best], carried, SAME_FOOD) or best)
