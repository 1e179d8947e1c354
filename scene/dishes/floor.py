"""What lies under the food: the bare surface around it, carried on beneath."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..grid import layers
from ..grid.surface import CELL_M, Layout, Surface
from ..scales import (
    BLUR_M,
    FEW,
    FINGER_M,
    HARDLY,
    MOST,
    OUTLIER_SD,
    PATCH_M2,
    SOME,
    SPOT_CELLS,
    STEEP,
    mostly,
    share,
)
from .outline import Outline
from .revolution import EDGE_M, LEAST_NOISE_M, WELL_M, fit_revolution

SHORE_M = 0.016  # the bare cells this near a food say what it lies on
LEVEL = 0.3  # a gentler slope is a floor, and a steeper one a wall
SMALLEST_POOL_M2 = 20e-4
LESS_SURE = 1.5  # times the standard error: a new floor beyond this is a failed fit


@dataclass(frozen=True)
class Floor:
    height_m: np.ndarray
    sd_m: np.ndarray
    noise_m: float  # of one cell's height


def fit_floor(
    height_m: np.ndarray,
    bare: np.ndarray,
    food: np.ndarray,
    outline: Outline | None,
    ground_m: float,
) -> Floor:
    """By symmetry where a dish has it, and otherwise food by food.

    Some of the bare cells may in truth hold food. `ground_m` is what the dish stands on.
    """
    bare = bare & np.isfinite(height_m)
    clear = bare & ~layers.grow(food, BLUR_M)
    bare = clear if share(clear, bare) > SOME else bare
    ground = np.abs(height_m - ground_m) < BLUR_M
    camera_m = _noise_m(height_m - ground_m, ground)  # on what is known to be smooth
    # Of a dish that is nearly full, too little wall is seen to say how it goes on.
    inner = bare & (
        outline.reach_layer(len(bare)) < 1 - SHORE_M / outline.radius_m if outline else False
    )
    if outline and inner.sum() * CELL_M**2 > PATCH_M2:
        floor_m, sd_m = fit_revolution(height_m, bare, outline, ground_m)
        noise_m = min(_noise_m(height_m - floor_m, bare), 2 * camera_m if ground.any() else np.inf)
        off = np.abs(height_m - floor_m) > OUTLIER_SD * tolerance_m(floor_m, noise_m)
        symmetric = share(off & inner, bare) < FEW
        if symmetric and _holds(floor_m, height_m, food, ground_m, noise_m):
            return Floor(floor_m, sd_m, noise_m)
    hidden = np.zeros_like(bare)
    if outline and inner.sum() < SOME * food.sum():  # it is filled from wall to wall
        hidden = np.isnan(height_m) & (outline.reach_layer(len(food)) < 1)
    return _food_by_food(height_m, bare, food, hidden, ground_m, camera_m)


def bare_cells(surface: Surface, layout: Layout) -> np.ndarray:
    """Where a dish's own surface is seen, clear of all that lies on it."""
    clear = layers.shrink((layout.food == 0) & ~layout.clutter, BLUR_M)
    return clear & layout.inside & np.isfinite(surface.height_m)


def refitted(surface: Surface, old: Layout, outline: Outline | None) -> Layout:
    """With the floor through all that is bare by now, unless a strip of wall makes that wilder."""
    height_m, bare = surface.height_m, bare_cells(surface, old)
    floor = fit_floor(height_m, bare, old.food > 0, outline, ground_under(height_m, old.inside))
    floor = add_relief(floor, height_m, bare)
    if floor.sd_m[old.inside].mean() > LESS_SURE * old.floor_sd_m[old.inside].mean():
        return old
    return replace(old, floor_m=floor.height_m * old.inside, floor_sd_m=floor.sd_m * old.inside)


def add_relief(floor: Floor, height_m: np.ndarray, bare: np.ndarray) -> Floor:
    """Follow the bare cells where they leave the symmetry: a scoop, a spout, a ridge."""
    bare = bare & np.isfinite(height_m)
    misfit_m = layers.blur(height_m - floor.height_m, bare, CELL_M)
    off = np.abs(misfit_m) / tolerance_m(floor.height_m, floor.noise_m)
    relief = layers.reaching(bare & (off > OUTLIER_SD / 2), off > OUTLIER_SD, SPOT_CELLS)
    relief_m = layers.fill(misfit_m * relief, bare)
    return Floor(
        floor.height_m + relief_m, np.hypot(floor.sd_m, relief_m * ~bare / 2), floor.noise_m
    )


def tolerance_m(floor_m: np.ndarray, noise_m: float) -> np.ndarray:
    """The standard deviation of a bare cell about its floor, which is larger on a slope."""
    return np.hypot(noise_m, np.minimum(layers.slope(floor_m), 2) * EDGE_M / 2)


