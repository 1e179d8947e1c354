"""A frame at the few sizes at which it is aligned."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from ...stream.frame import Frame, Pinhole

FINEST_PIXELS = 120_000  # depth has no finer detail: 640x480 and 848x480 are halved once
COARSEST_PIXELS = 2_000  # about 40x30, where a quick turn of the head is a few pixels a frame
BLACK = 6  # grey levels; JPEG leaves this much in pixels that were black, meaning unknown


@dataclass(frozen=True)
class Level:
    depth_m: np.ndarray  # float32; 0 where unknown
    grey: np.ndarray  # float32; 0 where unknown
    pinhole: Pinhole


def build_pyramid(frame: Frame) -> list[Level]:
    """Finest first; two to four levels."""
    grey = cv2.cvtColor(frame.colour, cv2.COLOR_RGB2GRAY)
    cv2.threshold(grey, BLACK, 0, cv2.THRESH_TOZERO, grey)
    level = Level(np.ascontiguousarray(frame.depth_m, np.float32), grey, frame.pinhole)
    if grey.size <= FINEST_PIXELS:
        level = Level(level.depth_m.copy(), grey.astype(np.float32), frame.pinhole)
    while level.grey.size > FINEST_PIXELS:
        level = _halved(level)
    return pyramid_from(level)


def pyramid_from(finest: Level) -> list[Level]:
    levels = [finest, _halved(finest)]
    while levels[-1].grey.size > COARSEST_PIXELS:
        levels.append(_halved(levels[-1]))
    return levels


def _halved(level: Level) -> Level:
    p = level.pinhole
    half = Pinhole(
        p.width // 2, p.height // 2, p.fx / 2, p.fy / 2, (p.cx - 0.5) / 2, (p.cy - 0.5) / 2
    )
    depth_m, grey = np.empty((2, half.height, half.width), np.float32)
    halve(level.depth_m, depth_m)
    halve(level.grey, grey)
    return Level(depth_m, grey, half)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def halve(picture: np.ndarray, out: np.ndarray) -> None:
    """The mean of the known pixels in each 2x2 block, if at least two are known."""
    for row in range(out.shape[0]):
        upper, lower, means = picture[2 * row], picture[2 * row + 1], out[row]
        for column in range(len(means)):
            a, b = np.float32(upper[2 * column]), np.float32(upper[2 * column + 1])
            c, d = np.float32(lower[2 * column]), np.float32(lower[2 * column + 1])
            known = np.float32(a > 0) + np.float32(b > 0) + np.float32(c > 0) + np.float32(d > 0)
            means[column] = (a + b + c + d) / known if known > 1 else np.float32(0)
