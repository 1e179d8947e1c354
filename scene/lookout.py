"""Watches the whole table coarsely, and calls for a survey when something new has come to rest."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..slam.fix import Fix
from ..stream.frame import Frame, Pose, transform
from ..stream.worker import Worker
from .bystanders import Bystanders
from .dishes.plan import PLAN_CELL_M, PLAN_CELLS, draw_plan, plan_centres_m
from .dishes.sites import Claim, claimed_by
from .dishes.survey import Survey
from .dishes.table_plane import find_table, is_same_plane
from .findings import Concern
from .grid import layers
from .grid.surface import CELL_M, TALLEST_FOOD_M
from .litter import Litter
from .scales import CLEAR_M, FINGER_M, LINGER_S, PATCH_M2, SOME, mostly
from .segment.opinion import near_border, pixels_of

EVERY_S = 0.33
SURVEY_S = 1.4  # that the second core has for one: about twice what a laptop needs
STEP_M = CLEAR_M + CELL_M  # a plan has each cell's highest point, and so more noise
REMEMBERED = 4  # plans: a hand keeps coming back to the same few places
STEADIED = 6  # frames of a still camera that are averaged for a survey
SQUARE = np.ones((3, 3), np.uint8)

Surveyor = Callable[[Frame, Pose, Sequence[Claim]], Survey]


@dataclass(frozen=True)
class Report:
    frame: Frame
    fix: Fix
    survey: Survey | None  # None if it failed
    scraps_ml: Sequence[float]  # that came to lie on the table since the last


class Lookout:
    def __init__(self, surveyor: Surveyor, waits: bool = True) -> None:
        self._surveyor, self._worker = surveyor, Worker[Report](SURVEY_S, waits)
        self._looked_s = -np.inf
        self._rested = np.zeros((PLAN_CELLS, PLAN_CELLS), np.uint8)  # for how many plans
        self._last = _bounds(np.full((PLAN_CELLS, PLAN_CELLS), np.nan, np.float32))
        self._explained: deque[np.ndarray] = deque(maxlen=REMEMBERED)
        self._still: deque[Frame] = deque(maxlen=STEADIED)
        self._centres_m, self._bystanders = plan_centres_m(), Bystanders()
        self._litter, self._scraps_ml = Litter(), list[float]()

    def step(
        self, frame: Frame, fix: Fix, table_from_camera: Pose, known: Sequence[Claim], eager: bool
    ) -> list[Report | Concern]:
        """A survey of a moment ago, if one is due. It is `eager` when a dish is expected."""
        if not fix.still:
            self._still.clear()
        self._still.append(frame)
        if report := next(self._worker.due(frame.time_s), None):
            return [report]
        if frame.time_s - self._looked_s < EVERY_S:
            return []
        self._looked_s, height_m = frame.time_s, draw_plan(frame, table_from_camera)
        before, self._last = self._last, _bounds(height_m)
        resting, raised = _within(height_m, before), height_m > STEP_M
        self._rested = (self._rested + 1) * resting
        claimed = claimed_by(known, raised)
        self._scraps_ml += self._litter.add(height_m, known)

        if self._worker.idle and (
            self._is_news(frame, table_from_camera, height_m, resting, claimed, eager)
            or self._scraps_ml
        ):
            survey = list(self._still), fix, table_from_camera, known, self._scraps_ml
            self._worker.start(frame.time_s, self._survey, *survey)
            self._scraps_ml = []
        return [*self._bystanders.check(frame, table_from_camera, height_m, resting, claimed)]

    def look_again(self) -> None:
        """The last survey explained nothing."""
        if self._explained:
            self._explained.pop()

    def forget(self) -> None:
        """A dish has gone, so one that looks as it did is news."""
        self._explained.clear()

    def _is_news(
        self,
        frame: Frame,
        table_from_camera: Pose,
        height_m: np.ndarray,
        resting: np.ndarray,
        claimed: np.ndarray,
        eager: bool,
    ) -> bool:
        """Whether something has come to rest that is worth a survey. It is then news no longer."""
        free = (height_m > STEP_M) & ~claimed
        if not (new := self._unexplained(height_m, resting & free)).any():
            return False
        alone, coloured = self._inspect(frame, table_from_camera, height_m, free)
        # An arm at work does not linger, and a diner's chest has no table at its foot.
        footed = layers.grow(height_m < STEP_M, FINGER_M, PLAN_CELL_M)
        lingers = footed & (self._rested > LINGER_S / EVERY_S)
        due = eager or _is_sizeable(new & (alone | lingers))
        if not (due and mostly(coloured[new])):  # a private recording has no colour at first
            return False
        self._rested[:] = 0
        self._explained.append(np.where(resting, self._last, np.nan))
        self._bystanders.add(layers.reaching(alone, new), height_m, self._last)
        return True

    def _unexplained(self, height_m: np.ndarray, cells: np.ndarray) -> np.ndarray:
        at, new = np.flatnonzero(cells & (height_m < TALLEST_FOOD_M)), np.zeros_like(cells)
        for bounds in self._explained:
            at = at[~_within(height_m.take(at), bounds.reshape(2, -1)[:, at])]
        new.put(at, True)
        new = cv2.morphologyEx(new.view(np.uint8), cv2.MORPH_OPEN, SQUARE) > 0
        return new & _is_sizeable(new)

    def _inspect(
        self, frame: Frame, table_from_camera: Pose, height_m: np.ndarray, raised: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The raised cells that are no part of an arm, and those that have a colour."""
        points_m = np.column_stack([each[raised] for each in (*self._centres_m, height_m)])
        u, v, _ = pixels_of(frame, table_from_camera, points_m)
        coloured, armlike = np.zeros_like(raised), height_m > TALLEST_FOOD_M
        coloured[raised] = frame.colour[v, u].any(axis=1)
        armlike[raised] |= near_border(frame, u, v)
        arms = layers.reaching(cv2.dilate(raised.view(np.uint8), SQUARE) > 0, armlike)
        return raised & ~arms, coloured

    def _survey(
        self,
        frames: list[Frame],
        fix: Fix,
        table_from_camera: Pose,
        known: Sequence[Claim],
        scraps_ml: Sequence[float],
    ) -> Report:
        frame = _steady(frames)
        try:
            exact = find_table(frame)
            if exact is None or not is_same_plane(exact, table_from_camera):
                exact = table_from_camera
            to_exact = exact @ np.linalg.inv(table_from_camera)
            moved = (transform(to_exact, np.array([each.x_m, each.y_m, 0])) for each in known)
            known = [
                replace(each, x_m=x, y_m=y) for each, (x, y, _) in zip(known, moved, strict=True)
            ]
            return Report(frame, fix, self._surveyor(frame, exact, known), scraps_ml)
        except (ArithmeticError, LookupError, ValueError, cv2.error):  # a fit met a freak picture
            return Report(frame, fix, None, scraps_ml)


