"""Foods from views all round them. Outlines carve their sides, and stereo finds their tops.

Either alone fails: outlines leave a tent over each food, and stereo, led by highlights and
shading, sinks into whatever is round and smooth.
"""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np
from scipy.ndimage import grey_closing, grey_opening, label

from ..grid import layers
from ..grid.surface import CELL_M, TALLEST_FOOD_M
from ..segment.appearance import appearance_of, split_foods
from ..segment.verdict import LIKELY
from .floor import find_floor
from .relief import ML_PER_M, STEP_M, Relief, Site, coarse, wider_than, window_of
from .sights import Grid, Sight

CARVED_RAD = np.radians(100)  # with views from less of a turn, a food's far side is open
# Standard deviations: as a share, with views from half a turn; of the scale; and of an outline.
CARVING_SD, SCALE_SD, OUTLINE_SD_M = 0.03, 0.008, 0.0002
STRAY = 0.15  # of the space that all other outlines keep: one that cuts this much is wrong
BALLS_M = (0.008, 0.011, 0.015, 0.02)
PAIR_RAD = np.radians(32)  # views further apart see too unlike a texture
WINDOW_M = 0.0015
BETTER = 0.2, 0.4  # than the rounded outlines' match: stereo begins to count, and counts fully
FILLED = 0.96, 0.985  # of its outlines: a piece's stereo begins to count, and counts fully
THINNEST_M, NARROWEST_M = 0.002, 0.005


def carve(site: Site, sights: Sequence[Sight]) -> tuple[Relief, dict[int, np.ndarray]]:
    """The foods, numbered from 1, and the appearance of each."""
    window, grid = _space(site, sights)
    hull = hull_of(sights, grid)
    floor_m, floor_sd_m = find_floor(site, sights, grid, site.reach[window], hull)
    hull &= grid.z_m[:, None, None] > floor_m[window] - STEP_M / 2
    hull = _resting(hull, grid.z_m[:, None, None] < floor_m[window] + NARROWEST_M)
    bottom_m, top_m, solid = floor_m.copy(), floor_m.copy(), np.zeros(floor_m.shape, bool)
    solid[window] = wider_than(hull.sum(axis=0) * STEP_M >= THINNEST_M, NARROWEST_M)
    lowest_m, top_m[window] = span_of(hull, grid)
    bottom_m[window] = np.maximum(lowest_m, floor_m[window])
    top_m = _rounded(np.where(solid, top_m, floor_m), solid)
    matched_m = top_m.copy()
    matched_m[window] = by_stereo(sights, grid, hull, top_m[window])
    top_m += _filling(site, sights, solid, bottom_m, top_m, matched_m) * (matched_m - top_m)
    solid &= top_m > bottom_m
    bottom_m, top_m = (np.where(solid, each, floor_m) for each in (bottom_m, top_m))
    food, appearances = _foods(site, sights, solid, top_m)
    return Relief(site, floor_m, floor_sd_m, food, bottom_m, top_m), appearances


def carving_sd_ml(relief: Relief, food_id: int, arc_rad: float) -> float:
    own, ml = relief.food == food_id, relief.ml(food_id)
    resting = own & (relief.bottom_m < relief.floor_m + STEP_M)
    sides = np.hypot(*np.gradient(relief.thickness_m * own, STEP_M)).sum()
    shape_sd = CARVING_SD * max(np.pi / arc_rad, 1) ** 2 * (1 + relief.is_in_pieces(food_id))
    spread_m = relief.floor_sd_m[resting].sum(), OUTLINE_SD_M * sides
    return float(
        np.linalg.norm([shape_sd * ml, 3 * SCALE_SD * ml, *np.multiply(spread_m, ML_PER_M)])
    )


def grid_over(
    site: Site, cells: np.ndarray, heights_m: np.ndarray
) -> tuple[tuple[slice, slice], Grid]:
    """The window that holds some cells, and the points above it between these heights."""
    window = window_of(cells, 4 * WINDOW_M)
    z_m = np.arange(heights_m.min(), heights_m.max() + STEP_M, STEP_M)
    return window, Grid(z_m, site.axis_m[window[0]], site.axis_m[window[1]])


def match_of(sights: Sequence[Sight], grid: Grid) -> np.ndarray:
    """How well neighbouring views agree on the food's texture round each point, from -1 to 1."""
    cuts = [sight.slices(sight.picture.textures[0], grid) for sight in sights]
    product, energy = np.zeros((2, *grid.shape), np.float32)
    apart_rad = _apart_rad(sights)
    pairs = (apart_rad < PAIR_RAD) | (apart_rad == apart_rad.min(axis=0))
    for one, other in np.argwhere(np.triu(pairs | pairs.T, 1)):
        product += cuts[one] * cuts[other]
    counts = (pairs | pairs.T).sum(axis=0)
    for cut, count in zip(cuts, counts.tolist(), strict=True):
        energy += count / 2 * cut**2

    least = np.float32(counts.sum() / 20)  # where there is no texture, there is no match
    return np.array([_blur(a) / (_blur(b) + least) for a, b in zip(product, energy, strict=True)])


