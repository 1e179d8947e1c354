"""One dish at two moments, laid over itself: each shows floor and food that the other hides."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import softmax

from ...intake.handling import MOUTHFUL_ML
from ...scene.dishes.floor import LEVEL
from ...scene.grid import layers
from ...scene.grid.surface import CELL_M, CELL_ML_PER_M
from ...scene.scales import BLUR_M
from ..stills.relief import Relief

TURNS_DEG = range(0, 360, 6)
SHIFTS_CELLS = (4, 2, 2, 1, 1)  # the steps by which a centre is mended
WORST_M = 0.008  # no cell counts for more than this misfit
PLAUSIBLE_ML = 2.0  # a turn that fits worse by this much is e times less likely
SAME_DISH_M = 0.003  # the spread of the bare cells' misfit, beyond which the two share no floor
FEWEST_BARE_CELLS = 400  # with fewer in common, a dish is full to the brim
CARRIED_SD_M = 0.001  # what a floor loses by being carried from one picture to the other
RIM_SD_M = 0.003  # the same, with only the rims to go by
STANDING_M = 0.007  # this far above the other picture's floor, a bare cell is not the dish
CUTLERY_M = 0.034  # with its shadow. Food can be followed under anything narrower
OWN_HEIGHT_M = 0.003, 0.01  # of a cloth or a lid that lies on nothing
NOISE_M = 0.003  # a smaller misfit is none, or else every turn that uncovers food would gain
BULGE = 0.25  # a high cover is a weak sign of food, as it may be crumpled or perched
PUSHED_M = 0.02  # how far food may have been pushed beneath a cover
UNLIKELY = 0.025  # of turns
RESTLESS_M = 0.002  # how far two stills differ on one surface: evenly, and from place to place
UNSEEN_M = 0.03  # the room under a cover that has no depth


@dataclass(frozen=True)
class Cover:
    """What a napkin, a lid or the like may hide of one served food."""

    hidden: float  # of it as it was served
    room: float  # the most that could lie there


@dataclass(frozen=True)
class Overlap:
    before: Relief  # both on the better floor
    after: Relief
    shares_floor: bool
    untouched: set[int]  # served foods whose surface is as it was, however they were outlined
    under_cutlery_ml: dict[int, float]  # by the id of the leftover that goes on beneath
    covers: dict[int, Cover]  # by the id of the served food
    displaced_ml: dict[int, dict[int, float]]  # by unmatched leftover, what was served in its place


def overlap(before: Relief, after: Relief, origins: dict[int, int]) -> Overlap:
    """`origins` gives the served food that each leftover mostly is."""
    kinds = np.array([origins.get(n, 0) for n in range(after.food.max() + 1)])[after.food]
    poses, chances = _poses(before, after, kinds)
    pose, back = poses[chances.argmax()], cv2.invertAffineTransform(poses[chances.argmax()])

    old = _carried(before, pose, after)
    both = old.bare & after.bare & (layers.slope(old.floor_m) < LEVEL)
    rise_m = (after.height_m - old.height_m)[both]
    brimful = rise_m.size < FEWEST_BARE_CELLS
    if brimful:  # the rim and the dividers will have to do, wherever both pictures show them
        china = old.inside & after.inside & (old.food + after.food == 0) & ~after.clutter
        rise_m = (after.height_m - old.height_m)[china & ~old.clutter]
        rise_m = np.append(rise_m[np.isfinite(rise_m)], after.rim_m - before.rim_m)
    lift_m = float(np.median(rise_m))
    fits = brimful or layers.spread(rise_m) < SAME_DISH_M
    standing = (
        fits
        & old.inside
        & (after.height_m - lift_m - old.floor_m > STANDING_M + 3 * old.floor_sd_m)
    )
    standing &= (after.food == 0) & (layers.slope(old.floor_m) < LEVEL)
    cover = layers.wider_than(after.clutter | standing, 2 * CELL_M) & after.inside
    cover &= old.inside & ~old.clutter
    cover |= layers.grow(cover, 2 * BLUR_M) & np.isnan(after.height_m)
    cover = layers.grow(cover, CELL_M) & (after.food == 0)
    if fits:
        after = replace(after, floor_sd_m=np.where(cover, np.float32(1), after.floor_sd_m))
        sd_m = RIM_SD_M if brimful else CARRIED_SD_M
        before, after = (
            _on_better_floor(before, _carried(after, back, before), -lift_m, sd_m),
            _on_better_floor(after, old, lift_m, sd_m),
        )

    wide = layers.grow(layers.wider_than(cover, CUTLERY_M), BLUR_M) & cover
    above_m = np.nan_to_num(after.height_m - after.floor_m, nan=UNSEEN_M).clip(0)
    covers = _covers(before, after, poses, chances, above_m, wide) if wide.any() else {}
    old = _carried(before, pose, after)
    untouched = _untouched(old, after, lift_m, cover) if fits else set()
    beneath_ml = _beneath(after, cover & ~wide, cover, above_m)
    displaced_ml = {
        n: _by_food(old.food * (after.food == n), np.minimum(old.thickness_m, after.thickness_m))
        for n in np.unique(after.food[(after.food > 0) & (kinds == 0)]).tolist()
    }
    return Overlap(before, after, fits, untouched, beneath_ml, covers, displaced_ml)


def _covers(
    before: Relief,
    after: Relief,
    poses: list[np.ndarray],
    chances: np.ndarray,
    above_m: np.ndarray,
    wide: np.ndarray,
) -> dict[int, Cover]:
    """A cover's lowest part lies on the dish. Where it is no higher, nothing is beneath."""
    own_m = np.clip(np.quantile(above_m[wide], 0.25), *OWN_HEIGHT_M)
    room_m, covers = (above_m - own_m).clip(0) * wide, {}
    for food_id in np.unique(before.food[before.food > 0]).tolist():
        own = before.food == food_id
        near, served_m = layers.grow(own, PUSHED_M), before.thickness_m * own
        hidden_m = [np.minimum(_warp(served_m, each, after), room_m).sum() for each in poses]
        most_m = [room_m[_warp(near, each, after)].sum() for each in poses]
        most = np.quantile(most_m, 1 - UNLIKELY, weights=chances, method="inverted_cdf")
        covers[food_id] = Cover(*(float(m) * CELL_ML_PER_M for m in (chances @ hidden_m, most)))
    return covers


