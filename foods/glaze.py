"""Tell a dish from what is on it by its own colours, learnt from the picture at hand."""

import numpy as np

from . import layers
from .colour import SHADE_WEIGHT, distance
from .surface import CELL_M

RING_M = 0.004
LOW_M = 0.004  # a cell this near the lowest of its ring may be bare
WELL_M = 0.016  # no dish's well is higher above the table
HUE_RANGE = (0.018, 0.06)  # how far a glaze's hue may stray, at least and at most
DARKEST, BRIGHTEST = np.log(0.45), np.log(1.7)  # shade and highlight, against the usual
PALEST = 0.6  # the share of its hue that a glaze keeps in a sheen
MILK_RADIUS_M = 0.1  # wider dishes with a level inside are plates on glass or on a stand


def lowest_by_ring(height_m: np.ndarray, ring: np.ndarray, rings: int) -> np.ndarray:
    """For each ring a height near its lowest, made never to rise towards the centre."""
    ordered = np.sort(ring + np.clip(height_m, -0.1, 0.8).astype(float))
    counts = np.bincount(ring, minlength=rings)
    pick = np.minimum(np.cumsum(counts) - counts + counts // 10, len(ordered) - 1)
    low = np.where(counts >= 8, ordered[pick] - np.arange(rings), np.inf)
    low[-2:] = np.maximum(low[-2:], low[-3])  # the very edge curls down
    return np.minimum(np.minimum.accumulate(low[::-1])[::-1], np.quantile(height_m, 0.98))


def find_glaze(
    height_m: np.ndarray, tone: np.ndarray, reach: np.ndarray, radius_m: float, ground_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cells of the dish's colours (main glaze, band, well), and the main glaze's tone."""
    seen = (reach < 1 - CELL_M / radius_m) & np.isfinite(height_m) & np.isfinite(tone[..., 0])
    if not seen.any():
        return seen, np.zeros(3)
    rings = int(radius_m / RING_M)
    ring = np.minimum(reach * rings, rings - 1).astype(int)
    envelope_m = lowest_by_ring(height_m[seen], ring[seen], rings)
    low = seen & (height_m < envelope_m[ring] + LOW_M + np.gradient(envelope_m)[ring])
    # Soup is as low as anything in its rings. The wall above it is surely the dish.
    sure = (
        low & (reach > 0.6) & ((height_m < ground_m + WELL_M) | (height_m > envelope_m[0] + LOW_M))
    )
    sure = sure if sure.sum() > 30 else seen
    main, tolerance = _commonest(tone[sure], reach[sure] ** 2)
    # Gloss adds the lamp's white to a glaze, and deep shade greys it too.
    glaze = _matches(tone, main, tolerance, blend=main * (PALEST, PALEST, 1))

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
        elif envelope_m[index] < ground_m + WELL_M and _is_plain(ours, usual) and index > rings / 2:
            glaze |= _matches(tone, usual, HUE_RANGE[0]) & low
            inner_glaze = True

    if radius_m < MILK_RADIUS_M and envelope_m[0] > ground_m + 1.5 * WELL_M:
        level = seen & (reach < 0.7)
        if level.any() and layers.spread(height_m[level]) < LOW_M / 2:
            glaze &= (height_m > np.median(height_m[level]) + LOW_M) & (reach > 0.7)
    return glaze & (reach < 1), main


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
