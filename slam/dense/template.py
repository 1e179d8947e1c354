"""The points of one pyramid level that later frames are aligned to, with their Jacobians.

Each point gives two residuals: inverse depth, in which a stereo camera's noise is even, and grey
level. Both are linearised here, once (inverse compositional alignment). The seven unknowns are a
twist of the camera in the template's frame and the share by which depth has drifted.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .pyramid import Level

DEPTH, GREY = 0, 1  # rows of every (2, points) array
POINTS = (4800, 2100, 1200)  # finest level first; more add time but no accuracy
NOISE = np.array([0.004, 1.5], np.float32)  # of a typical sensor: 1/m, and grey levels
SLIP_PX = 0.25  # resampling, blur and misregistration; it caps the say of a strong edge
MIN_GRADIENT, SURE_GRADIENT = 0.8, 3.0  # grey levels a pixel: above vignetting, and above any noise
NOISE_GRADIENT = 2.2  # times a pixel's noise: five standard deviations of its gradient
MAX_SLANT = 5.0  # tangent of the angle to the ray; a steeper slope is a jump between two surfaces
NARROW_PX, WIDE_PX = 5, 21  # windows for the slope of curved and flat surfaces, at 320x240
CURVED = 3.0  # times the median disagreement of the two windows, which is noise
MEDIAN_SD = 0.6745  # the median size of normal noise, in standard deviations
TILE_CELLS = 6  # a tile has up to 6x6 points, which share an exposure and mostly one object


@dataclass(frozen=True)
class Template:
    points_m: np.ndarray  # (3, n), sorted by tile
    tiles: np.ndarray  # where each tile's points start, and then n
    planes: np.ndarray  # (3, n): the surface at each point, as plane @ point == 1
    grey: np.ndarray  # (n,); 0 where unknown
    scales: np.ndarray  # (2, n): turn residuals into units of NOISE; 0 if they say nothing
    jacobians: np.ndarray  # (2, 7, n), scaled likewise
    normal_noise: float  # radians: how much the two windows disagree on a typical normal
    trust: np.ndarray  # (n,) from 0 to 1: falls where the scene is seen to move

    def __len__(self) -> int:
        return len(self.grey)

    @cached_property
    def centre_m(self) -> np.ndarray:
        if not len(self):
            return np.array([0.0, 0.0, 1.0])
        return np.median(self.points_m, axis=1).astype(float)


def build_templates(pyramid: list[Level]) -> list[Template]:
    noise_gradient = min(NOISE_GRADIENT * _grey_noise(pyramid[0].grey), SURE_GRADIENT)
    return [
        _build(level, POINTS[min(i, len(POINTS) - 1)], max(noise_gradient / 2**i, MIN_GRADIENT))
        for i, level in enumerate(pyramid)
    ]


def _build(level: Level, budget: int, min_gradient: float) -> Template:
    """About `budget` points, evenly spread, each the most telling of its cell."""
    fx, fy, cx, cy = level.pinhole.parameters
    nearness = 1 / np.where(level.depth_m > 0, level.depth_m, np.nan)
    slope = _gradient(nearness)
    on_surface = _length(slope) < MAX_SLANT / fx * nearness
    gradient = grey_gradient(level.grey)
    rows, columns, tiles = _pick(np.where(on_surface, _length(gradient), -1), budget)

    slope, slope_noise = _smooth_slope(slope, on_surface, rows, columns)
    gradient, grey, near = (a[rows, columns] for a in (gradient, level.grey, nearness))
    x, y = (columns - cx) / fx, (rows - cy) / fy
    points_m = np.array([x, y, np.ones_like(x)]) / near
    planes = _across_ray(slope * (fx, fy), x, y)
    planes[2] += near

    steepness = np.array([_length(slope), _length(gradient)])
    scales = 1 / np.hypot(NOISE[:, None], SLIP_PX * steepness)
    scales[GREY] *= steepness[GREY] > min_gradient
    jacobians = np.zeros((2, 7, len(rows)))
    jacobians[DEPTH, :6] = _by_twist(points_m, planes * near)
    jacobians[DEPTH, 6] = near
    shading = _by_twist(points_m, _across_ray(gradient * (fx, fy), x, y) * near)
    # Each tile's exposure is free, and takes up whatever brightens all its points alike.
    tile_of = np.repeat(np.arange(len(tiles) - 1), np.diff(tiles))
    means = np.add.reduceat(shading, tiles[:-1], axis=1) / np.diff(tiles)
    jacobians[GREY, :6] = shading - means[:, tile_of]
    jacobians *= scales[:, None]
    points_m, planes, grey, scales, jacobians = (
        np.ascontiguousarray(a, np.float32) for a in (points_m, planes, grey, scales, jacobians)
    )
    normal_noise = slope_noise * fx / float(np.median(near)) if len(near) else 0.0
    return Template(
        points_m, tiles, planes, grey, scales, jacobians, normal_noise, np.ones_like(grey)
    )


def grey_gradient(grey: np.ndarray) -> np.ndarray:
    """Zero beside an unknown pixel."""
    return cv2.patchNaNs(_gradient(np.where(grey > 0, grey, np.nan)), 0)


def _gradient(picture: np.ndarray) -> np.ndarray:
    """Per pixel, along columns then rows; NaN beside an unknown pixel."""
    return cv2.merge([cv2.Sobel(picture, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)])


def _grey_noise(grey: np.ndarray) -> float:
    """A pixel's standard deviation, by a filter that is blind to ramps and to straight grain."""
    ripple = cv2.Sobel(np.where(grey > 0, grey, np.nan), -1, 2, 2, scale=1 / 6)[::3, ::3]
    ripple = ripple[np.isfinite(ripple)]
    return float(np.median(np.abs(ripple))) / MEDIAN_SD if ripple.size else 0.0


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def _pick(merit: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows and columns of each cell's best pixel, unless its merit is negative; and the tiles."""
    side = max(1, round(np.sqrt(merit.size / budget)))
    high, wide = ((n - 2) // side for n in merit.shape)
    cells = merit[1 : 1 + high * side, 1 : 1 + wide * side].reshape(high, side, wide, side)
    best = cells.transpose(0, 2, 1, 3).reshape(high * wide, side * side).argmax(1)
    down, along = np.divmod(np.arange(high * wide), max(wide, 1))
    rows, columns = 1 + down * side + best // side, 1 + along * side + best % side
    tile = down * max(1, high // TILE_CELLS) // max(high, 1) * wide
    tile += along * max(1, wide // TILE_CELLS) // max(wide, 1)
    order = np.argsort(tile, kind="stable")
    order = order[merit[rows, columns][order] >= 0]
    starts = np.flatnonzero(np.diff(tile[order], prepend=-1))
    return rows[order], columns[order], np.append(starts, len(order))


def _smooth_slope(
    slope: np.ndarray, known: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, float]:
    """From a wide window wherever the surface is flat: noisy normals would seem to pin a plane."""
    if not len(rows):
        return np.zeros((0, 2)), 0.0
    summands = cv2.copyTo(
        cv2.merge([slope, np.ones(known.shape, np.float32)]), known.view(np.uint8)
    )
    shrink = np.sqrt(known.size / (320 * 240))
    means = []
    for side_px in (NARROW_PX, WIDE_PX):
        side = round(side_px * shrink) | 1
        sums = cv2.blur(summands, (side, side))[rows, columns]
        means.append(sums[:, :2] / sums[:, 2:])
    narrow, wide = means
    gap = _length(narrow - wide)
    noise = float(np.median(gap))
    return np.where((gap > CURVED * noise)[:, None], narrow, wide), noise


def _across_ray(gradient: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A gradient in the picture as a gradient in space, at unit depth."""
    return np.array([*gradient.T, -gradient[:, 0] * x - gradient[:, 1] * y])


def _by_twist(points_m: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return np.vstack([gradient, np.cross(points_m, gradient, axis=0)])
