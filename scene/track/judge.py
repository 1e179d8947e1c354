"""Decides when a dish has changed, and books each change into its map."""

from dataclasses import replace

import cv2
import numpy as np

from ...stream.frame import Frame
from ..dishes.survey import is_liquid
from ..findings import Cause, Change, Finding, Leftovers
from ..grid.layers import grow, islands, nearest, reaching, wider_than
from ..grid.sightlines import SEEN_THROUGH, trace
from ..grid.surface import CELL_M, CELL_ML_PER_M, Layout, Surface, cell_centres_m
from ..segment.appearance import appearance_of
from ..segment.opinion import Opinion, pixels_of
from ..segment.verdict import MORSEL_ML, SLOP_M, sort_out
from .changes import (
    MARGIN_M,
    PATIENCE_S,
    Difference,
    Settled,
    cause_of_even_loss,
    difference,
    even_loss,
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
from .pantry import Pantry
from .servings import UNKNOWN_THING, Servings
from .watch import Watch

AUDIT_EVERY_S = 30.0


class Judge:
    def __init__(
        self, dish: Dish, servings: Servings, covers: Covers, pantry: Pantry, inquiry: Inquiry
    ) -> None:
        self._dish, self._servings, self._covers, self._pantry = dish, servings, covers, pantry
        self._inquiry, self._watch = inquiry, Watch(dish, covers.cells)
        self._debts = Debts()
        self._foods = set(dish.food_ids)
        self._sorted = np.isfinite(dish.map.settled.height_m)  # the cells that had a verdict
        self._intact_s: dict[int, float] = {}  # when each food was last found to have lost nothing
        self._sinking_s: dict[int, float] = {}  # and when a liquid was first found to have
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
        self._sort_out_revealed(frame)
        return findings + (booked or self._servings.revisions())

    def close(self, time_s: float, frame: Frame | None) -> list[Finding]:
        """The dish is cleared, or the meal ends with this frame. Book all that can still be."""
        layers, findings = self._dish.map, []
        busy = np.ones_like(self._sorted)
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
        looks = np.dstack(
            [opinion.appearance @ self._pantry.appearance(n) for n in sorted(known)] or [inside]
        )
        food = np.array(sorted(known) or [0], np.int32)[looks.argmax(axis=2)] * verdict.food
        food = nearest(food, opinion.in_sight) * inside
        self._covers = Covers(verdict.clutter, seen.height_m)
        surface = replace(seen, height_m=np.where(verdict.clutter, np.nan, seen.height_m))
        layout = replace(layers.layout, food=food, clutter=np.zeros_like(inside))
        region = grow((food > 0) | (layers.layout.food > 0), SLOP_M) & inside
        servings = self._servings.touch(self._dish.snapshot, region)
        newcomers, self._foods = tuple(sorted(known - self._foods)), self._foods | known
        change = self._book(frame, region, surface, layout, cause)
        return [*servings, replace(change, newcomers=newcomers)]

    def _uncovered(self, changed: Difference) -> Difference:
        """A liquid's level is judged as a whole. One that keeps a pit was no liquid."""
        layers, changed = self._dish.map, changed.within(~self._covers.reach)
        for food_id in sorted(self._dish.liquids):
            pool = layers.layout.food == food_id
            if (lost := changed.lost & pool & layers.at_rest).any():
                rise_m = layers.rise_m
                below_m = np.median(rise_m[pool & layers.current]) - rise_m[lost]
                if below_m[below_m > layers.change_m].sum() * CELL_ML_PER_M > MORSEL_ML:
                    self._dish.liquids.remove(food_id)
                    continue
            changed = replace(changed, lost=changed.lost & ~pool)
        return changed

    def _book_local(self, frame: Frame, settled: Settled, now: bool = False) -> list[Finding]:
        layers, part, opinion = self._dish.map, settled.difference, None
        unlabelled = self._standing_unlabelled() & part.lost
        overlooked = settled.cause.visits and self._ml_on(unlabelled) > MORSEL_ML
        arrived = any(ml > MORSEL_ML for _, ml in risen_patches(layers, part.gained))
        if overlooked or arrived or may_be_bare(layers, part.lost).any():
            if not (opinion := self._inquiry.opinion_on(part.cells & layers.current, frame, now)):
                return []
            self._refresh(opinion, ~grow(part.cells, MARGIN_M))
            if overlooked:
                self._include(
                    opinion, reaching(self._standing_unlabelled(), unlabelled), shrunk=True
                )
        arrivals = identify(layers, part, opinion, self._pantry, self._foods)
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
        self._sorted |= part.cells
        known = np.isfinite(layers.settled.height_m) & (layers.layout.food > 0)
        if better_view:
            layers.book(region, surface, layout)
            self._servings.saw_more()
            return []
        unseen = reached & (hidden | ~layers.current) & known & ~self._covers.reach
        self._debts.note(region, unseen, settled.cause, layers.time_s)
        if not arrivals and (piece := taken(layers, part.lost, layout)):
            self._pantry.take(piece)
        self._foods |= {each.food_id for each in arrivals if each.food_id}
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
        layers = self._dish.map
        for food_id in sorted(self._foods):
            cells, liquid = layers.layout.food == food_id, food_id in self._dish.liquids
            if (not liquid and (cells & busy).any()) or not (
                loss := even_loss(layers, cells, liquid)
            ):
                continue
            ml, least_ml = loss
            if ml < least_ml / 2:
                self._intact_s[food_id] = layers.time_s
            intact_s = self._intact_s.get(food_id, -np.inf)
            if ml < least_ml:
                continue
            cause = cause_of_even_loss(layers, self._dish.hands, cells, intact_s)
            if not (cause := cause or (Cause(layers.time_s) if liquid else None)):
                continue
            if (
                liquid
                and not last
                and self._sinking_s.get(food_id, -np.inf) < layers.time_s - PATIENCE_S
            ):
                self._sinking_s[food_id] = layers.time_s  # the average still holds the old level
                layers.forget(cells)
                continue
            region = grow(cells, SLOP_M) & layers.layout.inside & ~busy
            now = layers.after_change(region, frame, self._dish.placement.dish_from_depth)
            layout = drained(layers, now, cells) if liquid else relabel(layers, now, region, [])
            servings = self._servings.touch(self._dish.snapshot, region)
            change = self._book(frame, region, now, layout, cause)
            return [*servings, replace(change, even=(food_id, -ml), liquid=liquid)]
        return []

    def _book(
        self, frame: Frame, region: np.ndarray, now: Surface, layout: Layout, cause: Cause
    ) -> Change:
        dish = self._dish
        before = dish.snapshot
        noise_ml = dish.map.noise_ml(region)
        dish.map.book(region, now, layout)
        self._watch.explain(cause)
        dish.views.restart(_as_mapped(frame, dish), dish.placement, len(region))
        return Change(dish.id, dish.world_from_dish, before, dish.snapshot, region, cause, noise_ml)

    def _audit(self, busy: np.ndarray) -> list[Finding]:
        layers, hands = self._dish.map, self._dish.hands
        since_s, self._audited_s = self._audited_s, layers.time_s
        fresh = replace(self._dish.snapshot, surface=layers.with_recent(layers.at_rest & ~busy))
        handled = hands.visits(layers.layout.inside, since_s) or hands.watched_since_s > since_s
        cause = Cause(layers.time_s, unobserved_s=(since_s, layers.time_s) if handled else None)
        return [Leftovers(self._dish.id, fresh, cause)]

    def _sort_out_revealed(self, frame: Frame) -> None:
        """What an arm or a napkin hid from the survey gets its verdict once it shows."""
        layers = self._dish.map
        revealed = self._standing_unlabelled() & ~self._sorted & layers.at_rest
        if self._ml_on(revealed) > MORSEL_ML and (
            opinion := self._inquiry.opinion_on(revealed, frame)
        ):
            self._include(opinion, revealed)
            self._sorted |= grow(revealed, SLOP_M)

    def _include(self, opinion: Opinion, cells: np.ndarray, shrunk: bool = False) -> None:
        """Count the food among these cells as having been there all along."""
        layers = self._dish.map
        above_m = layers.settled.height_m - layers.layout.floor_m
        verdict = sort_out(opinion, above_m, layers.noise_m, cells, cells if shrunk else None)
        for patch in islands(grow(verdict.food, SLOP_M)):
            looks = appearance_of(opinion.appearance[patch & verdict.food])
            if not (food_id := self._pantry.likest(looks, self._foods)):
                self._foods.add(food_id := self._pantry.add(looks))
            own = (
                grow(cells, CELL_M) & patch
                if verdict.food[cells].mean() < 0.5
                else reaching(cells, patch)
            )
            self._servings.include(food_id, own)

    def _refresh(self, opinion: Opinion, unchanged: np.ndarray) -> None:
        food = self._dish.map.layout.food * (unchanged & (opinion.food > 0.5))
        for food_id in np.unique(food[wider_than(food > 0, MARGIN_M)]).tolist():
            self._pantry.refresh(food_id, appearance_of(opinion.appearance[food == food_id]))

    def _standing_unlabelled(self) -> np.ndarray:
        layers = self._dish.map
        layout = layers.layout
        standing = layout.inside & (layers.settled.height_m - layout.floor_m > layers.jump_m)
        return wider_than(standing & ~grow((layout.food > 0) | layout.clutter, SLOP_M), 3 * CELL_M)

    def _ml_on(self, cells: np.ndarray) -> float:
        layers = self._dish.map
        return float((layers.settled.height_m - layers.layout.floor_m)[cells].sum()) * CELL_ML_PER_M


def _as_mapped(frame: Frame, dish: Dish) -> Frame:
    """Without the pixels that see through food which the map still holds, as yet unbooked."""
    layers, pose = dish.map, dish.placement.dish_from_depth
    top_m = np.where(
        layers.layout.food > 0, layers.lowest_m - np.float32(layers.jump_m), np.float32(np.nan)
    )
    gone = wider_than(trace(frame, pose, top_m) == SEEN_THROUGH, 3 * CELL_M)
    depth_m = frame.depth_m.copy()
    for cells in islands(grow(gone, MARGIN_M)) if gone.any() else ():
        ends = [
            np.dstack([*cell_centres_m(len(gone)), z])[cells]
            for z in (layers.expected_m, layers.layout.floor_m)
        ]
        u, v, _ = pixels_of(frame, pose, np.vstack(ends))
        cv2.fillConvexPoly(depth_m, cv2.convexHull(np.column_stack([u, v]).astype(np.int32)), (0,))
    return replace(frame, depth_m=depth_m)
