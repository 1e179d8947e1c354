"""Tell a dish from what is on it by its own colours, learnt from the picture at hand."""

from dataclasses import dataclass

import numpy as np

from ..grid import layers
from ..grid.colour import GRAIN, SHADE_WEIGHT, distance, grain
from ..grid.surface import CELL_M

RING_M = 0.004
LOW_M = 0.004  # a cell this near the lowest of its ring may be bare
HIGHEST_WELL_M = 0.016  # no dish's well is higher above the table
HUE_RANGE = (0.018, 0.06)  # how far a glaze's hue may stray, at least and at most
DARKEST, BRIGHTEST = np.log(0.45), np.log(1.7)  # shade and highlight, against the usual
PALEST = 0.6  # the share of its hue that a glaze keeps in a sheen
BAND_M, BAND_REACH, BAND_ROUND = 0.024, 0.7, 0.65  # at most so wide; so far out; so far round
FILLED_M = 0.024  # a higher floor is food, unless the dish is on glass
BOWL_RADIUS_M = 0.09  # wider dishes with a level inside are plates on glass or on a stand


@dataclass(frozen=True)
class Glaze:
    exact: np.ndarray  # bool: the cells that have one of the dish's colours
    roughly: np.ndarray  # bool: those too, where gloss or shade may have greyed it
    tone: np.ndarray  # of the main glaze


