"""Keyframe SLAM: follow the camera, hold it while it rests, and find it again when it is lost."""

from array import array

import numpy as np

from ..stream.frame import Frame, Pinhole, Pose
from . import lie
from .dense.align import Alignment, align
from .dense.pyramid import Level, build_pyramid
from .dense.shutter import Sweep
from .dense.view import View, take_view
from .fix import Fix
from .mapping.graph import Edge
from .mapping.keyframes import Keyframe, Keyframes
from .mapping.loops import LoopCloser
from .mapping.relocalise import Search
from .odometry import Odometry, told_sd

MIN_SIDE_PX = 48  # far below any depth camera
FAMILIAR = 0.8  # novelty below which an older keyframe takes over; the gap to 1 stops dithering
RETURNS = 2  # keyframes tried in one frame: each try is a full alignment
RETRY_S, MAX_RETRY_S = 0.3, 2.0  # before another try at a keyframe that did not match
STRANGE_S = 0.7  # a restart waits this long with a clear lens: a hand may be on its way out
THIN_OVERLAP, EARLY = 0.4, 0.4  # with less of its view in sight, a keyframe is left at this novelty
STALE = 0.7  # a view of which less agrees with the scene is taken again...
STALE_S = 4.0  # ...once that has lasted longer than an arm stays in the way
STALE_IF_PLAIN = 0.9  # an empty, plain table needs the plate that is put on it
MORE_COLOUR = 0.2  # or at once, when this much more of the picture has colour


