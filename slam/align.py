"""Dense alignment of a frame to a keyframe's templates, by depth and grey level, coarse to fine."""

from dataclasses import dataclass, field

import numpy as np

from ..stream.frame import Pose
from . import kernels, lie
from .pyramid import Level
from .template import DEPTH, GREY, Template

ITERATIONS = (4, 4, 6, 12)  # at most, finest level first
CONVERGED_PX = 0.04  # of the level; a smaller step ends it
OCCLUDED = 0.06  # 1/m at the finest level (15 mm at half a metre): something else is in the way
ROBUST_WIDTH = 4.0  # standard deviations at which a point's weight has fallen to a quarter
MIN_NOISE, MAX_NOISE = 0.25, 40.0  # bounds on the measured noise, in units of the typical
# Errors are shared between neighbours, in depth more than in grey: what one point is worth.
INDEPENDENCE = np.array([0.03, 0.1])
AGREES = 4.0  # in units of the typical noise, or of the measured if that is less than twice it
MIN_CONTRAST = 1.5  # grey levels; a tile with less cannot confirm or deny a pose
MIN_CORRELATION = 0.6  # unrelated tiles seldom reach it, and blurred ones still do
MIN_TILE_POINTS = 12  # fewer correlate by chance
NEAR = 0.02  # metres and radians: no wrong fit lies this close to a guess by chance
MIN_OVERLAP = 0.15  # a smaller corner of the picture fits too many poses
PLAUSIBLE = 0.3  # share that agrees: arms and a moved plate can spoil the rest
CONVINCING = 0.55  # a majority, so that a plate alone never places the camera


@dataclass(frozen=True)
class Guess:
    """What is believed before looking."""

    view_from_camera: Pose
    sd: np.ndarray = field(default_factory=lambda: np.repeat([0.05, 0.2], 3))  # camera's twist
    depth_gain: float = 1.0  # measured depth times this is depth at the first frame's scale
    depth_gain_sd: float = 1e-6
    colour_from_camera: Pose = field(default_factory=lambda: np.eye(4))  # moved between the two


@dataclass(frozen=True)
class Comparison:
    """A template's points as one frame sees them from one pose."""

    residuals: np.ndarray  # (2, n) in units of the typical noise
    measured: np.ndarray  # (n,) bool: the frame has depth there
    seen: np.ndarray  # (2, n) bool: the residual exists, and is of the same surface
    grey: np.ndarray  # (n,) as found; 0 where unknown or hidden
    noise: np.ndarray  # (2,) robust standard deviations of the residuals
    fit: np.ndarray  # (n,) from 0 to 1


@dataclass(frozen=True)
class Alignment:
    view_from_camera: Pose
    information: np.ndarray  # 6x6, of a twist in the camera's frame, from the pictures alone
    covariance: np.ndarray  # of the same twist, given the guess too
    free_directions: int  # how many of the six the pictures leave open
    depth_gain: float
    comparisons: list[Comparison]  # for each level, before its last step
    overlap: float  # the share of the template that the frame has depth for
    shape_agreement: float  # the share of that which is where it should be
    texture_agreement: float | None  # the share of textured tiles that match; None if too few

    def is_plausible(self) -> bool:
        """Enough to go on tracking, where the pose was nearly known already."""
        if self.texture_agreement is None:
            return self.overlap > MIN_OVERLAP and self.shape_agreement > CONVINCING
        agreement = min(self.shape_agreement, self.texture_agreement)
        return self.overlap > MIN_OVERLAP and agreement > PLAUSIBLE

    def stayed_near(self, guess: Guess) -> bool:
        twist = lie.log(lie.inverse(guess.view_from_camera) @ self.view_from_camera)
        return bool(np.abs(twist).max() < NEAR)

    def is_convincing(self) -> bool:
        """Enough to believe with no other evidence: most of the scene agrees, and pins the pose."""
        texture = 1.0 if self.texture_agreement is None else self.texture_agreement
        return (
            self.overlap > 2 * MIN_OVERLAP
            and min(self.shape_agreement, texture) > CONVINCING
            and not self.free_directions
        )


