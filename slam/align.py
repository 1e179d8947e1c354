"""Dense alignment of a frame to a keyframe's templates, by depth and grey level, coarse to fine."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..stream.frame import Pose
from . import kernels, lie
from .freedom import Freedom
from .pyramid import Level
from .shutter import Sweep
from .template import DEPTH, GREY, Template

ITERATIONS = (4, 4, 6, 12)  # at most, finest level first
CONVERGED_PX = (
    0.08,
    0.15,
    0.15,
    0.15,
)  # a smaller step ends a level; the next would be far smaller
OCCLUDED = 0.06  # 1/m at the finest level (15 mm at half a metre): something else is in the way
ROBUST_WIDTH = 4.0  # standard deviations at which a point's weight has fallen to a quarter
MIN_NOISE, MAX_NOISE = 0.45, 40.0  # bounds on the measured noise, in units of the typical
# Errors are shared between neighbours, in depth more than in grey: what one point is worth.
INDEPENDENCE = np.array([0.03, 0.1])
AGREES = 4.0  # in units of the typical noise, or of the measured if that is less than twice it
MIN_CONTRAST = 1.5  # grey levels; a tile with less cannot confirm or deny a pose
MIN_CORRELATION = 0.6  # unrelated tiles seldom reach it, and blurred ones still do
MIN_TILE_POINTS = 12  # fewer correlate by chance
BIAS_RAD = 0.004  # of lens and sensor, where all of the scene agrees; it grows as less does
NEAR = 0.02  # metres and radians: no wrong fit lies this close to a guess by chance
MIN_OVERLAP = 0.15  # a smaller corner of the picture fits too many poses
PLAUSIBLE = 0.3  # share that agrees: arms and a moved plate can spoil the rest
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
class Comparison:
    """A template's points as one frame sees them from one pose."""

    residuals: np.ndarray  # (2, n) in units of the typical noise
    measured: np.ndarray  # (n,) bool: the frame has depth there
    seen: np.ndarray  # (2, n) bool: the residual exists, and is of the same surface
    grey: np.ndarray  # (n,) as found; 0 where unknown or hidden
    noise: np.ndarray  # (2,) robust standard deviations of the residuals
    fit: np.ndarray  # (n,) from 0 to 1

    def weights(self, trust: np.ndarray) -> np.ndarray:
        worth = (INDEPENDENCE / self.noise**2).astype(np.float32)
        return self.seen * (self.fit * trust) * worth[:, None]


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
    texture_agreement: float | None  # the share of textured tiles that match; None if too few

    @property
    def agreement(self) -> float:
        texture = 1.0 if self.texture_agreement is None else self.texture_agreement
        return min(self.shape_agreement, texture)

    @property
    def is_blind(self) -> bool:
        return self.free_directions > 1

    def covariance(self, prior_sd: np.ndarray, range_m: float) -> np.ndarray:
        """Of the camera's twist, with the errors that no averaging removes."""
        bias = np.repeat([range_m, 1], 3) * BIAS_RAD / max(self.agreement, PLAUSIBLE) ** 2
        return np.linalg.inv(self.information + np.diag(prior_sd**-2)) + np.diag(bias**2)

    def is_plausible(self) -> bool:
        """Enough to go on tracking, where the pose was nearly known already."""
        needed = PLAUSIBLE * (1.5 if self.texture_agreement is None else 1)  # one test, not two
        return self.overlap > MIN_OVERLAP and self.agreement > needed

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
        if (
            index == 1
            and np.abs(departure).max() * focal_px > 1
            and _is_worse(template, level, pose, guess)
        ):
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
        float(_in_place(comparisons[0]).sum() / max(comparisons[0].measured.sum(), 1)),
        _texture_agreement(templates[checked], comparisons[checked]),
    )


