"""Turns what was found on a dish into volumes."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..completion.complete import Completer
from ..completion.interval import served_volume
from ..completion.shape import Shape
from ..scene.findings import Cause, Change, Leftovers, Measurable, Owed, Serving
from ..scene.grid.layers import grow, reaching
from ..scene.grid.surface import CELL_ML_PER_M, Snapshot, cell_centres_m
from ..scene.scales import BLUR_M, CLEAR_M, SOME, share
from ..stream.frame import Pose, transform
from .audit import CERTAIN_SD, Stock, discrepancy
from .cliffs import behind_cliffs_ml
from .pressing import has_sunk
from .rises import hidden_pit_m, on_the_lowest_floor, rises

# Standard deviations, as shares of: the net change, what stands on unseen cells, and the space
# under a piece.
NET_SD, UNSEEN_SD, UNDERSIDE_SD = 0.02, 0.15, 0.15
CLIFF_SD = 0.5  # of what is put behind a cliff
LEVEL_SD_M, SHORE_SD = 0.00005, 0.03  # of the fall of a whole food, and of its area
PIT_SD = 0.1  # of a scoop: a pit's near wall is hidden, and may come into sight with a later bite
MOUTHFUL_ML = 25.0  # 19 in 20 weighed bites are smaller
EDGE_ML = 0.6  # what a camera's smoothing does to the edges of any change
REMAINS_FILL, REMAINS_SD = 0.8, 0.25  # a bone or peel fills about this much of what is under it


@dataclass(frozen=True)
class ServedVolume:
    """How much of a food was served."""

    food_id: int
    dish_id: int
    first_seen_s: float
    centre_m: tuple[float, float, float]  # in the world
    ml: float
    sd_ml: float
    doubt: str = ""


@dataclass(frozen=True)
class Movement:
    """How much of a food came to a dish; negative if it left."""

    food_id: int
    dish_id: int
    cause: Cause
    ml: float
    noise_ml: float  # the standard deviation of errors that are this movement's own
    shape_sd: float  # that of the completion's, as a share: it is the same when the food comes back
    turnover_ml: float = 0.0  # what only changed its place
    far_side_ml: float = 0.0  # the part of the noise that lies in what it now hides
    solid: bool = False  # pieces, not a heap
    gradual: bool = False  # the sum of losses that were each too small to see
    remains: bool = False  # a bone or peel
    sunk: bool = False  # a heap fell all over, and may have lost only air
    seen: bool = False  # it was seen to happen, however vague its size


@dataclass(frozen=True)
class Measurement:
    finding: Measurable
    portions: list[ServedVolume] = field(default_factory=list)
    movements: list[Movement] = field(default_factory=list)
    shapes: dict[int, Shape] = field(default_factory=dict)  # of the foods as they are now


class Measurer:
    def __init__(self, completer: Completer) -> None:
        self._completer = completer
        self._heaps: set[int] = set()  # a heap stays one, however lumpy the spoon leaves it
        self._piece_sds: dict[int, float] = {}  # as shares: a lobed piece is less sure than a ball
        self._cliffs_ml: dict[int, float] = {}  # what each food had behind them as it was served
        self._floors_m: dict[tuple[int, int], np.ndarray] = {}  # by dish and food, as it left them
        self._stocks: dict[int, dict[int, Stock]] = defaultdict(lambda: defaultdict(Stock))

    def measure(self, finding: Measurable) -> Measurement:
        if isinstance(finding, Serving):
            return self._serving(finding)
        measured = self._change(finding) if isinstance(finding, Change) else self._audit(finding)
        for movement in (each for each in measured.movements if not each.remains):
            stock = self._stocks[movement.dish_id][movement.food_id]
            stock.moved_ml += movement.ml
            stock.variance_ml2 += movement.noise_ml**2
        return measured

    def _remember(self, food_id: int, served: Shape, snapshot: Snapshot) -> None:
        self._cliffs_ml[food_id] = float(behind_cliffs_ml(snapshot, food_id, served).sum())
        self._heaps = self._heaps - {food_id} if served.solid else self._heaps | {food_id}
        self._piece_sds[food_id] = served.solid * served.sd_ml / max(served.volume_ml, 1.0)

    def _serving(self, serving: Serving) -> Measurement:
        food_id = serving.food_id
        heaps = () if serving.untouched else self._heaps
        shapes = self._completer.complete(serving.snapshot, [food_id], heaps)
        shape = shapes[food_id]
        self._remember(food_id, shape, serving.snapshot)
        self._stocks[serving.dish_id][food_id].served = shape
        seen = food_id, serving.dish_id, serving.first_seen_s
        centre_m = centre_of(shape, serving.world_from_dish)
        portion = ServedVolume(
            *seen, centre_m, *served_volume(shape, serving.snapshot), serving.doubt
        )
        return Measurement(serving, [portion], shapes=shapes if serving.untouched else {})

    def _change(self, change: Change) -> Measurement:
        labels = [each.layout.food[change.region] for each in (change.before, change.after)]
        food_ids = [int(food_id) for food_id in np.union1d(*labels) if food_id]
        change = self._on_the_floor_it_left(change, food_ids)
        complete = partial(self._completer.complete, food_ids=food_ids, heaps=self._heaps)
        after = complete(change.after)
        if change.even:
            food_id, ml = change.even
            whose = food_id, change.dish_id, change.cause
            level_ml = LEVEL_SD_M * np.count_nonzero(change.region) * CELL_ML_PER_M
            errors = math.hypot(change.noise_ml, level_ml), math.hypot(_net_sd(change), SHORE_SD)
            sunk = has_sunk(change, food_id)
            movement = Movement(*whose, ml, *errors, gradual=not change.liquid, sunk=sunk)
            return Measurement(change, movements=[movement], shapes=after)

        deep = on_the_lowest_floor(change, self._heaps)
        before = complete(deep.before)
        dug = after if deep is change else complete(deep.after)
        portions, movements = [], [_remains(change)] if change.remains_of else []
        for food_id, rise_m in rises(deep, before, dug, self._heaps).items():
            shape = after[food_id]
            movement = _movement(deep, food_id, rise_m, before[food_id], dug[food_id])
            if food_id in change.newcomers:
                self._remember(food_id, shape, change.after)
                sd_ml = served_volume(shape, change.after)[1]
                seen = food_id, change.dish_id, change.cause.time_s
                centre_m = centre_of(shape, change.world_from_dish)
                portions.append(
                    ServedVolume(*seen, centre_m, max(movement.ml, 0.0), sd_ml, change.doubt)
                )
                self._stocks[change.dish_id][food_id].moved_ml += movement.ml
                continue
            if food_id in self._heaps:
                movement = replace(movement, sunk=has_sunk(change, food_id))
                movement = self._as_a_piece(movement, change, before[food_id])
            else:
                movement = self._with_its_cliffs(movement, change, before[food_id], shape)
            if max(abs(movement.ml), movement.turnover_ml) > EDGE_ML / (1 + 2 * change.amends):
                shape_sd = max(movement.shape_sd, self._piece_sds.get(food_id, 0.0))
                movement = replace(movement, solid=food_id not in self._heaps, shape_sd=shape_sd)
                movements += _between_its_causes(movement, rise_m, change.owed)
        return Measurement(change, portions, movements, after)

    def _on_the_floor_it_left(self, change: Change, food_ids: list[int]) -> Change:
        """The floor is fitted anew where a piece has left. That is no part of the bite from it."""
        if len(food_ids) != 1 or food_ids[0] in self._heaps:
            return change
        key, both = (change.dish_id, food_ids[0]), (change.before, change.after)
        old_m, new_m = (each.surface.height_m[change.region] for each in both)
        if np.nansum(new_m - old_m) < 0:
            self._floors_m[key] = change.before.layout.floor_m
        elif (floor_m := self._floors_m.pop(key, None)) is not None:
            before, after = (replace(s, layout=replace(s.layout, floor_m=floor_m)) for s in both)
            return replace(change, before=before, after=after)
        return change

    def _as_a_piece(self, movement: Movement, change: Change, was: Shape) -> Movement:
        """A piece shares a heap's row if they look alike. Taken whole, it has air under it."""
        layout = change.before.layout
        old, new = (s.layout.food == movement.food_id for s in (change.before, change.after))
        gone = old & ~reaching(old, new)
        if not new.any() or change.before.rough_ml(gone) < -movement.ml / 2 or movement.ml > 0:
            return movement
        if served := self._stocks[change.dish_id][movement.food_id].served:
            dug = served.top_m - was.top_m > CLEAR_M
            if share(dug, grow(gone, BLUR_M) & ~gone) > SOME:  # the spoon cut it out of the heap
                return movement
        spare = int(layout.food.max()) + 1
        apart = replace(
            change.before, layout=replace(layout, food=np.where(gone, spare, layout.food))
        )
        piece = self._completer.complete(apart, [spare])[spare]
        if not (piece.solid and 0 < piece.volume_ml < -movement.ml):
            return movement
        return replace(movement, ml=-piece.volume_ml, shape_sd=piece.sd_ml / piece.volume_ml)

    def _with_its_cliffs(
        self, movement: Movement, change: Change, was: Shape, now: Shape
    ) -> Movement:
        """Nothing lies behind the cliffs that a piece has come by since it was served."""
        served_ml = self._cliffs_ml.get(movement.food_id, 0.0)
        old = behind_cliffs_ml(change.before, movement.food_id, was)
        new = behind_cliffs_ml(change.after, movement.food_id, now)
        old_ml, new_ml = (max(float(each.sum()) - served_ml, 0.0) for each in (old, new))
        ml = movement.ml - (new_ml - old_ml)
        # Where it lies, only the cut has changed. One that is put back is measured all anew.
        sd_ml = CLIFF_SD * (float(new[change.region].sum()) if ml < 0 else new_ml - old_ml)
        return replace(
            movement,
            ml=ml,
            noise_ml=math.hypot(movement.noise_ml, sd_ml),
            far_side_ml=sd_ml,
            seen=-ml > CERTAIN_SD * math.hypot(change.noise_ml, EDGE_ML) + movement.turnover_ml,
        )

    def _audit(self, left: Leftovers) -> Measurement:
        stocks = self._stocks[left.dish_id]
        shapes = self._completer.complete(left.snapshot, list(stocks), self._heaps)
        if not (found := discrepancy(stocks, shapes, left.snapshot)):
            return Measurement(left)
        food_id, ml, sd_ml = found
        movement = Movement(food_id, left.dish_id, left.cause, ml, sd_ml, 0.0, gradual=True)
        return Measurement(left, movements=[movement])


