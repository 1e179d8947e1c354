"""When each food of a dish was last in sight."""

import numpy as np

from ..findings import OutOfSight
from ..grid.layers import grow
from .changes import ON_THE_SPOT_M
from .dish import Dish

SHORTEST_S = 4.0  # a hand that takes a bite hides its food for less


class Watch:
    def __init__(self, dish: Dish) -> None:
        self._dish = dish
        self._cell_seen_s = np.full(dish.map.layout.food.shape, dish.map.time_s)
        self._food_seen_s: dict[int, float] = {}

    def note(self, covered: np.ndarray) -> list[OutOfSight]:
        """The foods that have come back into sight."""
        layers, spans = self._dish.map, []
        seen = (layers.at_rest | layers.vanished) & ~covered
        self._cell_seen_s[seen] = layers.time_s
        food = layers.layout.food * np.isfinite(layers.settled.height_m)
        shown = np.bincount(food.ravel(), seen.ravel()) >= np.bincount(food.ravel()) / 2
        for food_id in (np.flatnonzero(shown[1:]) + 1).tolist():
            since_s = self._food_seen_s.get(food_id, layers.time_s)
            if layers.time_s - since_s > SHORTEST_S:
                spans.append(OutOfSight(food_id, since_s, layers.time_s, seen_again=True))
            self._food_seen_s[food_id] = layers.time_s
        return spans

    def close(self, time_s: float) -> list[OutOfSight]:
        """The foods from which something may have gone since they were last seen."""
        layers, hands, spans = self._dish.map, self._dish.hands, []
        food = layers.layout.food * np.isfinite(layers.settled.height_m)
        for food_id in np.unique(food[food > 0]).tolist():
            since_s = self._food_seen_s.get(food_id, layers.time_s)
            if time_s - layers.time_s > SHORTEST_S:
                spans.append(OutOfSight(food_id, since_s, time_s, seen_again=False))
                continue
            own = food == food_id
            unchecked = [
                visit
                for visit, tip in hands.touched(grow(own, ON_THE_SPOT_M))
                if (self._cell_seen_s[grow(tip, ON_THE_SPOT_M) & own] < visit.end_s).mean() > 1 / 3
            ]
            if unchecked or time_s - since_s > SHORTEST_S:
                since_s = min([since_s, *(visit.start_s for visit in unchecked)])
                spans.append(OutOfSight(food_id, since_s, time_s, False, len(unchecked)))
        return spans
