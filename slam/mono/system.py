"""Monocular SLAM. Flow follows a keyframe's features, and each new keyframe joins the map.

Until the camera has moved enough to give parallax, which one on a stand never does, there are no
points, and the camera is taken only to turn.
"""

from array import array
from dataclasses import dataclass, field

import numpy as np

from ...stream.frame import Frame, Pose, transform
from .bearings import Bearings, PlainFix
from .features import Texture, detect, match
from .geometry import FEWEST_MATCHES, homography, resect, turn_of
from .map import NEIGHBOURS, Keyframe, Map

FOLLOWED = 120  # features of a keyframe
STEP_RAD = np.radians(6)  # between keyframes
STEP_SHARE = 0.04  # of the picture's length: the same, before there are points
THINNED = 0.4  # a keyframe of which less is still found is left
STILL_PX, WITNESSES = 0.4, 0.3  # the camera rests while this share of the features does
RETRY_S, RENEW_S = 0.2, 2.0  # between tries at a keyframe: while the camera moves, and rests
MOST_WAITING = 12  # keyframes with no parallax yet
SEARCHED = 12  # keyframes in one try, while lost


@dataclass(eq=False)
class _Part:
    """A map, and where it lies in the world."""

    map: Map
    world_from_map: Pose
    unit_m: float = 1.0
    waiting: list[Keyframe] = field(default_factory=list)  # until it has points

    def world_from(self, camera_from_map: Pose) -> Pose:
        pose = np.linalg.inv(camera_from_map)
        pose[:3, 3] *= self.unit_m
        return self.world_from_map @ pose