def compare(
    template: Template,
    level: Level,
    view_from_camera: Pose,
    depth_gain: float = 1.0,
    sweep: Sweep = Sweep(),  # noqa: B008 (frozen)
    coarseness: int = 0,
) -> Comparison:
    camera_from_view = lie.inverse(view_from_camera)
    depths_m, greys, residuals = np.empty((3, 2, len(template)), np.float32)
    projections = np.zeros((2, 3, 4), np.float32)
    projections[0] = level.pinhole.matrix @ camera_from_view[:3]
    kernels.look_up(template.points_m, projections, level.depth_m, depths_m)
    projections = sweep.projections(level.pinhole, camera_from_view)
    kernels.look_up(template.points_m, projections, level.grey, greys)
    eye_m = view_from_camera[:3, 3].astype(np.float32)
    kernels.depth_residuals(
        template.points_m, template.planes, eye_m, depths_m, depth_gain, residuals[DEPTH]
    )
    measured = depths_m[0] > 0  # grey needs it too: a hand too near for depth still has colour
    clear = measured & (np.abs(residuals[DEPTH]) < OCCLUDED * 2**coarseness)
    grey = greys[0] * clear
    usable = (grey > 0) & (template.grey > 0)
    kernels.grey_residuals(template.grey, grey, usable, template.tiles, residuals[GREY])
    residuals *= template.scales
    seen = np.array([clear, usable & (template.scales[GREY] > 0)])
    noise = np.array(
        [
            kernels.median_size(values, weights, MIN_NOISE, MAX_NOISE) / 0.6745
            for values, weights in zip(residuals, seen * template.trust, strict=True)
        ],
        np.float32,
    )
    fit = np.empty(len(template), np.float32)
    kernels.robust_fit(residuals, seen, ROBUST_WIDTH * noise, template.tiles, fit)
    return Comparison(residuals, measured, seen, grey, noise, fit)


def shift_rad(twist: np.ndarray, range_m: float) -> float:
    """Roughly how far a twist moves the picture. A sidestep and a turn can cancel."""
    x, y, z, pitch, yaw, roll = twist.tolist()
    return math.hypot(x / range_m + yaw, y / range_m - pitch, z / range_m, roll / 2)


def linearise(template: Template, comparison: Comparison, trust: np.ndarray) -> np.ndarray:
    """The normal equations of depth and of grey, each 7x8."""
    weights, equations = comparison.weights(trust), np.zeros((2, 7, 8))
    for row in (DEPTH, GREY):
        kernels.normal_equations(
            template.jacobians[row], comparison.residuals[row], weights[row], equations[row]
        )
    return equations


def _is_worse(template: Template, level: Level, pose: Pose, guess: Guess) -> bool:
    """Whether the coarse levels, which see mostly arms and shadows, have spoilt a good guess."""
    costs = []
    for candidate in (pose, guess.view_from_camera):
        seen = compare(template, level, candidate, guess.depth_gain, guess.sweep, 1)
        weights = seen.measured * template.trust
        misfits = np.minimum((seen.residuals**2).sum(axis=0), (2 * AGREES) ** 2)
        costs.append(misfits @ weights / (weights.sum() + 1e-6))
    return bool(costs[0] > costs[1])


def _in_place(comparison: Comparison) -> np.ndarray:
    tolerance = AGREES * min(max(comparison.noise[DEPTH], 1), 2)
    return comparison.seen[DEPTH] & (np.abs(comparison.residuals[DEPTH]) < tolerance)


def _texture_agreement(template: Template, comparison: Comparison) -> float | None:
    moments = np.empty((4, len(template.tiles) - 1))
    usable = _in_place(comparison) & (comparison.grey > 0) & (template.grey > 0)
    kernels.correlations(template.grey, comparison.grey, usable, template.tiles, moments)
    count, expected_sd, found_sd, covariance = moments
    telling = (count >= MIN_TILE_POINTS) & (np.maximum(expected_sd, found_sd) > MIN_CONTRAST)
    if telling.sum() < 3:
        return None
    return float(np.mean((covariance > MIN_CORRELATION * expected_sd * found_sd)[telling]))
