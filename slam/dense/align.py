"""Dense alignment of a frame to a keyframe's templates, by depth and grey level, coarse to fine."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ...stream.frame import Pose
from .. import lie
from .compare import AGREES, Comparison, compare, linearise, shape_agreement, texture_agreement
from .freedom import Freedom
from .pyramid import Level
from .shutter import Sweep
from .template import Template

ITERATIONS = (4, 4, 6, 12)  # at most, finest level first
CONVERGED_PX = (0.08, 0.15, 0.15, 0.15)  # a smaller step ends a level
BIAS_RAD = 0.004  # of lens and sensor, where all of the scene agrees; it grows as less does
NEAR = 0.02  # metres and radians: no wrong fit lies this close to a guess by chance
MIN_OVERLAP = 0.15  # a smaller corner of the picture fits too many poses
PLAUSIBLE = 0.3  # share that agrees: arms and a moved plate can spoil the rest
PLAUSIBLE_BY_SHAPE = 0.45  # where shape is the only test
MIN_TEXTURE = 0.3  # with less, a shadow that has gone could deny a right pose
CONVINCING = 0.55  # a majority, so that a plate alone never places the camera


@dataclass(frozen=True)
class Guess:
    """What is believed before looking."""

    view_from_camera: Pose
    sweep: Sweep = field(default_factory=Sweep)
    depth_gain: float = 1.0  # measured depth times this is depth at the first frame's scale
    depth_gain_sd: float = 1e-6
    sd: np.ndarray = field(default_factory=lambda: np.repeat([0.05, 0.2], 3))  # of a camera twist
    elapsed_s: float = np.inf  # since the last pose, if the velocity was measured from there


@dataclass(frozen=True)
class Alignment:
    view_from_camera: Pose
    information: np.ndarray  # 6x6, of a twist in the camera's frame, from the pictures alone
    free_directions: int  # how many of the six the pictures leave open
    depth_gain: float
    sweep: Sweep
    comparisons: list[Comparison]  # for each level, before its last step
    overlap: float  # the share of the template that the frame has depth for
    shape_agreement: float  # the share of that which is where it should be
    texture_agreement: float  # the share of textured tiles that match; 1 if there are none
    texture: float  # the share of the template's tiles in sight that have texture

    @property
    def agreement(self) -> float:
        return min(self.shape_agreement, self.texture_agreement)

    @property
    def is_blind(self) -> bool:
        return self.free_directions > 1

    def covariance(self, prior_sd: np.ndarray, range_m: float) -> np.ndarray:
        """Of the camera's twist, with the errors that no averaging removes."""
        bias = np.repeat([range_m, 1], 3) * BIAS_RAD / max(self.agreement, PLAUSIBLE) ** 2
        return np.linalg.inv(self.information + np.diag(prior_sd**-2)) + np.diag(bias**2)

    def is_plausible(self) -> bool:
        """Enough to go on tracking, where the pose was nearly known already."""
        if self.texture < MIN_TEXTURE:
            return self.overlap > MIN_OVERLAP and self.shape_agreement > PLAUSIBLE_BY_SHAPE
        return self.overlap > MIN_OVERLAP and self.agreement > PLAUSIBLE

    def confirms(self, expected: Pose) -> bool:
        """Whether to believe it, given independent reason to expect about that pose."""
        near = np.abs(lie.log(lie.inverse(expected) @ self.view_from_camera)).max() < NEAR
        return self.is_convincing() or (bool(near) and self.is_plausible())

    def is_convincing(self) -> bool:
        """Enough to believe with no other evidence: most of the scene agrees, and pins the pose."""
        wide = self.overlap > 2 * MIN_OVERLAP
        return wide and self.agreement > CONVINCING and not self.free_directions


def align(templates: list[Template], pyramid: list[Level], guess: Guess) -> Alignment:
    """Gauss-Newton on both kinds of residual, with the guess as a prior."""
    pose, gain, sweep = guess.view_from_camera, guess.depth_gain, guess.sweep
    to_camera = lie.adjoint(lie.inverse(pose))
    prior = np.zeros((7, 7))
    prior[:6, :6] = to_camera.T @ np.diag(guess.sd**-2) @ to_camera
    prior[6, 6] = guess.depth_gain_sd**-2
    departure, comparisons, equations = np.zeros(7), {}, np.zeros((7, 8))
    freedom = Freedom(templates[0].centre_m)
    for index in reversed(range(len(templates))):
        template, level = templates[index], pyramid[index]
        range_m, focal_px = template.centre_m[2], level.pinhole.fx
        strayed = index == 1 and np.abs(departure).max() * focal_px > 1  # by more than a pixel
        if strayed and _is_worse(template, level, pose, guess):
            pose, departure = guess.view_from_camera, np.zeros(7)
        change = to_camera @ departure[:6] / guess.elapsed_s
        sweep = replace(sweep, velocity=guess.sweep.velocity + change)
        for iteration in range(ITERATIONS[index]):
            comparisons[index] = compare(template, level, pose, gain, sweep, index)
            by_depth, by_grey = linearise(template, comparisons[index], template.trust)
            if iteration == 0:
                freedom.narrow(by_depth, by_grey, template.normal_noise)
            equations = freedom.without_free(by_depth + by_grey)
            step = -np.linalg.solve(equations[:, :7] + prior, equations[:, 7] + prior @ departure)
            pose, gain = lie.exp(step[:6]) @ pose, gain * (1 + step[6])
            departure += step
            if shift_rad(step[:6], range_m) * focal_px < CONVERGED_PX[index]:
                break
    from_camera, checked = lie.adjoint(pose), len(templates) - 2  # blur spares a coarse level
    return Alignment(
        pose,
        from_camera.T @ equations[:6, :6] @ from_camera,
        freedom.count,
        gain,
        sweep,
        [comparisons[index] for index in range(len(templates))],
        float(comparisons[0].measured.sum() / max(len(templates[0]), 1)),
        shape_agreement(comparisons[0]),
        *texture_agreement(templates[checked], comparisons[checked]),
    )


def shift_rad(twist: np.ndarray, range_m: float) -> float:
    """Roughly how far a twist moves the picture. A sidestep and a turn cancel, but for parallax."""
    x, y, z, pitch, yaw, roll = twist.tolist()
    return math.hypot(
        x / range_m + yaw, y / range_m - pitch, z / range_m, roll / 2, pitch / 3, yaw / 3
    )


def _is_worse(template: Template, level: Level, pose: Pose, guess: Guess) -> bool:
    """Whether the coarse levels, which see mostly arms and shadows, have spoilt a good guess."""
    costs = []
    for candidate in (pose, guess.view_from_camera):
        seen = compare(template, level, candidate, guess.depth_gain, guess.sweep, 1)
        weights = seen.measured * template.trust
        misfits = np.minimum((seen.residuals**2).sum(axis=0), (2 * AGREES) ** 2)
        costs.append(misfits @ weights / (weights.sum() + 1e-6))
    return bool(costs[0] > costs[1])
