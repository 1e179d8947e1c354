"""Decides when a dish has changed, and books each change into its map."""

from dataclasses import replace

import numpy as np

from ...stream.frame import Frame
from ..dishes.survey import is_liquid
from ..findings import Cause, Change, Finding, Leftovers
from ..grid.layers import grow, nearest
from ..grid.surface import CELL_ML_PER_M, Layout, Surface
from ..segment.opinion import Opinion
from ..segment.verdict import MORSEL_ML, SLOP_M, sort_out
from .changes import (
    MARGIN_M,
    Difference,
    Settled,
    difference,
    region_of,
    settled_changes,
    shortened_shadows,
)
from .covers import Covers
from .debts import Debts
from .dish import Dish
from .dishmap import SETTLE_S
from .identity import Arrival, drained, identify, may_be_bare, relabel, risen_patches, taken
from .inquiry import Inquiry
from .levels import Levels
from .pantry import Pantry
from .second_look import SecondLook
from .servings import UNKNOWN_THING, Servings
from .views import as_mapped
from .watch import Watch

AUDIT_EVERY_S = 30.0


class Judge:
    def __init__(
        self, dish: Dish, servings: Servings, covers: Covers, pantry: Pantry, inquiry: Inquiry
    ) -> None:
        self._dish, self._servings, self._covers, self._pantry = dish, servings, covers, pantry
        self._inquiry, self._watch = inquiry, Watch(dish, covers.cells)
        self._second_look = SecondLook(dish, servings, pantry, inquiry)
        self._debts, self._levels = Debts(), Levels(dish)
        self._calm_s = self._audited_s = dish.map.time_s

    def judge(self, frame: Frame, changed: Difference) -> list[Finding]:
        """Book the next change that has come to rest. If there is none, improve the map."""
        layers = self._dish.map
        self._covers.lift(layers)
        findings: list[Finding] = [*self._watch.note(self._covers.cells)]
        changed = self._uncovered(changed)
        for settled in settled_changes(layers, self._dish.hands, changed):
            if booked := self._book_local(frame, settled):
                return findings + booked
        if frame.time_s - self._calm_s < SETTLE_S:
            return findings
        self._calm_s = frame.time_s
        busy = grow(changed.cells | self._covers.cells, MARGIN_M + SLOP_M)
        booked = self._book_debt(frame, changed) or self._book_even(frame, busy)
        if not (booked or changed.cells.any() or self._dish.shifted):
            bared = next(shortened_shadows(layers, self._dish.hands), None)
            booked = self._book_local(frame, bared) if bared else []
        if not (busy | self._dish.hands.hiding)[layers.layout.food > 0].any():
            if self._dish.views.offer(frame, self._dish.placement, len(busy)):
                self._servings.saw_more()
            self._dish.renew(busy)
            if frame.time_s - self._audited_s > AUDIT_EVERY_S:
                booked += self._audit(busy)
        layers.improve(
            layers.at_rest & ~busy & ~self._debts.cells,
            np.isin(layers.layout.food, [*self._dish.liquids - self._servings.untouched]),
        )
        self._second_look.at_revealed(frame)
        return findings + (booked or self._servings.revisions())

    def close(self, time_s: float, frame: Frame | None) -> list[Finding]:
        """The dish is cleared, or the meal ends with this frame. Book all that can still be."""
        layers, findings = self._dish.map, []
        busy = np.ones_like(layers.layout.inside)
        if frame:
            pending = settled_changes(
                layers, self._dish.hands, self._uncovered(difference(layers)), True
            )
            for settled in list(pending):
                findings += self._book_local(frame, settled, now=True)
            busy = grow(self._uncovered(difference(layers)).cells | self._covers.cells, MARGIN_M)
            findings += self._book_debt(frame, difference(layers))
            findings += self._book_even(frame, busy, last=True)
        served = self._servings.revisions(closing=True)
        return [
            *findings,
            *served,
            *self._audit(busy),
            *self._watch.close(time_s, self._covers.cells),
        ]

    def book_absence(
        self, frame: Frame, seen: Surface, opinion: Opinion, cause: Cause, known: set[int]
    ) -> list[Finding]:
        """The dish has come back as `seen`. Whatever differs went, or came, while it was away."""
        layers, inside = self._dish.map, self._dish.map.layout.inside
        verdict = sort_out(
            opinion, seen.height_m - layers.layout.floor_m, layers.frame_noise_m, inside
        )
        food = (
            nearest(self._pantry.label(opinion.appearance, known) * verdict.food, opinion.in_sight)
            * inside
        )
        self._covers = Covers(verdict.clutter, seen.height_m)
        surface = replace(seen, height_m=np.where(verdict.clutter, np.nan, seen.height_m))
        layout = replace(layers.layout, food=food, clutter=np.zeros_like(inside))
        region = grow((food > 0) | (layers.layout.food > 0), SLOP_M) & inside
        servings = self._servings.touch(self._dish.snapshot, region)
        newcomers, self._dish.foods = (
            tuple(sorted(known - self._dish.foods)),
            self._dish.foods | known,
        )
        change = self._book(frame, region, surface, layout, cause)
        return [*servings, replace(change, newcomers=newcomers)]

    def _uncovered(self, changed: Difference) -> Difference:
        return self._levels.without_liquids(changed.within(~self._covers.reach))

    def _book_local(self, frame: Frame, settled: Settled, now: bool = False) -> list[Finding]:
        layers, part, opinion = self._dish.map, settled.difference, None
        overlooked = settled.cause.visits and self._second_look.overlooked(part.lost)
        arrived = any(ml > MORSEL_ML for _, ml in risen_patches(layers, part.gained))
        if overlooked or arrived or may_be_bare(layers, part.lost).any():
            if not (opinion := self._inquiry.opinion_on(part.cells & layers.current, frame, now)):
                return []
            self._second_look.refresh(opinion, part.cells)
            if overlooked:
                self._second_look.at_shrunk(opinion, part.lost)
        arrivals = identify(layers, part, opinion, self._pantry, self._dish.foods)
        for cover in (each for each in arrivals if not each.food_id and not each.remains_of):
            self._covers.add(cover.cells, layers.recent.height_m)
        arrivals = [each for each in arrivals if each.food_id or each.remains_of]
        hidden = self._covers.reach | (layers.time_s - layers.arm_s < SETTLE_S)
        part = part.within(~hidden)
        if not part.cells.any():
            return []

        better_view = self._is_better_view(part, settled.cause, arrivals)
        reached = region_of(layers, part.cells) | settled.disturbed & (not better_view)
        region = reached & ~hidden
        surface = layers.after_change(region, frame, self._dish.placement.dish_from_depth)
        layout = relabel(layers, surface, region, arrivals, opinion)
        self._second_look.sorted |= part.cells
        known = np.isfinite(layers.settled.height_m) & (layers.layout.food > 0)
        if better_view:
            layers.book(region, surface, layout)
            self._servings.saw_more()
            return []
        unseen = reached & (hidden | ~layers.current) & known & ~self._covers.reach
        self._debts.note(region, unseen, settled.cause, layers.time_s)
        if not arrivals and (piece := taken(layers, part.lost, layout)):
            self._pantry.take(piece)
        self._dish.foods |= {each.food_id for each in arrivals if each.food_id}
        servings = self._servings.touch(self._dish.snapshot, region)
        change = replace(
            self._book(frame, region, surface, layout, settled.cause),
            newcomers=tuple(each.food_id for each in arrivals if each.is_new),
            remains_of=max((each.remains_of for each in arrivals), default=0),
            doubt=UNKNOWN_THING * any(each.doubtful for each in arrivals),
        )
        poured = (n for n in change.newcomers if is_liquid(change.after, layout.food == n))
        self._dish.liquids.update(poured)
        return [*servings, change]

    def _book_debt(self, frame: Frame, changed: Difference) -> list[Finding]:
        layers = self._dish.map
        clear = ~self._covers.reach & ~changed.gained & (layers.time_s - layers.arm_s > SETTLE_S)
        if not (due := self._debts.due(layers, self._dish.hands, clear)):
            return []
        cells, cause = due
        now = layers.with_recent(cells)
        servings = self._servings.touch(self._dish.snapshot, cells)
        change = self._book(frame, cells, now, relabel(layers, now, cells, []), cause)
        return [*servings, replace(change, amends=True)]

    def _is_better_view(self, part: Difference, cause: Cause, arrivals: list[Arrival]) -> bool:
        """Whether a change is only in what the camera sees of the food."""
        layers = self._dish.map
        if cause.visits or any(each.is_new for each in arrivals):
            return False
        ml = float(np.abs(layers.rise_m)[part.cells].sum()) * CELL_ML_PER_M
        return bool(ml < MORSEL_ML or np.isnan(layers.settled.height_m[part.cells]).mean() > 0.5)

    def _book_even(self, frame: Frame, busy: np.ndarray, last: bool = False) -> list[Finding]:
        if not (fall := self._levels.next_fall(busy, last)):
            return []
        layers, liquid = self._dish.map, fall.food_id in self._dish.liquids
        cells = layers.layout.food == fall.food_id
        region = grow(cells, SLOP_M) & layers.layout.inside & ~busy
        now = layers.after_change(region, frame, self._dish.placement.dish_from_depth)
        layout = drained(layers, now, cells) if liquid else relabel(layers, now, region, [])
        servings = self._servings.touch(self._dish.snapshot, region)
        change = self._book(frame, region, now, layout, fall.cause)
        return [*servings, replace(change, even=(fall.food_id, -fall.ml), liquid=liquid)]

    def _book(
        self, frame: Frame, region: np.ndarray, now: Surface, layout: Layout, cause: Cause
    ) -> Change:
        dish = self._dish
        before = dish.snapshot
        noise_ml = dish.map.noise_ml(region)
        dish.map.book(region, now, layout)
        self._watch.explain(cause)
        dish.views.restart(as_mapped(frame, dish.map, dish.placement), dish.placement, len(region))
        return Change(dish.id, dish.world_from_dish, before, dish.snapshot, region, cause, noise_ml)

    def _audit(self, busy: np.ndarray) -> list[Finding]:
        layers, hands = self._dish.map, self._dish.hands
        since_s, self._audited_s = self._audited_s, layers.time_s
        fresh = replace(self._dish.snapshot, surface=layers.with_recent(layers.at_rest & ~busy))
        handled = hands.visits(layers.layout.inside, since_s) or hands.watched_since_s > since_s
        cause = Cause(layers.time_s, unobserved_s=(since_s, layers.time_s) if handled else None)
        return [Leftovers(self._dish.id, fresh, cause)]
