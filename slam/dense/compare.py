"""A template against one frame at one pose: residuals, robust weights, and how much agrees."""

from dataclasses import dataclass

import numpy as np

from ...stream.frame import Pose
from .. import lie
from . import kernels
from .pyramid import Level
from .shutter import Sweep
from .template import DEPTH, GREY, MEDIAN_SD, Template

OCCLUDED = 0.06  # 1/m at the finest level (15 mm at half a metre): something else is in the way
ROBUST_WIDTH = 6.0  # standard deviations at which a point's weight has fallen to a quarter
MIN_NOISE, MAX_NOISE = 0.45, 40.0  # bounds on the measured noise, in units of the typical
# Errors are shared between neighbours, in depth more than in grey: what one point is worth.
INDEPENDENCE = np.array([0.03, 0.1])
AGREES = 4.0  # in units of the typical noise, or of the measured if that is less than twice it
MIN_CONTRAST = 1.5  # grey levels; a tile with less cannot confirm or deny a pose
MIN_CORRELATION = 0.6  # unrelated tiles seldom reach it, and blurred ones still do
MIN_TILE_POINTS, MIN_TILES = 12, 3  # fewer correlate by chance
MOTIONLESS = Sweep()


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


def compare(
    template: Template,
    level: Level,
    view_from_camera: Pose,
    depth_gain: float = 1.0,
    sweep: Sweep = MOTIONLESS,
    coarseness: int = 0,
) -> Comparison:
    camera_from_view = lie.inverse(view_from_camera)
    projections = np.zeros((2, 2, 3, 4), np.float32)
    projections[DEPTH, 0] = level.pinhole.matrix @ camera_from_view[:3]
    projections[GREY] = sweep.projections(level.pinhole, camera_from_view)
    residuals, measured, seen, grey = kernels.residuals(
        (template.points_m, template.planes, template.grey, template.scales, template.tiles),
        (level.depth_m, level.grey),
        projections,
        view_from_camera[:3, 3].astype(np.float32),
        depth_gain,
        OCCLUDED * 2**coarseness,
    )
    sizes = [
        kernels.median_size(values, weights, MIN_NOISE, MAX_NOISE) / MEDIAN_SD
        for values, weights in zip(residuals, seen * template.trust, strict=True)
    ]
    noise, fit = np.array(sizes, np.float32), np.empty(len(template), np.float32)
    kernels.robust_fit(residuals, seen, ROBUST_WIDTH * noise, template.tiles, fit)
    return Comparison(residuals, measured, seen, grey, noise, fit)


def linearise(template: Template, comparison: Comparison, trust: np.ndarray) -> np.ndarray:
    """The normal equations of depth and of grey, each 7x8."""
    weights, equations = comparison.weights(trust), np.zeros((2, 7, 8))
    for row in (DEPTH, GREY):
        kernels.normal_equations(
            template.jacobians[row], comparison.residuals[row], weights[row], equations[row]
        )
    return equations


def shape_agreement(comparison: Comparison) -> float:
    """The share of the measured points that are where they should be."""
    return float(_in_place(comparison).sum() / max(comparison.measured.sum(), 1))


def _in_place(comparison: Comparison) -> np.ndarray:
    tolerance = AGREES * min(max(comparison.noise[DEPTH], 1), 2)
    return comparison.seen[DEPTH] & (np.abs(comparison.residuals[DEPTH]) < tolerance)


def texture_agreement(template: Template, comparison: Comparison) -> tuple[float, float]:
    """The share of textured tiles that match, and the share of the template's that have texture."""
    moments = np.empty((4, len(template.tiles) - 1))
    usable = _in_place(comparison) & (comparison.grey > 0) & (template.grey > 0)
    kernels.correlations(template.grey, comparison.grey, usable, template.tiles, moments)
    count, expected_sd, found_sd, covariance = moments
    judged = count >= MIN_TILE_POINTS
    telling = judged & (np.maximum(expected_sd, found_sd) > MIN_CONTRAST)
    if telling.sum() < MIN_TILES:
        return 1.0, 0.0
    matches = covariance > MIN_CORRELATION * expected_sd * found_sd
    return float(matches[telling].mean()), float(np.mean(expected_sd[judged] > MIN_CONTRAST))