def _is_sizeable(cells: np.ndarray) -> bool:
    return bool(np.count_nonzero(cells) * PLAN_CELL_M**2 > PATCH_M2)


def _bounds(height_m: np.ndarray) -> np.ndarray:
    """The lowest and highest that each cell may read if nothing changes."""
    lowest_m, highest_m = bounds_m = np.stack([height_m - STEP_M, height_m + STEP_M])
    cv2.erode(cv2.patchNaNs(lowest_m, np.inf), SQUARE, lowest_m)
    cv2.dilate(cv2.patchNaNs(highest_m, -np.inf), SQUARE, highest_m)
    return bounds_m


def _within(height_m: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return (height_m > bounds[0]) & (height_m < bounds[1])


def _steady(frames: list[Frame]) -> Frame:
    """The last of a still camera's frames, averaged with the others wherever they agree.

    What moves is put close before the lens. As a hole, it might pass for food that has no depth.
    """
    total_m, count, known = np.zeros((3, *frames[-1].depth_m.shape), np.float32)
    guide_m = frames[-1].depth_m
    for frame in reversed(frames):
        guide_m = np.where(guide_m > 0, guide_m, frame.depth_m)
        agrees = (cv2.absdiff(frame.depth_m, guide_m) < STEP_M) & (frame.depth_m > 0)
        total_m += frame.depth_m * agrees
        count += agrees
        known += frame.depth_m > 0
    steady = count > SOME * len(frames)
    moving = cv2.morphologyEx(
        np.where(steady, 0, known > count).astype(np.uint8), cv2.MORPH_OPEN, SQUARE
    )
    return replace(frames[-1], depth_m=total_m / count.clip(1) * steady + guide_m / 4 * moving)