def ground_under(height_m: np.ndarray, inside: np.ndarray) -> float:
    """The height of what lies round a dish: the table, a mat, a tray or a larger dish."""
    around_m = height_m[~layers.grow(inside, BLUR_M) & np.isfinite(height_m)]
    return max(float(np.quantile(around_m, FEW)), 0.0) if around_m.size else 0.0


def level_with(food: np.ndarray, height_m: np.ndarray, ground_m: float) -> np.ndarray:
    """What goes on level from a food, too high for a well: milk that was taken for china."""
    seen = np.isfinite(height_m)
    smooth_m = layers.nearest(layers.blur(height_m, seen, CELL_M), seen)
    level = seen & (layers.slope(smooth_m) < LEVEL) & (smooth_m > ground_m + FINGER_M)
    pool = layers.reaching(level, food, round(SMALLEST_POOL_M2 / CELL_M**2 / 2))
    # Noise makes level paths up a gentle wall, and gaps in the level. So do a wet surface's holes.
    pool = layers.reaching(layers.wider_than(pool, 2 * BLUR_M), food) | pool & food
    flush = np.abs(smooth_m - layers.nearest(smooth_m, pool)) < BLUR_M
    return layers.closed(pool, SHORE_M) & flush


def _holds(
    floor_m: np.ndarray, height_m: np.ndarray, food: np.ndarray, ground_m: float, noise_m: float
) -> bool:
    """Nothing lies under its floor, and what is flush with a floor high up is a filling."""
    above_m = (height_m - floor_m)[food & np.isfinite(height_m)]
    if not above_m.size:
        return True
    flush = np.median(above_m) < noise_m and np.median(floor_m[food]) > ground_m + FINGER_M
    return bool(np.mean(above_m < -2 * noise_m) < HARDLY and not flush)


def _noise_m(misfit_m: np.ndarray, bare: np.ndarray) -> float:
    """Only the fine part of a misfit is noise; the rest is the dish's own shape."""
    fine_m = misfit_m - layers.blur(misfit_m, bare & (np.abs(misfit_m) < SHORE_M), SHORE_M)
    return max(layers.spread(fine_m[bare]), LEAST_NOISE_M)


def _food_by_food(
    height_m: np.ndarray,
    bare: np.ndarray,
    food: np.ndarray,
    hidden: np.ndarray,
    ground_m: float,
    noise_m: float,
) -> Floor:
    """Each food lies as low as its lowest shore, if that is level. A wall goes on down.

    So does the floor in the `hidden` cells beside a food, such as those behind a tub's near wall.
    """
    shore_m = layers.nearest(layers.blur(height_m, bare, CELL_M), bare)
    slope, sharp = layers.slope(shore_m), layers.slope(height_m)
    level = layers.shrink(bare & (slope < LEVEL), CELL_M)
    floor_m = np.where(bare, shore_m, layers.fill(shore_m, bare)).astype(np.float32)
    sd_m = noise_m / 2 * (~bare).astype(np.float32)
    seen_food, food = layers.grow(food, BLUR_M), food | hidden
    for island in layers.islands(layers.reaching(seen_food | hidden, seen_food)):
        shore = layers.grow(island & seen_food, SHORE_M) & bare
        lows_m = shore_m[shore], height_m[island & seen_food & np.isfinite(height_m)]
        lowest_m = min(
            (float(np.quantile(each, HARDLY)) for each in lows_m if each.size), default=0.0
        )
        well = shore & level & (shore_m < lowest_m + EDGE_M + noise_m)
        under_food = lows_m[1].size and np.median(lows_m[1]) > lowest_m + EDGE_M + noise_m
        if well.sum() > SPOT_CELLS and (under_food or mostly(well[shore])):
            base_m = layers.fill(shore_m, well)
        else:
            base_m = min(lowest_m, ground_m + WELL_M)
            sd_m[island] = np.hypot(noise_m, (lowest_m - base_m) / 3 + EDGE_M / 2)
        under = island & ~bare
        near = (
            layers.grow(island, BLUR_M) & ~layers.shrink(island, SHORE_M / 2) & np.isfinite(sharp)
        )
        # Depth smooths a wall, so that it seems gentler than it is.
        wall = max(np.quantile(sharp[near], MOST) if near.any() else 0, STEEP)
        in_m = CELL_M * cv2.distanceTransform((island & food).view(np.uint8), cv2.DIST_L2, 3)
        half_m = in_m.max() + CELL_M
        ball_m = half_m * np.tan(np.arctan(wall) / 2)  # no dish is deeper for its wall's slope
        fall_m = ball_m * (1 - (1 - in_m / half_m) ** (wall * half_m / ball_m))
        edge_m = np.where(food, np.minimum(shore_m, lowest_m + EDGE_M), np.fmin(shore_m, height_m))
        floor_m[under] = np.maximum(base_m, edge_m - fall_m)[under]
    return Floor(floor_m, sd_m, noise_m)
