"""A picture may show the table and what lies on it, and nothing else."""

from dataclasses import replace

import numpy as np

from ..frame import Frame, Pose
from . import colour as by_depth


def conceal(frame: Frame, table_from_camera: Pose | None) -> Frame:
    """The frame as it may be saved."""
    return replace(frame, colour=by_depth.conceal(frame, table_from_camera))


def conceal_photo(colour: np.ndarray, food_or_dish: np.ndarray) -> np.ndarray:
    """A picture with no depth as it may be saved: black but for the pixels in the mask."""
    return np.where(food_or_dish[..., None], colour, 0)
