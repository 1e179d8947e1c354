"""Telling that the camera has not moved, whatever moves in front of it.

When a camera moves, everything in the picture does. So it is still as long as a fair part of the
picture is exactly where it was, even if a larger part, such as a sliding plate, is not.
"""

import numpy as np

from ..stream.frame import Frame, Pose, transform
from . import lie
from .dense.align import Alignment, shift_rad
from .dense.dispute import MIN_VOTES, vote
from .dense.pyramid import Level
from .dense.template import GREY, grey_gradient
from .dense.view import View

STILL_RAD = 0.0012  # how far the scene may seem to shift: 0.6 mm at half a metre
SIGNIFICANT = 40.0  # chi-square, 6 degrees of freedom; a smaller motion is noise
CELLS, SAMPLES = 16, 80  # each quarter of the picture gives the best 80 of its 16x16 cells
MIN_GRADIENT = 2.0  # grey levels a pixel; the best pixels of mere noise reach about half of it
MAX_SCATTER_PX = 0.6  # of the finest level; a large jump has no mean direction, but much scatter
STEADY_QUARTERS = 2  # the other two may be all arm
WITNESS_SHARE = 0.25  # tiles for the old pose, to each for the new, that keep it
QUORUM = 0.35  # the share of tiles, more than a plate's, that must say so if a blank table cannot
BLANK = 0.1  # the share of a table's points with texture; shadows alone can give this many


class Watch:
    """A few hundred edge pixels of a frame, which show cheaply that a later frame has not moved."""

    def __init__(self, frame: Frame, finest: Level) -> None:
        rows, columns, self._gradients = _strongest(grey_gradient(finest.grey))
        side = frame.pinhole.width // finest.pinhole.width
        down, along = np.divmod(np.arange(side * side), side)
        pixels = (side * rows[..., None] + down) * frame.pinhole.width + side * columns[..., None]
        self._green = np.moveaxis(3 * (pixels + along) + 1, -1, 0).copy()
        self._before = self._sample(frame)
        self._telling = _median(np.abs(self._gradients)) > MIN_GRADIENT
        self._gradients[np.abs(self._gradients) < 1e-3] = 1e-3
        self._max_shift_px = STILL_RAD * finest.pinhole.fx

    def sees_no_motion(self, frame: Frame) -> bool:
        """False means only that it takes an alignment to tell."""
        now = self._sample(frame)
        exposure = _median(self._before / now)[..., None]
        shifts_px = (now * exposure - self._before) / self._gradients
        steady = self._telling & (np.abs(_median(shifts_px)) < self._max_shift_px / 2)
        steady &= _median(np.abs(shifts_px)) < MAX_SCATTER_PX
        return bool(steady.sum(axis=1).min() >= STEADY_QUARTERS)

    def _sample(self, frame: Frame) -> np.ndarray:
        return np.maximum(frame.colour.take(self._green).sum(0, np.float32) / len(self._green), 1)


def is_negligible(motion: Pose, alignment: Alignment, range_m: float) -> bool:
    """Whether a motion of the camera is too small to matter, or to be told from noise."""
    twist = lie.log(motion)
    small = shift_rad(twist, range_m) < STILL_RAD
    return bool(small or twist @ alignment.information @ twist < SIGNIFICANT)


def has_witnesses(view: View, finest: Level, view_from_rest: Pose, found: Alignment) -> bool:
    """Whether the scene says that the camera is at rest, against the alignment."""
    votes = vote(view, finest, found, view_from_rest)
    if votes.for_found < QUORUM * votes.tiles and _glides(view, view_from_rest, found):
        return True  # far likelier, a plate or a sleeve slid over the table
    return votes.for_rival >= max(MIN_VOTES, WITNESS_SHARE * votes.for_found)


def _glides(view: View, view_from_rest: Pose, found: Alignment) -> bool:
    """Whether the motion is along a blank table, which then looks the same from both poses."""
    template, ground = view.templates[0], view.ground[0]
    if not ground.any() or np.mean(template.scales[GREY, ground] > 0) > BLANK:
        return False
    motion = found.view_from_camera @ lie.inverse(view_from_rest)
    points_m, planes = template.points_m[:, ground], template.planes[:, ground]
    plane = np.median(planes, axis=1)
    # As a share of the camera's height.
    rises = plane @ (transform(motion, points_m.T).T - points_m)
    return bool(np.median(np.abs(rises)) < STILL_RAD)


def _strongest(gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and gradients of scattered edge pixels, each (2 axes, 4 quarters, SAMPLES)."""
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
