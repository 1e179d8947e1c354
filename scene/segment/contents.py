"""From one look at a dish to its layout: floor, food and clutter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..dishes.floor import EDGE_M, HALO_M, Floor, add_relief, fit_floor, tolerance_m
from ..dishes.glaze import HIGHEST_WELL_M, find_glaze, may_be_sheen
from ..dishes.outline import Outline
from ..dishes.profiles import Profile, recognise
from ..grid import layers
from ..grid.colour import SAME_FOOD, describe, distance, tones
from ..grid.surface import CELL_M, CELL_ML_PER_M, Layout, Surface
from .foods import GREY, find_cups, is_food, split_foods

RAISED_SD = 2.5  # for a cell whose colour is not the dish's
PALE_SD = 3.5  # for one that has only its height to show
THINNEST_M = 0.002
THIN_EDGE_M = 0.008  # how far a food's thin edge may run on from where it is clearly raised
PALE_WIDTH_M = 0.018  # narrower things of the dish's colour are dividers, halos or cutlery
LIP_M = 0.035  # a scoop or a hinge reaches no further in from the rim
SMALLEST_ML = 0.25
BLOTCH_ML = 1.5  # the camera's fixed error can raise this much under a highlight or a print
SHEEN_M = 0.005  # a highlight bends stereo depth by less than this
TINT = 0.4  # the share of a food's hue that it casts on the dish, at most
MOST_MISFIT = 0.35  # a thing with more of it neither floor nor food is a book or a box lid
LEAST_BARE = 30  # cells
REFIT_SHARE = 0.9  # of the bare cells; if fewer prove clear, the first floor is not trusted
LEAST_WITH_DEPTH = 0.3  # of a part's cells, for its volume to be judged
UNSEEN_M = 0.016  # how far food is carried on into cells that were not seen
OVERHANG_M = 0.022  # food may stick out this far over a rim; arms and cutlery go further
STEP_M, HUE_STEP = 0.012, 0.05  # between neighbouring cells of one object


@dataclass(frozen=True)
class Contents:
    layout: Layout
    noise_m: float
    reached_into: np.ndarray  # bool: what comes in over the rim, such as an arm, and cups
    profile: str


def read_contents(
    surface: Surface,
    outline: Outline,
    rim_m: float,
    ground_m: float,
    others: np.ndarray,
    wrist: np.ndarray,
    profiles: Sequence[Profile],
) -> Contents | None:
    """The layout of a dish, or None if it proves not to be one.

    The surface may have colour where it has no height. `others` are the cells of other dishes, and
    `wrist` some that are known to be an arm's.
    """
    height_m, reach = surface.height_m, outline.reach_layer(len(surface.height_m))
    seen, coloured = np.isfinite(height_m), np.isfinite(surface.colour[..., 0])
    inside, beyond_m = (reach <= 1) & ~others, (reach - 1) * outline.radius_m
    tone = tones(surface.colour)

    # A first floor, through all that has the dish's colour.
    colours = find_glaze(
        np.where(others, np.nan, height_m), tone, reach, outline.radius_m, ground_m
    )
    glaze = inside & colours.roughly
    bare = _clear_of(glaze & seen, inside & coloured & ~glaze, height_m < ground_m + HIGHEST_WELL_M)
    if (bare & (beyond_m < -EDGE_M)).sum() < LEAST_BARE:  # full to the brim: only the rim is known
        bare = inside & (beyond_m > -2 * EDGE_M) & (np.abs(height_m - rim_m) < STEP_M / 2)
    if bare.sum() < LEAST_BARE:
        return None
    floor = fit_floor(height_m, bare, outline, ground_m)

    # A better one, without the arms, cutlery and pale food that stand out from the first.
    raised = _raised(height_m, floor, PALE_SD) & ~others
    glaze &= colours.exact | ~raised | (beyond_m > -3 * CELL_M)  # a sheen has no height
    outside = wrist | ((beyond_m > OVERHANG_M) & (height_m > rim_m))
    intruder = _intruders(height_m, tone, raised, outside)
    intruder |= find_cups((height_m - floor.height_m) * inside)
    pale, loose = _pale_things(surface, raised & inside & ~intruder, glaze, beyond_m, floor)
    clear = bare & glaze & ~layers.grow(pale | intruder, HALO_M) & ~loose
    if clear.sum() >= LEAST_BARE:
        if clear.sum() < REFIT_SHARE * bare.sum():
            floor = fit_floor(height_m, clear, outline, ground_m)
        floor = add_relief(floor, height_m, clear)
    scanned = recognise(profiles, outline, colours.tone, height_m, clear, floor.noise_m)
    profile, floor = scanned or ("", floor)

    # What stands on it.
    food = _coloured_food(height_m, floor, inside & coloured & ~glaze & ~intruder, beyond_m) | pale
    # Where colour cannot show a food's thin edge, height must.
    faint = layers.wider_than(food & (distance(tone, colours.tone) < SAME_FOOD), PALE_WIDTH_M)
    skirt = glaze & layers.grow(faint, THIN_EDGE_M) & _raised(height_m, floor, 1.0)
    food |= layers.reaching(faint | skirt, faint)
    food = _whole(food & ~_halo(tone, food, colours.tone), raised | ~seen, seen | coloured) & inside
    for part in layers.islands(food):
        on_edge = np.median(beyond_m[part]) > -THIN_EDGE_M
        if on_edge or not _has_body(surface, floor, part, colours.tone):
            food &= ~part
    misfit = _raised(height_m, floor, PALE_SD) & inside & ~food & ~intruder
    if misfit.sum() > MOST_MISFIT * (seen & inside).sum():
        return None
    loose &= ~layers.grow(food, 2 * HALO_M)
    clutter = ((intruder & inside) | layers.reaching(loose, loose, cells=LEAST_BARE)) & ~food
    foods = split_foods(surface, food)
    layout = Layout(inside, floor.height_m * inside, floor.sd_m * inside, foods, clutter)
    layout = _without_cutlery(surface, layout, raised | ~seen)
    return Contents(layout, floor.noise_m, intruder, profile)


def _coloured_food(
    height_m: np.ndarray, floor: Floor, unlike: np.ndarray, beyond_m: np.ndarray
) -> np.ndarray:
    """What is not of the dish's colour and is raised, out to its thin edge."""
    cell_m = height_m - floor.height_m
    # Noise hides a thin layer from each cell, and not from their mean.
    mean_m = layers.blur(cell_m, unlike & np.isfinite(height_m), 2 * CELL_M) * (cell_m > 0)
    doubt_m = tolerance_m(floor.height_m, floor.noise_m)
    layer = (mean_m > np.maximum(2 * doubt_m, 2 * THINNEST_M)) & (cell_m > mean_m / 2)
    core = (_raised(height_m, floor, RAISED_SD) | layer) & unlike & (beyond_m < -CELL_M)
    core = layers.wider_than(core, 3 * CELL_M)
    skirt = layers.grow(core, THIN_EDGE_M) | (mean_m > np.maximum(doubt_m / 2, THINNEST_M))
    sunken = cell_m < -3 * doubt_m
    return layers.reaching(unlike & skirt & ~sunken, core)


