"""What a frame saw of a keyframe. Its pose follows from that, however the map has moved since."""

from dataclasses import dataclass

import numpy as np

from ...stream.frame import Pose
from ..fix import Fix
from .geometry import FEWEST_MATCHES, refine, turn_of
from .map import Keyframe, Map


@dataclass(eq=False, slots=True)
class Bearings:
    map: Map
    keyframe: Keyframe
    features: np.ndarray  # indices into the keyframe's
    pixels: np.ndarray
    warp: np.ndarray  # from the map's first picture to this one; it holds until there is parallax
    _solved: tuple[int, Pose] | None = None

    @classmethod
    def of(cls, map_: Map, keyframe: Keyframe) -> "Bearings":
        """Of a keyframe's own picture."""
        known = np.flatnonzero(keyframe.point_ids >= 0)
        return cls(map_, keyframe, known, keyframe.features.pixels[known], np.eye(3))

    @property
    def camera_from_map(self) -> Pose:
        if not self._solved or self._solved[0] != self.map.revision:
            self._solved = self.map.revision, self._solve()
        return self._solved[1]

    def _solve(self) -> Pose:
        ids, start = self.keyframe.point_ids[self.features], self.keyframe.camera_from_map
        if (known := ids >= 0).sum() >= FEWEST_MATCHES / 2:
            return refine(self.map.pinhole, start, self.map.points[ids[known]], self.pixels[known])
        return (
            start if self.keyframe in self.map.keyframes else turn_of(self.map.pinhole, self.warp)
        )


@dataclass(frozen=True)
class PlainFix(Fix):
    bearings: Bearings