def _untouched(old: Relief, after: Relief, lift_m: float, cover: np.ndarray) -> set[int]:
    drop_m = old.height_m + lift_m - after.height_m
    seen = np.isfinite(drop_m) & ~cover
    drop_m, untouched = layers.blur(drop_m, seen, 2 * CELL_M), set()
    for food_id in np.unique(old.food[old.food > 0]).tolist():
        own = old.food == food_id
        if seen[own].mean() > 0.8:
            sunk_m, ruffled_m = drop_m[own & seen].mean(), drop_m[own & seen].std()
            most_m = min(old.thickness_m[own].mean() / 4, MOUTHFUL_ML / CELL_ML_PER_M / own.sum())
            if sunk_m < min(most_m, RESTLESS_M) and ruffled_m < RESTLESS_M:
                untouched.add(food_id)
    return untouched


def _poses(before: Relief, after: Relief, kinds: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """For each turn, the map from the first's cells to the second's, and how likely it is.

    Food may go, and does not grow. A round dish that is empty fits at every turn.
    """
    centre = (len(before.food) - 1) / 2
    now_m = np.where(after.inside, after.height_m - after.rim_m, np.nan)
    cutlery = after.clutter & ~layers.wider_than(after.clutter, CUTLERY_M)
    now_m = np.where(cutlery, np.nan, now_m - OWN_HEIGHT_M[1] * after.clutter)
    weight = np.where(after.clutter, BULGE, 1)

    def pose(degrees: float, shift: np.ndarray) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((centre, centre), degrees, 1)
        matrix[:, 2] += (len(after.food) - 1) / 2 - centre + shift
        return matrix

    def misfit_ml(matrix: np.ndarray) -> float:
        food = _warp(before.food, matrix, after)
        rise_m = now_m - _warp(before.height_m - before.rim_m, matrix, after, np.nan)
        off_m = np.where((food > 0) | after.clutter, rise_m, np.abs(rise_m))
        off_m = weight * (off_m - NOISE_M).clip(0, WORST_M)
        off_m = np.where((kinds > 0) & (kinds != food), WORST_M, off_m)
        known = np.isfinite(off_m)
        return float(off_m[known].mean() * after.inside.sum()) * CELL_ML_PER_M if known.any() else 0

    shift, steps = np.zeros(2), np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    best_deg = min(TURNS_DEG, key=lambda degrees: misfit_ml(pose(degrees, shift)))
    for cells in SHIFTS_CELLS:
        shift = min(shift + cells * steps, key=lambda each: misfit_ml(pose(best_deg, each)))
    poses = [pose(degrees, shift) for degrees in TURNS_DEG]
    return poses, softmax([-misfit_ml(each) / PLAUSIBLE_ML for each in poses])


def _warp(layer: np.ndarray, pose: np.ndarray, onto: Relief, beyond: float = 0) -> np.ndarray:
    options = {"flags": cv2.INTER_NEAREST, "borderValue": (beyond,)}
    values = cv2.warpAffine(layer.astype(np.float32), pose, onto.food.shape, **options)
    return values.astype(layer.dtype)


def _carried(relief: Relief, pose: np.ndarray, onto: Relief) -> Relief:
    names = "inside", "floor_m", "floor_sd_m", "food", "thickness_m", "clutter"
    moved = {name: _warp(getattr(relief, name), pose, onto) for name in names}
    return replace(relief, height_m=_warp(relief.height_m, pose, onto, np.nan), **moved)


def _on_better_floor(own: Relief, other: Relief, lift_m: float, sd_m: float) -> Relief:
    """The mean of two floors, by their precision and how much of each was bare. They err alike."""
    other_sd_m = np.where(own.inside & other.inside, np.hypot(other.floor_sd_m, sd_m), np.inf)
    lead = (other.bare.sum() + 1) / (own.bare.sum() + 1)
    trust = lead * own.floor_sd_m**2 / (lead * own.floor_sd_m**2 + other_sd_m**2)
    rise_m = trust * (other.floor_m + lift_m - own.floor_m)
    return replace(
        own,
        floor_m=own.floor_m + rise_m,
        floor_sd_m=np.minimum(own.floor_sd_m, other_sd_m),
        thickness_m=(own.thickness_m - rise_m * own.resting).clip(0),
    )


def _beneath(
    after: Relief, cutlery: np.ndarray, cover: np.ndarray, above_m: np.ndarray
) -> dict[int, float]:
    """Food goes on under cutlery as thick as it is on either side."""
    food = after.food > 0
    beside = layers.nearest(after.food, food) * layers.grow(food, CUTLERY_M / 2)
    thickness_m = layers.fill(after.thickness_m, ~layers.grow(cover, CELL_M))
    return _by_food(beside * cutlery, np.minimum(thickness_m, above_m))


def _by_food(food: np.ndarray, thickness_m: np.ndarray) -> dict[int, float]:
    ml = np.bincount(food.ravel(), thickness_m.ravel()) * CELL_ML_PER_M
    return {food_id: float(each) for food_id, each in enumerate(ml) if food_id and each > 0}