def by_stereo(
    sights: Sequence[Sight], grid: Grid, allowed: np.ndarray, expected_m: np.ndarray
) -> np.ndarray:
    """The expected heights, but for where the views agree much better on others."""
    match = match_of(sights, grid)
    best = np.where(allowed, match, -1).argmax(axis=0)
    found_m = cv2.medianBlur(grid.z_m[best].astype(np.float32), 5)
    there, here = (
        np.take_along_axis(match, np.searchsorted(grid.z_m[:-1], each - STEP_M / 2)[None], 0)[0]
        for each in (found_m, expected_m)
    )
    solid = allowed.any(axis=0)
    share = _blur(np.asarray(solid, np.float32), 2).clip(1e-3)
    better = _blur(np.where(solid, there - here, 0), 2) / share
    trust = np.interp(better, BETTER, (0, 1)) * solid
    return expected_m + trust * (found_m - expected_m)


def _filling(
    site: Site, sights: Sequence[Sight], solid: np.ndarray, *heights_m: np.ndarray
) -> np.ndarray:
    """How far each piece, from its bottom to a new top, fills the outlines as its old top did."""
    bottom, old, new = map(site.points_m, heights_m)
    count, pieces = cv2.connectedComponents(solid.view(np.uint8))

    def area(sight: Sight, own: np.ndarray, top: np.ndarray) -> float:
        pixels = np.dstack(sight.pixels(np.stack([bottom[own], top[own]]))).reshape(-1, 2)
        return cv2.contourArea(cv2.convexHull(pixels))

    shares = [
        np.median([area(each, own, new) / area(each, own, old) for each in sights])
        for own in (pieces == number for number in range(1, count))
    ]
    return np.take(np.interp([1, *shares], FILLED, (0, 1)), np.asarray(pieces, int))


def _apart_rad(sights: Sequence[Sight]) -> np.ndarray:
    """Between each two; a view is far from itself."""
    directions = np.array([sight.camera.direction for sight in sights])
    return np.arccos((directions @ directions.T).clip(-1, 1)) + np.pi * np.eye(len(sights))


def _blur(layer: np.ndarray, windows: float = 1) -> np.ndarray:
    return cv2.GaussianBlur(layer, (0, 0), windows * WINDOW_M / STEP_M)


def _space(site: Site, sights: Sequence[Sight]) -> tuple[tuple[slice, slice], Grid]:
    """All that the foods may fill, from a rough look at a few levels."""
    lowest_m = site.floor_m[0] - 2 * site.floor_m[1]
    rough = Grid(np.arange(lowest_m, TALLEST_FOOD_M, 6 * STEP_M), site.axis_m, site.axis_m)
    hull = hull_of(sights, rough) & (site.reach < 1.1)
    top_m = rough.z_m[hull.any(axis=(1, 2))].max(initial=site.rim_m or 0) + 6 * STEP_M
    return grid_over(site, hull.any(axis=0) | (site.reach < 0.1), np.array([lowest_m, top_m]))


def hull_of(sights: Sequence[Sight], grid: Grid, dissent: int = 0) -> np.ndarray:
    """The points that lie within every outline, or all but so many."""
    outside = [sight.slices(sight.picture.outline, grid, None) < LIKELY for sight in sights]
    votes = np.sum(outside, axis=0, dtype=np.uint8)
    alone, kept = votes == 1, max(np.count_nonzero(votes == 0), 1)
    backed = (_apart_rad(sights) < PAIR_RAD).sum(axis=0) > 1  # a lone view should cut much
    for each in compress(outside, backed & (not dissent)):
        if np.count_nonzero(alone & each) > STRAY * kept:
            votes -= each
    return np.asarray(votes <= dissent)


def span_of(solid: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The bottom and the top of each column that has any points."""
    lowest, highest = solid.argmax(axis=0), len(solid) - 1 - solid[::-1].argmax(axis=0)
    return grid.z_m[lowest] - STEP_M / 2, grid.z_m[highest] + STEP_M / 2


def _resting(hull: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Without what floats, where the outlines of different foods happen to cross."""
    label(hull, output=(parts := np.zeros(hull.shape, np.int32)))
    hull = np.isin(parts, np.unique(parts[low & hull]))
    left = np.logical_or.accumulate(hull, axis=0) & ~hull
    return hull & ~np.logical_or.accumulate(left, axis=0)


def _rounded(top_m: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Without the tents: only what a ball as wide as the food can reach from below."""
    start_m = grey_closing(coarse(top_m), round(2 * NARROWEST_M / CELL_M))  # a chink is no side
    sunk_m = np.zeros_like(start_m)
    for radius_m in BALLS_M:
        steps = np.arange(-(count := int(radius_m / CELL_M)), count + 1) * CELL_M
        under_m2 = radius_m**2 - steps**2 - steps[:, None] ** 2
        opened_m = grey_opening(
            start_m, footprint=under_m2 > 0, structure=np.sqrt(under_m2.clip(0))
        )
        fits = layers.wider_than(coarse(solid) > 0.5, 2.1 * radius_m)
        sunk_m = np.where(layers.shrink(fits, CELL_M), start_m - opened_m, sunk_m)
    return top_m - cv2.resize(sunk_m, top_m.shape) * solid


def _foods(
    site: Site, sights: Sequence[Sight], solid: np.ndarray, top_m: np.ndarray
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    points_m, some = site.points_m(top_m), sights[:: max(len(sights) // 4, 1)]
    vectors = np.sum([s.picture.masks.appearance_at(*s.pixels(points_m)) for s in some], axis=0)
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    colour = cv2.remap(some[0].picture.rgb, *some[0].pixels(points_m), cv2.INTER_LINEAR)
    food = split_foods(solid, vectors, colour, round(2 * NARROWEST_M / STEP_M))
    return food, {int(n): appearance_of(vectors[food == n]) for n in np.unique(food[solid])}
