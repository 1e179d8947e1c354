"""Following the camera within one keyframe's view, and holding it there while it rests."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from ..stream.frame import Frame, Pose
from . import lie
from .dense.align import Alignment, Guess, align
from .dense.dispute import overrule, table_objects
from .dense.pyramid import Level
from .dense.shutter import Shutter, Sweep
from .dense.view import View
from .stillness import Watch, has_witnesses, is_negligible

ACCELERATION = np.repeat([1.5, 30.0], 3)  # m/s² and rad/s², one sd: heads turn more than they move
SPEED_ERROR = np.repeat([0.06, 0.2], 3)  # m/s and rad/s, one sd, of the last measured velocity
SPEED = np.repeat([0.1, 0.5], 3)  # m/s and rad/s, one sd, along a direction that cannot be seen
COAST_S = 0.4  # the velocity says nothing about later than this
DRIFT_PER_ROOT_S = 1.5e-4  # depth scale as a random walk; a warming camera drifts 1% in minutes
MAX_DRIFT = 0.04  # more than this is no longer the sensor's doing
SETTLE_S = 0.7  # at rest for this long, the pose is frozen; a swaying head never is
AUDIT_S = 2.0  # how often a frozen pose is checked by a full alignment, against a sagging stand
MAX_BLIND_S = 0.5  # of moving over a blank plane; the error is then a few centimetres
AS_GOOD = 0.75  # of the last agreement; a steeper fall may be a wrong fit
DISPUTE_PAUSE_S = 0.1  # after the table was outvoted; on some scenes it always objects
BRISK_RAD_S = 0.6  # slower turns say next to nothing about the shutter


class Odometry:
    """It starts frozen, since most cameras start on a stand."""

    def __init__(self, view: View, frame: Frame, pyramid: list[Level], depth_gain: float) -> None:
        self.view = view
        self.view_from_camera = self._view_from_rest = np.eye(4)
        self.time_s = self._aligned_s = self._rest_since_s = self._dispute_s = frame.time_s
        self.depth_gain, self._agreement = depth_gain, 1.0
        self.disturbed = False  # something large has been moved since the view was entered
        self.blind_s = 0.0  # for how long the camera has moved over a blank plane
        self._velocity, self._shutter, self._coarsest = np.zeros(6), Shutter(), pyramid[-1]
        self._watch: Watch | None = Watch(frame, pyramid[0])
        self._audit_s = frame.time_s + AUDIT_S

    @property
    def is_frozen(self) -> bool:
        return self._watch is not None

    @property
    def is_adrift(self) -> bool:
        """The pose has become a guess, and only a known place can give it back."""
        return self.blind_s > MAX_BLIND_S

    @property
    def timing_s(self) -> np.ndarray:
        return self._shutter.timing_s

    def rests(self, frame: Frame) -> bool:
        """The cheap test: True if the frozen pose holds for this frame too."""
        if self._watch and frame.time_s < self._audit_s and self._watch.sees_no_motion(frame):
            self.time_s = frame.time_s
            return True
        return False

    def follow(self, frame: Frame, pyramid: list[Level]) -> Alignment | None:
        """The first alignment that is about as good as the last, or else the best, if plausible."""
        if frame.time_s - self.time_s > COAST_S or self.is_adrift:
            return None
        tried: list[tuple[Alignment, Guess]] = []
        for guess in self._guesses(frame, pyramid[-1]):
            found = align(self.view.templates, pyramid, guess)
            tried.append((found, guess))
            if found.is_plausible() and found.agreement > AS_GOOD * self._agreement:
                break
        found, guess = max(tried, key=lambda pair: (pair[0].is_plausible(), pair[0].agreement))
        if frame.time_s >= self._dispute_s and table_objects(self.view, found, guess):
            if rival := overrule(self.view, pyramid, found, guess):
                self.disturbed = True
                return rival
            self._dispute_s = frame.time_s + DISPUTE_PAUSE_S
        return found if found.is_plausible() else None

    def advance(self, frame: Frame, pyramid: list[Level], found: Alignment) -> bool:
        """Move to the measured pose, unless the camera is still. True if it is."""
        now_s, measured = frame.time_s, found.view_from_camera
        departure = lie.inverse(self._view_from_rest) @ measured
        negligible = is_negligible(departure, found, self.view.range_m)
        still = self.is_frozen and (
            negligible or has_witnesses(self.view, pyramid[0], self._view_from_rest, found)
        )
        if negligible or not still:  # otherwise the alignment followed something else
            self.view.learn(found, now_s - self._aligned_s)
        if self.disturbed:
            self.view.doubt_all_but_ground()
        self.depth_gain = min(max(found.depth_gain, 1 - MAX_DRIFT), 1 + MAX_DRIFT)
        if not still:
            self._move(found, now_s - self.time_s)
            self.blind_s += now_s - self.time_s
            if not negligible:
                self._view_from_rest, self._rest_since_s = measured, now_s
        if not found.is_blind:
            self.blind_s = 0.0
        if (
            now_s >= (self._audit_s if still else self._rest_since_s + SETTLE_S)
            and not self.is_adrift
        ):
            self._view_from_rest, self._velocity = self.view_from_camera, np.zeros(6)
            self._watch, self._audit_s = Watch(frame, pyramid[0]), now_s + AUDIT_S
        self.time_s, self._aligned_s, self._coarsest = now_s, now_s, pyramid[-1]
        self._agreement = found.agreement
        return still

    def enter(self, view: View, view_from_camera: Pose) -> None:
        """Carry on in another view."""
        camera_from_rest = lie.inverse(self.view_from_camera) @ self._view_from_rest
        self.view, self.view_from_camera, self.disturbed = view, view_from_camera, False
        self._view_from_rest = view_from_camera @ camera_from_rest

    def thaw(self, time_s: float) -> None:
        """The camera turned up somewhere else."""
        self._watch, self._rest_since_s = None, time_s

    def sweep(self, frame: Frame) -> Sweep:
        return Sweep(self._velocity, frame.colour_lag_s, self.timing_s)

    def guess_at(self, view_from_camera: Pose, frame: Frame) -> Guess:
        """With what is known of the sensor, and no firm belief in the pose."""
        gain_sd = DRIFT_PER_ROOT_S * np.sqrt(max(frame.time_s - self._aligned_s, 1e-3))
        return Guess(view_from_camera, self.sweep(frame), self.depth_gain, gain_sd)

    def covariance(self, found: Alignment) -> np.ndarray:
        """Of the camera's twist in the view, counting all that it may have moved unseen."""
        return found.covariance(SPEED * (self.blind_s + COAST_S), self.view.range_m)

    def _move(self, found: Alignment, elapsed_s: float) -> None:
        step = lie.log(lie.inverse(self.view_from_camera) @ found.view_from_camera)
        self._velocity = step / elapsed_s if elapsed_s <= COAST_S else np.zeros(6)
        self.view_from_camera, self._watch = found.view_from_camera, None
        if found.free_directions:  # or it would coast along them for ever
            self._velocity *= np.exp(-elapsed_s / COAST_S)
        elif np.linalg.norm(self._velocity[3:] - self.view.sweep.velocity[3:]) > BRISK_RAD_S:
            self._shutter = self._shutter.updated(*self.view.timing_equations(found))

    def _guesses(self, frame: Frame, coarsest: Level) -> Iterator[Guess]:
        """It carried on; or it turned as the picture shifted; or it stopped."""
        elapsed_s = max(frame.time_s - self.time_s, 1e-3)

        def guess(twist: np.ndarray) -> Guess:
            loose = self.guess_at(self.view_from_camera @ lie.exp(twist), frame)
            return replace(
                loose,
                sweep=replace(loose.sweep, velocity=twist / elapsed_s),
                sd=SPEED_ERROR * elapsed_s + ACCELERATION * elapsed_s**2 / 2,
                elapsed_s=elapsed_s,
            )

        onward = self._velocity * elapsed_s
        yield guess(onward)
        yield guess(np.concatenate([onward[:3], _turn_between(self._coarsest, coarsest)]))
        if onward.any():
            yield guess(np.zeros(6))


def _turn_between(before: Level, after: Level) -> np.ndarray:
    """The pitch and yaw that best explain how the picture shifted, however far."""
    window = cv2.createHanningWindow(before.grey.shape[::-1], cv2.CV_32F)
    (right_px, down_px), _ = cv2.phaseCorrelate(
        *((level.grey - level.grey.mean()) * np.sqrt(window) for level in (before, after))
    )
    return np.arctan([down_px / after.pinhole.fy, -right_px / after.pinhole.fx, 0.0])
