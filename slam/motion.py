"""Where the camera is likely to be next, from how it has been moving."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..stream.frame import Frame, Pose
from . import lie
from .align import Guess
from .pyramid import Level

ACCELERATION = np.repeat([1.5, 30.0], 3)  # m/s² and rad/s², one sd: heads turn far faster than move
SPEED = np.repeat([0.03, 0.1], 3)  # m/s and rad/s, one sd: the error of the last measured velocity
COAST_S = 0.3  # the velocity says nothing about later than this
DRIFT_PER_ROOT_S = 1.5e-4  # depth scale as a random walk; a warming camera drifts 1% in minutes
MAX_DRIFT = 0.03  # more than this is no longer the sensor's doing


@dataclass(frozen=True)
class Motion:
    """The camera's state at the last tracked frame, but for its pose."""

    time_s: float
    coarsest: Level  # that frame's smallest picture
    depth_gain: float = 1.0
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(6))  # a twist a second

    def colour_from_camera(self, frame: Frame) -> Pose:
        return lie.exp(-frame.colour_lag_s * self.velocity)

    def guesses(self, view_from_last: Pose, frame: Frame, coarsest: Level) -> Iterator[Guess]:
        """It carried on; failing that it turned as the picture shifted; failing that it stopped."""
        elapsed_s = frame.time_s - self.time_s
        sd = SPEED * elapsed_s + ACCELERATION * elapsed_s**2 / 2
        gain_sd = DRIFT_PER_ROOT_S * np.sqrt(elapsed_s)
        lag = self.colour_from_camera(frame)

        def guess(twist: np.ndarray) -> Guess:
            return Guess(view_from_last @ lie.exp(twist), sd, self.depth_gain, gain_sd, lag)

        onward = self.velocity * min(elapsed_s, COAST_S)
        yield guess(onward)
        yield guess(np.concatenate([onward[:3], _turn_between(self.coarsest, coarsest)]))
        if onward.any():
            yield guess(np.zeros(6))

    def after(self, step: Pose, frame: Frame, coarsest: Level, depth_gain: float) -> "Motion":
        elapsed_s = frame.time_s - self.time_s
        velocity = lie.log(step) / elapsed_s if elapsed_s < COAST_S else np.zeros(6)
        depth_gain = min(max(depth_gain, 1 - MAX_DRIFT), 1 + MAX_DRIFT)
        return Motion(frame.time_s, coarsest, depth_gain, velocity)


def _turn_between(before: Level, after: Level) -> np.ndarray:
    """The pitch and yaw that best explain how the picture shifted, however far."""
    if before.grey.shape != after.grey.shape:
        return np.zeros(3)
    window = cv2.createHanningWindow(before.grey.shape[::-1], cv2.CV_32F)
    (right_px, down_px), _ = cv2.phaseCorrelate(
        *((level.grey - level.grey.mean()) * np.sqrt(window) for level in (before, after))
    )
    return np.arctan([down_px / after.pinhole.fy, -right_px / after.pinhole.fx, 0.0])
