"""What was seen of each food of a dish, against what hands did there."""

from collections.abc import Iterator

import numpy as np

from ..findings import Cause, Concern, Finding, OutOfSight
from ..grid.layers import grow
from ..segment.verdict import MORSEL_ML
from .changes import ON_THE_SPOT_M
from .dish import Dish
from .hands import TRIP_GAP_S

SHORTEST_S = 4.0  # a hand that takes a bite hides its food for less
OPENING_S = 2.2  # a hand that is at the food this early in a recording was eating before it
FEWEST_IDLE = 4  # visits that change nothing: every diner pokes the food now and then
UNDER_WAY = (
    "The meal was already under way, so what was served and eaten leave out its start. "
    "Give the weights, or report it as incomplete."
)


class Watch:
    def __init__(self, dish: Dish) -> None:
        self._dish = dish
        self._cell_seen_s = np.full(dish.map.layout.food.shape, dish.map.time_s)
        self._food_seen_s: dict[int, float] = {}
        self._visited_s: list[float] = []  # when each visit to food began
        self._causes: list[Cause] = []

    def explain(self, cause: Cause) -> None:
        self._causes.append(cause)

    def note(self, covered: np.ndarray) -> list[Finding]:
        """The foods that have come back into sight."""
        layers, spans = self._dish.map, []
        seen = (layers.at_rest | layers.vanished) & ~covered
        self._cell_seen_s[seen] = layers.time_s
        self._count_visits()
        food = layers.layout.food * np.isfinite(layers.settled.height_m)
        shown = np.bincount(food.ravel(), seen.ravel()) >= np.bincount(food.ravel()) / 2
        for food_id in (np.flatnonzero(shown[1:]) + 1).tolist():
            since_s = self._food_seen_s.get(food_id, layers.time_s)
            if layers.time_s - since_s > SHORTEST_S:
                spans.append(OutOfSight(food_id, since_s, layers.time_s, seen_again=True))
            self._food_seen_s[food_id] = layers.time_s
        return spans

    def close(self, time_s: float) -> list[Finding]:
        return [*self._unseen(time_s), *self._concerns()]

    def _count_visits(self) -> None:
        hands, last_s = self._dish.hands, max(self._visited_s, default=-np.inf)
        if len(hands.tip) and self._dish.map.layout.food.ravel()[hands.tip].any():
            visits = hands.visits(self._dish.map.layout.food > 0, self._dish.map.time_s)
            self._visited_s += [
                each.start_s for each in visits if each.start_s > last_s + TRIP_GAP_S
            ]

    def _concerns(self) -> Iterator[Concern]:
        first_s = min([*self._visited_s, *(each.time_s for each in self._causes)], default=np.inf)
        if first_s < OPENING_S:
            yield Concern("under way", 0.0, UNDER_WAY)
        fruitful = {visit for cause in self._causes for visit in cause.visits}
        idle_s = [
            time_s
            for time_s in self._visited_s
            if not any(v.start_s - TRIP_GAP_S < time_s < v.end_s + TRIP_GAP_S for v in fruitful)
        ]
        if len(idle_s) >= max(FEWEST_IDLE, len(self._visited_s) / 2):
            text = (
                f"A hand went to the food on dish {self._dish.id} {len(self._visited_s)} times, and "
                f"{len(idle_s)} of them changed nothing that could be seen. Look for missed bites."
            )
            yield Concern(f"visits {self._dish.id}", idle_s[0], text, len(idle_s) * MORSEL_ML)

    def _unseen(self, time_s: float) -> list[OutOfSight]:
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
