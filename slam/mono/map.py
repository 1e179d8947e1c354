"""Keyframes and the points that they share, in a frame and a unit of the map's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...stream.frame import Pinhole, Pose, transform
from .adjust import Bundle, adjust
from .features import Features, match
from .geometry import SLACK_PX, ZOOMS, misses_px, relative_pose, resect, triangulate

NEIGHBOURS = 4  # keyframes that a new one is matched to
WINDOW = 6  # the latest keyframes, which are adjusted with each new one
GROWTH = 1.4  # all are adjusted whenever there are this many times as many
FEWEST_FOR_SCALE = 4  # points
TELLING_TURN_RAD = np.radians(15)  # a camera that has turned less says little of its focal length


@dataclass(eq=False)
class Keyframe:
    features: Features
    camera_from_map: Pose = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        self.point_ids = np.full(len(self.features.pixels), -1)  # of each feature, if it has one

    @property
    def seen(self) -> tuple[np.ndarray, np.ndarray]:
        """Its points, and their pixels."""
        known = self.point_ids >= 0
        return self.point_ids[known], self.features.pixels[known]


class Map:
    def __init__(self, pinhole: Pinhole) -> None:
        self.pinhole, self._guess = pinhole, pinhole
        self.keyframes: list[Keyframe] = []
        self.points = np.empty((0, 3))
        self.loops: list[tuple[Keyframe, Keyframe]] = []
        self.revision = 0  # rises whenever anything in it moves
        self._adjusted = 0  # how many keyframes there were when all were last adjusted

    @property
    def sightings(self) -> np.ndarray:
        """How many keyframes see each point. One that has been dropped or merged has none."""
        ids = [each.seen[0] for each in self.keyframes]
        return np.bincount(np.concatenate([np.empty(0, int), *ids]), minlength=len(self.points))

    def found(self, first: Keyframe, second: Keyframe) -> bool:
        """Begin with these two, if they are far enough apart. The first stays where it is."""
        a, b = match(first.features, second.features)
        step = relative_pose(self.pinhole, first.features.pixels[a], second.features.pixels[b])
        if step is None:
            return False
        second.camera_from_map, self.keyframes = step @ first.camera_from_map, [first, second]
        self._extend(second, first, b, a)
        self.adjust()
        return True

    def add(self, new: Keyframe, candidates: Sequence[Keyframe]) -> bool:
        """Place a keyframe by the candidates that it has points in common with, if any."""
        links = [(old, *match(new.features, old.features)) for old in candidates]
        links = sorted(links, key=lambda link: -len(link[1]))[:NEIGHBOURS]
        joined = []
        for old, own, theirs in links:
            ids = old.point_ids[theirs]
            own, ids = own[ids >= 0], ids[ids >= 0]
            if placed := resect(self.pinhole, self.points[ids], new.features.pixels[own]):
                new.camera_from_map = new.camera_from_map if joined else placed[0]
                self._observe(new, own[placed[1]], ids[placed[1]])
                joined.append(old)
        if not (joined or any(self._step_from(new, *link) for link in links[:1])):
            return False
        self.keyframes.append(new)
        for link in links:
            self._extend(new, *link)
        loops = [(old, new) for old in joined if old not in self.keyframes[-2 * WINDOW :]]
        self.loops += loops[:1]
        count = len(self.keyframes)
        due = count >= GROWTH * self._adjusted or (loops and count >= self._adjusted + WINDOW)
        self.adjust(None if due else self.keyframes[-WINDOW:])
        return True

    def nearest(self, camera_from_map: Pose) -> list[tuple[float, Keyframe]]:
        """The keyframes by how far their views are from this one, in radians."""
        apart = [self.apart_rad(each, camera_from_map) for each in self.keyframes]
        return [(apart[index], self.keyframes[index]) for index in np.argsort(apart, kind="stable")]

    def apart_rad(self, keyframe: Keyframe, camera_from_map: Pose) -> float:
        """The parallax between two views, or half the turn between them if that is more."""
        step = camera_from_map @ np.linalg.inv(keyframe.camera_from_map)
        depths = transform(keyframe.camera_from_map, self.points[keyframe.seen[0][::8]])[:, 2]
        parallax = np.linalg.norm(step[:3, 3]) / np.median(depths) if len(depths) else np.inf
        return max(float(parallax), _angle_rad(step) / 2)

    def adjust(self, free: Sequence[Keyframe] | None = None) -> None:
        """Move these keyframes and their points, or else all of them and the focal length."""
        first, whole = self.keyframes[0], free is None
        free = [each for each in free or self.keyframes if each is not first]
        used = self.sightings > 1
        used &= np.isin(np.arange(len(used)), np.concatenate([each.point_ids for each in free]))
        seen = {
            each: (ids[used[ids]], pixels[used[ids]])
            for each in self.keyframes
            for ids, pixels in [each.seen]
        }
        seen = {
            each: (np.cumsum(used)[ids] - 1, pixels)
            for each, (ids, pixels) in seen.items()
            if len(ids)
        }
        to_first = np.linalg.inv(first.camera_from_map)
        turned_rad = max(_angle_rad(each.camera_from_map @ to_first) for each in free)
        start = Bundle(self.pinhole, [each.camera_from_map for each in seen], self.points[used])
        fixed, zoom = [each not in free for each in seen], whole and turned_rad > TELLING_TURN_RAD
        best = adjust(start, list(seen.values()), fixed, zoom and len(seen) > 2)
        if not ZOOMS[0] < best.pinhole.fx / self._guess.fx < ZOOMS[-1]:
            best = adjust(start, list(seen.values()), fixed, zoom=False)
        self.pinhole, self.points[used] = best.pinhole, best.points
        for each, pose in zip(seen, best.poses, strict=True):
            each.camera_from_map, known = pose, np.flatnonzero(each.point_ids >= 0)
            ids, pixels = each.seen
            each.point_ids[
                known[misses_px(self.pinhole, pose, self.points[ids], pixels) > SLACK_PX]
            ] = -1
        self.revision += 1
        self._adjusted = len(self.keyframes) if whole else self._adjusted

    def settle(self) -> None:
        """Adjust all, unless that was the last thing done."""
        if len(self.keyframes) > self._adjusted:
            self.adjust()

    def _step_from(self, new: Keyframe, old: Keyframe, own: np.ndarray, theirs: np.ndarray) -> bool:
        """Place it by its matches alone. The few that have points say how long the step was."""
        pixels, ids = (old.features.pixels[theirs], new.features.pixels[own]), old.point_ids[theirs]
        if (step := relative_pose(self.pinhole, *pixels)) is None:
            return False
        points, sound = triangulate(self.pinhole, (np.eye(4), step), pixels)
        if (sound := sound & (ids >= 0)).sum() < FEWEST_FOR_SCALE:
            return False
        depths = transform(old.camera_from_map, self.points[ids[sound]])[:, 2]
        step[:3, 3] *= np.median(depths / points[sound, 2])
        new.camera_from_map = step @ old.camera_from_map
        return True

    def _observe(self, new: Keyframe, own: np.ndarray, ids: np.ndarray) -> None:
        """A feature that turns out to be two points makes them one. That closes a loop."""
        renamed, had = np.append(np.arange(len(self.points)), -1), new.point_ids[own]
        renamed[np.maximum(had, ids)[had >= 0]] = np.minimum(had, ids)[had >= 0]
        new.point_ids[own] = ids
        for each in [*self.keyframes, new]:
            each.point_ids = renamed[each.point_ids]

    def _extend(self, new: Keyframe, old: Keyframe, own: np.ndarray, theirs: np.ndarray) -> None:
        """Make points of the matches that have none, and share those that only one side has."""
        pixels = new.features.pixels[own], old.features.pixels[theirs]
        ids = np.maximum(new.point_ids[own], old.point_ids[theirs])
        poses = new.camera_from_map, old.camera_from_map
        points, sound = triangulate(self.pinhole, poses, pixels)
        fresh = sound & (ids < 0)
        ids[fresh] = len(self.points) + np.arange(fresh.sum())
        self.points = np.vstack([self.points, points[fresh]])
        for each, index, at in zip((new, old), (own, theirs), pixels, strict=True):
            lacks = np.flatnonzero((each.point_ids[index] < 0) & (ids >= 0))
            misses = misses_px(
                self.pinhole, each.camera_from_map, self.points[ids[lacks]], at[lacks]
            )
            each.point_ids[index[lacks]] = np.where(misses < SLACK_PX, ids[lacks], -1)


def map_of(pictures: Sequence[Keyframe], pinhole: Pinhole) -> Map:
    """Of photos in any order. Those that cannot be placed are not among its keyframes."""
    found = Map(pinhole)
    pairs = [(a, b) for index, a in enumerate(pictures) for b in pictures[index + 1 :][:NEIGHBOURS]]
    if any(found.found(*pair) for pair in pairs):
        waiting = [each for each in pictures if each not in found.keyframes]
        while left := [each for each in waiting if not found.add(each, found.keyframes)]:
            if len(left) == len(waiting):
                break
            waiting = left[::-1]
        found.settle()
    return found


def _angle_rad(pose: Pose) -> float:
    return float(np.arccos(np.clip((np.trace(pose[:3, :3]) - 1) / 2, -1, 1)))