def _halo(tone: np.ndarray, food: np.ndarray, glaze_tone: np.ndarray) -> np.ndarray:
    """The dish beside a food, which takes a tint from it and, in stereo depth, some height."""
    core = layers.shrink(food, THIN_EDGE_M) & np.isfinite(tone[..., 0])
    hue = tone[..., :2] - glaze_tone[:2]
    own = layers.nearest(layers.blur(hue, core, 2 * CELL_M), core)
    contrast2 = (own**2).sum(2)
    faint = ((hue**2).sum(2) < TINT**2 * contrast2) & (contrast2 > (2 * SAME_FOOD) ** 2)
    return (
        food
        & ~layers.grow(core | (food & ~faint), CELL_M)
        & layers.grow(core, THIN_EDGE_M + CELL_M)
    )


def _without_cutlery(surface: Surface, layout: Layout, loose: np.ndarray) -> Layout:
    """Steel gives little depth, so each piece is judged with the holes of its colour beside it."""
    tone, food, clutter = tones(surface.colour), layout.food.copy(), layout.clutter.copy()
    for food_id in range(1, food.max() + 1):
        for part in layers.islands(food == food_id):
            own = describe(surface, part)
            alike = loose & (distance(tone, own) < SAME_FOOD)
            alike &= layout.inside | (np.hypot(*own[:2]) < GREY)  # brown would run into the table
            whole = layers.reaching(part | (alike & (layout.food == 0)), part)
            fills_bowl = layout.floor_sd_m[part].mean() > THINNEST_M
            if not fills_bowl and not is_food(surface, layout, whole):
                food[part], clutter[part] = 0, True
    numbers = np.unique(np.append(food, 0), return_inverse=True)[1][:-1]
    return replace(layout, food=numbers.reshape(food.shape).astype(np.int32), clutter=clutter)


