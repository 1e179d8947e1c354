"""The rule for every picture that is saved: it shows the table and what lies on it, and no more.

What lies on the table is told by depth where there is depth, and otherwise by a mask of food and
dishes. All else loses its colour and, but for a hand at a dish, keeps only depth that is too
coarse to show a face.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from ..frame import Frame, Pose
from .blocks import Blocks, as_pixels, shrink
from .coarse import blunt_depth, flat_nearness
from .people import judge, without_islands

MARGIN_PX = 3  # for blur and imperfect calibration
FASTEST_TURN_RAD_S = 1.5  # of a head, as the camera sees it, between the depth and the colour


def conceal(frame: Frame, table_from_camera: Pose | None) -> Frame:
    """The frame as it may be saved. With no table it is black, and only flat things have depth."""
    lens, colour = frame.pinhole, np.zeros_like(frame.colour)
    blocks = None if table_from_camera is None else Blocks.of(frame, table_from_camera)
    verdict = blocks and judge(blocks)
    if not blocks or not verdict:
        return replace(frame, colour=colour, depth_m=_room_depth(frame, np.True_))

    depth_m = _room_depth(frame, verdict.beyond)
    arms_m = blunt_depth(blocks, verdict.above, verdict.above | verdict.heads)
    depth_m = cv2.max(depth_m, as_pixels(arms_m, lens))
    # A blunted hand would part from its fork, and then no bite has a cause.
    exact = as_pixels((verdict.table | verdict.hands).view(np.uint8), lens)
    depth_m = cv2.copyTo(frame.depth_m, exact, depth_m)

    margin_rad = MARGIN_PX / lens.fx + FASTEST_TURN_RAD_S * abs(frame.colour_lag_s)
    coloured = without_islands(shrink(verdict.table, 1 + math.ceil(margin_rad / blocks.side_rad)))
    colour = cv2.copyTo(frame.colour, as_pixels(coloured.view(np.uint8), lens), colour)
    return replace(frame, colour=colour, depth_m=depth_m)


def conceal_photo(colour: np.ndarray, food_or_dish: np.ndarray) -> np.ndarray:
    """A picture with no depth as it may be saved: black but for the pixels in the mask."""
    return np.where(food_or_dish[..., None], colour, 0)


def _room_depth(frame: Frame, where: np.ndarray | np.bool_) -> np.ndarray:
    nearness = np.where(where, flat_nearness(frame), np.float32(np.nan))
    return cv2.patchNaNs(1 / as_pixels(nearness, frame.pinhole, cv2.INTER_LINEAR), 0)
