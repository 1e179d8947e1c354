"""Raw pictures become a frame: depth undistorted and in metres, with colour looked up for it."""

import cv2
import numpy as np

from ..files.errors import InputError
from .calibration import Calibration, Lens
from .frame import STEREO, DepthErrors, Frame
from .pictures import Picture


class Registration:
    def __init__(self, calibration: Calibration, errors: DepthErrors = STEREO) -> None:
        self.calibration, self._errors = calibration, errors
        self.pinhole = pinhole = calibration.depth.pinhole
        self._straighten = None
        if any(calibration.depth.distortion):
            self._straighten = cv2.initUndistortRectifyMap(
                pinhole.matrix,
                np.array(calibration.depth.distortion),
                np.eye(3),
                pinhole.matrix,
                (pinhole.width, pinhole.height),
                cv2.CV_32FC1,
            )

    def frame(self, time_s: float, depth: Picture, colour: Picture | None) -> Frame:
        depth_m = self.depth_m(depth)
        if colour is None:
            pixels, lag_s = np.zeros((*depth_m.shape, 3), np.uint8), 0.0
        else:
            pixels = self._colour_for(depth_m, self.colour(colour))
            lag_s = colour.stamp_s - depth.stamp_s
        known = depth.world_from_camera, self._errors
        return Frame(time_s, depth.stamp_s, depth_m, pixels, self.pinhole, lag_s, *known)

    def depth_m(self, depth: Picture) -> np.ndarray:
        units = _decode(depth, self.calibration.depth)
        if self._straighten:  # by nearest pixel: a blend of two surfaces lies on neither
            units = cv2.remap(units, *self._straighten, cv2.INTER_NEAREST)
        unit_m = depth.unit_m or self.calibration.depth_unit_m
        return np.multiply(units, np.float32(unit_m), dtype=np.float32)

    def colour(self, colour: Picture) -> np.ndarray:
        """In the colour camera's own pixels."""
        return _decode(colour, self.calibration.colour)

    def _colour_for(self, depth_m: np.ndarray, colour: np.ndarray) -> np.ndarray:
        if self.calibration.aligned:
            if self._straighten:
                return cv2.remap(colour, *self._straighten, cv2.INTER_LINEAR)
            return np.require(colour, requirements=["C", "W"])
        from .lookup import colour_pixels

        finer = int(self.calibration.colour.pinhole.fx / self.pinhole.fx)
        if finer > 1:  # or fine patterns alias
            colour = cv2.blur(colour, (finer | 1, finer | 1))
        columns, rows = colour_pixels(depth_m, self.calibration)
        return cv2.remap(colour, columns, rows, cv2.INTER_LINEAR)


def _decode(picture: Picture, lens: Lens) -> np.ndarray:
    pixels = picture.decode()
    height, width = pixels.shape[:2]
    if (width, height) != (lens.pinhole.width, lens.pinhole.height):
        raise InputError(
            f"The {'depth' if picture.is_depth else 'colour'} pictures are {width}x{height}, but "
            f"the intrinsics are for {lens.pinhole.width}x{lens.pinhole.height}. "
            "Use the intrinsics of the recorded size."
        )
    return pixels
