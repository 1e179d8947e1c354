"""What stands on a dish's floor: which of it is food, and which food."""

import cv2
import numpy as np

from ..grid import layers
from ..grid.colour import GRAIN, SAME_FOOD, describe, distance, grain, tones
from ..grid.surface import CELL_M, Layout, Surface

CLUSTERS = 12  # more colours than any plate has foods
NARROWEST_M = 0.010  # a narrower strip on a food is its crust, garnish or shade
SMALLEST_M2 = 2.5e-4  # a smaller part that touches another food belongs to it
WHOLE_M = 0.025  # taller things are whole fruits and the like, not pieces
GREY = 0.03  # the largest hue of steel, paper or cloth
CUTLERY_WIDTH_M, CUTLERY_LENGTH_M = 0.036, 0.05  # a spoon's bowl; the least that lies on a dish
CUP_M = 0.055  # the height of a small cup
NAPKIN_M2 = 25e-4
OVER_THE_RIM = 0.25  # no food has more of itself outside its dish
PALE = 100  # of 255; blue foods are darker than blue cloth
SPECK = 0.07  # of a food's area: a part of it this small is a highlight or a garnish
BULGING = 0.8  # the share of a seam that is convex, if there is no crease in it
PIECE_EDGE, HEAP_EDGE = 0.55, 0.4  # an edge's height over the top's: at least, and at most
OTHER_SIZE, OTHER_FORM = 0.01, 0.45  # what is left of `SAME_FOOD` between parts that differ so


def is_food(surface: Surface, layout: Layout, patch: np.ndarray) -> bool:
    """Whether a patch that stands on a dish is food, and not cutlery, a napkin or a cup."""
    coloured = patch & (surface.colour.sum(2) > 0)
    if (patch & ~layers.grow(layout.inside, 0.004)).sum() > OVER_THE_RIM * patch.sum():
        return False
    if find_cups((surface.height_m - layout.floor_m) * patch).sum() > patch.sum() / 2:
        return False
    if not coloured.any():
        return True
    bare = layout.inside & ~patch & (layout.food == 0) & ~layout.clutter
    core = coloured & layers.shrink(patch, CELL_M)
    core = core if core.sum() > 20 else coloured
    tone = tones(surface.colour)
    red, yellow = (tone[core][:, :2] - _white(describe(surface, bare))).T
    # White foods are all a little yellow, and the few blue ones are small or dark.
    warm = np.mean((yellow > GREY / 2) | (red > GREY))
    if warm > 0.5:
        return True
    if _is_slender(patch):
        return False
    bluish = np.median(yellow) < -GREY / 3 and np.median(surface.colour[core]) > PALE
    like_cloth = bluish or grain(tone, layers.shrink(core, CELL_M)) < GRAIN
    return not (like_cloth and warm < 0.1 and patch.sum() * CELL_M**2 > NAPKIN_M2)


def find_cups(above_m: np.ndarray) -> np.ndarray:
    """The cells of whatever ends in an empty ring, and is high for its width."""
    cups, tall = np.zeros(above_m.shape, np.uint8), above_m > CUP_M
    for island in layers.islands(layers.grow(tall, 0.004), SMALLEST_M2):
        top_m = np.quantile(above_m[island & tall], 0.95)
        top = np.argwhere(island & (above_m > top_m - 0.008))[:, ::-1].astype(np.float32)
        (x, y), radius = cv2.minEnclosingCircle(top)
        in_ring = np.hypot(*(top - (x, y)).T) > 0.7 * radius
        narrow = CUP_M / 3 < radius * CELL_M < top_m / 1.6
        if narrow and in_ring.mean() > 0.9 and len(top) > 3 * radius:
            cv2.circle(cups, (round(x), round(y)), round(radius) + 2, 1, cv2.FILLED)
    return cups > 0


