"""Keyframe SLAM: follow the camera, hold it while it rests, and find it again when it is lost."""

from array import array
from dataclasses import replace

import numpy as np

from ..stream.frame import Frame, Pose
from . import lie
from .align import Alignment, Guess, align
from .atlas import Atlas, Keyframe
from .fix import Fix
from .loops import LoopCloser, link
from .motion import COAST_S, Motion
from .pyramid import Level, build_pyramid
from .relocalise import Search
from .stillness import Watch, has_witnesses, is_negligible
from .view import View, take_view

SETTLE_S = 0.7  # at rest for this long, the pose is frozen; a swaying head never is
AUDIT_S = 2.0  # how often a frozen pose is checked by a full alignment, against a sagging stand
FAMILIAR = 0.8  # novelty below which an older keyframe takes over; the gap to 1 stops dithering
RETRY_S = 0.3  # before another try at a keyframe that did not match
THIN_OVERLAP = 0.4  # with less of its view in sight, a keyframe is left early
STALE = 0.7  # a view of which less agrees with the scene is taken again...
STALE_S = 4.0  # ...once that has lasted longer than an arm stays in the way
MORE_COLOUR = 0.2  # or at once, when this much more of the picture has colour


class Slam:
    """Feed it every frame in order. The same frames always give the same poses."""

    def __init__(self) -> None:
        self._atlas = Atlas()
        self._closer = LoopCloser(self._atlas)
        self._path = array("d")  # for each tracked frame: stamp, keyframe id, 3x4 pose in it
        self._keyframe: Keyframe
        self._motion: Motion
        self._view_from_camera = self._view_from_rest = np.eye(4)
        self._rest_since_s = -np.inf
        self._fresh_s = 0.0  # when the keyframe's view last agreed with the scene
        self._watch: Watch | None = None  # while the pose is frozen
        self._audit_s = 0.0
        self._search: Search | None = None  # while the camera is lost

    def locate(self, frame: Frame) -> Fix | None:
        """Where the camera is, or None if that is not known."""
        keyframes_moved = self._closer.tick()
        if self._watch and frame.time_s < self._audit_s and self._watch.sees_no_motion(frame):
            self._motion = replace(self._motion, time_s=frame.time_s)
            return self._record(frame, still=not keyframes_moved)
        pyramid = build_pyramid(frame)
        if not self._atlas.poses:
            return self._begin(frame, pyramid)
        found = self._follow(frame, pyramid) or self._relocalise(frame, pyramid)
        if not found:
            return None
        still = self._update_pose(frame, pyramid, found)
        self._update_keyframes(frame, pyramid, found)
        return self._record(frame, still and not keyframes_moved)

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

    def _begin(self, frame: Frame, pyramid: list[Level]) -> Fix | None:
        view = take_view(pyramid[0], 1.0, np.eye(4))
        if not view.is_usable:
            return None
        self._keyframe = self._atlas.add(view, None, frame.time_s)
        self._motion, self._fresh_s = Motion(frame.time_s, pyramid[-1]), frame.time_s
        self._watch, self._audit_s = Watch(frame, pyramid[0]), frame.time_s + AUDIT_S
        return self._record(frame, still=False)

    def _follow(self, frame: Frame, pyramid: list[Level]) -> Alignment | None:
        if frame.time_s - self._motion.time_s > COAST_S:
            return None
        for guess in self._motion.guesses(self._view_from_camera, frame, pyramid[-1]):
            found = align(self._keyframe.view.templates, pyramid, guess)
            if found.is_plausible():
                self._search = None
                return found
        return None

    def _relocalise(self, frame: Frame, pyramid: list[Level]) -> Alignment | None:
        self._search = self._search or Search(
            self._atlas, self._keyframe, self._view_from_camera, self._motion
        )
        if not (result := self._search.look(frame.time_s, pyramid)):
            return None
        (keyframe, found), self._search = result, None
        if keyframe is not self._keyframe:
            self._enter(keyframe, found.view_from_camera, frame.time_s)
        return found

    def _update_pose(self, frame: Frame, pyramid: list[Level], found: Alignment) -> bool:
        """Move to the measured pose, unless the camera is still. True if it is."""
        view, last, now_s = self._keyframe.view, self._view_from_camera, frame.time_s
        departure = lie.inverse(self._view_from_rest) @ found.view_from_camera
        negligible = is_negligible(departure, found, view.range_m)
        still = self._watch is not None and (
            negligible or has_witnesses(view, pyramid[0], self._view_from_rest, found)
        )
        if not still:
            self._view_from_camera, self._watch = found.view_from_camera, None
            if not negligible:
                self._view_from_rest, self._rest_since_s = found.view_from_camera, now_s
        if now_s >= (self._audit_s if still else self._rest_since_s + SETTLE_S):
            self._view_from_rest = self._view_from_camera
            self._watch, self._audit_s = Watch(frame, pyramid[0]), now_s + AUDIT_S
        elapsed_s = now_s - max(self._keyframe.last_used_s, self._keyframe.taken_s)
        if negligible or not still:  # otherwise the alignment followed something else
            view.learn(found, elapsed_s)
        self._keyframe.used_s += min(elapsed_s, AUDIT_S)
        self._keyframe.last_used_s = now_s
        step = lie.inverse(last) @ self._view_from_camera
        self._motion = self._motion.after(step, frame, pyramid[-1], found.depth_gain)
        return still

    def _update_keyframes(self, frame: Frame, pyramid: list[Level], found: Alignment) -> None:
        """Return to the oldest keyframe that suits; failing that, make one or renew this one."""
        keyframe = self._keyframe
        if not self._watch:
            world_from_camera = self._atlas.world_from_view(keyframe) @ self._view_from_camera
            novelties = self._atlas.novelties(world_from_camera)
            novelty = novelties[keyframe.id]
            outgrown = novelty > (1 if found.overlap > THIN_OVERLAP else THIN_OVERLAP)
            others = [
                other
                for other in self._atlas.active.values()
                if (other.id < keyframe.id or (outgrown and novelties[other.id] < novelty))
                and novelties[other.id] < FAMILIAR
                and frame.time_s >= other.avoid_until_s
            ]
            if any(self._return_to(other, frame, pyramid, found) for other in others[:2]):
                return
            if outgrown:
                self._branch(frame, pyramid, found)
                return
        texture = found.texture_agreement
        if min(found.shape_agreement, 1.0 if texture is None else texture) > STALE:
            self._fresh_s = frame.time_s
        coloured = np.mean(pyramid[-1].grey > 0) - np.mean(keyframe.view.templates[-1].grey > 0)
        if frame.time_s > self._fresh_s + STALE_S or coloured > MORE_COLOUR:
            self._renew(frame, pyramid)

    def _return_to(
        self, other: Keyframe, frame: Frame, pyramid: list[Level], found: Alignment
    ) -> bool:
        here, atlas = self._keyframe, self._atlas
        world_from_camera = atlas.world_from_view(here) @ self._view_from_camera
        guess = Guess(
            lie.inverse(atlas.world_from_view(other)) @ world_from_camera,
            depth_gain=self._motion.depth_gain,
            colour_from_camera=self._motion.colour_from_camera(frame),
        )
        there = align(other.view.templates, pyramid, guess)
        if not (there.is_convincing() or (there.is_plausible() and there.stayed_near(guess))):
            other.avoid_until_s = frame.time_s + RETRY_S
            return False
        other_from_camera = other.keyframe_from_view @ there.view_from_camera
        here_from_other = self._keyframe_from_camera() @ lie.inverse(other_from_camera)
        covariance = lie.carry(other_from_camera, found.covariance + there.covariance)
        self._closer.offer(link(here.id, other.id, here_from_other, covariance, here.view.range_m))
        self._enter(other, there.view_from_camera, frame.time_s)
        return True

    def _branch(self, frame: Frame, pyramid: list[Level], found: Alignment) -> None:
        if view := self._take_view(frame, pyramid):
            parent, new_id = self._keyframe, len(self._atlas.poses)
            pose = self._keyframe_from_camera()
            step = link(parent.id, new_id, pose, found.covariance, parent.view.range_m)
            self._enter(self._atlas.add(view, step, frame.time_s), np.eye(4), frame.time_s)
            self._closer.search_from(self._keyframe, parent.id)

    def _renew(self, frame: Frame, pyramid: list[Level]) -> None:
        if view := self._take_view(frame, pyramid):
            keyframe = self._keyframe
            keyframe.keyframe_from_view = self._keyframe_from_camera()
            keyframe.view, keyframe.taken_s, self._fresh_s = view, frame.time_s, frame.time_s
            self._view_from_camera = self._view_from_rest = np.eye(4)

    def _take_view(self, frame: Frame, pyramid: list[Level]) -> View | None:
        motion = self._motion
        view = take_view(pyramid[0], motion.depth_gain, motion.colour_from_camera(frame))
        view.doubt_what_is_new(self._keyframe.view, lie.inverse(self._view_from_camera))
        return view if view.is_usable else None

    def _enter(self, keyframe: Keyframe, view_from_camera: Pose, time_s: float) -> None:
        self._keyframe, self._watch = keyframe, None
        self._view_from_camera = self._view_from_rest = view_from_camera
        keyframe.last_used_s = self._rest_since_s = self._fresh_s = time_s

    def _keyframe_from_camera(self) -> Pose:
        return self._keyframe.keyframe_from_view @ self._view_from_camera

    def _record(self, frame: Frame, still: bool) -> Fix:
        keyframe_id, pose = self._keyframe.id, self._keyframe_from_camera()
        self._path.extend([frame.stamp_s, keyframe_id, *pose[:3].ravel().tolist()])
        return Fix(self._atlas.poses[keyframe_id] @ pose, keyframe_id, still)
