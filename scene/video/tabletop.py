"""All the dishes in plain video, as they arrive, are gone round, are moved and are cleared."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ...slam.mono.bearings import PlainFix
from ...stream.frame import Frame, Pose
from ..dishes.profiles import Profile
from ..findings import Finding, Whereabouts
from ..photos.edges import pixels_at
from ..photos.scale import Scale
from ..photos.scanned import scanned_scale
from ..segment.head import FOOD
from ..segment.masks import Segmenter
from ..segment.photo import outline_photo
from ..segment.verdict import SURE
from ..track.pantry import Pantry
from .dish import PlainDish
from .ground import Stand, Survey, find_stands
from .guessing import Guess
from .reel import Reel
from .shaping import carve_round, guess_at, why_no_guess
from .stocks import Stocks

LOOK_EVERY_S = 0.125
RETRY_S, LOOK_OUT_S = 2.0, 15.0  # between surveys that are called for; between looks for new food
FIRST_S, MAPPED_S = 0.3, 1.0  # by then a camera has its exposure; and a map, if it is under way
# A dish is carved again when its views reach this many times as far round; and for the last time.
FURTHER, AT_LAST = 1.9, 1.05
STRAY_SHARE = 0.003  # of a picture: so much food on no known dish is worth a survey
HANDLED = 0.04  # of a dish: with more of it covered, a new guess would be worse than the last


class PlainTabletop:
    def __init__(
        self,
        segmenter: Segmenter,
        guess: Guess,
        scale: Scale | None,
        profiles: Sequence[Profile] = (),
    ) -> None:
        self._segmenter, self._guess = segmenter, guess
        self._scale, self._profiles = scale, profiles
        self._pantry, self._thread = Pantry(), ThreadPoolExecutor(1, "model")
        self.dishes: list[PlainDish] = []
        self._cleared: list[PlainDish] = []
        self._ruler: PlainDish | None = None  # the dish with which the scale was measured
        self._period, self._surveyed_s = -1, FIRST_S - RETRY_S

    @property
    def unit_m(self) -> float:
        """Of the map."""
        return self._ruler.stand.anchor.unit_m if self._ruler else 1.0

    @property
    def world_from_table(self) -> Pose | None:
        return self.dishes[0].world_from_dish if self.dishes else None

    @property
    def foods_left(self) -> set[int]:
        return {food_id for dish in self.dishes + self._cleared for food_id in dish.stocks}

    def observe(self, frame: Frame, fix: PlainFix) -> list[Finding]:
        if (period := int(frame.time_s / LOOK_EVERY_S)) == self._period:
            return []
        self._period, findings = period, []
        if self._ruler and not self._ruler.survey.holds(fix.bearings):
            self._ruler = None
        for dish in (each for each in self.dishes if each.survey.holds(fix.bearings)):
            findings += dish.observe(frame, fix)
            # A guess is kept back while a carving may soon replace it.
            young = not fix.still and frame.time_s - dish.survey.time_s < 2 * RETRY_S
            if not (dish.relief.is_guessed and (young or dish.is_circled(frame.time_s))):
                findings += dish.servings()
            more_to_come = dish.touched_s is None and dish.is_circled(frame.time_s)
            findings += self._carve(dish, FURTHER if more_to_come else AT_LAST)
        if frame.time_s - self._surveyed_s >= RETRY_S and self._is_survey_due(frame, fix):
            findings += self._survey(frame, fix)
        return findings

    def with_depth(self, frame: Frame, fix: PlainFix) -> Frame:
        """With a depth where it shows a dish just as that is mapped. Nothing else may be saved."""
        depth_m = np.zeros(frame.depth_m.shape, np.float32)
        for dish in (each for each in self.dishes if each.looked_s == frame.time_s):
            dish.lens.paint_depth(depth_m, dish.watch.hidden)
        return replace(frame, depth_m=depth_m, pinhole=fix.bearings.map.pinhole)

    def close(self, frame: Frame) -> list[Finding]:
        findings: list[Finding] = []
        for dish in self.dishes:
            findings += dish.settle() + self._carve(dish, AT_LAST) + dish.servings()
        return findings + [each for dish in self.dishes + self._cleared for each in dish.doubts()]

    def _carve(self, dish: PlainDish, further: float) -> list[Finding]:
        return carve_round(dish, further, None if dish is self._ruler else self.unit_m)

    def _is_survey_due(self, frame: Frame, fix: PlainFix) -> bool:
        if frame.time_s < MAPPED_S and not (fix.still or fix.bearings.map.keyframes):
            return False
        if any(
            not d.survey.holds(fix.bearings) or d.wants_survey(frame.time_s) for d in self.dishes
        ):
            return True
        if self.dishes and frame.time_s - self._surveyed_s < LOOK_OUT_S:
            return False
        self._surveyed_s = frame.time_s
        unscaled = (self._scale or self._profiles) and any(d.why_no_scale for d in self.dishes)
        return bool(unscaled) or self._sees_stray_food(frame)

    def _sees_stray_food(self, frame: Frame) -> bool:
        food = self._segmenter.look(frame.colour).chances[::4, ::4, FOOD] > SURE
        pixels = 4.0 * np.argwhere(food)[:, ::-1]
        for dish in self.dishes:
            site = dish.relief.site
            away_m = np.hypot(*dish.lens.camera.on_level(pixels, site.rim_m or 0)[:, :2].T)
            pixels = pixels[away_m > 1.2 * site.radius_m]
        return len(pixels) > STRAY_SHARE * food.size

    def _survey(self, frame: Frame, fix: PlainFix) -> list[Finding]:
        """Find every dish in this picture. Those that are as they were go on undisturbed."""
        self._surveyed_s, outlines = frame.time_s, outline_photo(frame.colour, self._segmenter)
        self._scale = self._scale or scanned_scale(frame.colour, outlines, self._profiles)
        survey = Survey.of(frame.time_s, frame.colour, fix.bearings, outlines, self._scale)
        unit_m = None
        if self._ruler and not self._ruler.why_no_scale:
            survey, unit_m = survey.scaled_like(self._ruler.survey), self.unit_m
        findings: list[Finding] = []
        absent = [d for d in self.dishes if d.in_sight or not d.survey.holds(fix.bearings)]
        for stand in find_stands(survey, (), unit_m):
            dish = self._recognise(stand, absent)
            absent = [each for each in absent if each is not dish]
            if dish in self.dishes and dish.survey.holds(fix.bearings):
                stale = dish.wants_survey(frame.time_s) or dish.why_no_scale != why_no_guess(survey)
                if not stale or stand.covered > HANDLED:
                    continue
            if dish or stand.appearances:
                findings += self._welcome(dish, survey, stand, fix)
        for dish in (d for d in absent if d.disturbed or not d.survey.holds(fix.bearings)):
            gone = Whereabouts(dish.id, dish.world_from_dish, frame.time_s, "cleared")
            findings += [*dish.settle(), *dish.servings(), gone]
            self.dishes.remove(dish)
            self._cleared.append(dish)
        return findings

    def _recognise(self, stand: Stand, absent: list[PlainDish]) -> PlainDish | None:
        """The dish that had most of these foods; or with none, the one that stood there."""

        def likeness(dish: PlainDish) -> int:
            there = pixels_at(stand.pixels, dish.lens.camera.project(np.zeros((1, 3))))[0]
            if not stand.appearances:
                return bool(there and dish in absent)
            return (known := dish.stocks.count_known(stand.appearances)) and 2 * known + bool(there)

        return max((d for d in absent + self._cleared if likeness(d)), key=likeness, default=None)

    def _welcome(
        self, known: PlainDish | None, survey: Survey, stand: Stand, fix: PlainFix
    ) -> list[Finding]:
        reel, dish_id = Reel(self._segmenter, self._thread), len(self.dishes + self._cleared) + 1
        dish = known or PlainDish(dish_id, reel, Stocks(self._pantry))
        returned = dish in self._cleared
        findings = guess_at(dish, survey, stand, self._guess, returned or dish.disturbed)
        if stand.sets_scale or not self._ruler:
            self._ruler = dish
        if dish in self.dishes:
            return findings
        self.dishes.append(dish)
        self._cleared = [each for each in self._cleared if each is not dish]
        dish.hang_from(fix)
        change = "returned" if returned else "arrived"
        return [Whereabouts(dish.id, dish.world_from_dish, survey.time_s, change), *findings]
