"""From one look at a dish to its layout: floor, food and clutter."""

from dataclasses import dataclass

import cv2
import numpy as np

from . import layers
from .colour import tones
from .floor import HALO_M, Floor, add_relief, fit_floor, tolerance_m
from .glaze import WELL_M, find_glaze
from .outline import Outline
from .segment import is_food, split_foods
from .surface import CELL_M, CELL_ML_PER_M, Layout, Surface

RAISED_SD = 2.5  # for a cell whose colour is not the dish's
PALE_SD = 3.5  # for one that has only its height to show
THINNEST_M = 0.002
SKIRT_M = 0.008  # how far a food's thin edge may run on from where it is clearly raised
PALE_WIDTH_M = 0.018  # narrower things of the dish's colour are dividers, halos or cutlery
SMALLEST_ML = 0.25
OVERHANG_M = 0.022  # food may stick out this far over a rim; arms and cutlery go further
STEP_M, HUE_STEP = 0.012, 0.05  # between neighbouring cells of one object


@dataclass(frozen=True)
class Contents:
    layout: Layout
    noise_m: float
    reached_into: np.ndarray  # bool: what comes in over the rim, such as an arm


def read_contents(
    surface: Surface, outline: Outline, rim_m: float, ground_m: float, others: np.ndarray
) -> Contents | None:
    """The layout of a dish, or None if too little of it is bare. `others` are other dishes' cells.

    The surface may have colour where it has no height.
    """
    height_m, reach = surface.height_m, outline.reach_layer(len(surface.height_m))
    seen, coloured = np.isfinite(height_m), np.isfinite(surface.colour[..., 0])
    inside, tone = (reach <= 1) & ~others, tones(surface.colour)
    glaze = find_glaze(np.where(others, np.nan, height_m), tone, reach, outline.radius_m, ground_m)
    unlike = inside & coloured & ~glaze
    bare = _clear_of(glaze & seen & inside, unlike, height_m < ground_m + WELL_M)
    if bare.sum() < 30:
        return None
    floor = fit_floor(height_m, bare, outline, ground_m)

    beyond_m = (reach - 1) * outline.radius_m
    raised = _raised(height_m, floor, PALE_SD)
    intruder = _intruders(height_m, tone, raised & ~others, beyond_m, rim_m)
    pale = _pale_food(height_m, raised & glaze & inside & ~intruder, beyond_m, floor.noise_m)
    thin = raised & inside & ~layers.reaching(raised & glaze, beyond_m > -2 * CELL_M, cells=40)
    if (pale | intruder)[bare].any():
        clear = bare & ~layers.grow(pale | intruder, HALO_M)
        bare = clear if clear.sum() >= 30 else bare
        floor = fit_floor(height_m, bare, outline, ground_m)
    thin &= ~layers.wider_than(raised, PALE_WIDTH_M)
    floor = add_relief(floor, height_m, bare & ~thin)

    core = unlike & ~intruder & _raised(height_m, floor, RAISED_SD) & (beyond_m < -CELL_M)
    core = layers.wider_than(core, 3 * CELL_M)
    food = layers.reaching(unlike & ~intruder & layers.grow(core, SKIRT_M), core) | pale
    food = _whole(food, raised | ~seen, seen | coloured) & inside
    thin &= ~layers.grow(food, HALO_M) & (beyond_m < -2 * CELL_M)
    clutter = (intruder & inside) | layers.reaching(thin, thin, cells=40)

    layout = Layout(
        inside, floor.height_m * inside, floor.sd_m * inside, food.astype(np.int32), clutter
    )
    thickness_m = np.nan_to_num(height_m - floor.height_m)
    for part in layers.islands(food):
        measured = seen[part].mean() > 0.4
        if not measured or thickness_m[part].sum() * CELL_ML_PER_M < SMALLEST_ML:
            food &= ~part
        elif not is_food(surface, layout, part):
            food, clutter = food & ~part, clutter | part
    layout = Layout(
        inside, layout.floor_m, layout.floor_sd_m, split_foods(surface, food), clutter & ~food
    )
    return Contents(layout, floor.noise_m, intruder)


def _clear_of(glaze: np.ndarray, unlike: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Glaze that is neither under a food's halo nor a fleck on top of one."""
    glaze = glaze & (low | layers.reaching(glaze, glaze, cells=100))
    clear = glaze & ~layers.grow(layers.wider_than(unlike, 3 * CELL_M), HALO_M)
    return clear if clear.sum() > glaze.sum() / 4 else glaze


def _raised(height_m: np.ndarray, floor: Floor, deviations: float) -> np.ndarray:
    seen = np.isfinite(height_m)
    above_m = layers.blur(height_m - floor.height_m, seen, CELL_M / 2)
    doubt_m = tolerance_m(floor.height_m, floor.noise_m)
    return seen & (above_m > np.maximum(deviations * doubt_m, THINNEST_M))


def _intruders(
    height_m: np.ndarray, tone: np.ndarray, raised: np.ndarray, beyond_m: np.ndarray, rim_m: float
) -> np.ndarray:
    """What is raised and runs on, unbroken in height and hue, to well outside the rim."""
    outside = raised & (beyond_m > OVERHANG_M) & (height_m > rim_m)
    if not outside.any():
        return outside
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    whole = raised.copy()
    for layer, step in ((height_m, STEP_M), (tone[..., 0], HUE_STEP), (tone[..., 1], HUE_STEP)):
        layer = layers.nearest(layer, raised & np.isfinite(layer))
        whole &= ~(cv2.morphologyEx(layer, cv2.MORPH_GRADIENT, cross) > step)
    ours = layers.reaching(whole, outside, cells=3)
    return raised & (ours | (layers.grow(ours, 2 * CELL_M) & ~whole))


def _pale_food(
    height_m: np.ndarray, raised: np.ndarray, beyond_m: np.ndarray, noise_m: float
) -> np.ndarray:
    """Mounds of the dish's own colour. A dish falls from its rim inwards, and a mound does not."""
    wide = layers.wider_than(raised, PALE_WIDTH_M)
    wide &= ~layers.reaching(wide, beyond_m > -3 * CELL_M, cells=30)  # a scoop or a hinge
    if not wide.any():
        return wide
    cells, seen = len(height_m), np.isfinite(height_m)
    smooth = np.where(seen & (beyond_m < -2 * CELL_M), layers.blur(height_m, seen, CELL_M), 1)
    polar = (((cells - 1) / 2,) * 2, cells * 0.71)
    rays = cv2.warpPolar(
        smooth.astype(np.float32) - 1, (cells, 360), *polar, cv2.WARP_FILL_OUTLIERS
    )
    climb = rays - np.minimum.accumulate(rays[:, ::-1], axis=1)[:, ::-1]
    climb = cv2.warpPolar(
        climb, (cells, cells), *polar, cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
    )
    mounds = layers.reaching(wide, climb > PALE_SD * noise_m, cells=20)
    return layers.grow(mounds, 2 * CELL_M) & raised


def _whole(food: np.ndarray, may_be: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Food with its pale and unseen spots filled, and the nearer half of its shadow."""
    border = np.ones_like(food)
    border[1:-1, 1:-1] = False
    enclosed = ~layers.reaching(~food, border)
    food = food | (enclosed & may_be & ~layers.reaching(enclosed & ~food, ~may_be, cells=10))
    return layers.nearest(food, known) & layers.grow(food, 0.016)