def _is_slender(patch: np.ndarray) -> bool:
    points = np.argwhere(patch).astype(np.float32)
    length_m = max(cv2.minAreaRect(points)[1]) * CELL_M
    width_m = 2 * cv2.distanceTransform(patch.astype(np.uint8), cv2.DIST_L2, 3).max() * CELL_M
    long = length_m > CUTLERY_LENGTH_M and len(points) * CELL_M**2 < length_m**2 / 3.5
    return bool(long and width_m < CUTLERY_WIDTH_M)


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
        if seam.sum() < 1.5 * np.sqrt(smaller):
            continue
        speck = smaller < SPECK * max(one.sum(), other.sum())
        if not speck and bulging[seam].mean() < BULGING:
            continue
        gap = distance(*(np.median(tone[cells & core], axis=0) for cells in (one, other)))
        if gap < 2.5 * SAME_FOOD or smaller * CELL_M**2 < 3 * SMALLEST_M2:
            joined[joined == joined[b]] = joined[a]
    return np.unique(joined, return_inverse=True)[1][parts]


def _group(
    parts: np.ndarray, tone: np.ndarray, core: np.ndarray, height_m: np.ndarray
) -> np.ndarray:
    """For each part's number, that of a part which stands for its food."""
    count = parts.max() + 1
    area_m2 = np.bincount(parts.ravel()) * CELL_M**2
    usual = np.array([np.median(tone[core & (parts == max(p, 1))], axis=0) for p in range(count)])
    island = np.zeros(count, int)
    island[parts] = cv2.connectedComponents((parts > 0).astype(np.uint8))[1]
    touching = island[:, None] == island
    akin = _akin_in_form(parts, height_m, area_m2, touching)
    group = np.arange(count)
    while len(alive := np.unique(group[1:])) > 1:
        pairs = np.ix_(alive, alive)
        # A crumb's colour is partly the dish's, so it is given more room.
        room = 1 + (SMALLEST_M2 / np.minimum(area_m2[:, None], area_m2)[pairs]) ** 2
        room *= akin[pairs]
        gaps = distance(usual[alive, None], usual[alive]) / (SAME_FOOD * room) + np.eye(len(alive))
        if gaps.min() >= 1:
            break
        a, b = sorted(alive[list(divmod(gaps.argmin(), len(alive)))], key=lambda p: -area_m2[p])
        usual[a] = np.average(usual[[a, b]], axis=0, weights=area_m2[[a, b]])
        area_m2[a], group[group == b] = area_m2[a] + area_m2[b], a
    return group


def _akin_in_form(
    parts: np.ndarray, height_m: np.ndarray, area_m2: np.ndarray, touching: np.ndarray
) -> np.ndarray:
    """For each pair of parts 1, or less if their forms speak against their being one food."""
    seen, food = np.isfinite(height_m), parts > 0
    skirt = seen & food & ~layers.shrink(food & layers.grow(seen, CELL_M), 2 * CELL_M)
    around = seen & layers.grow(food, 0.008) & ~food
    base_m = np.quantile(height_m[around], 0.25) if around.any() else 0.0
    top_m, edge_m = np.full((2, len(area_m2)), np.nan)
    for part in np.unique(parts[skirt]):
        top_m[part] = np.quantile(height_m[seen & (parts == part)], 0.95) - base_m
        edge_m[part] = np.median(height_m[skirt & (parts == part)]) - base_m
    # A heap runs down to the floor, and a piece ends in a cliff: beans and a sausage.
    is_piece = edge_m > PIECE_EDGE * top_m
    is_heap = (edge_m < HEAP_EDGE * top_m) & (area_m2 > 8 * SMALLEST_M2)
    mixed = is_heap[:, None] & is_piece & (area_m2 > 2 * SMALLEST_M2)
    # Pieces of one food are of one size: an apple and a strawberry are not.
    dwarfed = (top_m[:, None] > 1.4 * top_m) & (area_m2[:, None] > 2 * area_m2) & (top_m > WHOLE_M)
    dwarfed &= is_piece & is_piece[:, None]
    akin = np.where(dwarfed | dwarfed.T, OTHER_SIZE, np.where(mixed | mixed.T, OTHER_FORM, 1))
    return np.where(touching, 1, akin)  # within a pile, a part's form says little