class Slam:
    """Feed it every frame in order. The same frames always give the same poses."""

    _keyframe: Keyframe  # both exist from the first usable frame on
    _odometry: Odometry

    def __init__(self) -> None:
        self._atlas = Keyframes()
        self._closer = LoopCloser(self._atlas)
        self._search: Search | None = None  # while the camera is lost
        self._may_restart = False
        self._fresh_s = 0.0  # when the keyframe's view last agreed with the scene
        self._path = array("d")  # for each tracked frame: stamp, keyframe id, 3x4 pose in it

    def locate(self, frame: Frame) -> Fix | None:
        """Where the camera is, or None if that is not known."""
        if not self._atlas.poses:
            return self._begin(frame)
        keyframes_moved, odometry = self._closer.tick(frame.time_s), self._odometry
        if odometry.rests(frame):
            return self._record(frame, still=not keyframes_moved)
        pyramid = build_pyramid(frame)
        found = odometry.follow(frame, pyramid) or self._relocalise(frame, pyramid)
        if not found and (step := odometry.told_step(frame)) is not None:
            return self._carry(frame, pyramid, step)
        if not found:
            due = self._may_restart and self._search and self._search.strange_s >= STRANGE_S
            return self._begin(frame) if due else None
        still = odometry.advance(frame, pyramid, found)
        if odometry.is_adrift:
            self._search = None
            return None
        if odometry.is_frozen or not self._change_keyframe(frame, pyramid, found):
            self._maintain_view(frame, pyramid, found)
        return self._record(frame, still and not keyframes_moved)

    def hold(self, stamp_s: float) -> None:
        """The camera is taken to be where it last was, with no look at the picture."""
        self._path.extend([stamp_s, *self._path[-13:]])

    def restart(self) -> None:
        """If the camera stays lost with a clear lens, begin a new part of the map.

        That part starts at the last known pose, which is a guess: see `origin_of`. The next
        tracked frame withdraws the request.
        """
        self._may_restart = True

    def origin_of(self, keyframe_id: int) -> int:
        """The first keyframe of its part of the map. Poses in different parts are unrelated."""
        return self._atlas.origins[keyframe_id]

    def world_from_keyframe(self, keyframe_id: int) -> Pose:
        """As the pose graph has it now. Ids stay valid for good."""
        return self._atlas.poses[keyframe_id]

    @property
    def keyframes(self) -> dict[int, Pose]:
        return dict(enumerate(self._atlas.poses))

    @property
    def loops(self) -> list[tuple[int, int]]:
        return [(edge.a, edge.b) for edge in self._atlas.loops]

    def trajectory(self) -> tuple[np.ndarray, np.ndarray]:
        """Stamps (n,) and world_from_camera (n, 4, 4) of every tracked frame, as optimised."""
        rows = np.array(self._path).reshape(-1, 14)
        keyframe_from_camera = np.tile(np.eye(4), (len(rows), 1, 1))
        keyframe_from_camera[:, :3] = rows[:, 2:].reshape(-1, 3, 4)
        world_from_keyframe = np.reshape(self._atlas.poses, (-1, 4, 4))[rows[:, 1].astype(int)]
        return rows[:, 0], world_from_keyframe @ keyframe_from_camera

    def close(self) -> None:
        """Finish the loops in hand and stop the second thread. The results stay readable."""
        self._closer.close()

    def _begin(self, frame: Frame) -> Fix | None:
        if min(frame.depth_m.shape) < MIN_SIDE_PX or not frame.depth_m.any():
            return None
        pyramid = build_pyramid(frame)
        depth_gain = self._odometry.depth_gain if self._atlas.poses else 1.0
        view = take_view(pyramid[0], depth_gain, Sweep())
        if not view.is_usable:
            return None
        if self._atlas.poses:
            last_id, pose = self._keyframe.id, self._keyframe_from_camera()
            self._keyframe = self._atlas.add_apart(view, last_id, pose, frame.time_s)
        else:
            self._keyframe = self._atlas.add(view, None, frame.time_s)
        self._odometry, self._fresh_s = Odometry(view, frame, pyramid, depth_gain), frame.time_s
        return self._record(frame, still=False)

    def _carry(self, frame: Frame, pyramid: list[Level], step: Pose) -> Fix:
        """Nothing is recognised, so the map grows from where the source says that the camera is."""
        self._odometry.carry(frame, step)
        if self._atlas.novelties(self._world_from_camera())[self._keyframe.id] > EARLY:
            self._branch(frame, pyramid, np.diag(told_sd(self._keyframe_from_camera()) ** 2))
        elif frame.time_s > self._fresh_s + STALE_S:
            self._renew(frame, pyramid)
        return self._record(frame, still=False)

    def _relocalise(self, frame: Frame, pyramid: list[Level]) -> Alignment | None:
        self._search = self._search or Search(self._atlas, self._keyframe, self._odometry)
        if not (result := self._search.look(frame, pyramid)):
            return None
        keyframe, found = result
        if keyframe is not self._keyframe:
            self._atlas.active[keyframe.id] = keyframe  # it may be a former self
            self._odometry.thaw(frame.time_s)
            self._enter(keyframe, found.view_from_camera, frame)
        return found

    def _change_keyframe(self, frame: Frame, pyramid: list[Level], found: Alignment) -> bool:
        """Return to the oldest keyframe that suits; failing that, make one if it is time to."""
        here, novelties = self._keyframe, self._atlas.novelties(self._world_from_camera())
        novelty = novelties[here.id]
        outgrown = novelty > (1 if found.overlap > THIN_OVERLAP else EARLY)
        others = [
            other
            for other in self._atlas.active.values()
            if (other.id < here.id or (outgrown and novelties[other.id] < novelty))
            and novelties[other.id] < FAMILIAR
            and self.origin_of(other.id) == self.origin_of(here.id)
            and frame.time_s >= other.avoid_until_s
        ]
        if any(self._return_to(other, frame, pyramid, found) for other in others[:RETURNS]):
            return True
        if outgrown:
            self._branch(frame, pyramid, self._odometry.covariance(found))
        return outgrown

    def _maintain_view(self, frame: Frame, pyramid: list[Level], found: Alignment) -> None:
        """Take the keyframe's view again if the scene has changed for good."""
        keyframe = self._keyframe
        self._odometry.view = keyframe.view = keyframe.view.retimed(self._odometry.timing_s)
        stale = STALE_IF_PLAIN if keyframe.view.is_plain else STALE
        faded = keyframe.grip.has_faded(frame.time_s, found)
        if found.agreement > stale and not (found.is_blind or self._odometry.disturbed):
            self._fresh_s = frame.time_s
        coloured = _colour_share(pyramid[0]) - _colour_share(keyframe.view.finest)
        if frame.time_s > self._fresh_s + STALE_S or coloured > MORE_COLOUR or faded:
            self._renew(frame, pyramid)

    def _return_to(
        self, other: Keyframe, frame: Frame, pyramid: list[Level], found: Alignment
    ) -> bool:
        here, odometry = self._keyframe, self._odometry
        expected = lie.inverse(self._atlas.world_from_view(other)) @ self._world_from_camera()
        other.view = other.view.retimed(odometry.timing_s)
        there = align(other.view.templates, pyramid, odometry.guess_at(expected, frame))
        if not there.confirms(expected):
            other.failures += 1
            other.avoid_until_s = frame.time_s + min(RETRY_S * other.failures, MAX_RETRY_S)
            return False
        other.failures = 0
        in_here = self._keyframe_from_camera()
        in_other = other.keyframe_from_view @ there.view_from_camera
        covariance = odometry.covariance(found) + odometry.covariance(there)
        self._closer.offer(Edge.through(here.id, in_here, other.id, in_other, covariance))
        self._enter(other, there.view_from_camera, frame)
        return True

    def _branch(self, frame: Frame, pyramid: list[Level], covariance: np.ndarray) -> None:
        if view := self._take_view(frame, pyramid):
            parent, new_id = self._keyframe, len(self._atlas.poses)
            step = Edge.through(
                parent.id, self._keyframe_from_camera(), new_id, np.eye(4), covariance
            )
            self._enter(self._atlas.add(view, step, frame.time_s), np.eye(4), frame)
            self._closer.search_from(self._keyframe, parent.id)

    def _renew(self, frame: Frame, pyramid: list[Level]) -> None:
        if view := self._take_view(frame, pyramid):
            self._keyframe.renew(view, self._keyframe_from_camera())
            self._enter(self._keyframe, np.eye(4), frame)

    def _take_view(self, frame: Frame, pyramid: list[Level]) -> View | None:
        odometry = self._odometry
        view = take_view(pyramid[0], odometry.depth_gain, odometry.sweep(frame))
        view.doubt_what_is_new(odometry.view, lie.inverse(odometry.view_from_camera))
        return view if view.is_usable else None

    def _enter(self, keyframe: Keyframe, view_from_camera: Pose, frame: Frame) -> None:
        self._keyframe, self._fresh_s = keyframe, frame.time_s
        self._odometry.enter(keyframe.view, view_from_camera)

    def _keyframe_from_camera(self) -> Pose:
        return self._keyframe.keyframe_from_view @ self._odometry.view_from_camera

    def _world_from_camera(self) -> Pose:
        return self._atlas.poses[self._keyframe.id] @ self._keyframe_from_camera()

    def _record(self, frame: Frame, still: bool) -> Fix:
        keyframe, self._search, self._may_restart = self._keyframe, None, False
        keyframe.uses, keyframe.last_used_s = keyframe.uses + 1, frame.time_s
        keyframe.view_uses += 1
        pose = self._keyframe_from_camera()[:3].ravel().tolist()
        self._path.extend([frame.stamp_s, keyframe.id, *pose])
        return Fix(self._world_from_camera(), keyframe.id, still)


def warm_up() -> None:
    """Compile the kernels, or load them, so that the first frames of a meal need not wait."""
    lens = Pinhole(416, 312, 400.0, 400.0, 208.0, 156.0)  # just large enough to be halved
    depth_m, colour = np.ones((312, 416), np.float32), np.full((312, 416, 3), 128, np.uint8)
    slam = Slam()
    for time_s in (0.0, 0.1):
        slam.locate(Frame(time_s, time_s, depth_m, colour, lens))
    slam.close()


def _colour_share(level: Level) -> float:
    """Of the pixels that have depth, judged from a sample."""
    grey, depth_m = level.grey[::8, ::8], level.depth_m[::8, ::8]
    return np.count_nonzero(grey * depth_m) / max(np.count_nonzero(depth_m), 1)