def _movement(
    change: Change, food_id: int, rise_m: np.ndarray, before: Shape, after: Shape
) -> Movement:
    ml = float(rise_m.sum()) * CELL_ML_PER_M
    clear_m = np.where(np.abs(rise_m) > 3 * change.before.noise_m, rise_m, 0)
    turnover_ml = (
        float(min(clear_m[clear_m > 0].sum(), -clear_m[clear_m < 0].sum())) * CELL_ML_PER_M
    )
    # The guess at a hidden cell cancels only if the cell is hidden both before and after.
    was_seen, is_seen = (
        np.isfinite(each.surface.height_m) for each in (change.before, change.after)
    )
    shown_ml, hidden_ml = (
        float(shape.thickness_m[cells & change.region].sum()) * CELL_ML_PER_M
        for shape, cells in ((before, is_seen & ~was_seen), (after, was_seen & ~is_seen))
    )
    # Of a helping, what falls where nothing was ever seen is all a guess.
    buried_ml = float(rise_m[~was_seen & ~is_seen].sum()) * CELL_ML_PER_M
    scooped_ml = max(-ml, 0) * (not before.solid)
    relief_ml = change.after.errors.relief_sd_m * np.count_nonzero(clear_m) * CELL_ML_PER_M
    pit_ml = float(hidden_pit_m(change, before.thickness_m).sum()) * CELL_ML_PER_M
    noise_ml = math.hypot(
        change.noise_ml,
        EDGE_ML * (not change.amends),
        relief_ml,
        PIT_SD * math.sqrt(scooped_ml * min(scooped_ml, MOUTHFUL_ML)),
        UNSEEN_SD * shown_ml,
        UNSEEN_SD * hidden_ml,
        buried_ml * (ml > 0 and not after.solid),
    )
    underside_ml = float((after.bottom_m - before.bottom_m)[change.region].sum()) * CELL_ML_PER_M
    guessed_ml = math.hypot(UNDERSIDE_SD * underside_ml, pit_ml / 2)
    shape_sd = math.hypot(_net_sd(change), guessed_ml / max(abs(ml), turnover_ml, 1.0))
    whose = food_id, change.dish_id, change.cause
    return Movement(*whose, ml, noise_ml, shape_sd, turnover_ml)


