"""All the dishes, as they arrive, move and are cleared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame, Pose, transform
from .dishes.profiles import Profile
from .dishes.sites import Claim
from .dishes.survey import Sighting, Survey, survey
from .dishes.table_plane import find_table, is_same_plane
from .findings import FASTEST_ML_PER_S, AtMouth, Cause, Change, Concern, Finding, Whereabouts
from .grid.layers import grow
from .grid.surface import CELL_ML_PER_M, Snapshot, cell_centres_m
from .lookout import EVERY_S, Lookout, Report
from .scales import BLUR_M, CLEAR_M, FEW, FINGER_M, LINGER_S, MOST, SOME, mostly, share
from .segment.masks import Segmenter
from .track.changes import difference
from .track.covers import Covers
from .track.dish import Dish
from .track.hands import RESTING_S
from .track.inquiry import Inquiry
from .track.judge import Judge
from .track.pantry import CARRIED_S, Pantry
from .track.servings import CUT_OFF, UNKNOWN_THING, Servings
from .track.watch import Watch
from .trips import Trips

ABANDONED_S = 30.0  # nobody records an empty table for longer, unless the diner has the dish
PUSHED_M = 0.12  # how far around to search for a dish that has gone
MOST_DISHES = 24  # far more than fit in a picture
SURVEY_FAILED = (
    "Something new on the table could not be made out, so its food is not measured. "
    "Look at the recording."
)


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
    vacated: bool = False  # its place has since been seen empty
    cleared: bool = False


class Tabletop:
    def __init__(
        self,
        slam: Slam,
        segmenter: Segmenter | None,
        profiles: Sequence[Profile] = (),
        waits: bool = True,
    ) -> None:
        """With no segmenter, it finds the table and nothing on it. It only reads the `slam`."""
        self._slam, self._segmenter, self._profiles, self._waits = slam, segmenter, profiles, waits
        self._lookout, self._pantry = Lookout(self._survey, waits), Pantry()
        self._places: list[_Place] = []
        self._causes: list[Cause] = []  # of every change so far
        self._table: Anchor | None = None
        self._table_holds_dishes = False  # until it does, it may be any plane
        self._origin, self._levelled_s = 0, -np.inf
        self._trips, self._survey_failed = Trips(), False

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
        return {food_id for place in self._places for food_id in place.dish.food_ids}

    def observe(self, frame: Frame, fix: Fix) -> list[Finding]:
        findings: list[Finding] = []
        if (origin := self._slam.origin_of(fix.keyframe_id)) != self._origin:
            findings += self._begin_afresh(origin, frame.time_s)
        for place in self._places:
            if not place.cleared:
                findings += self._follow(place, frame, fix)
        self._level(frame, fix)
        if (world_from_table := self.world_from_table) is None or not self._segmenter:
            return findings
        table_from_world = np.linalg.inv(world_from_table)
        if time_s := self._trips.step(frame, table_from_world @ fix.world_from_camera):
            findings.append(AtMouth(time_s))
        return findings + self._look_out(frame, fix, table_from_world)

    def close(self, frame: Frame) -> list[Finding]:
        findings: list[Finding] = []
        for place in self._places:
            if place.left_s is None:
                findings += place.judge.close(frame.time_s, place.dish.last_frame)
            elif not place.cleared:
                findings += self._clear(place)
            if place.left_s is not None and place.dish.food_ids:
                findings += self._doubt_clearing(place, frame.time_s - place.left_s)
        return findings

    def _doubt_clearing(self, place: _Place, away_s: float) -> list[Concern]:
        """What goes on its dish counts as left. That is in doubt if no other dish took over."""
        dish, left_s = place.dish, place.left_s or 0.0
        succeeded = any(each.dish.map.time_s > left_s + LINGER_S for each in self._places)
        if succeeded or away_s < (ABANDONED_S if place.vacated else LINGER_S):
            return []
        ml = min(_rough_ml(dish.snapshot, dish.map.layout.food > 0), away_s * FASTEST_ML_PER_S)
        text = (
            f"Dish {dish.id} was not seen again, with {away_s:.0f} s still to go. Its food counts "
            f"as left. If it was eaten from, add up to {ml:.0f} mL."
        )
        return [Concern(f"gone {dish.id}", left_s, text, more_ml=round(ml))]

    def _begin_afresh(self, origin: int, time_s: float) -> list[Finding]:
        """The camera is in a part of the map that is not joined to the last: look for all again."""
        self._origin, self._table, self._table_holds_dishes = origin, None, False
        lost = [place for place in self._places if not place.cleared]
        for place in lost:
            place.left_s, place.cleared = place.left_s or place.dish.map.time_s, True
        return [finding for place in lost for finding in place.judge.close(time_s, None)]

    def _level(self, frame: Frame, fix: Fix) -> None:
        if self._table_holds_dishes or frame.time_s - self._levelled_s < EVERY_S:
            return
        self._levelled_s, found, old = frame.time_s, find_table(frame), self.world_from_table
        if found is None or (
            old is not None
            and is_same_plane(found, np.linalg.inv(old) @ fix.world_from_camera, exactly=True)
        ):
            return
        world_from_table = fix.world_from_camera @ np.linalg.inv(found)
        self._table = Anchor.at(world_from_table, fix.keyframe_id, self._slam)
        self._lookout = Lookout(self._survey, self._waits)

    def _survey(self, frame: Frame, table_from_camera: Pose, known: Sequence[Claim]) -> Survey:
        assert self._segmenter
        return survey(frame, table_from_camera, self._segmenter, known, self._profiles)

    def _look_out(self, frame: Frame, fix: Fix, table_from_world: Pose) -> list[Finding]:
        known = []
        for dish in self.dishes:
            x_m, y_m = (table_from_world @ dish.world_from_dish)[:2, 3]
            known.append(Claim(x_m, y_m, dish.radius_m, dish.rimmed))
        away = any(frame.time_s - (p.left_s or -np.inf) < CARRIED_S for p in self._places)
        table_from_camera = table_from_world @ fix.world_from_camera
        findings: list[Finding] = []
        for found in self._lookout.step(frame, fix, table_from_camera, known, away or not known):
            findings += self._receive(found, frame, fix) if isinstance(found, Report) else [found]
        return findings

    def _receive(self, report: Report, frame: Frame, fix: Fix) -> list[Finding]:
        findings: list[Finding] = []
        if self._survey_failed != (failed := report.survey is None):
            findings.append(Concern("survey", report.frame.time_s, SURVEY_FAILED * failed))
        self._survey_failed = failed
        for sighting in report.survey.dishes if report.survey else ():
            findings += self._welcome(sighting, report, frame, fix)
        if failed:
            self._lookout.look_again()
        return findings

    def _follow(self, place: _Place, frame: Frame, fix: Fix) -> list[Finding]:
        dish, findings = place.dish, []
        guess = np.linalg.inv(place.anchor.in_world(self._slam)) @ fix.world_from_camera
        if place.left_s is None:
            time_to_judge = dish.observe(frame, guess, fix.still)
            self._hang(place, fix)
            if not dish.seated:
                place.left_s = frame.time_s
                self._lookout.forget()
            if time_to_judge:
                changed = difference(dish.map)
                if dish.has_turned(frame, changed) or self._has_slid(place):
                    return self._found(place, frame, fix, "moved")
                findings = place.judge.judge(frame, changed)
        elif frame.time_s - place.searched_s >= EVERY_S and dish.in_picture(frame, guess):
            place.searched_s = frame.time_s
            place.vacated |= dish.compare(frame, guess)[1] > SOME
            if dish.find(frame, guess, PUSHED_M):
                findings = self._found(place, frame, fix, "moved")
            elif frame.time_s - place.left_s > LINGER_S:
                findings = self._clear(place)
        return findings

    def _welcome(self, seen: Sighting, report: Report, frame: Frame, fix: Fix) -> list[Finding]:
        """A sighting is of a moment ago. It counts only if the dish is still there."""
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
        dish = Dish(len(self._places) + 1, seen, report.frame.time_s)
        there, gone = dish.compare(frame, np.linalg.inv(world_from_dish) @ fix.world_from_camera)
        if there < SOME or gone > FEW:  # an arm may hide the rest
            self._lookout.look_again()
            return []
        for place in (each for each in reversed(self._places) if each.left_s is not None):
            if self._is_held_up(place.dish, seen):
                return []
            if back := self._come_back(place, seen, world_from_dish, frame, fix):
                return back
        if len(self.dishes) >= MOST_DISHES:
            return []
        anchor = Anchor.at(world_from_dish, report.fix.keyframe_id, self._slam)
        judge, carried = self._take_on(dish, seen, world_from_dish)
        self._places.append(_Place(dish, judge, anchor, anchor))
        return [*self._found(self._places[-1], report.frame, report.fix, "arrived"), *carried]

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
            ml = _rough_ml(first, first.layout.food == number)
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
        watch = Watch(dish, covers.cells & high, self._causes)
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
        self, place: _Place, seen: Sighting, world_from_dish: Pose, frame: Frame, fix: Fix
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
        return self._found(place, frame, fix, "returned" if place.cleared else "moved")

    def _has_slid(self, place: _Place) -> bool:
        shift = np.linalg.inv(place.announced.in_world(self._slam)) @ place.dish.world_from_dish
        turned_m = np.linalg.norm(shift[:2, 0] - (1, 0)) * place.dish.radius_m / 2
        return bool(max(np.linalg.norm(shift[:2, 3]), turned_m) > FINGER_M)

    def _found(self, place: _Place, frame: Frame, fix: Fix, change: str) -> list[Finding]:
        same_move = change == "moved" and frame.time_s - place.announced_s < RESTING_S
        self._hang(place, fix)
        place.left_s, place.announced = None, place.anchor
        place.cleared = place.vacated = False
        self._table_holds_dishes = True
        place.announced_s = frame.time_s if change == "moved" else -np.inf
        found = Whereabouts(place.dish.id, place.dish.world_from_dish, frame.time_s, change)
        return [] if same_move else [found]

    def _clear(self, place: _Place) -> list[Finding]:
        dish, place.cleared, left_s = place.dish, True, place.left_s or 0.0
        cleared = Whereabouts(dish.id, dish.world_from_dish, left_s, "cleared")
        return [*place.judge.close(left_s, None), cleared]

    def _hang(self, place: _Place, fix: Fix) -> None:
        dish = place.dish
        camera_from_dish = np.linalg.inv(dish.placement.dish_from_camera)
        dish.world_from_dish = fix.world_from_camera @ camera_from_dish
        place.anchor = Anchor.at(dish.world_from_dish, fix.keyframe_id, self._slam)


def _is_same_size(seen: Sighting, dish: Dish) -> bool:
    return abs(seen.radius_m - dish.radius_m) < 2 * CLEAR_M


def _rough_ml(snapshot: Snapshot, cells: np.ndarray) -> float:
    """The space under the seen top of these cells."""
    above_m = snapshot.surface.height_m - snapshot.layout.floor_m
    return float(np.nansum(above_m[cells])) * CELL_ML_PER_M
