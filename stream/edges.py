"""Whether a calibration fits its pictures: where depth steps, colour mostly changes too."""

import cv2
import numpy as np

from .calibration import Calibration
from .frame import Pinhole, transform

STEP = 0.02  # as a share of the depth: a plate's rim, and five times the noise
REACH_PX = 5  # the side of the window in which a step is sought
FEWEST_POINTS, MOST_POINTS = 20, 2000
BLUR_RAD = 0.003  # of the colour, about as much as a depth edge is out of place
CLEARLY = 1.3  # times another calibration's fit; wrong ones differ by less among themselves


class Edges:
    """The near sides of one depth picture's steps, and how fast its colour picture changes."""

    def __init__(self, depth_m: np.ndarray, colour: np.ndarray, colour_focal_px: float) -> None:
        smooth_m = cv2.medianBlur(depth_m, 3)
        behind_m = cv2.dilate(smooth_m, np.ones((REACH_PX, REACH_PX), np.uint8))
        rows, columns = np.nonzero((smooth_m > 0) & (behind_m > smooth_m * (1 + STEP)))
        some = slice(None, None, len(rows) // MOST_POINTS + 1)
        self._pixels = np.column_stack([columns, rows])[some]
        self._depths_m = smooth_m[rows, columns][some, None]
        blurred = cv2.GaussianBlur(colour.astype(np.float32), (0, 0), BLUR_RAD * colour_focal_px)
        slopes = np.dstack([cv2.Sobel(blurred, -1, 1, 0), cv2.Sobel(blurred, -1, 0, 1)])
        self._change = np.linalg.norm(slopes, axis=2)

    def fit(self, calibration: Calibration) -> float:
        """The colour's mean change where the steps land, or 0 if too few do."""
        if len(self._pixels) < FEWEST_POINTS:
            return 0.0
        points_m = transform(
            calibration.colour_from_depth, self._points_m(calibration.depth.pinhole)
        )
        lens, no_motion = calibration.colour, np.zeros(3)
        pixels, _ = cv2.projectPoints(
            points_m, no_motion, no_motion, lens.pinhole.matrix, np.array(lens.distortion)
        )
        pixels = np.rint(pixels[:, 0])
        inside = ((pixels >= 0) & (pixels < self._change.shape[::-1])).all(axis=1)
        columns, rows = pixels[inside].astype(int).T
        return float(self._change[rows, columns].mean()) if len(rows) >= FEWEST_POINTS else 0.0

    def _points_m(self, pinhole: Pinhole) -> np.ndarray:
        slopes = (self._pixels - (pinhole.cx, pinhole.cy)) / (pinhole.fx, pinhole.fy)
        return np.column_stack([slopes, np.ones(len(slopes))]) * self._depths_m
