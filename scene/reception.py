"""What a sighting is: a dish that is known, one that has come back, or a new one."""

from dataclasses import replace

import numpy as np

from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame, Pose, transform
from .dishes.survey import Sighting
from .findings import Cause, Change, Concern, Finding
from .grid.layers import grow
from .grid.surface import Snapshot, cell_centres_m
from .lookout import Report
from .place import Place
from .scales import BLUR_M, CLEAR_M, FEW, FINGER_M, MOST, SOME, mostly, share
from .segment.masks import Segmenter
from .track.covers import Covers
from .track.dish import Dish
from .track.inquiry import Inquiry
from .track.judge import Judge
from .track.pantry import CARRIED_S, Pantry
from .track.servings import CUT_OFF, UNKNOWN_THING, Servings
from .track.watch import Watch

MOST_DISHES = 24  # far more than fit in a picture


class Reception:
    def __init__(self, slam: Slam, segmenter: Segmenter | None, waits: bool) -> None:
        self.places: list[Place] = []  # of every dish so far
        self._slam, self._segmenter, self._waits = slam, segmenter, waits
        self._pantry = Pantry()
        self._causes: list[Cause] = []  # of every change so far

    @property
    def dishes(self) -> list[Dish]:
        """Those on the table."""
        return [place.dish for place in self.places if place.left_s is None]

    def welcome(
        self, seen: Sighting, report: Report, frame: Frame, fix: Fix
    ) -> list[Finding] | None:
        """A sighting is of a moment ago. None if the dish is no longer there."""
        dish_from_camera = seen.snapshot.views[0].dish_from_camera
        world_from_dish = report.fix.world_from_camera @ np.linalg.inv(dish_from_camera)
        for dish in self.dishes:  # it may have been found again while the survey ran
            near = (
                np.linalg.norm((dish.world_from_dish - world_from_dish)[:3, 3]) < dish.radius_m / 2
            )
            if near and _is_same_size(seen, dish):
                return []
        if self._is_counted(seen.snapshot, world_from_dish):
            return []
        dish = Dish(len(self.places) + 1, seen, report.frame.time_s)
        if not dish.errors.fattening_m:  # its food is low, or coloured like its ground
            dish.errors = next((d.errors for d in self.dishes if d.errors.fattening_m), dish.errors)
        there, gone = dish.compare(frame, np.linalg.inv(world_from_dish) @ fix.world_from_camera)
        if there < SOME or gone > FEW:  # an arm may hide the rest
            return None
        for place in (each for each in reversed(self.places) if each.left_s is not None):
            if self._is_held_up(place.dish, seen):
                return []
            if back := self._come_back(place, seen, world_from_dish, frame, fix):
                return back
        if len(self.dishes) >= MOST_DISHES:
            return []
        judge, carried = self._take_on(dish, seen, world_from_dish)
        self.places.append(place := Place(dish, judge, report.fix, self._slam))
        return [*place.found(report.frame, report.fix, "arrived"), *carried]

    def doubt_about_a_scrap(self, ml: float, time_s: float) -> list[Concern]:
        """What lies on the table and is no food may be the bone of a piece that counts as eaten."""
        if not (food_id := self._pantry.source_of_remains(ml, time_s)):
            return []
        self._pantry.put_back(food_id)
        text = (
            f"Something of about {ml:.0f} mL was put on the table. If it is a bone or peel of "
            f"food {food_id}, take it off the bite before."
        )
        return [Concern(f"scrap {time_s:.1f}", time_s, text, less_ml=round(ml, 1))]

    def _is_counted(self, first: Snapshot, world_from_dish: Pose) -> bool:
        """A tray may be seen once whole and once by its compartments. Its food is served once."""
        food = (first.layout.food > 0) & np.isfinite(first.surface.height_m)
        points_m = np.dstack([*cell_centres_m(len(food)), first.surface.height_m])[food]
        world_m = transform(world_from_dish, points_m)
        counted = np.any([dish.has_food_at(world_m) for dish in self.dishes], axis=0)
        return mostly(counted)

    def _is_held_up(self, dish: Dish, seen: Sighting) -> bool:
        """Whether it is a dish that has gone, with all of its food above where its top was."""
        top_m, food = seen.snapshot.surface.height_m, seen.snapshot.layout.food > 0
        was_m = dish.map.expected_m[dish.map.layout.inside].max()
        return (
            share(top_m > was_m + FINGER_M, food & np.isfinite(top_m)) > MOST
            and (not seen.outline or _is_same_size(seen, dish))
            and all(self._pantry.likest(n, dish.food_ids) for n in seen.appearances.values())
        )

    def _take_on(
        self, dish: Dish, seen: Sighting, world_from_dish: Pose
    ) -> tuple[Judge, list[Finding]]:
        """Give its foods their ids. What was lately taken from another dish is not served again."""
        assert self._segmenter
        layers, first, ids, doubts = dish.map, seen.snapshot, {0: 0}, {}
        for number, looks in seen.appearances.items():
            ml = first.rough_ml(first.layout.food == number)
            ids[number] = self._pantry.recognise(looks, ml, layers.time_s, ())
            if not ids[number]:
                ids[number] = self._pantry.add(looks)
                doubt = UNKNOWN_THING * (number in seen.doubtful) or CUT_OFF * (
                    number in seen.cut_off
                )
                doubts[ids[number]] = doubt
        food = np.vectorize(ids.get, otypes=[np.int32])(first.layout.food)
        dish.label(food)
        dish.liquids = {ids[number] for number in seen.liquids}
        servings = Servings(dish, doubts)
        covers = Covers(first.layout.clutter, first.surface.height_m)
        high = first.surface.height_m > first.layout.floor_m + 2 * CLEAR_M
        watch = Watch(dish, covers.cells & high, self._causes, seen.spoon_bowls)
        inquiry = Inquiry(dish, self._segmenter, self._waits)
        judge = Judge(dish, servings, covers, watch, self._pantry, inquiry)

        brought = (food > 0) & ~np.isin(food, list(doubts))
        if not brought.any():
            return judge, []
        region, after = grow(brought, BLUR_M), dish.snapshot
        bare = replace(
            after.surface, height_m=np.where(region, after.layout.floor_m, after.surface.height_m)
        )
        before = replace(after, surface=bare, layout=replace(after.layout, food=food * ~brought))
        cause = Cause(layers.time_s, unobserved_s=(layers.time_s, layers.time_s))
        return judge, [Change(dish.id, world_from_dish, before, after, region, cause, 0.0)]

    def _come_back(
        self, place: Place, seen: Sighting, world_from_dish: Pose, frame: Frame, fix: Fix
    ) -> list[Finding]:
        """A dish that has been away is known by its food: as it was, or of the same kinds."""
        dish, left_s = place.dish, place.left_s or 0.0
        # While a hand hides its rim, only a dish's food is sighted, somewhere within it.
        in_part = dish.rimmed and not seen.outline
        if not in_part and not _is_same_size(seen, dish):
            return []
        reach_m = dish.radius_m if in_part else FINGER_M
        near_from_camera = np.linalg.inv(world_from_dish) @ fix.world_from_camera
        if not dish.find(frame, near_from_camera, reach_m):
            foods = [(self._pantry.likest(n, dish.food_ids), n) for n in seen.appearances.values()]
            alike = dish.food_ids and all(food_id for food_id, _ in foods)
            moved_m = np.linalg.norm((world_from_dish - dish.world_from_dish)[:3, 3])
            never_left = not place.vacated and moved_m < FINGER_M
            if not (never_left or (alike and frame.time_s - left_s < CARRIED_S)):
                return []
            if not (
                dish.find_by_rim(frame, near_from_camera)
                if seen.outline
                else dish.find(frame, near_from_camera, reach_m, by_food=False)
            ):
                return []
            place.judge.note_absence(left_s, {n or self._pantry.add(looks) for n, looks in foods})
        return place.found(frame, fix, "returned" if place.cleared else "moved")


def _is_same_size(seen: Sighting, dish: Dish) -> bool:
    return abs(seen.radius_m - dish.radius_m) < 2 * CLEAR_M
