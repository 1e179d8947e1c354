"""The points of one pyramid level that later frames are aligned to, with their Jacobians.

Each point gives two residuals: inverse depth, in which a stereo camera's noise is even, and grey
level. Both are linearised here, once (inverse compositional alignment). The seven unknowns are a
twist of the camera in the template's frame and the share by which depth has drifted.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from .pyramid import Level

DEPTH, GREY = 0, 1  # rows of every (2, points) array
NOISE = np.array([0.004, 1.5], np.float32)  # of a typical sensor: 1/m, and grey levels
SLIP_PX = 0.25  # resampling, blur and misregistration; it caps the say of a strong edge
MIN_GRADIENT = 0.8  # grey levels a pixel; noise and vignetting alone give less
MAX_SLANT = 5.0  # tangent of the angle to the ray; a steeper slope is a jump between two surfaces
NARROW_PX, WIDE_PX = 5, 21  # windows for the slope of curved and flat surfaces, at 320x240
CURVED = 3.0  # times the median disagreement of the two windows, which is noise
TILE_CELLS = 6  # a tile has up to 6x6 points, which share an exposure and mostly one object


@dataclass(frozen=True)
class Template:
    points_m: np.ndarray  # (3, n), sorted by tile
    tiles: np.ndarray  # where each tile's points start, and then n
    planes: np.ndarray  # (3, n): the surface at each point, as plane @ point == 1
    grey: np.ndarray  # (n,); 0 where unknown
    scales: np.ndarray  # (2, n): turn residuals into units of NOISE; 0 if they say nothing
    jacobians: np.ndarray  # (2, 7, n), scaled likewise
    trust: np.ndarray  # (n,) from 0 to 1: falls where the scene is seen to move

    def __len__(self) -> int:
        return len(self.grey)


def build_template(level: Level, budget: int) -> Template:
    """About `budget` points, evenly spread, each the most telling of its cell."""
    fx, fy, cx, cy = level.pinhole.parameters
    nearness = 1 / np.where(level.depth_m > 0, level.depth_m, np.nan)
    slope = gradient_of(nearness)
    on_surface = _length(slope) < MAX_SLANT / fx * nearness
    gradient = np.nan_to_num(gradient_of(np.where(level.grey > 0, level.grey, np.nan)), copy=False)
    rows, columns, tiles = _pick(np.where(on_surface, _length(gradient), -1), budget)

    slope = _smooth_slope(slope, on_surface, rows, columns)
    gradient, grey, near = (a[rows, columns] for a in (gradient, level.grey, nearness))
    x, y = (columns - cx) / fx, (rows - cy) / fy
    points_m = np.array([x, y, np.ones_like(x)]) / near
    planes = _across_ray(slope * (fx, fy), x, y)
    planes[2] += near

    steepness = np.array([_length(slope), _length(gradient)])
    scales = 1 / np.hypot(NOISE[:, None], SLIP_PX * steepness)
    scales[GREY] *= steepness[GREY] > MIN_GRADIENT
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
    return Template(points_m, tiles, planes, grey, scales, jacobians, np.ones_like(grey))


def gradient_of(picture: np.ndarray) -> np.ndarray:
    """Per pixel, along columns then rows; NaN beside an unknown pixel."""
    return cv2.merge([cv2.Sobel(picture, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)])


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
) -> np.ndarray:
    """From a wide window wherever the surface is flat: noisy normals would seem to pin a plane."""
    if not len(rows):
        return np.zeros((0, 2))
    summands = np.dstack([slope, known.astype(np.float32)])
    summands[~known] = 0
    shrink = np.sqrt(known.size / (320 * 240))
    means = []
    for side_px in (NARROW_PX, WIDE_PX):
        side = round(side_px * shrink) | 1
        sums = cv2.blur(summands, (side, side))[rows, columns]
        means.append(sums[:, :2] / sums[:, 2:])
    narrow, wide = means
    gap = _length(narrow - wide)
    return np.where((gap > CURVED * np.median(gap))[:, None], narrow, wide)


def _across_ray(gradient: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A gradient in the picture as a gradient in space, at unit depth."""
    return np.array([*gradient.T, -gradient[:, 0] * x - gradient[:, 1] * y])


def _by_twist(points_m: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return np.vstack([gradient, np.cross(points_m, gradient, axis=0)])
