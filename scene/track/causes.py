"""Which visits of a hand brought a change about, from when its cells were seen how."""

import numpy as np

from ..findings import Cause
from ..grid.layers import grow
from ..scales import FEW, LINGER_S, MARGIN_M, SPECK_CELLS, mostly
from .dishmap import SETTLE_S, DishMap
from .hands import TRIP_S, Hands, Visit

GLIMPSE_S = 1.0  # a spot that was out of sight for longer, with no arm seen, went unobserved
NEARBY_M = 0.035  # a utensil whose tip has no depth may be seen no nearer to what it takes
UTENSIL_M = 0.1  # and with no depth at all, only its hand is seen, this far off


def cause_of(dish: DishMap, hands: Hands, core: np.ndarray) -> Cause:
    # A cell that is out of sight may have been so for long, and then tells no time.
    timed = core & dish.current if np.count_nonzero(core & dish.current) > SPECK_CELLS else core
    intact_s = float(np.quantile(dish.intact_s[timed], FEW))
    shown_s = np.where(dish.altered_s > dish.intact_s, dish.altered_s, dish.time_s)[timed]
    first_s, last_s = np.quantile(shown_s, (FEW, 1 - FEW)).tolist()
    visits = hands.visits(grow(core, MARGIN_M), intact_s - SETTLE_S)
    visits = visits or hands.visits(grow(core, NEARBY_M), intact_s - SETTLE_S)
    if visits and visits[0].start_s > first_s + TRIP_S:  # later than its effect: one was missed
        visits = [Visit(first_s, first_s), *hands.visits(core, first_s)]
    if visits:
        # Of the visits before anything showed, those after which the spot was seen were pokes.
        early = [each for each in visits if each.start_s < first_s]
        idle = sum(bool(each.end_s < np.median(dish.intact_s[timed])) for each in early[:-1])
        if dish.rise_m[core].sum() > 0:  # any touch of a helping may have taken some
            return Cause(first_s, tuple(visits[idle:]))
        visits = _without_grazes(visits[idle:], dish, hands, core)
        beside = grow(core, NEARBY_M) & ~grow(core, MARGIN_M) & (dish.layout.food > 0)
        if len(visits) > 1 and mostly(dish.altered_s[beside] > visits[0].start_s):
            visits = visits[:1]  # the whole piece was gone, and the next visit brought it back
        return Cause(first_s, tuple(visits))
    hidden_s = float(np.median(dish.altered_s[core] - dish.intact_s[core]))
    came_s = min(hands.last_over_s(grow(core, UTENSIL_M)), first_s)
    watched = hands.watched_since_s < intact_s
    if came_s > intact_s - GLIMPSE_S and watched and hidden_s < LINGER_S:
        # An arm came, with a utensil that has no depth.
        return Cause(first_s, (Visit(came_s, min(last_s, came_s + SETTLE_S)),))
    if not watched:
        return Cause(first_s, unobserved_s=(intact_s, max(first_s, hands.watched_since_s)))
    return Cause(first_s, unobserved_s=(intact_s, first_s) if hidden_s > GLIMPSE_S else None)


def _without_grazes(
    visits: list[Visit], dish: DishMap, hands: Hands, core: np.ndarray
) -> list[Visit]:
    """Less the later visits that only passed by, if the first may have taken it all."""
    if len(visits) < 2 or np.quantile(dish.intact_s[core], 1 - FEW) > visits[0].end_s:
        return visits
    touches = [(visit, np.count_nonzero(tip)) for visit, tip in hands.touched(core)]

    def reached(visit: Visit) -> int:
        return int(
            sum(count for each, count in touches if visit.start_s <= each.start_s <= visit.end_s)
        )

    return [visits[0], *(each for each in visits[1:] if reached(each) > FEW * reached(visits[0]))]
