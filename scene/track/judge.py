"""Decides when a dish has changed, and has each change booked into its map."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...stream.frame import Frame
from ..dishes.survey import is_liquid
from ..findings import Cause, Change, Finding, Leftovers
from ..grid.layers import grow, nearest, reaching, wider_than
from ..grid.surface import CELL_ML_PER_M, Layout, Surface
from ..scales import BLUR_M, LINGER_S, MARGIN_M, MOST, mostly
from ..segment.appearance import appearance_of
from ..segment.opinion import Opinion
from ..segment.verdict import LIKELY, MORSEL_ML, sort_out, with_known_food
from .changes import Difference, Settled, difference, faint_changes, region_of, settled_changes
from .covers import Covers
from .debts import Debts
from .dish import Dish
from .dishmap import SETTLE_S
from .identity import Arrival, crumbs, identify, may_be_bare, relabel, risen_patches, taken
from .inquiry import Inquiry
from .levels import Levels, drained, keeps_a_pit, levelled
from .pantry import Pantry
from .second_look import Missed, is_much, missed_among, unlabelled
from .servings import UNKNOWN_THING, Servings
from .trails import Trails
from .watch import Watch

AUDIT_EVERY_S = 30.0


class Judge:
    def __init__(
        self,
        dish: Dish,
        servings: Servings,
        covers: Covers,
        watch: Watch,
        pantry: Pantry,
        inquiry: Inquiry,
    ) -> None:
        self._dish, self._servings, self._covers, self._watch = dish, servings, covers, watch
        self._pantry, self._inquiry = pantry, inquiry
        self._debts, self._levels = Debts(), Levels(dish.map, dish.hands)
        self._trails = Trails(dish)
        self._sorted = np.isfinite(dish.map.settled.height_m)  # the cells that have had a verdict
        self._absence: tuple[float, set[int]] | None = None
        self._calm_s = self._audited_s = dish.map.time_s

    def judge(self, frame: Frame, changed: Difference) -> list[Finding]:
        """Book the next change that has come to rest. If there is none, improve the map."""
        layers, hands = self._dish.map, self._dish.hands
        self._covers.lift(layers)
        findings: list[Finding] = [*self._watch.note(self._covers.cells)]
        if self._absence:
            return findings + self._book_absence(frame, *self._absence)
        changed = self._uncovered(changed)
        for settled in settled_changes(layers, hands, changed):
            if booked := self._book_local(frame, settled):
                return findings + booked
        if frame.time_s - self._calm_s < SETTLE_S:
            return findings
        self._calm_s = frame.time_s
        busy = grow(changed.cells | self._covers.cells, MARGIN_M + BLUR_M)
        booked = self._book_debt(frame, changed) or self._book_even(frame, busy)
        if not (booked or changed.cells.any()) and frame.time_s - hands.over_s.max() < LINGER_S:
            booked = self._book_faint(frame)
        if not (busy | hands.hiding)[layers.layout.food > 0].any():
            if self._dish.views.offer(frame, self._dish.placement, len(busy)):
                self._servings.saw_more()
            self._dish.renew(busy)
            if frame.time_s - self._audited_s > AUDIT_EVERY_S:
                booked += self._audit(busy)
        levels = self._dish.liquids - self._servings.untouched
        quiet = layers.at_rest & ~busy & ~self._debts.cells
        self._dish.improve(quiet, levels, rising=busy & changed.gained.any())
        self._sort_revealed(frame)
        return findings + (booked or self._servings.revisions(self._dish.refit_floor()))

    def close(self, time_s: float, frame: Frame | None) -> list[Finding]:
        """The dish is cleared, or the meal ends with this frame. Book all that can still be."""
        layers, findings = self._dish.map, []
        busy = np.ones_like(layers.layout.inside)
        if frame and self._absence:
            findings += self._book_absence(frame, *self._absence, now=True)
        if frame:
            pending = settled_changes(
                layers, self._dish.hands, self._uncovered(difference(layers)), True
            )
            for settled in list(pending):
                findings += self._book_local(frame, settled, now=True)
            busy = grow(self._uncovered(difference(layers)).cells | self._covers.cells, MARGIN_M)
            findings += self._book_debt(frame, difference(layers))
            findings += self._book_even(frame, busy, last=True)
            findings += self._book_faint(frame, now=True)
        self._dish.refit_floor(last=True)
        return [
            *findings,
            *self._servings.revisions(at_once=True),
            *self._audit(busy),
            *self._watch.close(time_s, self._covers.cells),
            *self._trails.concerns(self._covers.reach),
        ]

    def note_absence(self, left_s: float, foods: set[int]) -> None:
        """The dish has come back with these foods. Whatever differs went, or came, meanwhile."""
        if not foods <= self._dish.liquids:  # a level's fall is found as it always is
            self._absence = left_s, foods

    def _book_absence(
        self, frame: Frame, left_s: float, foods: set[int], now: bool = False
    ) -> list[Finding]:
        """Once the hand that brought the dish has let go of it."""
        layers, inside = self._dish.map, self._dish.map.layout.inside
        shown = inside & (layers.time_s - layers.arm_s > SETTLE_S)
        if shown[inside].mean() < MOST or not (now or layers.at_rest[inside].any()):
            return []
        if not (opinion := self._inquiry.opinion_on(shown & layers.current, frame, now)):
            return []
        self._absence, seen = None, layers.with_recent(shown)
        above_m = seen.height_m - layers.layout.floor_m
        no_higher = (layers.layout.food > 0) & (seen.height_m < layers.highest_m + layers.jump_m)
        opinion = with_known_food(
            opinion, no_higher & self._pantry.looks_like(opinion.appearance, foods)
        )
        verdict = sort_out(opinion, above_m, layers.frame_noise_m, shown)
        food = self._pantry.label(opinion.appearance, foods) * verdict.food
        food = np.where(shown, nearest(food, opinion.in_sight), layers.layout.food)
        self._covers = Covers(verdict.clutter, seen.height_m)
        surface = replace(seen, height_m=np.where(verdict.clutter, np.nan, seen.height_m))
        layout = replace(layers.layout, food=food, clutter=np.zeros_like(inside))
        region = grow((food > 0) | (layers.layout.food > 0), BLUR_M) & shown
        servings = self._servings.touch(self._dish.snapshot, region)
        newcomers = tuple(sorted(foods - self._dish.foods))
        cause = Cause(layers.time_s, unobserved_s=(left_s, layers.time_s))
        change = self._book(frame, region, surface, layout, cause)
        return [*servings, replace(change, newcomers=newcomers)]

    def _uncovered(self, changed: Difference) -> Difference:
        """Less what covers hide, and less the losses of liquids, whose levels are judged whole."""
        layers, changed = self._dish.map, changed.within(~self._covers.reach)
        for food_id in sorted(self._dish.liquids):
            if keeps_a_pit(layers, pool := layers.layout.food == food_id, changed.lost):
                self._dish.liquids.remove(food_id)
                continue
            pool = grow(pool, MARGIN_M) & ((layers.layout.food == 0) | pool)  # with its shore
            if layers.rise_m[changed.gained & pool].sum() * CELL_ML_PER_M > MORSEL_ML:
                changed = replace(changed, lost=changed.lost & ~pool)
            else:  # so small a rise in a liquid is a spoon's tip
                changed = changed.within(~pool)
        return changed

    def _sort_revealed(self, frame: Frame) -> None:
        """What an arm or a napkin hid from the survey gets its verdict once it shows."""
        layers = self._dish.map
        revealed = unlabelled(layers) & ~self._sorted & layers.at_rest
        if is_much(layers, revealed) and (opinion := self._inquiry.opinion_on(revealed, frame)):
            self._include(missed_among(layers, opinion, revealed))
            self._sorted |= grow(revealed, BLUR_M)

    def _include(self, missed: Iterable[Missed]) -> None:
        for each in missed:
            food_id = self._pantry.likest(each.appearance, self._servings.food_ids)
            food_id, food = food_id or self._pantry.add(each.appearance), self._dish.map.layout.food
            self._dish.label(np.where(each.cells & (food == 0), np.int32(food_id), food))
            self._servings.include(food_id, each.cells)

    def _refresh(self, opinion: Opinion, changed: np.ndarray) -> None:
        """Keep each food's appearance up with the light, and with what is left of it."""
        food = self._dish.map.layout.food * (~grow(changed, MARGIN_M) & (opinion.food > LIKELY))
        for food_id in np.unique(food[wider_than(food > 0, MARGIN_M)]).tolist():
            self._pantry.refresh(food_id, appearance_of(opinion.appearance[food == food_id]))

    def _admit(self, part: Difference, opinion: Opinion | None) -> list[Arrival]:
        """The food and remains that a change brought, with ids. All else becomes a cover."""
        layers, arrivals = self._dish.map, list[Arrival]()
        for patch, ml in risen_patches(layers, part.gained):
            own = self._dish.foods | {each.food_id for each in arrivals if each.food_id}
            if opinion and ml >= MORSEL_ML:
                found = identify(layers, patch, part.lost, opinion, self._pantry, own)
            elif opinion and not part.lost.any() and mostly(opinion.food[patch] < LIKELY):
                found = [Arrival(patch)]
            else:
                found = [crumbs(layers, patch, arrivals)]
            for each in found:
                if each.covers:
                    self._covers.lay(each.cells, layers.recent.height_m)
                self._pantry.put_back(each.remains_of or each.food_id)
                food_id = each.food_id if each.new is None else self._pantry.add(each.new)
                arrivals.append(replace(each, food_id=food_id))
        return [each for each in arrivals if not each.covers]

    def _book_local(self, frame: Frame, settled: Settled, now: bool = False) -> list[Finding]:
        layers, part, opinion = self._dish.map, settled.difference, None
        shrunk = reaching(unlabelled(layers), part.lost)
        overlooked = settled.cause.visits and is_much(layers, shrunk & part.lost)
        # Even a knife's tip would be a bite when it goes again.
        least_ml = MORSEL_ML / 2 if settled.cause.visits and not part.lost.any() else MORSEL_ML
        arrived = any(ml > least_ml for _, ml in risen_patches(layers, part.gained))
        if overlooked or arrived or may_be_bare(layers, part.lost).any():
            if not (opinion := self._inquiry.opinion_on(part.cells & layers.current, frame, now)):
                return []
            self._refresh(opinion, part.cells)
            if overlooked:
                self._include(missed_among(layers, opinion, shrunk, shrunk=True))
        arrivals = self._admit(part, opinion)
        hidden = self._covers.reach | (layers.time_s - layers.arm_s < SETTLE_S)
        hidden |= ~layers.current & ~layers.unmoved  # forgotten just now, beside a utensil
        part = part.within(~hidden)
        if not part.cells.any():
            return []

        cause = settled.cause
        if arrivals and layers.rise_m[part.cells].sum() > 0:
            cause = self._trails.cause_of(part.gained) or cause
        better_view = self._is_better_view(part, cause, arrivals)
        reached = region_of(layers, part.cells) & settled.own
        reached |= settled.disturbed & (not better_view)
        region = reached & ~hidden
        surface = layers.after_change(region, frame, self._dish.placement.dish_from_depth)
        layout = relabel(layers, surface, region, arrivals, opinion)
        self._sorted |= part.cells
        known = np.isfinite(layers.settled.height_m) & ((layers.layout.food > 0) | bool(arrivals))
        if better_view:
            self._dish.book(region, surface, layout)
            self._servings.saw_more()
            return []
        unseen = reached & (hidden | ~layers.current) & known & ~self._covers.reach
        owed = self._debts.take_over(layers, region)
        if owed and part.lost.any() and (later := owed.visits_since(cause)):
            cause = replace(cause, visits=later)
        else:
            owed = None
        fall_m = np.where(region & known, layers.settled.height_m - surface.height_m, np.nan)
        self._debts.note(unseen, fall_m, cause, layers.time_s)
        if not arrivals and (piece := taken(layers, part.lost, layout)):
            self._pantry.take(piece)
        servings = self._servings.touch(self._dish.snapshot, region)
        change = replace(
            self._book(frame, region, surface, layout, cause),
            newcomers=tuple(each.food_id for each in arrivals if each.new is not None),
            remains_of=max((each.remains_of for each in arrivals), default=0),
            doubt=UNKNOWN_THING * any(each.doubtful for each in arrivals),
            owed=owed,
        )
        poured = (n for n in change.newcomers if is_liquid(change.after, layout.food == n))
        self._dish.liquids.update(poured)
        return [*servings, change]

    def _book_faint(self, frame: Frame, now: bool = False) -> list[Finding]:
        if self._dish.shifted:
            return []
        faint = next(faint_changes(self._dish.map, self._dish.hands, self._covers.ever), None)
        return self._book_local(frame, faint, now) if faint else []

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
        if cause.visits or any(each.new is not None for each in arrivals):
            return False
        ml = float(np.abs(layers.rise_m)[part.cells].sum()) * CELL_ML_PER_M
        return bool(ml < MORSEL_ML or mostly(np.isnan(layers.settled.height_m[part.cells])))

    def _book_even(self, frame: Frame, busy: np.ndarray, last: bool = False) -> list[Finding]:
        dish, layers = self._dish, self._dish.map
        for fall in self._levels.falls(dish.foods, dish.liquids, busy, last):
            cells, liquid = layers.layout.food == fall.food_id, fall.food_id in dish.liquids
            if not fall.cause:
                dish.look_afresh(cells)
                continue
            region = grow(cells, BLUR_M) & layers.layout.inside & (~busy | cells & liquid)
            if liquid:
                layout = drained(layers, now := levelled(layers, region), fall.food_id)
            else:
                now = layers.after_change(region, frame, dish.placement.dish_from_depth)
                layout = relabel(layers, now, region, [])
            servings = self._servings.touch(dish.snapshot, region)
            change = self._book(frame, region, now, layout, fall.cause)
            return [*servings, replace(change, even=(fall.food_id, -fall.ml), liquid=liquid)]
        return []

    def _book(
        self, frame: Frame, region: np.ndarray, now: Surface, layout: Layout, cause: Cause
    ) -> Change:
        dish = self._dish
        before, was_m = dish.snapshot, dish.map.expected_m
        noise_ml = dish.map.noise_ml(region)
        dish.book(region, now, layout)
        self._watch.explain(cause)
        self._trails.note(cause, before.rough_ml(region) - dish.snapshot.rough_ml(region))
        dish.views.restart(frame, dish.placement, dish.map, was_m)
        return Change(dish.id, dish.world_from_dish, before, dish.snapshot, region, cause, noise_ml)

    def _audit(self, busy: np.ndarray) -> list[Finding]:
        layers, hands = self._dish.map, self._dish.hands
        since_s, self._audited_s = self._audited_s, layers.time_s
        fresh = replace(self._dish.snapshot, surface=layers.with_recent(layers.at_rest & ~busy))
        handled = hands.visits(layers.layout.inside, since_s) or hands.watched_since_s > since_s
        cause = Cause(layers.time_s, unobserved_s=(since_s, layers.time_s) if handled else None)
        return [Leftovers(self._dish.id, fresh, cause)]