class MonoSlam:
    """Feed it every frame in order. The same frames always give the same poses."""

    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._known: dict[Keyframe, tuple[int, _Part]] = {}
        self._textures: dict[Keyframe, tuple[Texture, np.ndarray]] = {}  # each with its warp
        self._stamps_s, self._path = array("d"), list[Bearings]()
        self._expected = np.eye(3)  # the warp from the keyframe to the next frame
        self._tried_s, self._searched, self._may_restart = -np.inf, 0, True

    def locate(self, frame: Frame) -> PlainFix | None:
        """Where the camera is, or None if that is not known."""
        texture, last = Texture.of(frame.colour), self._path[-1] if self._path else None
        followed, share = self._follow(last.keyframe, texture) if last else (None, 0.0)
        rests = followed is last and last is not None
        left = followed is None or share < THINNED or (not rests and self._has_left(followed))
        if left and frame.time_s - self._tried_s >= (RENEW_S if rests else RETRY_S):
            followed = self._return(followed, texture) or self._key(frame, texture, followed)
        if followed is None:
            return None
        self._may_restart = False
        self._stamps_s.append(frame.stamp_s)
        self._path.append(followed)
        number, part = self._known[followed.keyframe]
        return PlainFix(part.world_from(followed.camera_from_map), number, rests, followed)

    def restart(self) -> None:
        """If the camera stays lost, begin a new map at the last known pose, which is a guess."""
        self._may_restart = True

    def rescale(self, unit_m: float) -> None:
        """Give poses in metres from now on, and all along this map's part of the path."""
        for part in self._parts[-1:]:
            part.unit_m = unit_m

    @property
    def keyframes(self) -> dict[int, Pose]:
        return {n: part.world_from(each.camera_from_map) for each, (n, part) in self._known.items()}

    @property
    def loops(self) -> list[tuple[int, int]]:
        pairs = (pair for part in self._parts for pair in part.map.loops)
        return [(self._known[a][0], self._known[b][0]) for a, b in pairs]

    def trajectory(self) -> tuple[np.ndarray, np.ndarray]:
        """Stamps (n,) and world_from_camera (n, 4, 4) of every tracked frame, as adjusted."""
        poses = [self._known[b.keyframe][1].world_from(b.camera_from_map) for b in self._path]
        return np.array(self._stamps_s), np.reshape(poses, (-1, 4, 4))

    def close(self) -> None:
        """Adjust the whole of each map once more."""
        for part in self._parts:
            part.map.settle()

    def _follow(self, keyframe: Keyframe, texture: Texture) -> tuple[Bearings | None, float]:
        """The frame's bearings, which are the last frame's if it rests, and the share found."""
        part, last = self._known[keyframe][1], self._path[-1]
        (source, warp), mapped = self._textures[keyframe], bool(part.map.keyframes)
        chosen = _spread(np.flatnonzero((keyframe.point_ids >= 0) | (not mapped)))
        start = keyframe.features.pixels[chosen]
        pixels, found = texture.find(source, start, self._expected)
        chosen, start, pixels = chosen[found], start[found], pixels[found].astype(np.float32)
        if last.keyframe is keyframe:
            _, now, then = np.intersect1d(chosen, last.features, return_indices=True)
            unmoved = np.hypot(*(pixels[now] - last.pixels[then]).T) < STILL_PX
            if unmoved.sum() > max(WITNESSES * len(chosen), FEWEST_MATCHES / 2):
                return last, float(found.mean())
        if not (plane := homography(start, pixels)):
            return None, 0.0
        agree = np.ones(len(chosen), bool)
        if mapped:
            if not (
                placed := resect(
                    part.map.pinhole, part.map.points[keyframe.point_ids[chosen]], pixels
                )
            ):
                return None, 0.0
            agree = placed[1]
        self._expected = plane[0]
        kept = chosen[agree].astype(np.int16), pixels[agree]
        return Bearings(part.map, keyframe, *kept, plane[0] @ warp), agree.sum() / len(found)

    def _has_left(self, here: Bearings) -> bool:
        if here.map.keyframes:
            return here.map.apart_rad(here.keyframe, here.camera_from_map) > STEP_RAD
        moved_px = np.hypot(*(here.pixels - here.keyframe.features.pixels[here.features]).T)
        lens = here.map.pinhole
        return bool(np.median(moved_px) > STEP_SHARE * max(lens.width, lens.height))

    def _return(self, here: Bearings | None, texture: Texture) -> Bearings | None:
        """Go over to an older keyframe that is near, so that the map does not grow for ever."""
        if not (here and here.map.keyframes):
            return None
        apart_rad, other = here.map.nearest(here.camera_from_map)[0]
        if other is here.keyframe or apart_rad > 0.8 * STEP_RAD:
            return None
        ids, pixels = other.seen
        seen = here.map.pinhole.project(transform(here.camera_from_map, here.map.points[ids]))
        before, plane = self._expected, homography(pixels, seen)
        self._expected = plane[0] if plane else before
        there, share = self._follow(other, texture)
        self._expected = self._expected if share > THINNED else before
        return there if share > THINNED else None

    def _key(self, frame: Frame, texture: Texture, here: Bearings | None) -> Bearings | None:
        """Make this frame a keyframe, if it can be placed."""
        self._tried_s, new = frame.time_s, Keyframe(detect(frame.colour))
        warp = self._place(new, here) if self._parts else None
        if (
            warp is None
            and self._may_restart
            and not here
            and len(new.point_ids) > 2 * FEWEST_MATCHES
        ):
            start = np.eye(4)
            if self._path:
                start = self._parts[-1].world_from(self._path[-1].camera_from_map)
            self._parts.append(_Part(Map(frame.pinhole), start, waiting=[new]))
            self._textures, warp = {}, np.eye(3)
        if warp is None:
            return here
        part, self._expected = self._parts[-1], np.eye(3)
        self._known[new], self._textures[new] = (len(self._known), part), (texture, warp)
        chosen = _spread(np.flatnonzero((new.point_ids >= 0) | bool(part.waiting)))
        return Bearings(part.map, new, chosen, new.features.pixels[chosen], warp)

    def _place(self, new: Keyframe, here: Bearings | None) -> np.ndarray | None:
        """Its warp, if it has joined the map or those that wait for one."""
        part, last = self._parts[-1], here or self._path[-1]
        if not part.waiting:
            near = [each for _, each in part.map.nearest(last.camera_from_map)]
            if not here:  # the nearest, and some of the others by turns
                self._searched += SEARCHED
                others = np.roll(np.arange(NEIGHBOURS, len(near)), -self._searched)[:SEARCHED]
                near = near[:NEIGHBOURS] + [near[index] for index in others]
            return last.warp if part.map.add(new, near[:NEIGHBOURS] if here else near) else None
        warp = here.warp if here else self._warp_by_matching(new)
        if warp is None:
            return None
        new.camera_from_map = turn_of(part.map.pinhole, warp)
        if any(part.map.found(old, new) for old in part.waiting[-MOST_WAITING::3]):
            for old in part.waiting[::-1]:
                if old not in part.map.keyframes:
                    part.map.add(old, part.map.keyframes)
            part.waiting = []
        else:
            for old in part.waiting[:-MOST_WAITING]:
                del self._textures[old]
            part.waiting = [*part.waiting[-MOST_WAITING:], new]
        return warp

    def _warp_by_matching(self, new: Keyframe) -> np.ndarray | None:
        for old in self._parts[-1].waiting[::-1][:NEIGHBOURS]:
            theirs, own = match(old.features, new.features)
            if plane := homography(old.features.pixels[theirs], new.features.pixels[own]):
                return plane[0] @ self._textures[old][1]
        return None


def _spread(indices: np.ndarray) -> np.ndarray:
    """Some of the strong features and some of the faint, which are the table's."""
    return indices[:: max(len(indices) // FOLLOWED, 1)][: 2 * FOLLOWED]
