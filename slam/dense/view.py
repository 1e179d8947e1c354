"""What a keyframe remembers of the scene, and which parts of that have proved steady."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...stream.frame import Pose, transform
from .. import lie
from ..mapping.places import Features, detect_features
from . import kernels
from .align import Alignment, shift_rad
from .compare import OCCLUDED, compare
from .ground import find_ground
from .pyramid import Level, pyramid_from
from .shutter import Sweep
from .template import DEPTH, GREY, Template, build_templates

MIN_POINTS = 200  # at the finest level; a covered lens leaves fewer
RETIME_PX = 1.0  # of the finest level; less is not worth building the templates again
PLAIN = 0.12  # the share of points with texture; one full plate gives more
DOUBTED = 0.01  # the trust of a point that moves, or that was not there a moment ago
MISFIT, GOOD_FIT = 0.15, 0.6  # a point that fits worse has moved; one that fits better has not
DOUBT_S, FORGIVE_S = 0.2, 3.0  # trust is quickly lost and slowly regained: a hand rests, then moves


@dataclass(frozen=True)
class View:
    finest: Level  # at the first frame's depth scale, with grey as at the moment of the depth
    templates: list[Template]
    sweep: Sweep  # as it was believed when the grey was corrected for it
    raw_grey: np.ndarray  # uint8, before that

    @property
    def is_usable(self) -> bool:
        return len(self.templates[0]) >= MIN_POINTS

    @cached_property
    def is_plain(self) -> bool:
        return bool(np.mean(self.templates[0].scales[GREY] > 0) < PLAIN)

    @property
    def centre_m(self) -> np.ndarray:
        return self.templates[0].centre_m

    @property
    def range_m(self) -> float:
        return float(self.centre_m[2])

    @cached_property
    def features(self) -> Features:
        return detect_features(self.finest)

    @cached_property
    def ground(self) -> list[np.ndarray]:
        """For each template, which points cannot have been moved: see `find_ground`."""
        return find_ground(self.finest, self.templates)

    def retimed(self, timing_s: np.ndarray) -> "View":
        """This view, or a new one if what has been learnt of the shutter would shift its grey."""
        error_s = np.abs(timing_s - self.sweep.timing_s) @ (1, 0.5)  # at the top or bottom row
        error_rad = error_s * shift_rad(self.sweep.velocity, self.range_m)
        if error_rad * self.finest.pinhole.fx < RETIME_PX:
            return self
        raw = replace(self.finest, grey=self.raw_grey.astype(np.float32))
        return take_view(raw, 1.0, replace(self.sweep, timing_s=timing_s))

    def snapshot(self) -> "View":
        """A copy whose trust stays as it is now, for another thread."""
        return replace(self, templates=[replace(t, trust=t.trust.copy()) for t in self.templates])

    def learn(self, alignment: Alignment, elapsed_s: float) -> None:
        """Doubt the points that did not fit. Those behind an arm are not to blame."""
        doubt, forgive = (1 - math.exp(-min(elapsed_s, DOUBT_S) / s) for s in (DOUBT_S, FORGIVE_S))
        for template, seen in zip(self.templates, alignment.comparisons, strict=True):
            judged = seen.seen[DEPTH] | (seen.residuals[DEPTH] > 0)
            trust = template.trust
            trust -= (trust - DOUBTED) * doubt * (judged & (seen.fit < MISFIT))
            trust += (1 - trust) * forgive * (seen.fit > GOOD_FIT)

    def doubt_all_but_ground(self) -> None:
        for template, ground in zip(self.templates, self.ground, strict=True):
            template.trust[~ground] = DOUBTED

    def doubt_what_is_new(self, earlier: "View", view_from_earlier: Pose) -> None:
        """Whatever stands where an earlier view saw free space has moved there: mostly arms."""
        for template in self.templates:
            seen = compare(template, earlier.finest, view_from_earlier)
            template.trust[seen.residuals[DEPTH] > OCCLUDED / 2 * template.scales[DEPTH]] = DOUBTED

    def timing_equations(self, found: Alignment) -> tuple[np.ndarray, np.ndarray]:
        """What an alignment says of `Sweep.timing_s`, whatever the pose: information, evidence."""
        template, seen, lens = self.templates[1], found.comparisons[1], self.finest.pinhole
        jacobians, residuals = template.jacobians[:, :6], seen.residuals.copy()
        timing = np.zeros((2, 2, len(template)))
        for sweep, pose, sign in (
            (found.sweep, found.view_from_camera, 1),
            (self.sweep, np.eye(4), -1),
        ):
            rows = lens.project(transform(lie.inverse(pose), template.points_m.T))[:, 1]
            rate = lie.adjoint(pose) @ sweep.velocity @ jacobians[GREY] * sign
            columns = np.array([rate, rate * np.clip(rows / lens.height - 0.5, -0.5, 0.5)])
            timing[GREY] += columns
            residuals[GREY] -= sweep.timing_s @ columns  # as if neither had been corrected
        terms = np.concatenate([jacobians, timing, -residuals[:, None]], axis=1)
        sums = (terms * seen.weights(template.trust)[:, None] @ terms.transpose(0, 2, 1)).sum(0)
        reduced = sums[6:8, 6:] - sums[6:8, :6] @ np.linalg.lstsq(sums[:6, :6], sums[:6, 6:])[0]
        return reduced[:, :2], reduced[:, 2]


def take_view(finest: Level, depth_gain: float, sweep: Sweep) -> View:
    finest = replace(finest, depth_m=finest.depth_m * np.float32(depth_gain))
    raw_grey = np.rint(finest.grey).astype(np.uint8)
    if sweep.velocity.any():
        finest = replace(finest, grey=_grey_at_depth_time(finest, sweep))
    return View(finest, build_templates(pyramid_from(finest)), sweep, raw_grey)


def _grey_at_depth_time(level: Level, sweep: Sweep) -> np.ndarray:
    points_m = level.pinhole.unproject(level.depth_m).reshape(-1, 3).T
    projections = sweep.projections(level.pinhole, np.eye(4))
    samples = np.empty((2, level.grey.size), np.float32)
    kernels.look_up(np.ascontiguousarray(points_m, np.float32), projections, level.grey, samples)
    return samples[0].reshape(level.grey.shape) * (level.depth_m > 0)