def _has_body(surface: Surface, floor: Floor, part: np.ndarray, glaze_tone: np.ndarray) -> bool:
    """Whether a part has the volume that a print, a highlight or a shadow lacks."""
    thickness_m = surface.height_m[part] - floor.height_m[part]
    thickness_m = thickness_m[np.isfinite(thickness_m)]
    volume_ml = thickness_m.sum() * CELL_ML_PER_M
    if thickness_m.size < LEAST_WITH_DEPTH * part.sum() or volume_ml < SMALLEST_ML:
        return False
    height_m = np.quantile(thickness_m, 0.7)
    if thickness_m.sum() * CELL_ML_PER_M < BLOTCH_ML and height_m < PALE_SD * floor.noise_m:
        return False
    return height_m > SHEEN_M or not may_be_sheen(describe(surface, part), glaze_tone)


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
    height_m: np.ndarray, tone: np.ndarray, raised: np.ndarray, outside: np.ndarray
) -> np.ndarray:
    """What is raised and runs on, unbroken in height and hue, to the cells `outside`."""
    outside = outside & raised
    if not outside.any():
        return outside
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    whole = raised.copy()
    for layer, step in ((height_m, STEP_M), (tone[..., 0], HUE_STEP), (tone[..., 1], HUE_STEP)):
        layer = layers.nearest(layer, raised & np.isfinite(layer))
        whole &= ~(cv2.morphologyEx(layer, cv2.MORPH_GRADIENT, cross) > step)
    ours = layers.reaching(whole, outside, cells=3)
    return raised & (ours | (layers.grow(ours, 2 * CELL_M) & ~whole))


def _pale_things(
    surface: Surface, raised: np.ndarray, glaze: np.ndarray, beyond_m: np.ndarray, floor: Floor
) -> tuple[np.ndarray, np.ndarray]:
    """Food of the dish's own colour, and all of that colour that is raised and is not the dish.

    A dish falls from its rim inwards and a mound does not, unless it is a part of the rim.
    """
    pale = raised & glaze
    if not pale.any():
        return pale, pale
    climbs = _climb_m(surface.height_m, beyond_m) > PALE_SD * floor.noise_m
    # Beside other food, half the width will do: it is a pale part of that.
    wide = layers.wider_than(pale & layers.wider_than(raised, PALE_WIDTH_M), PALE_WIDTH_M / 2)
    lip = layers.reaching(wide & (beyond_m > -LIP_M), beyond_m > -3 * CELL_M, cells=30)
    mounds = layers.reaching(wide & ~lip, climbs & layers.shrink(wide, 2 * CELL_M), cells=10)
    # So far within a raised patch, it is no halo.
    mounds |= pale & climbs & layers.shrink(raised, THIN_EDGE_M) & (beyond_m < -LIP_M)
    return layers.grow(mounds, 2 * CELL_M) & pale, pale & climbs & ~lip & (beyond_m < -3 * CELL_M)


def _climb_m(height_m: np.ndarray, beyond_m: np.ndarray) -> np.ndarray:
    """How far each cell lies above the lowest one on the straight way to it from the rim."""
    cells, seen = len(height_m), np.isfinite(height_m)
    smooth = np.where(seen & (beyond_m < -3 * CELL_M), layers.blur(height_m, seen, CELL_M) - 1, 0)
    polar = ((cells - 1) / 2, (cells - 1) / 2), cells * 0.71
    rays = cv2.warpPolar(smooth, (cells, 360), *polar, cv2.WARP_FILL_OUTLIERS)
    climb = rays - np.minimum.accumulate(rays[:, ::-1], axis=1)[:, ::-1]
    back = cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
    return np.where(smooth < 0, cv2.warpPolar(climb, (cells, cells), *polar, back), 0)


def _whole(food: np.ndarray, may_be: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Food with its pale and unseen spots filled, and the nearer half of its shadow."""
    border = np.ones_like(food)
    border[1:-1, 1:-1] = False
    enclosed = ~layers.reaching(~food, border)
    food = food | (enclosed & may_be & ~layers.reaching(enclosed & ~food, ~may_be, cells=10))
    return layers.nearest(food, known) & layers.grow(food, UNSEEN_M)