def _lowest_by_ring(height_m: np.ndarray, ring: np.ndarray, rings: int) -> np.ndarray:
    """For each ring a height near its lowest, made never to rise towards the centre."""
    ordered = np.sort(ring + np.clip(height_m, -0.1, 0.8).astype(float))
    counts = np.bincount(ring, minlength=rings)
    pick = np.minimum(np.cumsum(counts) - counts + counts // 10, len(ordered) - 1)
    low = np.where(counts >= 8, ordered[pick] - np.arange(rings), np.inf)
    low[-2:] = np.maximum(low[-2:], low[-3])  # the very edge curls down
    return np.minimum(np.minimum.accumulate(low[::-1])[::-1], np.quantile(height_m, 0.98))


def find_glaze(
    height_m: np.ndarray, tone: np.ndarray, reach: np.ndarray, radius_m: float, ground_m: float
) -> Glaze:
    """The dish's colours: its main glaze, a band, and a well of another tone."""
    seen = (reach < 1 - CELL_M / radius_m) & np.isfinite(height_m) & np.isfinite(tone[..., 0])
    if not seen.any():
        return Glaze(seen, seen, np.zeros(3))
    rings = int(radius_m / RING_M)
    ring = np.minimum(reach * rings, rings - 1).astype(int)
    envelope_m = _lowest_by_ring(height_m[seen], ring[seen], rings)
    low = seen & (height_m < envelope_m[ring] + LOW_M + np.gradient(envelope_m)[ring])
    # Soup is as low as anything in its rings. The wall above it is surely the dish.
    well_m = ground_m + HIGHEST_WELL_M
    sure = low & (reach > 0.6) & ((height_m < well_m) | (height_m > envelope_m[0] + LOW_M))
    sure = sure if sure.sum() > 30 else seen
    main, tolerance = _commonest(tone[sure], reach[sure] ** 2)
    glaze = _matches(tone, main, tolerance)

    inner_glaze = False
    for index in range(1, rings):
        cells = seen & (ring == index)
        ours = tone[cells & low]
        if len(ours) < 0.3 * np.count_nonzero(cells) or not len(ours):
            continue
        usual = np.median(ours, axis=0)
        if _matches(usual, main, tolerance):
            inner_glaze = True
            continue
        shared = _matches(ours, usual, tolerance).sum() / np.count_nonzero(cells)
        if index > 0.7 * rings and inner_glaze and shared > 0.5:
            glaze |= (np.abs(ring - index) <= 1) & _matches(tone, usual, tolerance, blend=main)
        elif envelope_m[index] < well_m and _is_plain(ours, usual) and index > rings / 2:
            glaze |= _matches(tone, usual, HUE_RANGE[0]) & low
            inner_glaze = True

    glaze |= _band(tone, seen & ~glaze, reach, main, tolerance)
    filled = np.zeros_like(seen)
    if envelope_m[0] > ground_m + FILLED_M:
        filled = _filling(height_m, tone, glaze & seen, reach, radius_m)
    return Glaze(glaze & ~filled, (glaze | _washed_out(tone, main)) & ~filled, main)


def _band(
    tone: np.ndarray, unlike: np.ndarray, reach: np.ndarray, main: np.ndarray, tolerance: float
) -> np.ndarray:
    """A narrow stripe of one colour that runs round the dish, even if not at one height."""
    narrow = unlike & (reach > BAND_REACH) & ~layers.grow(layers.wider_than(unlike, BAND_M), CELL_M)
    core = layers.shrink(narrow, CELL_M)
    if not core.any():
        return core
    usual = np.median(tone[core], axis=0)
    rows, columns = np.nonzero(narrow & _matches(tone, usual, tolerance))
    angles = np.arctan2(rows - len(reach) / 2, columns - len(reach) / 2)
    if np.mean(np.histogram(angles, 48, (-np.pi, np.pi))[0] >= 4) < BAND_ROUND:
        return np.zeros_like(core)
    return unlike & (reach > BAND_REACH) & _matches(tone, usual, tolerance, blend=main)


def _filling(
    height_m: np.ndarray, tone: np.ndarray, glaze: np.ndarray, reach: np.ndarray, radius_m: float
) -> np.ndarray:
    """In a bowl, the food that was taken for glaze: heaped to the brim, or milk in white china."""
    inner = glaze & (reach < 0.75)
    if inner.sum() < 0.3 * (reach < 0.75).sum():
        return np.zeros_like(glaze)
    if grain(tone, inner) > GRAIN:
        return np.ones_like(glaze)
    level = layers.spread(layers.blur(height_m, inner, RING_M)[inner]) < LOW_M / 2
    wall = (height_m > np.median(height_m[inner]) + LOW_M) & (reach > 0.7)
    return ~wall & (level and radius_m < BOWL_RADIUS_M)


def _washed_out(tone: np.ndarray, glaze: np.ndarray) -> np.ndarray:
    """The tones that are a glaze's, greyed a little by gloss or by deep shade."""
    tolerance = max(HUE_RANGE[0], 0.15 * float(np.hypot(*glaze[:2])))
    return _matches(tone, glaze, tolerance, blend=glaze * (PALEST, PALEST, 1))


def may_be_sheen(tone: np.ndarray, glaze: np.ndarray) -> bool:
    """Whether a tone is the glaze's with the lamp's white added."""
    white = np.array([0, 0, glaze[2]])
    level = np.array([*tone[:2], glaze[2]])
    return bool(tone[2] > glaze[2] and _matches(level, glaze, HUE_RANGE[1], blend=white))


def _commonest(tone: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, float]:
    """The mode of some tones, and how far the hue strays round it."""
    step = max(1, len(tone) // 300)
    some = tone[::step]
    support = np.exp(-((distance(some[:, None], some) / 0.025) ** 2)) @ weight[::step]
    near = tone[distance(tone, some[np.argmax(support)]) < HUE_RANGE[1]]
    mode = np.median(near, axis=0)
    stray = np.quantile(np.hypot(*(near - mode)[:, :2].T), 0.7)
    return mode, float(np.clip(3 * stray, *HUE_RANGE))


def _matches(
    tone: np.ndarray, glaze: np.ndarray, tolerance: float, blend: np.ndarray | None = None
) -> np.ndarray:
    """Whether tones are a glaze's, in light or shade, or lie between it and `blend`."""
    gap = tone - glaze
    if blend is not None:
        span = blend - glaze
        gap = gap - np.clip(gap @ span / (span @ span + 1e-12), 0, 1)[..., None] * span
    shade = gap[..., 2] / SHADE_WEIGHT
    same_hue = gap[..., 0] ** 2 + gap[..., 1] ** 2 < tolerance**2
    return same_hue & (shade > DARKEST) & (shade < BRIGHTEST)


def _is_plain(tone: np.ndarray, usual: np.ndarray) -> bool:
    """Whether most cells are as even in colour as only a glaze is."""
    return bool(np.median(distance(tone, usual)) < HUE_RANGE[0] / 3)
