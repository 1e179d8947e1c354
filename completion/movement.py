"""Turns what was found on a dish into volumes."""

from dataclasses import dataclass, field

import numpy as np

from ..foods.findings import Cause, Change, Serving
from ..foods.surface import CELL_ML_PER_M, Snapshot, cell_centres_m
from ..stream.frame import Pose, transform
from .complete import Completer
from .interval import served_volume
from .shape import Shape

COVERING = 0.2  # where this little is lost for what is gained, food was laid on top of food
# Standard deviations, as shares of: the net change, what stands on unseen cells, a piece's
# underside, and what only changed its place.
NET_SD, UNSEEN_SD, UNDERSIDE_SD, TURNOVER_SD = 0.03, 0.2, 0.2, 0.04
REMAINS_FILL, REMAINS_SD = 0.8, 0.25  # a bone or peel fills about this much of what is under it


@dataclass(frozen=True)
class Portion:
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
    sd_ml: float
    turnover_ml: float = 0.0  # what only changed its place
    gradual: bool = False  # the sum of losses that were each too small to see
    remains: bool = False  # a bone or peel


@dataclass(frozen=True)
class Measurement:
    finding: Serving | Change
    portions: list[Portion] = field(default_factory=list)
    movements: list[Movement] = field(default_factory=list)
    shapes: dict[int, Shape] = field(default_factory=dict)  # of the foods as they are now


def measure(finding: Serving | Change, completer: Completer) -> Measurement:
    if isinstance(finding, Serving):
        return _serving(finding, completer)
    return _change(finding, completer)


def _serving(serving: Serving, completer: Completer) -> Measurement:
    shapes = completer.complete(serving.snapshot, [serving.food_id])
    shape = shapes[serving.food_id]
    seen = serving.food_id, serving.dish_id, serving.first_seen_s
    centre_m = _centre_m(shape, serving.world_from_dish)
    portion = Portion(*seen, centre_m, *served_volume(shape, serving.snapshot))
    return Measurement(serving, [portion], shapes=shapes if serving.untouched else {})


def _change(change: Change, completer: Completer) -> Measurement:
    labels = [each.layout.food[change.region] for each in (change.before, change.after)]
    food_ids = [int(food_id) for food_id in np.union1d(*labels) if food_id]
    after = completer.complete(change.after, food_ids)
    if change.even:
        food_id, ml = change.even
        sd_ml, gradual = float(np.hypot(change.noise_ml, NET_SD * ml)), not change.liquid
        movement = Movement(food_id, change.dish_id, change.cause, ml, sd_ml, gradual=gradual)
        return Measurement(change, movements=[movement], shapes=after)

    before = completer.complete(change.before, food_ids)
    portions, movements = [], [_remains(change)] if change.remains_of else []
    for food_id, rise_m in _rises(change, before, after).items():
        movement = _movement(change, food_id, rise_m, before[food_id], after[food_id])
        if food_id in change.newcomers:
            sd_ml = max(movement.sd_ml, served_volume(after[food_id], change.after)[1])
            centre_m = _centre_m(after[food_id], change.world_from_dish)
            seen = food_id, change.dish_id, change.cause.time_s
            portions.append(Portion(*seen, centre_m, movement.ml, sd_ml))
        else:
            movements.append(movement)
    return Measurement(change, portions, movements, after)


def _rises(
    change: Change, before: dict[int, Shape], after: dict[int, Shape]
) -> dict[int, np.ndarray]:
    """How much thicker each food is in each cell of the region."""
    if not before:
        return {}
    was, now = _thicknesses(change.before, before), _thicknesses(change.after, after)
    compared = change.region & ~change.before.layout.clutter & ~change.after.layout.clutter
    rises = {food_id: (now[food_id] - was[food_id]) * compared for food_id in before}
    net_m = np.sum(list(rises.values()), axis=0)
    if -net_m[net_m < 0].sum() > COVERING * net_m[net_m > 0].sum():
        return rises
    uppermost = np.argmax(list(now.values()), axis=0)
    return {food_id: net_m * (uppermost == index) for index, food_id in enumerate(now)}


def _thicknesses(snapshot: Snapshot, shapes: dict[int, Shape]) -> dict[int, np.ndarray]:
    return {food_id: shape.thickness_m for food_id, shape in shapes.items()}


def _movement(
    change: Change, food_id: int, rise_m: np.ndarray, before: Shape, after: Shape
) -> Movement:
    ml = float(rise_m.sum()) * CELL_ML_PER_M
    clear_m = np.where(np.abs(rise_m) > 3 * change.before.noise_m, rise_m, 0)
    turnover_ml = (
        float(min(clear_m[clear_m > 0].sum(), -clear_m[clear_m < 0].sum())) * CELL_ML_PER_M
    )
    unseen = np.isnan(change.before.surface.height_m) | np.isnan(change.after.surface.height_m)
    unseen_ml = float(rise_m[unseen].sum()) * CELL_ML_PER_M
    underside_ml = float((after.bottom_m - before.bottom_m)[change.region].sum()) * CELL_ML_PER_M
    shares_ml = NET_SD * ml, UNSEEN_SD * unseen_ml, UNDERSIDE_SD * underside_ml
    sd_ml = float(np.linalg.norm([change.noise_ml, TURNOVER_SD * turnover_ml, *shares_ml]))
    return Movement(food_id, change.dish_id, change.cause, ml, sd_ml, turnover_ml)


def _remains(change: Change) -> Movement:
    cells = change.after.layout.clutter & ~change.before.layout.clutter
    under_m = np.fmax(change.before.surface.height_m, change.before.layout.floor_m)
    ml = float(np.nansum((change.after.surface.height_m - under_m)[cells])) * CELL_ML_PER_M
    ml *= REMAINS_FILL
    return Movement(
        change.remains_of, change.dish_id, change.cause, ml, REMAINS_SD * ml, remains=True
    )


def _centre_m(shape: Shape, world_from_dish: Pose) -> tuple[float, float, float]:
    weights = shape.thickness_m.clip(0) + 1e-12
    layers = *cell_centres_m(len(weights)), (shape.top_m + shape.bottom_m) / 2
    centre_m = np.array([np.average(layer, weights=weights) for layer in layers])
    x, y, z = transform(world_from_dish, centre_m).round(4).tolist()
    return x, y, z
