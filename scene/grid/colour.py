"""Colour, described so that shade and exposure change it little."""

import numpy as np

from . import layers
from .surface import CELL_M, Surface

BLACK = 12.0  # added to each channel, so that the hue of a dark cell is not noise
SHADE_WEIGHT = 0.06  # light and shade differ about twofold, which then counts as 0.04
SAME_FOOD = 0.06  # two portions of one food lie closer than this
GRAIN = 0.02  # glaze and paper are smoother than this, and few foods are


def tones(colour: np.ndarray) -> np.ndarray:
    """RGB as (red against green, yellow against blue, weighted log brightness). Grey has no hue."""
    red, green, blue = (colour[..., channel].astype(np.float32) + BLACK for channel in range(3))
    total = red + green + blue
    hue = (red - green) / (2**0.5 * total), (red + green - 2 * blue) / (6**0.5 * total)
    return np.stack([*hue, SHADE_WEIGHT * np.log(total)], axis=-1)


def describe(surface: Surface, patch: np.ndarray) -> np.ndarray:
    """The typical tone of some cells; NaN if none of them has a colour."""
    colour = surface.colour[patch]
    colour = colour[colour.sum(1) > 0]
    return np.median(tones(colour), axis=0) if len(colour) else np.full(3, np.nan)


def grain(tone: np.ndarray, cells: np.ndarray) -> float:
    """The share by which brightness varies from cell to cell."""
    brightness, cells = tone[..., 2] / SHADE_WEIGHT, cells & np.isfinite(tone[..., 2])
    return layers.spread((brightness - layers.blur(brightness, cells, 2 * CELL_M))[cells])


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between tones. Under `SAME_FOOD` they look like one food."""
    gap = a - b
    return np.sqrt(gap[..., 0] ** 2 + gap[..., 1] ** 2 + gap[..., 2] ** 2)
