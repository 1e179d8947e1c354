"""Colour is kept only for the table and what lies on or just above it."""

import numpy as np

from .frame import Frame, Pose, transform


def conceal(frame: Frame, table_from_camera: Pose | None) -> np.ndarray:
    """The frame's colour, black wherever a person might be, and all black with no table."""
    if table_from_camera is None:
        return np.zeros_like(frame.colour)
    height_m = transform(table_from_camera, frame.pinhole.unproject(frame.depth_m))[..., 2]
    keep = (frame.depth_m > 0) & (height_m > -0.03) & (height_m < 0.12)
    return frame.colour * keep[..., None]
