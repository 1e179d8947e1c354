"""What a keyframe remembers of the scene, and which parts of that have proved steady."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..stream.frame import Pose
from . import kernels, lie
from .align import OCCLUDED, Alignment, compare
from .places import Features, detect_features
from .pyramid import Level, pyramid_from
from .template import DEPTH, Template, build_template

POINTS = (4800, 2100, 1200)  # finest level first; more add time but no accuracy
MIN_POINTS = 200  # at the finest level; a covered lens leaves fewer
DOUBTED = 0.05  # the trust of a point that moves, or that was not there a moment ago
MISFIT = 0.15  # a point that fits worse has moved
DOUBT_S, FORGIVE_S = 0.2, 3.0  # trust is quickly lost and slowly regained: a hand rests, then moves


@dataclass(frozen=True)
class View:
    finest: Level  # at the first frame's depth scale, with grey as at the moment of the depth
    templates: list[Template]

    @property
    def is_usable(self) -> bool:
        return len(self.templates[0]) >= MIN_POINTS

    @cached_property
    def centre_m(self) -> np.ndarray:
        return np.median(self.templates[0].points_m, axis=1).astype(float)

    @cached_property
    def range_m(self) -> float:
        return float(self.centre_m[2])

    @cached_property
    def features(self) -> Features:
        return detect_features(self.finest)

    def snapshot(self) -> "View":
        """A copy whose trust stays as it is now, for another thread."""
        return View(self.finest, [replace(t, trust=t.trust.copy()) for t in self.templates])

    def learn(self, alignment: Alignment, elapsed_s: float) -> None:
        """Doubt the points that did not fit. Those behind an arm are not to blame."""
        doubt, forgive = (1 - np.exp(-min(elapsed_s, DOUBT_S) / s) for s in (DOUBT_S, FORGIVE_S))
        for template, seen in zip(self.templates, alignment.comparisons, strict=True):
            judged = seen.seen[DEPTH] | (seen.residuals[DEPTH] > 0)
            trust = template.trust
            change = np.where(seen.fit < MISFIT, (DOUBTED - trust) * doubt, (1 - trust) * forgive)
            np.add(trust, change, out=trust, where=judged)

    def doubt_what_is_new(self, earlier: "View", view_from_earlier: Pose) -> None:
        """Whatever stands where an earlier view saw free space has moved there: mostly arms."""
        for template in self.templates:
            seen = compare(template, earlier.finest, view_from_earlier, 1.0, np.eye(4))
            template.trust[seen.residuals[DEPTH] > OCCLUDED / 2 * template.scales[DEPTH]] = DOUBTED


def take_view(finest: Level, depth_gain: float, colour_from_camera: Pose) -> View:
    finest = replace(finest, depth_m=finest.depth_m * np.float32(depth_gain))
    if lie.log(colour_from_camera).any():
        finest = replace(finest, grey=_grey_at_depth_time(finest, colour_from_camera))
    budgets = (*POINTS, *[POINTS[-1]] * 8)
    return View(finest, list(map(build_template, pyramid_from(finest), budgets)))


def _grey_at_depth_time(level: Level, colour_from_camera: Pose) -> np.ndarray:
    points_m = level.pinhole.unproject(level.depth_m).reshape(-1, 3).T
    projection = (level.pinhole.matrix @ colour_from_camera[:3]).astype(np.float32)
    samples = np.empty((2, level.grey.size), np.float32)
    kernels.look_up(np.ascontiguousarray(points_m, np.float32), projection, level.grey, samples)
    return samples[0].reshape(level.grey.shape) * (level.depth_m > 0)
