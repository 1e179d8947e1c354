"""Filters for layers of cells, in metres, that respect cells with no value."""

import cv2
import numpy as np
from numba import njit

from ..scales import CLEAR_M, FINGER_M, SPECK_CELLS
from .surface import CELL_M


def grow(mask: np.ndarray, radius_m: float, cell_m: float = CELL_M) -> np.ndarray:
    return _dilate(np.ascontiguousarray(mask, bool), round(radius_m / cell_m))


@njit(cache=True, nogil=True)
def _dilate(mask: np.ndarray, radius: int) -> np.ndarray:
    """By a disc, in time that grows with its radius. OpenCV's grows with its area."""
    rows, columns = mask.shape
    # How far up or down its column each cell is from the mask, with a margin at the sides.
    away = np.full((rows + 2, columns + 2 * radius), radius + 1, np.uint8)
    for i in range(rows):
        above, here = away[i, radius:], away[i + 1, radius:]
        for j in range(columns):
            here[j] = np.uint8(0) if mask[i, j] else min(here[j], np.uint8(above[j] + 1))
    for i in range(rows, 0, -1):
        below, here = away[i + 1, radius:], away[i, radius:]
        for j in range(columns):
            here[j] = min(here[j], np.uint8(below[j] + 1))
    flat, grown = away.ravel(), np.zeros((rows, away.shape[1]), np.bool_)
    for right in range(-radius, radius + 1):
        reach = np.uint8(np.sqrt(radius * (radius + 1) - right * right))
        shifted, hit = flat[away.shape[1] + radius + right :], grown.ravel()
        for cell in range(len(hit)):
            hit[cell] |= shifted[cell] <= reach
    return grown[:, :columns].copy()


def shrink(mask: np.ndarray, radius_m: float, cell_m: float = CELL_M) -> np.ndarray:
    return ~grow(~mask, radius_m, cell_m)


def closed(mask: np.ndarray, radius_m: float) -> np.ndarray:
    """With the gaps filled that a disc of this radius cannot enter."""
    return shrink(grow(mask, radius_m), radius_m)


def wider_than(mask: np.ndarray, width_m: float, cell_m: float = CELL_M) -> np.ndarray:
    """The parts of a mask into which a disc of this diameter fits."""
    radius_m = (width_m - cell_m) / 2
    return grow(shrink(mask, radius_m, cell_m), radius_m, cell_m)


def spikes(height_m: np.ndarray) -> np.ndarray:
    """Specks that float far above all around them: false depth, or the edge of a hand."""
    height_m = np.nan_to_num(height_m).astype(np.float32)
    high = height_m - cv2.medianBlur(height_m, 5) > 2 * FINGER_M
    return high & ~reaching(grow(high, CELL_M), high, SPECK_CELLS)  # a thin wall goes on


def without_specks(mask: np.ndarray) -> np.ndarray:
    """Without the strips along which an edge flickers."""
    return wider_than(mask, CLEAR_M)


def islands(mask: np.ndarray, smallest_m2: float = 0.0) -> list[np.ndarray]:
    """A mask for each connected part."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    areas_m2 = np.bincount(labels[mask > 0], minlength=count) * CELL_M**2
    return [labels == label for label in range(1, count) if areas_m2[label] >= smallest_m2]


def reaching(mask: np.ndarray, seeds: np.ndarray, cells: int = 1) -> np.ndarray:
    """The connected parts of a mask that hold at least so many seed cells."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    return (np.bincount(labels[seeds & mask], minlength=count) >= cells)[labels.astype(int)]


def blur(values: np.ndarray, known: np.ndarray, sigma_m: float) -> np.ndarray:
    """A Gaussian mean of the known cells; 0 far from any."""
    weight = known.astype(np.float32)
    if values.ndim == 3:
        weight = np.dstack([weight] * values.shape[2])
    total = np.where(weight > 0, values, 0).astype(np.float32)
    total, weight = (cv2.GaussianBlur(a, (0, 0), sigma_m / CELL_M) for a in (total, weight))
    return total / np.maximum(weight, 1e-6)


def fill(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known cells as they are, and the rest interpolated from them by a pyramid."""
    levels: list[tuple[np.ndarray, np.ndarray]]
    levels = [(np.where(known, values, 0).astype(np.float32), known.astype(np.float32))]
    while min(levels[-1][0].shape) > 2:
        levels.append((cv2.pyrDown(levels[-1][0]), cv2.pyrDown(levels[-1][1])))
    guess = levels[-1][0] / np.maximum(levels[-1][1], 1e-9)
    for total, weight in reversed(levels[:-1]):
        trust = np.minimum(4 * weight, 1)
        coarse = cv2.pyrUp(guess, dstsize=total.shape[::-1])
        guess = trust * total / np.maximum(weight, 1e-9) + (1 - trust) * coarse
    return guess


def nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each cell takes the value of the nearest known cell."""
    if not known.any():
        return values
    _, index = cv2.distanceTransformWithLabels(
        (~known).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][index - 1]


def slope(height_m: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*np.gradient(height_m, CELL_M))


def spread(values: np.ndarray) -> float:
    """A standard deviation that outliers do not move."""
    return float(1.4826 * _median(np.abs(values - _median(values)))) if values.size else 0.0


def _median(values: np.ndarray) -> np.floating:
    ranked = np.sort(values, axis=None)  # a quarter of np.median's time
    return (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
