"""Looks now and then for the table, and for dishes that have come to stand on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..slam.fix import Fix
from ..stream.frame import Frame, Pose, transform
from .dishes.profiles import Profile
from .dishes.survey import Sighting, survey
from .dishes.table_plane import find_table
from .grid.colour import BLACK
from .worker import Worker

EVERY_S, AGAIN_S = 1.5, 0.4  # between surveys; and while a dish waits to be confirmed
SAME_PLACE_M = 0.008
SAME_TABLE_M, SAME_TABLE_TILT = 0.04, np.cos(np.radians(6))
# A dish is taken on at once if this much of it is in the picture and this little is hidden.
# Otherwise it must wait, in case a better look comes.
IN_VIEW, HIDDEN, PATIENCE_S = 0.75, 0.03, 3.0
LEAST_IN_VIEW = 0.5
COLOURLESS = 0.2  # a private recording has no colour until the table is found, nor beside an arm


@dataclass(frozen=True)
class Survey:
    frame: Frame
    fix: Fix
    world_from_table: Pose | None
    sightings: list[Sighting]

    def world_from(self, sighting: Sighting) -> Pose:
        return self.fix.world_from_camera @ np.linalg.inv(
            sighting.snapshot.views[0].dish_from_camera
        )


class Lookout:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles = profiles
        self._worker: Worker[Survey] = Worker(delay_s=0.25)
        self._next_s = 0.0
        self._waiting: list[tuple[np.ndarray, float]] = []  # where each stands, and since when
        self._still_frames: list[Frame] = []

    def step(
        self, frame: Frame, fix: Fix, world_from_table: Pose | None, known: list[tuple[Pose, float]]
    ) -> Survey | None:
        """A survey of a moment ago, with only the dishes that have stood still since the last.

        Once the table is given, no other is accepted. Known dishes come as a pose and a radius.
        """
        self._still_frames = (
            [*self._still_frames, frame] if fix.still and self._waiting else [frame]
        )
        found = next(self._worker.due(frame.time_s), None)
        if found:
            found = replace(found, sightings=self._confirmed(found))
            self._next_s = found.frame.time_s + (AGAIN_S if self._waiting else EVERY_S)
        elif self._worker.idle and frame.time_s >= self._next_s:
            frames, self._still_frames = self._still_frames, []
            self._worker.start(frame.time_s, self._survey, frames, fix, world_from_table, known)
        return found

    def _survey(
        self, frames: list[Frame], fix: Fix, expected: Pose | None, known: list[tuple[Pose, float]]
    ) -> Survey:
        frame = _steady(frames)
        table_from_camera = find_table(frame)
        if table_from_camera is None:
            return Survey(frame, fix, None, [])
        table_from_world = table_from_camera @ np.linalg.inv(fix.world_from_camera)
        if expected is not None:
            offset = table_from_world @ expected
            if offset[2, 2] < SAME_TABLE_TILT or abs(offset[2, 3]) > SAME_TABLE_M:
                return Survey(frame, fix, None, [])
        circles = [(*(table_from_world @ pose)[:2, 3], radius_m) for pose, radius_m in known]
        sightings = survey(frame, table_from_camera, circles, self._profiles)
        return Survey(frame, fix, np.linalg.inv(table_from_world), sightings)

    def _confirmed(self, found: Survey) -> list[Sighting]:
        confirmed, waiting, time_s = [], [], found.frame.time_s
        for sighting in (each for each in found.sightings if each.in_view >= LEAST_IN_VIEW):
            top_m = transform(found.world_from(sighting), np.array([0, 0, sighting.rim_m]))
            seen_s = [s for at, s in self._waiting if np.linalg.norm(at - top_m) < SAME_PLACE_M]
            clear = sighting.standing and sighting.in_view >= IN_VIEW and sighting.hidden < HIDDEN
            colour = sighting.snapshot.surface.colour[sighting.snapshot.layout.inside]
            clear &= bool(np.mean(colour.sum(1) < BLACK) < COLOURLESS)
            if seen_s and (clear or time_s - seen_s[0] > PATIENCE_S):
                confirmed.append(sighting)
            else:
                waiting.append((top_m, min([time_s, *seen_s])))
        self._waiting = waiting
        return confirmed


def _steady(frames: list[Frame]) -> Frame:
    """The last of a still camera's frames, averaged with the others wherever they agree."""
    last = frames[-1]
    if len(frames) == 1:
        return last
    total_m, count = np.zeros_like(last.depth_m), np.zeros_like(last.depth_m)
    guide_m = last.depth_m
    for frame in frames[:-9:-1]:
        guide_m = np.where(guide_m > 0, guide_m, frame.depth_m)
        agrees = cv2.absdiff(frame.depth_m, guide_m) < 0.012 * guide_m
        total_m += frame.depth_m * agrees
        count += agrees
    return replace(
        last, depth_m=np.where(count > len(frames[:-9:-1]) / 3, total_m / count.clip(1), 0)
    )
