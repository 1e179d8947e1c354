"""A heap's new surface, from a depth picture for each of a few views.

Going along rays keeps a pit's hidden wall and a heap's far side unknown. Going down columns, as
the first carving can with views from all round, would find false surfaces there.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ..grid import layers
from .relief import STEP_M
from .sights import Grid, Sight

REFERENCES, NEIGHBOURS = 3, 4  # views that get a depth picture; and those that each is matched to
WINDOW_PX, MATCHED = 2.2, 0.42
BAND_M = 0.004  # a view says nothing of what lies further than this behind the surface that it sees


def fused_top(
    sights: Sequence[Sight], grid: Grid, allowed: np.ndarray, old_m: np.ndarray
) -> np.ndarray:
    """The top of each column. Where it is hidden, it has changed as its surroundings have."""
    total, count = np.zeros((2, *grid.shape), np.float32)
    z_m = grid.z_m[:, None, None].astype(np.float32)
    for index in np.unique(np.linspace(0, len(sights) - 1, REFERENCES).round().astype(int)):
        others = sorted(
            sights, key=lambda each: -each.camera.direction @ sights[index].camera.direction
        )
        seen_m = others[0].slices(
            _heights(others[0], others[1 : 1 + NEIGHBOURS], grid), grid, np.nan
        )
        above_m = z_m - seen_m
        told = above_m > -BAND_M
        total += np.where(told, above_m.clip(max=BAND_M), 0)
        count += told

    empty, solid = (total > 0) | ~allowed, (total <= 0) & (count > 0) & allowed
    unchanged = ~empty & (z_m < old_m + STEP_M / 2)
    highest = len(z_m) - 1 - (solid | unchanged)[::-1].argmax(axis=0)
    highest = np.where((solid | unchanged).any(axis=0), highest, allowed.argmax(axis=0))
    rise_m = (grid.z_m[highest] + STEP_M / 2 - old_m).astype(np.float32)
    seen = np.take_along_axis(solid, highest[None], 0)[0]
    if seen.any():
        rise_m = np.where(
            seen,
            rise_m,
            np.minimum(rise_m, layers.fill(rise_m * seen, seen | ~allowed.any(axis=0))),
        )
    return old_m + cv2.medianBlur(rise_m, 5) * allowed.any(axis=0)


def _heights(own: Sight, others: Sequence[Sight], grid: Grid) -> np.ndarray:
    """Of what each pixel of a view's box shows, by a sweep over levels; NaN where none matches."""
    texture = own.picture.textures[0]
    heights_m = np.full(texture.shape, np.nan, np.float32)
    corners_m = np.array(np.meshgrid(*(each[[0, -1]] for each in (grid.x_m, grid.y_m, grid.z_m)))).T
    columns, rows = own.pixels(corners_m.reshape(1, -1, 3))
    left, top = max(int(columns.min()), 0), max(int(rows.min()), 0)
    box = np.s_[top : max(int(rows.max()), 0), left : max(int(columns.max()), 0)]
    if min(texture[box].shape) < 2 or not others:
        return heights_m
    texture, flags = texture[box], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    from_crop = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])

    def blur(layer: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(layer, (0, 0), WINDOW_PX)

    energy, match = blur(texture**2), []
    levels_m = grid.z_m[::2]  # two millimetres are about a pixel between the furthest views
    for z_m in levels_m:
        to_level = np.linalg.inv(own.box_from_level(z_m)) @ from_crop
        theirs = [
            cv2.warpPerspective(
                each.picture.textures[0],
                each.box_from_level(z_m) @ to_level,
                texture.shape[::-1],
                flags=flags,
            )
            for each in others
        ]
        squares = blur(np.mean(np.square(theirs), axis=0))
        match.append(2 * blur(texture * np.mean(theirs, axis=0)) / (energy + squares + 0.05))
    best = np.argmax(match, axis=0)
    sound = (
        (np.max(match, axis=0) > MATCHED) & (best > 0) & (best < len(match) - 1) & (texture != 0)
    )
    heights_m[box] = np.where(
        sound, levels_m[best] + 2 * STEP_M * _peak(np.array(match), best), np.nan
    )
    return heights_m


def _peak(match: np.ndarray, best: np.ndarray) -> np.ndarray:
    """How far beyond the best level a parabola has its top, in levels."""
    around = (best + np.arange(-1, 2)[:, None, None]).clip(0, len(match) - 1)
    below, at, above = np.take_along_axis(match, around, axis=0)
    return (above - below) / np.maximum(4 * at - 2 * (above + below), 1e-6)
