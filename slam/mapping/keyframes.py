"""The keyframes: where each is, what it saw, and which one suits a camera best."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...stream.frame import Pose
from .. import lie
from ..dense.grip import Grip
from ..dense.view import View
from .graph import Edge

# A camera is one unit of novelty from a keyframe, and needs another, after any one of these:
NOVEL_SHIFT = 0.3  # share of the picture's width or height by which the scene has moved
NOVEL_BASELINE = 0.3  # as a share of the range: 17 degrees round a plate
NOVEL_ROLL_RAD = 0.7
MAX_VIEWS = 64  # 1.5 MB each; past it the least useful keyframes keep only their pose
UNKNOWN_SD = 10.0  # metres and radians
LOYALTY_S = 3.0  # each frame tracked against a view keeps it through this much disuse


@dataclass
class Keyframe:
    id: int
    view: View
    keyframe_from_view: Pose  # the identity, until a changed scene is photographed again
    last_used_s: float
    uses: int = 0  # frames tracked against it
    avoid_until_s: float = 0.0  # after it failed to match
    failures: int = 0  # in a row
    view_uses: int = 0  # those of its uses that were of this view
    grip: Grip = field(default_factory=Grip)  # of this view
    former: "Keyframe | None" = None  # itself, with the earlier view that served longest

    def renew(self, view: View, keyframe_from_view: Pose) -> None:
        """The old view is kept in case the new one is mostly of a newspaper."""
        if not self.former or self.view_uses > self.former.view_uses:
            self.former = replace(self, former=None)
        self.view, self.keyframe_from_view, self.view_uses = view, keyframe_from_view, 0
        self.grip = Grip()


class Keyframes:
    def __init__(self) -> None:
        self.poses: list[Pose] = []  # world_from_keyframe, by id
        self.steps: list[Edge] = []  # odometry: the edge from each later keyframe's parent to it
        self.origins: list[int] = []  # by id, the first keyframe of its part of the map
        self.loops: list[Edge] = []
        self.active: dict[int, Keyframe] = {}  # those that still have a view, oldest first

    def add(self, view: View, step: Edge | None, time_s: float) -> Keyframe:
        keyframe = Keyframe(len(self.poses), view, np.eye(4), time_s)
        self.poses.append(self.poses[step.a] @ step.a_from_b if step else np.eye(4))
        self.origins.append(self.origins[step.a] if step else 0)
        self.steps += [step] if step else []
        if len(self.active) == MAX_VIEWS:
            spare = min(self.active.values(), key=lambda k: k.last_used_s + LOYALTY_S * k.uses)
            del self.active[spare.id]
        self.active[keyframe.id] = keyframe
        return keyframe

    def add_apart(self, view: View, last_id: int, last_from_view: Pose, time_s: float) -> Keyframe:
        """Begin a new part of the map. A slack tie to the last keeps the graph connected."""
        tie = Edge(last_id, len(self.poses), last_from_view, np.eye(6) / UNKNOWN_SD**2)
        keyframe = self.add(view, tie, time_s)
        self.origins[keyframe.id] = keyframe.id
        return keyframe

    def move(self, poses: list[Pose]) -> None:
        """Take optimised poses. Keyframes made in the meantime follow their parents."""
        self.poses = list(poses)
        for step in self.steps[len(poses) - 1 :]:
            self.poses.append(self.poses[step.a] @ step.a_from_b)

    def world_from_view(self, keyframe: Keyframe) -> Pose:
        return self.poses[keyframe.id] @ keyframe.keyframe_from_view

    def novelties(self, world_from_camera: Pose) -> dict[int, float]:
        """How unlike each active keyframe's view the camera's is, oldest first."""
        keyframes = self.active.values()
        poses = lie.inverse(world_from_camera) @ [self.world_from_view(k) for k in keyframes]
        before = np.array([k.view.centre_m for k in keyframes])
        now = np.einsum("kij,kj->ki", poses[:, :3, :3], before) + poses[:, :3, 3]
        lens = next(iter(keyframes)).view.finest.pinhole
        shift = now[:, :2] / np.maximum(now[:, 2:], 1e-6) - before[:, :2] / before[:, 2:]
        shift *= lens.fx / lens.width, lens.fy / lens.height
        baseline = np.linalg.norm(poses[:, :3, 3], axis=1) / before[:, 2]
        roll = np.arctan2(poses[:, 1, 0] - poses[:, 0, 1], poses[:, 0, 0] + poses[:, 1, 1])
        parts = [*shift.T / NOVEL_SHIFT, baseline / NOVEL_BASELINE, roll / NOVEL_ROLL_RAD]
        return dict(zip(self.active, np.linalg.norm(parts, axis=0).tolist(), strict=True))
