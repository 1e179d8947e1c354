"""Finding the camera again after it was lost."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from ...stream.frame import Frame, Pose
from .. import lie
from ..dense.align import Alignment, align
from ..dense.pyramid import Level
from ..dense.shutter import Sweep
from ..odometry import Odometry
from .keyframes import Keyframe, Keyframes
from .places import detect_features, match, propose_poses

MIN_DEPTH_SHARE = 0.05  # of the picture; with less the lens is covered
EAGER_S, PAUSE_S = 2.0, 0.15  # every frame is tried at first, then one in a while: a try is slow
BATCH = 4  # keyframes tried in turn at each go, beside the last and the most used
CANDIDATES = 2  # of those, how many of the best matched are put to the test


class Search:
    """One spell of being lost."""

    def __init__(self, atlas: Keyframes, last: Keyframe, odometry: Odometry) -> None:
        self._last, self._odometry = last, odometry
        by_use = sorted(atlas.active.values(), key=lambda keyframe: -keyframe.uses)
        self._home, self._turns = by_use[0], cycle(by_use)
        self._next_s = 0.0
        self._clear_since_s = np.inf
        self.strange_s = 0.0  # for how long the lens has been clear, with nothing recognised

    def look(self, frame: Frame, pyramid: list[Level]) -> tuple[Keyframe, Alignment] | None:
        covered = np.mean(pyramid[-1].depth_m > 0) < MIN_DEPTH_SHARE
        self._clear_since_s = np.inf if covered else min(self._clear_since_s, frame.time_s)
        self.strange_s = max(frame.time_s - self._clear_since_s, 0.0)
        if covered or frame.time_s < self._next_s:
            return None
        odometry = self._odometry
        self._next_s = frame.time_s + PAUSE_S * (frame.time_s > odometry.time_s + EAGER_S)

        def attempt(keyframe: Keyframe, pose: Pose) -> Alignment:
            guess = replace(odometry.guess_at(pose, frame), sweep=Sweep())
            return align(keyframe.view.templates, pyramid, guess)

        # Most often something was in the way, and the camera has not moved.
        last_pose = odometry.view_from_camera
        found = attempt(self._last, last_pose)
        if found.is_convincing() if odometry.is_adrift else found.confirms(last_pose):
            return self._last, found
        if (former := self._last.former) and not odometry.is_adrift:
            keyframe_from_camera = self._last.keyframe_from_view @ last_pose
            pose = lie.inverse(former.keyframe_from_view) @ keyframe_from_camera
            if (found := attempt(former, pose)).confirms(pose):
                return former, found
        # A wearer looks back at what they mostly look at, which may have no corners at all.
        if (found := attempt(self._home, np.eye(4))).is_convincing():
            return self._home, found

        features = detect_features(pyramid[0])
        batch = {k.id: k for k in (self._home, self._last, *islice(self._turns, BATCH))}
        matches = [(match(k.view.features, features), k) for k in batch.values()]
        for pairs, keyframe in sorted(matches, key=lambda found: -len(found[0]))[:CANDIDATES]:
            for pose in propose_poses(keyframe.view.features, features, pairs):
                if (found := attempt(keyframe, pose)).is_convincing():
                    return keyframe, found
        return None