def align(templates: list[Template], pyramid: list[Level], guess: Guess) -> Alignment:
    pose, gain = guess.view_from_camera, guess.depth_gain
    guess_from_view = lie.inverse(pose)
    carry = lie.adjoint(guess_from_view)
    prior = np.zeros((7, 7))
    prior[:6, :6], prior[6, 6] = carry.T @ np.diag(guess.sd**-2) @ carry, guess.depth_gain_sd**-2
    departure, comparisons, equations = np.zeros(7), [], np.zeros((7, 8))
    for index, (template, level) in reversed(list(enumerate(zip(templates, pyramid, strict=True)))):
        range_m = float(template.points_m[2].mean()) if len(template) else 1.0
        for iteration in range(ITERATIONS[min(index, len(ITERATIONS) - 1)]):
            comparison = compare(template, level, pose, gain, guess.colour_from_camera, index)
            if not iteration:
                comparisons.insert(0, comparison)
            comparisons[0] = comparison
            equations = _linearise(template, comparison)
            step = -np.linalg.solve(equations[:, :7] + prior, equations[:, 7] + prior @ departure)
            pose, gain = lie.exp(step[:6]) @ pose, gain * (1 + step[6])
            departure += step
            if _shift_rad(step, range_m) * level.pinhole.fx < CONVERGED_PX:
                break
    carry = lie.adjoint(pose)
    information = carry.T @ equations[:6, :6] @ carry
    return Alignment(
        pose,
        information,
        np.linalg.inv(information + np.diag(guess.sd**-2)),
        0,
        gain,
        comparisons,
        float(comparisons[0].measured.sum() / max(len(templates[0]), 1)),
        _shape_agreement(comparisons[0]),
        _texture_agreement(templates[-2], comparisons[-2]),
    )


def compare(
    template: Template,
    level: Level,
    view_from_camera: Pose,
    depth_gain: float,
    colour_from_camera: Pose,
    coarseness: int = 0,
) -> Comparison:
    camera_from_view, lens = lie.inverse(view_from_camera), level.pinhole.matrix
    depths_m, greys, residuals = np.empty((3, 2, len(template)), np.float32)
    for pose, picture, out in (
        (camera_from_view, level.depth_m, depths_m),
        (colour_from_camera @ camera_from_view, level.grey, greys),
    ):
        kernels.look_up(template.points_m, (lens @ pose[:3]).astype(np.float32), picture, out)
    eye_m = view_from_camera[:3, 3].astype(np.float32)
    kernels.depth_residuals(
        template.points_m, template.planes, eye_m, depths_m, depth_gain, residuals[DEPTH]
    )
    measured, clear = depths_m[0] > 0, np.abs(residuals[DEPTH]) < OCCLUDED * 2**coarseness
    grey = greys[0] * clear
    usable = (grey > 0) & (template.grey > 0)
    kernels.grey_residuals(template.grey, grey, usable, template.tiles, residuals[GREY])
    residuals *= template.scales
    seen = np.array([measured & clear, usable & (template.scales[GREY] > 0)])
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


def _linearise(template: Template, comparison: Comparison) -> np.ndarray:
    worth = (INDEPENDENCE / comparison.noise**2).astype(np.float32)
    weights = comparison.seen * (comparison.fit * template.trust) * worth[:, None]
    equations = np.zeros((7, 8))
    for row in (DEPTH, GREY):
        kernels.normal_equations(
            template.jacobians[row], comparison.residuals[row], weights[row], equations
        )
    return equations


def _shift_rad(step: np.ndarray, range_m: float) -> float:
    """Roughly how far a twist moves the picture. A sidestep and a turn can cancel."""
    x, y, z, pitch, yaw, roll = step[:6].tolist()
    return max(abs(x / range_m + yaw), abs(y / range_m - pitch), abs(z / range_m), abs(roll) / 2)


def _shape_agreement(comparison: Comparison) -> float:
    tolerance = AGREES * np.clip(comparison.noise[DEPTH], 1, 2)
    agrees = comparison.seen[DEPTH] & (np.abs(comparison.residuals[DEPTH]) < tolerance)
    return float(agrees.sum() / max(comparison.measured.sum(), 1))


def _texture_agreement(template: Template, comparison: Comparison) -> float | None:
    moments = np.empty((4, len(template.tiles) - 1))
    usable = (comparison.grey > 0) & (template.grey > 0)
    kernels.correlations(template.grey, comparison.grey, usable, template.tiles, moments)
    count, expected_sd, found_sd, covariance = moments
    telling = (count >= MIN_TILE_POINTS) & (np.maximum(expected_sd, found_sd) > MIN_CONTRAST)
    if telling.sum() < 3:
        return None
    return float(np.mean((covariance > MIN_CORRELATION * expected_sd * found_sd)[telling]))
