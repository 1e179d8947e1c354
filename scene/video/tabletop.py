"""All the dishes in plain video. Each is first guessed from one view, and carved once it has many."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ...slam.mono.bearings import PlainFix
from ...stream.frame import Frame, Pose
from ..findings import Cause, Concern, Finding, Whereabouts
from ..photos.edges import pixels_at
from ..photos.scale import Scale
from ..segment.head import FOOD
from ..segment.masks import Segmenter
from ..segment.photo import outline_photo
from ..segment.verdict import SURE
from ..track.pantry import Pantry
from .carving import CARVED_RAD, carve, carving_sd_ml
from .dish import PlainDish
from .findings import Amount
from .ground import Stand, Survey, find_stands, shot_from
from .guessing import Guess, guessed
from .reel import Reel
from .sights import arc_rad
from .stocks import Stock

LOOK_EVERY_S = 0.125
RETRY_S, LOOK_OUT_S = 2.0, 15.0  # between surveys that are called for; between looks for new food
FIRST_S = 0.3  # by then a camera has its exposure
FURTHER = 1.3  # a dish is carved again when its views reach this many times as far round
STRAY_SHARE = 0.003  # of a picture: so much food on no known dish is worth a survey
HANDLED = 0.04  # of a dish: with more of it covered, a new guess would be worse than the last
MOUTHFUL_ML = 12.0

ONE_VIEW = (
    "The sizes on dish {} are guessed from one view, in which stirring can pass for a bite. Give "
    "its weights before and after, and look through its bites."
)
REARRANGED = "Dish {} or its food was moved about. Look for a bite that was missed just then."
EARLY = (
    "A hand was at dish {} before the camera had been round it. Look for bites that were missed."
)


class PlainTabletop:
    def __init__(self, segmenter: Segmenter, guess: Guess, scale: Scale | None) -> None:
        self._segmenter, self._guess, self._scale = segmenter, guess, scale
        self._pantry, self._thread = Pantry(), ThreadPoolExecutor(1, "model")
        self.dishes: list[PlainDish] = []
        self._cleared: list[PlainDish] = []
        self._ruler: PlainDish | None = None  # the dish with which the scale was measured
        self._period, self._surveyed_s = -1, FIRST_S - RETRY_S
        self._depth_m: np.ndarray | None = None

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
        if self._ruler and self._ruler.survey.bearings.map is not fix.bearings.map:
            self._ruler = None
        for dish in (each for each in self.dishes if self._holds(each, fix)):
            findings += dish.observe(frame, fix)
            if not (
                dish.relief.is_guessed
                and (dish.is_circled(frame.time_s) or self._is_young(dish, frame, fix))
            ):
                findings += dish.servings()
            findings += self._carve(dish, FURTHER if dish.touched_s is None else 1.02)
        if frame.time_s - self._surveyed_s >= RETRY_S and self._is_survey_due(frame, fix):
            findings += self._survey(frame, fix)
        return findings

    def with_depth(self, frame: Frame, fix: PlainFix) -> Frame:
        """With a depth where it shows a dish just as that is mapped. Nothing else may be saved."""
        depth_m = np.zeros(frame.depth_m.shape, np.float32)
        for dish in self.dishes:
            if dish.looked_s == frame.time_s:
                dish.paint_depth(depth_m)
        return replace(frame, depth_m=depth_m, pinhole=fix.bearings.map.pinhole)

    def close(self, frame: Frame) -> list[Finding]:
        findings: list[Finding] = []
        for dish in self.dishes:
            findings += dish.close() + self._carve(dish, 1.05) + dish.servings()
        for dish in self.dishes + self._cleared:
            if dish.guessed_s is not None and not dish.why_no_scale:
                findings.append(
                    Concern(f"one view {dish.id}", dish.guessed_s, ONE_VIEW.format(dish.id))
                )
        return findings

    def _holds(self, dish: PlainDish, fix: PlainFix) -> bool:
        """Whether its anchor still does: a new map, or a map's first points, leave it behind."""
        same = dish.survey.bearings.map is fix.bearings.map
        return same and dish.survey.mapped == bool(fix.bearings.map.keyframes)

    def _is_young(self, dish: PlainDish, frame: Frame, fix: PlainFix) -> bool:
        """Too young to tell whether the camera is going round it."""
        return not fix.still and frame.time_s - self._surveyed_s < RETRY_S

    def _is_survey_due(self, frame: Frame, fix: PlainFix) -> bool:
        if frame.time_s < RETRY_S and not (fix.still or fix.bearings.map.keyframes):
            return False  # a camera that is under way will soon have a map
        for dish in self.dishes:
            stopped = dish.is_astray and not dish.is_circled(frame.time_s)
            if not self._holds(dish, fix) or (
                dish.in_sight and (dish.disturbed or dish.revealed or stopped)
            ):
                return True
        if self.dishes and frame.time_s - self._surveyed_s < LOOK_OUT_S:
            return False
        self._surveyed_s = frame.time_s
        food = self._segmenter.look(frame.colour).chances[::4, ::4, FOOD] > SURE
        pixels = 4.0 * np.argwhere(food)[:, ::-1]
        for dish in self.dishes:
            site = dish.relief.site
            away_m = np.hypot(*dish.camera.on_level(pixels, site.rim_m or 0)[:, :2].T)
            pixels = pixels[away_m > 1.2 * site.radius_m]
        unscaled = self._scale and any(dish.why_no_scale for dish in self.dishes)
        return bool(len(pixels) > STRAY_SHARE * food.size or unscaled)

    def _survey(self, frame: Frame, fix: PlainFix) -> list[Finding]:
        """Find every dish in this picture. Those that are as they were go on undisturbed."""
        self._surveyed_s, outlines = frame.time_s, outline_photo(frame.colour, self._segmenter)
        survey = Survey.of(frame.colour, fix.bearings, outlines, self._scale)
        ruler = self._ruler if self._ruler and self._holds(self._ruler, fix) else None
        known = ruler.survey if ruler and not ruler.why_no_scale else None
        findings: list[Finding] = []
        absent = [each for each in self.dishes if each.in_sight or not self._holds(each, fix)]
        for stand in find_stands(
            survey := survey.scaled_like(known), (), self.unit_m if known else None
        ):
            outlines = survey.shot.outlines
            labels = outlines.labels * stand.pixels
            numbers = [
                n
                for n in outlines.appearances
                if 2 * (labels == n).sum() > (outlines.labels == n).sum()
            ]
            looks = {n: outlines.appearances[n] for n in numbers}
            dish = self._recognised(absent, stand, looks, fix)
            if dish in absent:
                absent.remove(dish)
                restless = (
                    dish.disturbed
                    or dish.revealed
                    or dish.is_astray
                    or dish.why_no_scale != survey.why_no_scale
                )
                if self._holds(dish, fix) and (not restless or stand.covered > HANDLED):
                    continue
            elif not looks:
                continue
            findings += self._guess_at(dish, frame, survey, stand, labels, looks)
            findings += self._arrive(dish, frame, fix)
        for dish in absent:
            if dish.disturbed or not self._holds(dish, fix):
                findings += [*dish.close(), *dish.servings()]
                findings.append(Whereabouts(dish.id, dish.world_from_dish, frame.time_s, "cleared"))
                self.dishes.remove(dish)
                self._cleared.append(dish)
        return findings

    def _recognised(
        self, absent: list[PlainDish], stand: Stand, looks: dict[int, np.ndarray], fix: PlainFix
    ) -> PlainDish:
        """The dish that had these foods, or else stood there; or a new one."""

        def likeness(dish: PlainDish) -> int:
            foods = sum(bool(self._pantry.likest(each, dish.stocks)) for each in looks.values())
            middle = dish.camera.project(np.zeros((1, 3)))
            return 2 * foods + (
                dish in absent and not looks and bool(pixels_at(stand.pixels, middle)[0])
            )

        best = max(absent + self._cleared, key=likeness, default=None)
        if best and likeness(best):
            return best
        return PlainDish(len(self.dishes + self._cleared) + 1, Reel(self._segmenter, self._thread))

    def _arrive(self, dish: PlainDish, frame: Frame, fix: PlainFix) -> list[Finding]:
        if dish.stand.sets_scale or not self._ruler:
            self._ruler = dish
        if dish in self.dishes:
            return []
        self.dishes.append(dish)
        change = "returned" if dish in self._cleared else "arrived"
        self._cleared = [each for each in self._cleared if each is not dish]
        world_from_dish = fix.world_from_camera @ np.linalg.inv(dish.camera.dish_from_camera)
        return [Whereabouts(dish.id, world_from_dish, frame.time_s, change)]

    def _guess_at(
        self,
        dish: PlainDish,
        frame: Frame,
        survey: Survey,
        stand: Stand,
        labels: np.ndarray,
        looks: dict[int, np.ndarray],
    ) -> list[Finding]:
        camera = stand.anchor.camera(survey.bearings)
        labels, shot = self._as_foods(dish, labels, looks), shot_from(survey.shot, camera)
        estimates = {int(n): self._guess(shot, labels == n) for n in np.unique(labels[labels > 0])}
        findings = dish.close() if dish.stocks else []
        before = (
            dish.snapshot if dish.stocks and (dish.disturbed or dish in self._cleared) else None
        )
        rescaled = dish.why_no_scale != survey.why_no_scale
        dish.why_no_scale, dish.arc_rad = survey.why_no_scale, 0.0
        amounts = self._restock(
            dish, frame.time_s, estimates, bool(before), carved=False, anew=rescaled
        )
        ml = {
            n: dish.stocks[n].ml + sum(a.ml for a in amounts if a.food_id == n) for n in estimates
        }
        relief = guessed(stand.site, camera, labels, ml)
        dish.reel.round.clear()
        whole = dish.reel.take(
            frame.time_s, frame.colour, survey.bearings, camera, relief, stand.site.reach < 1
        )
        dish.lay_out(survey, stand, relief, whole)
        if before:
            topic = f"moved {dish.id} {frame.time_s:.0f}"
            cause = Cause(frame.time_s, unobserved_s=(frame.time_s - 2 * RETRY_S, frame.time_s))
            findings += [
                *dish.servings(),
                dish.change(dish.snapshot, relief.food > 0, cause, amounts),
            ]
            findings.append(Concern(topic, frame.time_s, REARRANGED.format(dish.id), MOUTHFUL_ML))
        return findings

    def _carve(self, dish: PlainDish, further: float) -> list[Finding]:
        """Once its views reach far enough round, and further than before, with no hand at it."""
        until_s = np.inf if dish.relief.is_guessed or dish.touched_s is None else dish.touched_s
        takes = [
            each
            for each in dish.reel.round
            if each.time_s < until_s and each.time_s <= dish.rounded_s
        ]
        arc = arc_rad([each.camera for each in takes])
        if arc < max(CARVED_RAD, further * dish.arc_rad):
            return []
        own_scale = dish is self._ruler
        posed = [(each.rgb, each.bearings) for each in takes]
        stands = find_stands(dish.survey, posed, None if own_scale else self.unit_m)
        stand = max(stands, key=lambda each: (each.pixels & dish.stand.pixels).sum())
        sights = [each.sight(stand.anchor) for each in takes]
        relief, looks = carve(stand.site, sights)
        relief = replace(relief, food=self._as_foods(dish, relief.food, looks))
        estimates = {n: (relief.ml(n), carving_sd_ml(relief, n, arc)) for n in relief.food_ids}
        early = dish.relief.is_guessed and dish.touched_s is not None
        amounts = self._restock(dish, takes[-1].time_s, estimates, False, carved=True)
        last = takes[-1]
        whole = dish.reel.take(
            last.time_s, last.rgb, last.bearings, sights[-1].camera, relief, stand.site.reach < 1
        )
        touched_s = None if dish.relief.is_guessed else dish.touched_s
        dish.lay_out(dish.survey, stand, relief, whole)
        dish.arc_rad, dish.touched_s = arc, touched_s
        findings: list[Finding] = []
        if amounts:
            cause = Cause(takes[-1].time_s, unobserved_s=(0.0, takes[-1].time_s))
            findings.append(dish.change(dish.snapshot, relief.food > 0, cause, amounts))
        if early:
            findings.append(
                Concern(f"early {dish.id}", takes[0].time_s, EARLY.format(dish.id), MOUTHFUL_ML)
            )
        return findings

    def _as_foods(
        self, dish: PlainDish, labels: np.ndarray, looks: dict[int, np.ndarray]
    ) -> np.ndarray:
        """Numbered as the dish's own foods that they look like, and otherwise as new ones."""
        ids = np.zeros(labels.max() + 1, np.int32)
        for number, appearance in looks.items():
            ids[number] = self._pantry.likest(appearance, dish.stocks) or self._pantry.add(
                appearance
            )
        return ids[labels]

    def _restock(
        self,
        dish: PlainDish,
        time_s: float,
        estimates: dict[int, tuple[float, float]],
        handled: bool,
        carved: bool,
        anew: bool = False,
    ) -> list[Amount]:
        """A new estimate revises what was served, unless food may have come or gone unbooked."""
        amounts = []
        for food_id in sorted(estimates.keys() | dish.stocks.keys()):
            ml, sd_ml = estimates.get(food_id, (0.0, 0.0))
            if not (stock := dish.stocks.get(food_id)):
                dish.stocks[food_id] = Stock(time_s, ml, sd_ml, carved)
            elif not (ml or stock.told or stock.moved_ml):
                del dish.stocks[food_id]
            elif anew or (carved and not (stock.carved and stock.moved_ml)):
                stock.revise(ml, sd_ml, carved)
            elif stock.differs_from(ml, sd_ml) and (handled or carved):
                amounts.append(Amount(food_id, ml - stock.ml, sd_ml / 2, stock.sd))
            elif stock.differs_from(ml, sd_ml) and not stock.carved:
                stock.revise(ml, sd_ml, carved)
        return amounts