def _between_its_causes(
    movement: Movement, rise_m: np.ndarray, owed: Owed | None
) -> list[Movement]:
    """What two visits did with no look in between is known as a sum, and shared out by a guess."""
    if owed is None:
        return [movement]
    rise_ml, likely_ml = (each[owed.cells] * CELL_ML_PER_M for each in (rise_m, -owed.depth_m))
    if likely_ml.sum() > 0:  # no bite raises food
        disputed_ml = earlier_ml = float(rise_ml.clip(0).sum())
    else:
        disputed_ml = -float(rise_ml.clip(max=0).sum())
        earlier_ml = float(np.maximum(rise_ml, likely_ml).clip(max=0).sum())
    if disputed_ml < EDGE_ML:
        return [movement]
    sd_ml = SOME * disputed_ml
    noise_ml = math.hypot(movement.noise_ml, sd_ml)
    earlier = replace(movement, cause=owed.cause, turnover_ml=0.0, far_side_ml=0.0)
    return [
        replace(earlier, ml=earlier_ml, noise_ml=sd_ml),
        replace(movement, ml=movement.ml - earlier_ml, noise_ml=noise_ml),
    ]


def _net_sd(change: Change) -> float:
    return math.hypot(NET_SD, 3 * change.after.errors.scale_sd)


def _remains(change: Change) -> Movement:
    cells = change.after.layout.clutter & ~change.before.layout.clutter
    under_m = np.fmax(change.before.surface.height_m, change.before.layout.floor_m)
    ml = float(np.nansum((change.after.surface.height_m - under_m)[cells])) * CELL_ML_PER_M
    ml *= REMAINS_FILL
    return Movement(
        change.remains_of, change.dish_id, change.cause, ml, EDGE_ML, REMAINS_SD, remains=True
    )


def centre_of(shape: Shape, world_from_dish: Pose) -> tuple[float, float, float]:
    weights = shape.thickness_m.clip(0) + 1e-12
    layers = *cell_centres_m(len(weights)), (shape.top_m + shape.bottom_m) / 2
    centre_m = np.array([np.average(layer, weights=weights) for layer in layers])
    x, y, z = transform(world_from_dish, centre_m).round(4).tolist()
    return x, y, z
