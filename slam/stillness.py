"""Telling that the camera has not moved, whatever moves in front of it.

When a camera moves, everything in the picture does. So it is still as long as a fair part of the
picture is exactly where it was, even if a larger part, such as a sliding plate, is not.
"""

import numpy as np

from ..stream.frame import Frame, Pose
from . import lie
from .align import Alignment, Comparison, compare
from .pyramid import Level
from .template import GREY, gradient_of
from .view import View

STILL_RAD = 0.0012  # how far the scene may seem to shift: 0.6 mm at half a metre
SIGNIFICANT = 40.0  # chi-square, 6 degrees of freedom; a smaller motion is noise
CELLS, SAMPLES = 16, 80  # each quarter of the picture gives the best 80 of its 16x16 cells
MIN_GRADIENT = 2.0  # grey levels a pixel; the best pixels of mere noise reach about half of it
MAX_SCATTER_PX = 0.6  # of the finest level; a large jump has no mean direction, but much scatter
STEADY_QUARTERS = 2  # the other two may be all arm
FITS, MISFITS = 2.0, 9.0  # a tile's mean squared residual, and the cap on one point's
WITNESS_SHARE, MIN_WITNESSES = 0.25, 4  # tiles for the old pose, against those for the new


class Watch:
    """A few hundred edge pixels of a frame, which show cheaply that a later frame has not moved."""

    def __init__(self, frame: Frame, finest: Level) -> None:
        gradient = np.nan_to_num(gradient_of(np.where(finest.grey > 0, finest.grey, np.nan)))
        rows, columns, self._gradients = _strongest(gradient)
        side = frame.pinhole.width // finest.pinhole.width
        down, along = np.divmod(np.arange(side * side), side)
        pixels = (side * rows[..., None] + down) * frame.pinhole.width + side * columns[..., None]
        self._green = 3 * (pixels + along) + 1
        self._shape, self._before = frame.colour.shape, self._sample(frame)
        self._telling = _median(np.abs(self._gradients)) > MIN_GRADIENT
        self._gradients[np.abs(self._gradients) < 1e-3] = 1e-3
        self._max_shift_px = STILL_RAD * finest.pinhole.fx

    def sees_no_motion(self, frame: Frame) -> bool:
        """False means only that it takes an alignment to tell."""
        if frame.colour.shape != self._shape:
            return False
        now = self._sample(frame)
        exposure = _median(self._before / now)[..., None]
        shifts_px = (now * exposure - self._before) / self._gradients
        steady = self._telling & (np.abs(_median(shifts_px)) < self._max_shift_px / 2)
        steady &= _median(np.abs(shifts_px)) < MAX_SCATTER_PX
        return bool(steady.sum(axis=1).min() >= STEADY_QUARTERS)

    def _sample(self, frame: Frame) -> np.ndarray:
        return np.maximum(frame.colour.take(self._green).mean(-1, np.float32), 1)


def is_negligible(motion: Pose, alignment: Alignment, range_m: float) -> bool:
    """Whether a motion of the camera is too small to matter, or to be told from noise."""
    twist = lie.log(motion)
    x, y, z, pitch, yaw, roll = twist.tolist()
    shift_rad = np.linalg.norm([x / range_m + yaw, y / range_m - pitch, z / range_m, roll / 2])
    tilt_rad = np.linalg.norm([pitch, yaw]) / 2  # felt at the picture's edge, half a range out
    return bool(
        max(shift_rad, tilt_rad) < STILL_RAD or twist @ alignment.information @ twist < SIGNIFICANT
    )


def has_witnesses(view: View, finest: Level, view_from_rest: Pose, alignment: Alignment) -> bool:
    """Whether a fair part of the scene says that the camera is at rest, against the alignment."""
    template = view.templates[0]
    at_rest, moved = (
        compare(template, finest, pose, alignment.depth_gain, np.eye(4))
        for pose in (view_from_rest, alignment.view_from_camera)
    )
    both = at_rest.seen[GREY] & moved.seen[GREY]
    counts = np.add.reduceat(both, template.tiles[:-1], dtype=int)

    def misfit(comparison: Comparison) -> np.ndarray:
        squares = np.minimum(comparison.residuals[GREY] ** 2, MISFITS) * both
        return (np.add.reduceat(squares, template.tiles[:-1]) / np.maximum(counts, 1))[counts > 8]

    rest, move = misfit(at_rest), misfit(moved)
    for_rest = np.sum((rest < FITS) & (move > 2 * rest + 0.5))
    for_move = np.sum((move < FITS) & (rest > 2 * move + 0.5))
    return bool(for_rest >= max(MIN_WITNESSES, WITNESS_SHARE * for_move))


def _strongest(gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and gradients of well-spread edge pixels, each (2 axes, 4 quarters, SAMPLES)."""
    high, wide = (n // (2 * CELLS) for n in gradient.shape[:2])
    top, left = (gradient.shape[0] % (2 * CELLS)) // 2, (gradient.shape[1] % (2 * CELLS)) // 2
    inner = gradient[top : top + 2 * CELLS * high, left : left + 2 * CELLS * wide]
    cells = inner.reshape(2, CELLS, high, 2, CELLS, wide, 2).transpose(6, 0, 3, 1, 4, 2, 5)
    cells = np.abs(cells).reshape(2, 4, CELLS * CELLS, high * wide)
    cell = np.argsort(-cells.max(-1), kind="stable")[..., :SAMPLES]
    pixel = np.take_along_axis(cells.argmax(-1), cell, -1)
    quarter, axis = np.arange(4)[:, None], np.arange(2)[:, None, None]
    rows = top + (quarter // 2 * CELLS + cell // CELLS) * high + pixel // wide
    columns = left + (quarter % 2 * CELLS + cell % CELLS) * wide + pixel % wide
    return rows, columns, gradient[rows, columns, axis]


def _median(values: np.ndarray) -> np.ndarray:
    return np.sort(values)[..., values.shape[-1] // 2]  # a tenth of np.median's time
