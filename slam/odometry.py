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
TOLD_SD = np.repeat([0.001, 0.002], 3)  # m and rad, one sd, of a step that the source measured...
TOLD_SHARE = 0.05  # ...and this share of the step
TOLD_REST_M = 0.005  # a phone's own pose wanders less than this between two audits


class Odometry:
    """It starts frozen, since most cameras start on a stand.

    A source's own poses are believed for each step and no further: they drift by centimetres.
    """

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
        self._told = self._told_at_rest = frame.world_from_camera  # the source's, at `time_s`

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
            self.time_s, self._told = frame.time_s, frame.world_from_camera
            return True
        return False

    def follow(self, frame: Frame, pyramid: list[Level]) -> Alignment | None:
        """The first alignment that is about as good as the last, or else the best, if plausible."""
        is_lost = frame.time_s - self.time_s > COAST_S or self.is_adrift
        if is_lost and self.told_step(frame) is None:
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
        told_of_motion = self._is_told_of_motion(frame)
        negligible = is_negligible(departure, found, self.view.range_m)
        negligible &= not (told_of_motion and found.free_directions)  # which would not show
        still = self.is_frozen and negligible
        if self.is_frozen and not (negligible or told_of_motion):
            still = has_witnesses(self.view, pyramid[0], self._view_from_rest, found)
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
                self._told_at_rest = frame.world_from_camera
        if not found.is_blind or self.told_step(frame) is not None:
            self.blind_s = 0.0
        if (
            now_s >= (self._audit_s if still else self._rest_since_s + SETTLE_S)
            and not self.is_adrift
        ):
            self._view_from_rest, self._velocity = self.view_from_camera, np.zeros(6)
            self._watch, self._audit_s = Watch(frame, pyramid[0]), now_s + AUDIT_S
            self._told_at_rest = frame.world_from_camera
        self.time_s, self._aligned_s, self._coarsest = now_s, now_s, pyramid[-1]
        self._agreement, self._told = found.agreement, frame.world_from_camera
        return still

    def told_step(self, frame: Frame) -> Pose | None:
        """last_from_camera, if the source knows it."""
        if self._told is None or frame.world_from_camera is None:
            return None
        return lie.inverse(self._told) @ frame.world_from_camera

    def carry(self, frame: Frame, step: Pose) -> None:
        """Move as the source says, since the pictures do not."""
        self.view_from_camera = self._view_from_rest = self.view_from_camera @ step
        self.time_s, self._told, self._velocity = frame.time_s, frame.world_from_camera, np.zeros(6)
        self.thaw(frame.time_s)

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

    def _is_told_of_motion(self, frame: Frame) -> bool:
        then, now = self._told_at_rest, frame.world_from_camera
        if then is None or now is None:
            return False
        return bool(np.linalg.norm(now[:3, 3] - then[:3, 3]) > TOLD_REST_M)

    def _move(self, found: Alignment, elapsed_s: float) -> None:
        step = lie.log(lie.inverse(self.view_from_camera) @ found.view_from_camera)
        self._velocity = step / elapsed_s if elapsed_s <= COAST_S else np.zeros(6)
        self.view_from_camera, self._watch = found.view_from_camera, None
        if found.free_directions:  # or it would coast along them for ever
            self._velocity *= np.exp(-elapsed_s / COAST_S)
        elif np.linalg.norm(self._velocity[3:] - self.view.sweep.velocity[3:]) > BRISK_RAD_S:
            self._shutter = self._shutter.updated(*self.view.timing_equations(found))

    def _guesses(self, frame: Frame, coarsest: Level) -> Iterator[Guess]:
        """It moved as told; or carried on; or turned as the picture shifted; or stopped."""
        elapsed_s = max(frame.time_s - self.time_s, 1e-3)

        def guess(twist: np.ndarray) -> Guess:
            loose = self.guess_at(self.view_from_camera @ lie.exp(twist), frame)
            return replace(
                loose,
                sweep=replace(loose.sweep, velocity=twist / elapsed_s),
                sd=SPEED_ERROR * elapsed_s + ACCELERATION * elapsed_s**2 / 2,
                elapsed_s=elapsed_s,
            )

        if (step := self.told_step(frame)) is not None:
            yield replace(guess(lie.log(step)), sd=told_sd(step))
            if elapsed_s > COAST_S:
                return
        onward = self._velocity * elapsed_s
        yield guess(onward)
        yield guess(np.concatenate([onward[:3], _turn_between(self._coarsest, coarsest)]))
        if onward.any():
            yield guess(np.zeros(6))


def told_sd(step: Pose) -> np.ndarray:
    sizes = np.linalg.norm(lie.log(step).reshape(2, 3), axis=1)
    return TOLD_SD + TOLD_SHARE * np.repeat(sizes, 3)


def _turn_between(before: Level, after: Level) -> np.ndarray:
    """The pitch and yaw that best explain how the picture shifted, however far."""
    window = cv2.createHanningWindow(before.grey.shape[::-1], cv2.CV_32F)
    (right_px, down_px), _ = cv2.phaseCorrelate(
        *((level.grey - level.grey.mean()) * np.sqrt(window) for level in (before, after))
    )
    return np.arctan([down_px / after.pinhole.fy, -right_px / after.pinhole.fx, 0.0])
