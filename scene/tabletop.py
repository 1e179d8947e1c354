"""All the dishes, as they arrive, move and are cleared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame, Pose
from .dishes.profiles import Profile
from .dishes.survey import Sighting
from .findings import Finding, Whereabouts
from .grid.colour import describe
from .lookout import Lookout, Survey
from .track.changes import difference
from .track.dish import Dish
from .track.judge import Judge
from .track.pantry import Pantry

SEARCH_EVERY_S, CLEARED_S = 0.3, 4.0  # a dish that is not found again in this time was cleared
PUSHED_M = 0.12  # how far around to search for a dish that has gone
SLID_M, SLID_COSINE, ONE_MOVE_S = 0.025, np.cos(np.radians(20)), 2.0  # a move worth an entry
LOST_EARLY_S, LOST_FOR_GOOD_S = 2.0, 10.0  # with no dish yet, and with one: then start a new map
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
    judge: Judge
    anchor: Anchor
    announced: Anchor  # where it was last said to be
    announced_s: float = -np.inf
    left_s: float | None = None  # when the dish was last here, if it has gone
    searched_s: float = -np.inf
    cleared: bool = False


class Tabletop:
    def __init__(self, slam: Slam, profiles: Sequence[Profile] = ()) -> None:
        self._slam, self._lookout, self._pantry = slam, Lookout(profiles), Pantry()
        self._places: list[_Place] = []
        self._table: Anchor | None = None
        self._table_holds_dishes = False  # until it does, it may be any plane
        self._profiles, self._origin, self._tracked_s = profiles, 0, 0.0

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

    def observe(self, frame: Frame, fix: Fix | None) -> list[Finding]:
        if fix is None:
            if frame.time_s - self._tracked_s > (LOST_FOR_GOOD_S if self.dishes else LOST_EARLY_S):
                self._slam.restart()
            return []
        self._tracked_s = frame.time_s
        if (origin := self._slam.origin_of(fix.keyframe_id)) != self._origin:
            self._begin_afresh(origin, frame.time_s)
        findings: list[Finding] = []
        for place in self._places:
            if not place.cleared:
                findings += self._follow(place, frame, fix)
        known = [(dish.world_from_dish, dish.radius_m) for dish in self.dishes]
        table = self.world_from_table if self._table_holds_dishes else None
        if found := self._lookout.step(frame, fix, table, known):
            if found.world_from_table is not None:
                self._table = Anchor.at(found.world_from_table, found.fix.keyframe_id, self._slam)
            for sighting in found.sightings:
                findings += self._welcome(sighting, found)
        return findings

    def close(self) -> list[Finding]:
        findings: list[Finding] = []
        for place in self._places:
            if place.left_s is None:
                findings += place.judge.servings.revisions(closing=True)
            elif not place.cleared:
                findings += self._clear(place)
        return findings

    def _begin_afresh(self, origin: int, time_s: float) -> None:
        """The camera is in a part of the map that is not joined to the last: look for all again."""
        self._origin, self._lookout = origin, Lookout(self._profiles)
        self._table, self._table_holds_dishes = None, False
        for place in self._places:
            place.left_s, place.cleared = place.left_s or time_s, True

    def _follow(self, place: _Place, frame: Frame, fix: Fix) -> list[Finding]:
        dish, findings = place.dish, []
        guess = np.linalg.inv(place.anchor.in_world(self._slam)) @ fix.world_from_camera
        if place.left_s is None:
            time_to_judge = dish.observe(frame, guess, fix.still)
            self._hang(place, fix)
            place.left_s = None if dish.seated else frame.time_s
            if time_to_judge:
                changed = difference(dish.map)
                if dish.has_turned(frame, changed) or self._has_slid(place):
                    return self._found(place, frame, fix, "moved")
                findings = place.judge.judge(frame, changed)
        elif frame.time_s - place.searched_s >= SEARCH_EVERY_S and dish.in_picture(frame, guess):
            place.searched_s = frame.time_s
            if dish.find(frame, guess, PUSHED_M):
                findings = self._found(place, frame, fix, "moved")
            elif frame.time_s - place.left_s > CLEARED_S:
                findings = self._clear(place)
        return findings

    def _welcome(self, sighting: Sighting, found: Survey) -> list[Finding]:
        frame, world_from_dish = found.frame, found.world_from(sighting)
        for dish in self.dishes:  # it may have been found again while the survey ran
            if np.linalg.norm((dish.world_from_dish - world_from_dish)[:3, 3]) < dish.radius_m / 2:
                return []
        first = sighting.snapshot
        for place in reversed(self._places):
            alike = abs(sighting.radius_m / place.dish.radius_m - 1) < SAME_SIZE
            if place.left_s is not None and alike:
                change = "returned" if place.cleared else "moved"
                if place.dish.find(frame, first.views[0].dish_from_camera):
                    return self._found(place, frame, found.fix, change)
        if len(self.dishes) >= MOST_DISHES:
            return []
        numbers = range(1, int(first.layout.food.max()) + 1)
        ids = [
            0,
            *(self._pantry.add(describe(first.surface, first.layout.food == n)) for n in numbers),
        ]
        layout = replace(first.layout, food=np.array(ids, np.int32)[first.layout.food])
        liquids = {ids[number] for number in sighting.liquids}
        dish_id, first = len(self._places) + 1, replace(first, layout=layout)
        dish = Dish(dish_id, first, sighting.radius_m, liquids, frame.time_s)
        anchor = Anchor.at(world_from_dish, found.fix.keyframe_id, self._slam)
        self._places.append(_Place(dish, Judge(dish, set(ids[1:]), self._pantry), anchor, anchor))
        return self._found(self._places[-1], frame, found.fix, "arrived")

    def _has_slid(self, place: _Place) -> bool:
        shift = np.linalg.inv(place.announced.in_world(self._slam)) @ place.dish.world_from_dish
        return bool(np.linalg.norm(shift[:2, 3]) > SLID_M or shift[0, 0] < SLID_COSINE)

    def _found(self, place: _Place, frame: Frame, fix: Fix, change: str) -> list[Finding]:
        same_move = change == "moved" and frame.time_s - place.announced_s < ONE_MOVE_S
        self._hang(place, fix)
        place.left_s, place.cleared, place.announced = None, False, place.anchor
        self._table_holds_dishes = True
        place.announced_s = frame.time_s if change == "moved" else -np.inf
        found = Whereabouts(place.dish.id, place.dish.world_from_dish, frame.time_s, change)
        return [] if same_move else [found]

    def _clear(self, place: _Place) -> list[Finding]:
        dish, place.cleared = place.dish, True
        cleared = Whereabouts(dish.id, dish.world_from_dish, place.left_s or 0.0, "cleared")
        return [*place.judge.servings.revisions(closing=True), cleared]

    def _hang(self, place: _Place, fix: Fix) -> None:
        dish = place.dish
        dish.world_from_dish = fix.world_from_camera @ np.linalg.inv(
            dish.placement.dish_from_camera
        )
        place.anchor = Anchor.at(dish.world_from_dish, fix.keyframe_id, self._slam)
