"""What was seen of each food of a dish, against what hands did there."""

from collections.abc import Iterator

import numpy as np

from ..dishes.floor import SHORE_M
from ..findings import Cause, Concern, Finding, OutOfSight
from ..grid.layers import grow, islands, reaching, shrink
from ..grid.sightlines import AT_BORDER, trace
from ..grid.surface import CELL_ML_PER_M, TALLEST_FOOD_M
from ..scales import CLEAR_M, FINGER_M, LINGER_S, MARGIN_M, SOME, SPECK_CELLS, mostly, share
from ..segment.verdict import MORSEL_ML, SPOONFUL_ML
from .causes import NEARBY_M
from .dish import Dish
from .dishmap import SETTLE_S
from .hands import TRIP_S

OPENING_S = 2.2  # a hand that is at the food this early in a recording was eating before it
FEWEST_IDLE = 4  # visits that change nothing: every diner pokes the food now and then
USUAL_HEIGHT_M = 0.025  # of food
RIM_M = 2 * FINGER_M  # a hand that holds a dish reaches this far in
UNDER_WAY = (
    "The meal was already under way, so what was served and eaten leave out its start. "
    "Give the weights, or report it as incomplete."
)


class Watch:
    def __init__(
        self, dish: Dish, covered: np.ndarray, causes: list[Cause], bowls: np.ndarray | bool = False
    ) -> None:
        """All dishes share the `causes` of their changes: a hand brushes one to reach another."""
        self._dish, self._first_s, self._causes = dish, dish.map.time_s, causes
        self._in_the_food = covered & grow(dish.map.layout.food > 0, 2 * MARGIN_M)  # at first
        self._cell_seen_s = np.full(dish.map.layout.food.shape, dish.map.time_s)
        self._well = shrink(dish.map.layout.inside, RIM_M) & dish.rimmed
        self._food_seen_s: dict[int, float] = {}
        self._visited_s: list[float] = []  # when each visit began
        self._spoons = [
            (bowl, reaching(covered, bowl) & ~grow(bowl, FINGER_M))
            for bowl in islands(covered & bowls)
        ]
        self._too_tall = [*self._beyond_the_ceiling()]

    def explain(self, cause: Cause) -> None:
        self._causes.append(cause)

    def note(self, covered: np.ndarray) -> list[Finding]:
        """The foods that have come back into sight."""
        layers, spans = self._dish.map, []
        seen = (layers.at_rest | layers.vanished) & ~covered
        self._cell_seen_s[seen] = layers.time_s
        self._count_visits()
        if layers.time_s < OPENING_S + SETTLE_S and self._in_the_food.sum() > SPECK_CELLS:
            left = mostly(~covered[self._in_the_food])
            self._causes += [Cause(0.0)] * bool(left)  # it was a hand, and has gone
        mapped = (layers.layout.food > 0) & np.isfinite(layers.settled.height_m)
        food = layers.layout.food[mapped]
        shown = np.bincount(food, seen[mapped]) > np.bincount(food, ~seen[mapped])
        for food_id in np.flatnonzero(shown).tolist():
            since_s = self._food_seen_s.get(food_id, layers.time_s)
            if layers.time_s - since_s > LINGER_S:
                spans.append(OutOfSight(food_id, since_s, layers.time_s, seen_again=True))
            self._food_seen_s[food_id] = layers.time_s
        return [*spans, *self._parted_spoons(covered)]

    def close(self, time_s: float, covered: np.ndarray) -> list[Finding]:
        return [
            *self._unseen(time_s, covered),
            *self._concerns(),
            *self._beyond_the_picture(),
            *self._too_tall,
        ]

    def _parted_spoons(self, covered: np.ndarray) -> Iterator[Concern]:
        """A spoon leaves whole. A bowl that goes while its handle lies on was food."""
        layers, spoons, self._spoons = self._dish.map, self._spoons, []
        for bowl, handle in spoons:
            if share(covered, bowl) > SOME or not mostly((layers.at_rest | ~covered)[handle]):
                self._spoons.append((bowl, handle))
            elif mostly(covered[handle]):
                ml = round(float(bowl.sum()) * USUAL_HEIGHT_M * CELL_ML_PER_M)
                text = (
                    f"Something of about {ml} mL on dish {self._dish.id} was taken for a spoon, "
                    "but went without its handle. If it was eaten, add it."
                )
                yield Concern(f"spoon {layers.time_s:.1f}", layers.time_s, text, more_ml=ml)

    def _count_visits(self) -> None:
        """To its food or its well, where clear broth or a film of sauce may be."""
        layers, hands = self._dish.map, self._dish.hands
        last_s = max(self._visited_s, default=-np.inf)
        if len(hands.tip):
            visits = hands.visits(self._well | (layers.layout.food > 0), layers.time_s)
            self._visited_s += [each.start_s for each in visits if each.start_s > last_s + TRIP_S]

    def _concerns(self) -> Iterator[Concern]:
        began_s = (each.visits[0].start_s if each.visits else each.time_s for each in self._causes)
        if min([*self._visited_s, *began_s], default=np.inf) < OPENING_S:
            yield Concern("under way", 0.0, UNDER_WAY, more_ml=2 * SPOONFUL_ML)
        idle_s = [time_s for time_s in self._visited_s if self._was_idle(time_s)]
        if len(idle_s) >= max(FEWEST_IDLE, len(self._visited_s) / 2):
            text = (
                f"A hand went {len(self._visited_s)} times to dish {self._dish.id}, "
                f"and {len(idle_s)} of them changed nothing in sight. Look for missed bites, "
                "or for broth or sauce."
            )
            yield Concern(f"visits {self._dish.id}", idle_s[0], text, len(idle_s) * SPOONFUL_ML)

    def _was_idle(self, time_s: float) -> bool:
        fruitful = (visit for cause in self._causes for visit in cause.visits)
        return not any(each.start_s - TRIP_S < time_s < each.end_s + TRIP_S for each in fruitful)

    def _beyond_the_picture(self) -> Iterator[Concern]:
        dish, layers = self._dish, self._dish.map
        if not dish.last_frame:
            return
        layout, pose = layers.layout, dish.placement.dish_from_depth
        well = shrink(layout.inside, SHORE_M) if dish.rimmed else grow(layout.food > 0, SHORE_M)
        beyond = trace(dish.last_frame, pose, layout.floor_m) == AT_BORDER
        blind = well & beyond & np.isnan(layers.settled.height_m)
        if (ml := float(blind.sum()) * USUAL_HEIGHT_M * CELL_ML_PER_M) > SPOONFUL_ML:
            text = (
                f"{blind.sum() / well.sum():.0%} of dish {dish.id} lay outside the picture, with "
                f"room for about {ml:.0f} mL. Give its weights before and after."
            )
            yield Concern(f"cut off {dish.id}", self._first_s, text, more_ml=round(ml))

    def _beyond_the_ceiling(self) -> Iterator[Concern]:
        first = self._dish.snapshot
        food, top_m = first.layout.food, first.surface.height_m
        counts = np.bincount(food[top_m > TALLEST_FOOD_M - CLEAR_M], minlength=1)
        for food_id in (1 + np.flatnonzero(counts[1:] > SPECK_CELLS)).tolist():
            text = (
                f"Food {food_id} reaches over {TALLEST_FOOD_M * 100:.0f} cm above the table, where "
                "nothing is measured. Give its weights before and after."
            )
            ml = round(first.rough_ml(food == food_id))
            yield Concern(f"tall {food_id}", self._first_s, text, more_ml=ml)

    def _unseen(self, time_s: float, covered: np.ndarray) -> Iterator[OutOfSight]:
        """The foods from which something may have gone since they were last seen."""
        layers, hands = self._dish.map, self._dish.hands
        food = layers.layout.food * np.isfinite(layers.settled.height_m)
        held_ml = (layers.expected_m - layers.layout.floor_m).clip(0) * CELL_ML_PER_M
        # It takes a steady look to book a change, but a glimpse shows that there was none.
        checked_s = np.maximum(self._cell_seen_s, layers.intact_s)
        stale = time_s - checked_s > LINGER_S
        if time_s - layers.time_s < LINGER_S:  # else the whole dish was out of sight
            just_back = time_s - hands.watched_since_s < LINGER_S
            stale &= (hands.hiding | ~layers.unmoved & just_back) & ~covered
        for food_id in np.unique(food[food > 0]).tolist():
            own, reached, starts_s = food == food_id, np.zeros_like(stale), []
            for visit, tip in hands.touched(grow(own, MARGIN_M)):
                if visit.end_s >= time_s - SETTLE_S:
                    continue  # it is still there, so it has taken nothing yet
                unchecked = own & (self._cell_seen_s < visit.end_s)
                spot = grow(tip, MARGIN_M) & own
                went_dark = unchecked & (self._cell_seen_s > visit.start_s - TRIP_S)
                went_dark &= grow(tip, NEARBY_M) & self._was_idle(visit.start_s)
                if share(unchecked, spot) > SOME or held_ml[went_dark].sum() > MORSEL_ML:
                    reached, starts_s = reached | unchecked, [*starts_s, visit.start_s]
            ml = float(held_ml[own & (stale | reached)].sum())
            if held_ml[own & stale].sum() > 2 * MORSEL_ML:
                since_s = float(np.median(checked_s[own & stale]))
                yield OutOfSight(food_id, since_s, time_s, False, ml)
            elif starts_s and ml > MORSEL_ML:
                yield OutOfSight(food_id, min(starts_s), time_s, False, ml, len(starts_s))
