"""What stands on a dish's floor: which of it is food, and which food."""

import cv2
import numpy as np

from . import layers
from .colour import SAME_FOOD, describe, distance, tones
from .surface import CELL_M, Layout, Surface

CLUSTERS = 12  # more colours than any plate has foods
NARROWEST_M = 0.010  # a narrower strip on a food is its crust, garnish or shade
SMALLEST_M2 = 2.5e-4  # a smaller part that touches another food belongs to it
WHOLE_M = 0.025  # taller things are whole fruits and the like, not pieces
GREY = 0.03  # the largest hue of steel, paper or cloth
CUTLERY_WIDTH_M, CUTLERY_LENGTH_M = 0.036, 0.05  # a spoon's bowl; the least that lies on a dish
NAPKIN_M2 = 25e-4
OVER_THE_RIM = 0.25  # no food has more of itself outside its dish


def is_food(surface: Surface, layout: Layout, patch: np.ndarray) -> bool:
    """Whether a patch that stands on a dish is food, and not cutlery or a napkin."""
    tone = describe(surface, layers.shrink(patch, CELL_M) if patch.sum() > 100 else patch)
    if np.isnan(tone[0]):
        return False
    bare = layout.inside & ~patch & (layout.food == 0) & ~layout.clutter
    hue = tone[:2] - _white(describe(surface, bare))
    if (patch & ~layers.grow(layout.inside, 0.004)).sum() > OVER_THE_RIM * patch.sum():
        return False
    # White foods are all a little yellow, and the few blue ones are small and round.
    if hue[1] > GREY / 2 or hue[0] > GREY:
        return True
    rows, columns = np.nonzero(patch)
    length_m = max(cv2.minAreaRect(np.column_stack([columns, rows]).astype(np.float32))[1]) * CELL_M
    width_m = 2 * cv2.distanceTransform(patch.astype(np.uint8), cv2.DIST_L2, 3).max() * CELL_M
    area_m2 = len(rows) * CELL_M**2
    if length_m > CUTLERY_LENGTH_M and width_m < CUTLERY_WIDTH_M and area_m2 < length_m**2 / 3.5:
        return False
    return not (area_m2 > NAPKIN_M2 and _is_plain(surface, patch))


def split_foods(surface: Surface, patch: np.ndarray) -> np.ndarray:
    """Number the foods in a patch from 1, largest first. Pieces that look alike are one food."""
    coloured = patch & (surface.colour.sum(2) > 0)
    core = coloured & layers.shrink(patch, CELL_M)  # an edge cell's colour is mixed with the dish's
    core |= coloured & ~layers.reaching(patch, core)
    if core.sum() < CLUSTERS:
        return patch.astype(np.int32)
    tone = layers.blur(tones(surface.colour), core, CELL_M)
    kinds = np.zeros(patch.shape, np.int32)
    kinds[core] = _cluster(tone[core]) + 1
    parts = _join_smooth(_parts(kinds, patch), tone, core, surface.height_m)
    foods = _group(parts, tone, core, surface.height_m)[parts]
    order = np.argsort(-np.bincount(foods[patch]), kind="stable")
    return np.where(patch, np.argsort(order)[foods * patch] + 1, 0).astype(np.int32)


def _white(glaze: np.ndarray) -> np.ndarray:
    """The hue of white under this light: the glaze's, if that is nearly white."""
    return glaze[:2] if np.hypot(*glaze[:2]) < 2 * GREY else np.zeros(2)


def _is_plain(surface: Surface, patch: np.ndarray) -> bool:
    """Whether a patch lacks the grain that food has."""
    core = layers.shrink(patch, 2 * CELL_M) & np.isfinite(surface.height_m)
    if not core.any():
        return False
    brightness = np.log(surface.colour.sum(2) + 1)
    return layers.spread((brightness - layers.blur(brightness, core, 2 * CELL_M))[core]) < 0.02


