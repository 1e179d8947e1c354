"""All the dishes, as they arrive, move and are cleared."""

from dataclasses import dataclass, replace

import numpy as np

from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame, Pose
from .changes import Difference, difference
from .dish import Dish
from .findings import Finding, Whereabouts
from .lookout import Lookout, Survey
from .pantry import Pantry
from .registration import match_in_place, search
from .surface import CELL_M, look
from .survey import Sighting

SEARCH_EVERY_S, CLEARED_S = 0.3, 4.0  # a dish that is not found again in this time was cleared
PUSHED_M, NUDGED_M = 0.12, 0.02  # how far to search for a dish that has gone, and one that turned
TURNED_SHARE = 0.15  # of the food's cells: if this many are lost and gained, try turning the dish
TURNED_GAIN = 0.15  # in agreement, for a turn to explain a change
SAME_SIZE = 0.1
MOST_DISHES = 24  # far more than fit in a picture


@dataclass(frozen=True)
class Anchor:
    """A pose that hangs from a keyframe, so that a closed loop moves it rigidly."""

    keyframe_id: int
    keyframe_from_here: Pose

    @classmethod
    def at(cls, world_from_here: Pose, keyframe_id: int, slam: Slam) -> "Anchor":
        return cls(
            keyframe_id, np.linalg.inv(slam.world_from_keyframe(keyframe_id)) @ world_from_here
        )

    def in_world(self, slam: Slam) -> Pose:
        return slam.world_from_keyframe(self.keyframe_id) @ self.keyframe_from_here


@dataclass(eq=False)
class _Place:
    dish: Dish
    anchor: Anchor
    left_s: float | None = None  # when the dish was last here, if it has gone
    searched_s: float = -np.inf
    cleared: bool = False


class Tabletop:
    def __init__(self, slam: Slam) -> None:
        self._slam, self._lookout, self._pantry = slam, Lookout(), Pantry()
        self._places: list[_Place] = []
        self._table: Anchor | None = None

    @property
    def world_from_table(self) -> Pose | None:
        return self._table and self._table.in_world(self._slam)

    @property
    def dishes(self) -> list[Dish]:
        """Those on the table."""
        return [place.dish for place in self._places if place.left_s is None]

    @property
    def foods_left(self) -> set[int]:
        """On any dish, cleared or not."""
        labels = (np.unique(place.dish.map.layout.food) for place in self._places)
        return {int(food_id) for each in labels for food_id in each if food_id}

    def observe(self, frame: Frame, fix: Fix) -> list[Finding]:
        findings: list[Finding] = []
        for place in self._places:
            if not place.cleared:
                findings += self._follow(place, frame, fix)
        known = [(dish.world_from_dish, dish.radius_m) for dish in self.dishes]
        table = self.world_from_table if self._places else None
        if found := self._lookout.step(frame, fix, table, known):
            if found.world_from_table is not None:
                self._table = Anchor.at(found.world_from_table, found.fix.keyframe_id, self._slam)
            for sighting in found.sightings:
                findings += self._welcome(sighting, found)
        return findings

    def close(self) -> list[Finding]:
        findings: list[Finding] = []
        for place in self._places:
            if not place.cleared:
                findings += place.dish.close() if place.left_s is None else self._clear(place)
        return findings

    def _follow(self, place: _Place, frame: Frame, fix: Fix) -> list[Finding]:
        dish, findings = place.dish, []
        guess = np.linalg.inv(place.anchor.in_world(self._slam)) @ fix.world_from_camera
        if place.left_s is None:
            if dish.observe(frame, guess, fix.still):
                changed = difference(dish.map)
                if self._has_turned(place, frame, changed):
                    findings = [self._moved(place, frame, fix, "moved")]
                else:
                    findings = dish.judge(frame, changed)
            self._hang(place, fix)
            place.left_s = None if dish.seated else frame.time_s
        elif frame.time_s - place.searched_s >= SEARCH_EVERY_S and dish.in_picture(frame, guess):
            place.searched_s = frame.time_s
            if self._find(dish, frame, guess, PUSHED_M):
                findings = [self._moved(place, frame, fix, "moved")]
            elif frame.time_s - place.left_s > CLEARED_S:
                findings = self._clear(place)
        return findings

    def _has_turned(self, place: _Place, frame: Frame, changed: Difference) -> bool:
        """A round dish that is turned keeps its outline, and seems to have all its food moved."""
        dish = place.dish
        least = TURNED_SHARE * np.count_nonzero(dish.map.layout.food)
        resting = changed.within(dish.map.at_rest)
        if min(resting.lost.sum(), resting.gained.sum()) <= least:
            return False
        known, layout = dish.map.settled, dish.map.layout
        seen = look(frame, dish.placement.dish_from_depth, len(layout.food))
        match = search(known, layout, seen, NUDGED_M)
        better = match.agreement > match_in_place(known, layout, seen).agreement + TURNED_GAIN
        if turned := match.is_same_dish and better:
            dish.reseat(
                np.linalg.inv(match.seen_from_dish) @ dish.placement.dish_from_camera, frame
            )
        return turned

    def _find(self, dish: Dish, frame: Frame, near_from_camera: Pose, reach_m: float) -> bool:
        cells = len(dish.map.layout.food) + 2 * round(reach_m / CELL_M)
        near = replace(dish.placement, dish_from_camera=near_from_camera)
        match = search(
            dish.map.settled, dish.map.layout, look(frame, near.dish_from_depth, cells), reach_m
        )
        if match.is_same_dish:
            dish.reseat(np.linalg.inv(match.seen_from_dish) @ near_from_camera, frame)
        return match.is_same_dish

    def _welcome(self, sighting: Sighting, found: Survey) -> list[Finding]:
        frame, world_from_dish = found.frame, found.world_from(sighting)
        for dish in self.dishes:  # it may have been found again while the survey ran
            if np.linalg.norm((dish.world_from_dish - world_from_dish)[:3, 3]) < dish.radius_m / 2:
                return []
        seen_from_camera = sighting.snapshot.views[0].dish_from_camera
        for place in reversed(self._places):
            alike = abs(sighting.radius_m / place.dish.radius_m - 1) < SAME_SIZE
            if (
                place.left_s is not None
                and alike
                and self._find(place.dish, frame, seen_from_camera, NUDGED_M)
            ):
                return [
                    self._moved(place, frame, found.fix, "returned" if place.cleared else "moved")
                ]
        if len(self.dishes) >= MOST_DISHES:
            return []
        dish = Dish(len(self._places) + 1, sighting, frame.time_s, self._pantry)
        self._places.append(
            _Place(dish, Anchor.at(world_from_dish, found.fix.keyframe_id, self._slam))
        )
        return [self._moved(self._places[-1], frame, found.fix, "arrived")]

    def _moved(self, place: _Place, frame: Frame, fix: Fix, change: str) -> Whereabouts:
        place.left_s, place.cleared = None, False
        self._hang(place, fix)
        return Whereabouts(place.dish.id, place.dish.world_from_dish, frame.time_s, change)

    def _clear(self, place: _Place) -> list[Finding]:
        dish, place.cleared = place.dish, True
        return [
            *dish.close(),
            Whereabouts(dish.id, dish.world_from_dish, place.left_s or 0, "cleared"),
        ]

    def _hang(self, place: _Place, fix: Fix) -> None:
        dish = place.dish
        dish.world_from_dish = fix.world_from_camera @ np.linalg.inv(
            dish.placement.dish_from_camera
        )
        place.anchor = Anchor.at(dish.world_from_dish, fix.keyframe_id, self._slam)
