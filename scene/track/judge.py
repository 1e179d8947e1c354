"""Decides when a dish has changed, and books each change into its map."""

from dataclasses import replace

import numpy as np

from ...stream.frame import Frame
from ..findings import Cause, Change, Finding
from ..grid.colour import describe
from ..grid.layers import grow
from ..grid.surface import CELL_M, CELL_ML_PER_M, Layout, Surface
from .changes import Difference, Settled, even_change, region_of, settled_changes
from .dish import Dish
from .dishmap import SETTLE_S
from .pantry import Pantry
from .relabel import Arrival, identify, mixture, overlooked, relabel, taken
from .servings import Servings

TRIFLE_ML = 1.5  # a smaller change with no cause is the camera's doing
DOUBT_EVERY_S = 1.0  # what was not food is looked at again this often
CALM_EVERY_S = 0.35  # with nothing to judge, the slower checks run this often
ENOUGH_COLOUR_CELLS = 50


class Judge:
    def __init__(self, dish: Dish, food_ids: set[int], pantry: Pantry) -> None:
        self.servings = Servings(dish, food_ids)
        self._dish, self._foods, self._pantry = dish, set(food_ids), pantry
        self._strangers = np.zeros_like(dish.map.layout.inside)  # cutlery or a napkin, lying there
        self._doubted_s = self._calm_s = -np.inf

    def judge(self, frame: Frame, changed: Difference) -> list[Finding]:
        """Book the next change that has come to rest. If there is none, improve the map."""
        layers = self._dish.map
        self._strangers &= changed.gained | self._dish.hands.hiding
        suspects = self._strangers
        if frame.time_s - self._doubted_s > DOUBT_EVERY_S:
            self._strangers, self._doubted_s = np.zeros_like(suspects), frame.time_s
        changed = changed.within(~grow(self._strangers, 3 * CELL_M))
        if self._dish.liquids:  # a level is judged as a whole
            level = np.isin(layers.layout.food, [*self._dish.liquids])
            changed = replace(changed, lost=changed.lost & ~level)
        for settled in settled_changes(layers, self._dish.hands, changed):
            if findings := self._book_local(frame, settled):
                return findings
        self._strangers = self._strangers | suspects & ~changed.cells
        if frame.time_s - self._calm_s < CALM_EVERY_S:
            return []
        self._calm_s = frame.time_s
        busy = grow(changed.cells | self._strangers, 6 * CELL_M)
        findings = self._book_even(frame, busy)
        if not (busy | self._dish.hands.hiding)[layers.layout.food > 0].any():
            self._take_clear_view(frame)
            self._dish.renew(busy)
        layers.improve(layers.at_rest & ~busy)
        return findings or [*self.servings.revisions()]

    def _book_local(self, frame: Frame, settled: Settled) -> list[Finding]:
        layers = self._dish.map
        arrivals = identify(layers, settled.difference, self._pantry, self._foods)
        for stranger in (each for each in arrivals if not each.food_id and not each.remains_of):
            self._strangers = self._strangers | stranger.cells & settled.difference.gained
        arrivals = [each for each in arrivals if each.food_id or each.remains_of]
        covered = grow(self._strangers, 2 * CELL_M) | (layers.time_s - layers.arm_s < SETTLE_S)
        part = settled.difference.within(~covered)
        if not part.cells.any():
            return []
        if settled.cause.visits and (
            missed := overlooked(layers, part.lost, self._pantry, self._foods)
        ):
            self._foods.add(missed.food_id)
            self.servings.include(missed.food_id, missed.cells)
        region = (region_of(layers, part.cells) | settled.disturbed) & ~covered
        now = layers.with_recent(region)
        layout = relabel(layers, now, region, arrivals, self._pantry)
        if self._is_better_view(part, settled.cause, arrivals):
            region = region_of(layers, part.cells) & ~covered & (layers.current | part.cells)
            food = np.where(region, layout.food, layers.layout.food)
            layers.book(region, layers.with_recent(region), replace(layers.layout, food=food))
            self.servings.saw_more()
            return []
        if mixed := mixture(layers.layout, now, part, self._pantry):
            layout = replace(
                layout, food=np.where(np.isin(layout.food, mixed), mixed[0], layout.food)
            )
            self._pantry.tones[mixed[0]] = describe(now, region & (layout.food == mixed[0]))
        if not arrivals and (piece := taken(layers, part.lost, layout)):
            self._pantry.take(piece)
        self._foods |= {each.food_id for each in arrivals if each.food_id}
        newcomers = tuple(each.food_id for each in arrivals if each.is_new)
        remains_of = max((each.remains_of for each in arrivals), default=0)
        servings = self.servings.touch(self._dish.snapshot, region)
        change = self._book(frame, region, now, layout, settled.cause)
        return [*servings, replace(change, newcomers=newcomers, remains_of=remains_of, mixed=mixed)]

    def _is_better_view(self, part: Difference, cause: Cause, arrivals: list[Arrival]) -> bool:
        """Whether a change is only in what the camera sees of the food."""
        layers = self._dish.map
        if any(each.is_new for each in arrivals):
            return False
        ml = float(np.abs(layers.rise_m)[part.cells].sum()) * CELL_ML_PER_M
        never_seen = np.isnan(layers.settled.height_m[part.cells]).mean() > 0.5
        as_served = {each.food_id for each in arrivals} <= self.servings.untouched
        return not cause.visits and (ml < TRIFLE_ML or bool(never_seen and as_served))

    def _book_even(self, frame: Frame, busy: np.ndarray) -> list[Finding]:
        layers = self._dish.map
        for food_id in sorted(self._foods):
            cells, liquid = layers.layout.food == food_id, food_id in self._dish.liquids
            if not liquid and (cells & busy).any():
                continue
            if found := even_change(layers, self._dish.hands, cells, liquid):
                ml, cause = found
                region = grow(cells, 2 * CELL_M) & layers.layout.inside & ~busy
                now = layers.with_recent(region)
                layout = relabel(layers, now, region, [], self._pantry)
                servings = self.servings.touch(self._dish.snapshot, region)
                change = self._book(frame, region, now, layout, cause)
                return [*servings, replace(change, even=(food_id, ml), liquid=liquid)]
        return []

    def _book(
        self, frame: Frame, region: np.ndarray, now: Surface, layout: Layout, cause: Cause
    ) -> Change:
        dish = self._dish
        before = dish.snapshot
        noise_ml = dish.map.noise_ml(region)
        dish.map.book(region, now, layout)
        dish.views.restart(frame, dish.placement, len(region))
        return Change(dish.id, dish.world_from_dish, before, dish.snapshot, region, cause, noise_ml)

    def _take_clear_view(self, frame: Frame) -> None:
        """Nothing hides the food: keep the view, and each food's colour in today's light."""
        dish = self._dish
        if dish.views.offer(frame, dish.placement, len(self._strangers)):
            self.servings.saw_more()
        at_rest = dish.map.at_rest
        for food_id in self._foods:
            cells = (dish.map.layout.food == food_id) & at_rest
            cells[1::2] = False  # half of them say as much
            if cells.sum() > ENOUGH_COLOUR_CELLS:
                tone = describe(dish.map.recent, cells)
                self._pantry.tones[food_id] = np.where(
                    np.isnan(tone), self._pantry.tones[food_id], tone
                )
