"""The rule for every picture that is saved: it shows the table and what lies on it, and no more.

What lies on the table is told by depth where there is depth, and otherwise by a mask of food and
dishes. All else loses its colour and, but for a hand at a dish, keeps only depth that is too
coarse to show a face.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from ..frame import Frame, Pinhole, Pose
from ..plane import sample_points
from .blocks import Blocks, as_pixels, shrink
from .coarse import blunt_depth, flat_nearness
from .people import Verdict, judge, without_islands

MARGIN_PX = 3  # for blur and imperfect calibration
FASTEST_TURN_RAD_S = 1.5  # of a head, as the camera sees it, between the depth and the colour


def conceal(frame: Frame, table_from_camera: Pose | None) -> Frame:
    """The frame as it may be saved. With no table it is black, and only flat things have depth."""
    if not frame.has_depth:
        return replace(frame, colour=conceal_colour(frame, None))
    blocks, verdict = _judged(frame, table_from_camera)
    colour = _colour(frame, blocks, verdict)
    if not blocks or not verdict:
        return replace(frame, colour=colour, depth_m=_room_depth(frame, np.True_))

    depth_m = _room_depth(frame, verdict.beyond)
    arms_m = blunt_depth(blocks, verdict.above, verdict.above | verdict.heads)
    depth_m = cv2.max(depth_m, as_pixels(arms_m, frame.pinhole))
    # A blunted hand would part from its fork, and then no bite has a cause.
    exact = as_pixels((verdict.table | verdict.hands()).view(np.uint8), frame.pinhole)
    return replace(frame, colour=colour, depth_m=cv2.copyTo(frame.depth_m, exact, depth_m))


def conceal_colour(frame: Frame, table_from_camera: Pose | None) -> np.ndarray:
    """The colour that `conceal` gives, in half of the time."""
    if not frame.has_depth:  # the tracker has given a depth to the pixels that show a dish
        return conceal_photo(frame.colour, frame.depth_m > 0)
    return _colour(frame, *_judged(frame, table_from_camera))


def warm_up() -> None:
    """Compile the kernels, or load them, so that no frame has to wait for one."""
    depth_m, colour = np.ones((16, 16), np.float32), np.zeros((16, 16, 3), np.uint8)
    frame = Frame(0.0, 0.0, depth_m, colour, Pinhole(16, 16, 60.0, 60.0, 8.0, 8.0))
    sample_points(frame, 1)
    conceal_colour(frame, np.diag([1.0, -1, -1, 1]) + np.eye(4, k=1) * (0, 0, 0, 1))


def conceal_photo(colour: np.ndarray, food_or_dish: np.ndarray) -> np.ndarray:
    """A picture with no depth as it may be saved: black but for the pixels in the mask."""
    return np.where(food_or_dish[..., None], colour, 0)


def _judged(frame: Frame, table_from_camera: Pose | None) -> tuple[Blocks | None, Verdict | None]:
    blocks = None if table_from_camera is None else Blocks.of(frame, table_from_camera)
    return blocks, blocks and judge(blocks)


def _colour(frame: Frame, blocks: Blocks | None, verdict: Verdict | None) -> np.ndarray:
    lens, black = frame.pinhole, np.zeros(frame.colour.shape, np.uint8)
    if not blocks or not verdict:
        return black
    margin_rad = MARGIN_PX / lens.fx + FASTEST_TURN_RAD_S * abs(frame.colour_lag_s)
    coloured = without_islands(shrink(verdict.table, 1 + math.ceil(margin_rad / blocks.side_rad)))
    return cv2.copyTo(frame.colour, as_pixels(coloured.view(np.uint8), lens), black)


def _room_depth(frame: Frame, where: np.ndarray | np.bool_) -> np.ndarray:
    nearness = np.where(where, flat_nearness(frame), np.float32(np.nan))
    return cv2.patchNaNs(1 / as_pixels(nearness, frame.pinhole, cv2.INTER_LINEAR), 0)
