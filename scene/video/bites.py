"""What is left of a dish's foods after a bite: by one view's guess, or as several measure it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..grid import layers
from ..segment.head import DISH, FOOD, OTHER
from ..segment.verdict import LIKELY
from .carving import NARROWEST_M, THINNEST_M, grid_over, hull_of, span_of
from .depths import fused_top
from .guessing import dome_m
from .relief import STEP_M, Relief, grown, wider_than
from .sights import Sight

SKIRT_M = 0.004  # a change's edge is too faint to show
PIT_DEPTH = 0.45  # of its width: a spoon's scoop
HEAPED_M = 0.012  # how far food may be pushed up on a heap
CLEAR_M = 0.003  # a smaller difference between two measurements is their noise


def is_covered(relief: Relief, cells: np.ndarray, sight: Sight) -> bool:
    """Whether something lies there that is neither food nor dish. A bare table is neither, too."""
    other = sight.chances(relief.site, relief.drape_m)[..., OTHER] > LIKELY
    return bool(other[cells].mean() > LIKELY and not relief.site.is_bare_table)


def newly_food(relief: Relief, sight: Sight) -> np.ndarray:
    """The cells that were bare, and now show food."""
    food = sight.chances(relief.site, relief.drape_m)[..., FOOD] > LIKELY
    bare = ~grown(relief.food > 0, SKIRT_M) & relief.in_sight(sight.camera.eye_m)
    return wider_than(food & bare, 2 * SKIRT_M)


def by_one_view(before: Relief, altered: np.ndarray, sight: Sight) -> tuple[Relief, np.ndarray]:
    """What shows the dish has gone, and the rest is a pit, whose cells are given too."""
    site, food, pieces = before.site, before.food > 0, before.pieces

    def bare(height_m: np.ndarray) -> np.ndarray:
        chances = sight.chances(site, height_m)
        return chances[..., DISH] + chances[..., OTHER] * site.is_bare_table > LIKELY

    gone = bare(before.drape_m)
    if not before.is_guessed:
        gone = gone & pieces | bare(before.bottom_m)
    gone &= food & grown(altered, SKIRT_M)
    gone = layers.reaching(gone, wider_than(gone & altered, NARROWEST_M))
    gone |= _slivers(food, gone)
    pit = wider_than(altered & food & ~gone, 2 * SKIRT_M)
    pit = layers.reaching(pit, pit & ~grown(gone & pieces, 2 * SKIRT_M))  # else it is the cut face
    scoop = grown(pit, SKIRT_M / 2) & food | layers.reaching(gone | pit, pit)
    dug_m = PIT_DEPTH * dome_m(scoop) * food
    after = _without(replace(before, top_m=np.maximum(before.top_m - dug_m, before.bottom_m)), gone)
    if before.is_guessed:  # where a scoop is deeper than the guess at its food, the rest is thinner
        rest_m = after.thickness_m * np.isin(after.food, before.food[scoop])
        short_m = (dug_m - (before.thickness_m - after.thickness_m)).clip(0).sum()
        after = replace(
            after, top_m=after.top_m - rest_m * min(short_m / max(rest_m.sum(), 1e-6), 0.5)
        )
    return after, scoop & ~gone


def by_many_views(before: Relief, cells: np.ndarray, sights: Sequence[Sight]) -> Relief:
    """These cells as the outlines now leave them and, on a heap, as stereo finds them."""
    cells = cells & (before.food > 0)
    if not cells.any():
        return before
    heights_m = np.array(
        [before.floor_m[cells].min() - STEP_M, before.top_m[cells].max() + HEAPED_M]
    )
    window, grid = grid_over(before.site, cells, heights_m)
    z_m, heap = grid.z_m[:, None, None], ~before.pieces[window] & (before.food[window] > 0)
    bottom_m, top_m = before.bottom_m[window], before.top_m[window]
    hull = hull_of(sights, grid, dissent=1) & (z_m > bottom_m - STEP_M / 2)
    solid = hull & (z_m < top_m + STEP_M / 2)
    foot = solid & (z_m < bottom_m + 2 * THINNEST_M)  # a heap does not float
    gone, after = (
        np.zeros_like(cells),
        replace(before, bottom_m=before.bottom_m.copy(), top_m=before.top_m.copy()),
    )
    gone[window] = (solid.sum(axis=0) * STEP_M < THINNEST_M) | heap & ~foot.any(axis=0)
    lowest_m, highest_m = span_of(solid, grid)
    after.bottom_m[window] = np.where(heap, bottom_m, np.maximum(bottom_m, lowest_m))
    after.top_m[window] = carved_m = np.minimum(top_m, highest_m)
    if (heap & cells[window]).any():
        found_m = fused_top(sights, grid, hull & heap & (z_m < top_m + HEAPED_M), carved_m)
        heaped = grown(wider_than(found_m > top_m + CLEAR_M, HEAPED_M), SKIRT_M)
        after.top_m[window] = np.where(heaped, found_m, np.minimum(found_m, top_m + STEP_M))
    gone &= cells
    gone |= _slivers(before.food > 0, wider_than(gone, NARROWEST_M))
    return before.patched(cells, _without(after, gone))


def differences(before: Relief, after: Relief) -> list[np.ndarray]:
    """The separate regions in which two reliefs clearly differ, each with its skirt."""
    apart = np.abs(after.thickness_m - before.thickness_m) > CLEAR_M
    cores = wider_than(apart, 2 * SKIRT_M)
    return layers.islands(grown(cores, 1.5 * SKIRT_M)) if cores.any() else []


def _slivers(food: np.ndarray, gone: np.ndarray) -> np.ndarray:
    """What an outline that is a little off leaves behind of a piece that has gone."""
    return food & grown(gone, 2 * SKIRT_M) & ~wider_than(food & ~gone, 2 * SKIRT_M)


def _without(relief: Relief, gone: np.ndarray) -> Relief:
    floor_m = relief.floor_m
    return relief.patched(
        gone, replace(relief, food=0 * relief.food, bottom_m=floor_m, top_m=floor_m)
    )