def _cluster(tone: np.ndarray) -> np.ndarray:
    """Many small clusters of tones, joined while their centres look like one food."""
    some = tone[:: max(1, len(tone) // 1500)]
    start = np.argsort(np.argsort(some @ np.array([1.0, 1.0, -1.0]))) * CLUSTERS // len(some)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 12, 0.0)
    _, _, centres = cv2.kmeans(
        some, CLUSTERS, start.astype(np.int32)[:, None], stop, 1, cv2.KMEANS_USE_INITIAL_LABELS
    )
    labels = distance(tone[:, None], centres).argmin(1)
    sizes, group = np.bincount(labels, minlength=CLUSTERS) + 1e-6, np.arange(CLUSTERS)
    while len(alive := np.unique(group)) > 1:
        gaps = distance(centres[alive, None], centres[alive]) + np.eye(len(alive))
        a, b = alive[list(np.unravel_index(gaps.argmin(), gaps.shape))]
        if gaps.min() > 0.7 * SAME_FOOD:
            break
        centres[a] = np.average(centres[[a, b]], axis=0, weights=sizes[[a, b]])
        sizes[a], group[group == b] = sizes[a] + sizes[b], a
    return group[labels]


def _parts(kinds: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """Number the stretches of one colour from 1. Narrow and small ones join what they touch."""
    parts, count = np.zeros_like(kinds), 0
    for kind in np.unique(kinds[kinds > 0]):
        for solid in layers.islands(layers.wider_than(kinds == kind, NARROWEST_M), SMALLEST_M2):
            parts[solid] = count = count + 1
    for island in layers.islands(patch):
        if parts[island].any():
            parts[island] = layers.nearest(parts, island & (parts > 0))[island]
        elif kinds[island].any():
            parts[island] = count = count + 1
    return layers.nearest(parts, parts > 0) * patch


def _join_smooth(
    parts: np.ndarray, tone: np.ndarray, core: np.ndarray, height_m: np.ndarray
) -> np.ndarray:
    """Join parts that meet on one bulge, with no crease between: the two cheeks of an apple."""
    seen, ring = np.isfinite(height_m), np.ones((3, 3), np.uint8)
    bulging = layers.blur(height_m, seen, CELL_M) > layers.blur(height_m, seen, 0.005)
    joined = np.arange(parts.max() + 1)
    higher = cv2.dilate(parts.astype(np.float32), ring).astype(int)
    meeting = (parts > 0) & (higher > parts)
    for a, b in set(zip(parts[meeting].tolist(), higher[meeting].tolist(), strict=True)):
        one, other = parts == a, parts == b
        seam = layers.grow(one, CELL_M) & layers.grow(other, CELL_M) & seen & (parts > 0)
        smaller = min(one.sum(), other.sum())
        if seam.sum() < 1.5 * np.sqrt(smaller) or bulging[seam].mean() < 0.8:
            continue
        gap = distance(*(np.median(tone[cells & core], axis=0) for cells in (one, other)))
        if gap < 2.5 * SAME_FOOD or smaller * CELL_M**2 < 3 * SMALLEST_M2:
            joined[joined == joined[b]] = joined[a]
    return np.unique(joined, return_inverse=True)[1][parts]


def _group(
    parts: np.ndarray, tone: np.ndarray, core: np.ndarray, height_m: np.ndarray
) -> np.ndarray:
    """For each part's number, that of a part which stands for its food."""
    count, seen = parts.max() + 1, np.isfinite(height_m) & (parts > 0)
    area_m2 = np.bincount(parts.ravel()) * CELL_M**2
    usual, top_m = np.zeros((count, 3)), np.zeros(count)
    for part in range(1, count):
        cells = parts == part
        usual[part] = np.median(tone[cells & core], axis=0)
        top_m[part] = np.max(height_m[cells & seen], initial=0)
    top_m -= np.min(height_m[seen], initial=top_m.max())
    # An apple and a strawberry share a colour. Pieces of one food also share a size.
    tall = top_m > WHOLE_M
    unlike = (top_m[:, None] > 1.3 * top_m) & (area_m2[:, None] > 2 * area_m2) & tall
    unlike |= unlike.T
    group = np.arange(count)
    while len(alive := np.unique(group[1:])) > 1:
        pairs = np.ix_(alive, alive)
        # A crumb's colour is partly the dish's, so it is given more room.
        room = 1 + (SMALLEST_M2 / np.minimum(area_m2[:, None], area_m2)[pairs]) ** 2
        room *= np.where(unlike[pairs], 0.4, 1)
        gaps = distance(usual[alive, None], usual[alive]) / (SAME_FOOD * room) + np.eye(len(alive))
        if gaps.min() >= 1:
            break
        a, b = sorted(alive[list(divmod(gaps.argmin(), len(alive)))], key=lambda p: -area_m2[p])
        usual[a] = np.average(usual[[a, b]], axis=0, weights=area_m2[[a, b]])
        area_m2[a], group[group == b] = area_m2[a] + area_m2[b], a
    return group
