"""Turns what was found on a dish into volumes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..completion.complete import Completer
from ..completion.interval import served_volume
from ..completion.shape import Shape
from ..scene.findings import Cause, Change, Serving
from ..scene.grid.layers import nearest
from ..scene.grid.surface import CELL_ML_PER_M, Snapshot, cell_centres_m
from ..stream.frame import Pose, transform

COVERING = 0.2  # where this little is lost for what is gained, food was laid on top of food
# Standard deviations, as shares of: the net change, what stands on unseen cells, and the space
# under a piece.
NET_SD, UNSEEN_SD, UNDERSIDE_SD = 0.03, 0.15, 0.15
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
    solid: bool = False  # pieces, not a heap
    gradual: bool = False  # the sum of losses that were each too small to see
    remains: bool = False  # a bone or peel


@dataclass(frozen=True)
class Measurement:
    finding: Serving | Change
    portions: list[ServedVolume] = field(default_factory=list)
    movements: list[Movement] = field(default_factory=list)
    shapes: dict[int, Shape] = field(default_factory=dict)  # of the foods as they are now


class Measurer:
    def __init__(self, completer: Completer) -> None:
        self._completer = completer
        self._heaps: set[int] = set()  # a heap stays one, however lumpy the spoon leaves it
        self._trims: dict[int, float] = {}

    def measure(self, finding: Serving | Change) -> Measurement:
        return self._serving(finding) if isinstance(finding, Serving) else self._change(finding)

    def _remember(self, food_id: int, served: Shape) -> None:
        self._heaps = self._heaps - {food_id} if served.solid else self._heaps | {food_id}
        self._trims[food_id] = served.trim

    def _serving(self, serving: Serving) -> Measurement:
        food_id = serving.food_id
        shapes = self._completer.complete(serving.snapshot, [food_id])
        shape = shapes[food_id]
        self._remember(food_id, shape)
        seen = food_id, serving.dish_id, serving.first_seen_s
        centre_m = _centre_m(shape, serving.world_from_dish)
        portion = ServedVolume(*seen, centre_m, *served_volume(shape, serving.snapshot))
        return Measurement(serving, [portion], shapes=shapes if serving.untouched else {})

    def _change(self, change: Change) -> Measurement:
        labels = [each.layout.food[change.region] for each in (change.before, change.after)]
        food_ids = [int(food_id) for food_id in np.union1d(*labels) if food_id]
        after = self._completer.complete(change.after, food_ids, self._heaps, self._trims)
        if change.even:
            food_id, ml = change.even
            whose = food_id, change.dish_id, change.cause
            movement = Movement(*whose, ml, change.noise_ml, NET_SD, gradual=not change.liquid)
            return Measurement(change, movements=[movement], shapes=after)

        before = self._completer.complete(change.before, food_ids, self._heaps, self._trims)
        portions, movements = [], [_remains(change)] if change.remains_of else []
        for food_id, rise_m in _rises(change, before, after, self._heaps).items():
            shape = after[food_id]
            movement = _movement(change, food_id, rise_m, before[food_id], shape)
            if food_id in change.newcomers:
                self._remember(food_id, shape)
                sd_ml = served_volume(shape, change.after)[1]
                seen = food_id, change.dish_id, change.cause.time_s
                centre_m = _centre_m(shape, change.world_from_dish)
                portions.append(ServedVolume(*seen, centre_m, max(movement.ml, 0.0), sd_ml))
            elif max(abs(movement.ml), movement.turnover_ml) > EDGE_ML:
                movements.append(replace(movement, solid=food_id not in self._heaps))
        return Measurement(change, portions, movements, after)


def _rises(
    change: Change, before: dict[int, Shape], after: dict[int, Shape], heaps: set[int]
) -> dict[int, np.ndarray]:
    """How much thicker each food is in each cell of the region."""
    if not before:
        return {}
    was = _thicknesses(change.before, change.after, before, heaps)
    now = _thicknesses(change.after, change.before, after, heaps)
    compared = change.region & ~change.before.layout.clutter & ~change.after.layout.clutter
    rises = {food_id: (now[food_id] - was[food_id]) * compared for food_id in before}
    net_m = np.sum(list(rises.values()), axis=0)
    if -net_m[net_m < 0].sum() > COVERING * net_m[net_m > 0].sum():
        return rises
    uppermost = np.argmax(list(now.values()), axis=0)
    return {food_id: net_m * (uppermost == index) for index, food_id in enumerate(now)}


def _thicknesses(
    snapshot: Snapshot, other: Snapshot, shapes: dict[int, Shape], heaps: set[int]
) -> dict[int, np.ndarray]:
    """Beside a heap, bare cells count as they were seen: the error of the floor then cancels."""
    food = np.where(snapshot.layout.food > 0, snapshot.layout.food, other.layout.food)
    above_m = np.nan_to_num(snapshot.surface.height_m - snapshot.layout.floor_m)
    claimed = np.any([shape.thickness_m != 0 for shape in shapes.values()], axis=0)
    beside = np.where(claimed | (snapshot.layout.food > 0), 0, nearest(food, food > 0))
    beside[np.isnan(other.surface.height_m) & (other.layout.food == 0)] = 0
    return {
        food_id: shape.thickness_m + (above_m * (beside == food_id) if food_id in heaps else 0)
        for food_id, shape in shapes.items()
    }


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
    guesses_ml = (
        float(shape.thickness_m[cells & change.region].sum()) * CELL_ML_PER_M
        for shape, cells in ((before, is_seen & ~was_seen), (after, was_seen & ~is_seen))
    )
    noise_ml = math.hypot(change.noise_ml, EDGE_ML, *(UNSEEN_SD * each for each in guesses_ml))
    underside_ml = float((after.bottom_m - before.bottom_m)[change.region].sum()) * CELL_ML_PER_M
    shape_sd = math.hypot(NET_SD, UNDERSIDE_SD * underside_ml / max(abs(ml), turnover_ml, 1.0))
    return Movement(food_id, change.dish_id, change.cause, ml, noise_ml, shape_sd, turnover_ml)


def _remains(change: Change) -> Movement:
    cells = change.after.layout.clutter & ~change.before.layout.clutter
    under_m = np.fmax(change.before.surface.height_m, change.before.layout.floor_m)
    ml = float(np.nansum((change.after.surface.height_m - under_m)[cells])) * CELL_ML_PER_M
    ml *= REMAINS_FILL
    return Movement(
        change.remains_of, change.dish_id, change.cause, ml, EDGE_ML, REMAINS_SD, remains=True
    )


def _centre_m(shape: Shape, world_from_dish: Pose) -> tuple[float, float, float]:
    weights = shape.thickness_m.clip(0) + 1e-12
    layers = *cell_centres_m(len(weights)), (shape.top_m + shape.bottom_m) / 2
    centre_m = np.array([np.average(layer, weights=weights) for layer in layers])
    x, y, z = transform(world_from_dish, centre_m).round(4).tolist()
    return x, y, z
