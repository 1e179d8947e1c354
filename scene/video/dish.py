"""One dish in plain video: its foods as solids, and each change to them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...slam.mono.bearings import Bearings, PlainFix
from ...stream.frame import Frame
from ..findings import Cause, Finding
from ..segment.head import DISH, FOOD
from ..track.hands import Visit
from .bites import SKIRT_M, by_one_view, is_covered, newly_food
from .circuit import REMEMBERED, Circuit
from .findings import Amount, PlainChange, PlainServing
from .ground import Stand, Survey
from .reel import Reel, Take
from .relief import ML_PER_M, Relief, Solids, coarse, grown
from .sights import Camera, Sight
from .stocks import Stock
from .watch import SETTLE_S, SMALLEST_CELLS, Altered, Watch

APART_RAD, CLOSER_RAD = np.radians(
    [11, 7]
)  # round the dish, between takes: before and after a hand
ASTRAY_RAD = np.radians(15)  # from the one view that a guess is of: it no longer fits the picture
CIRCLED_S = 3.0  # a camera that has had two new directions in this time is going round
UPSET = 0.3  # the share of a dish at which it has been moved or cleared
CAME = 0.25  # with this much newly covered for each cell that altered, it was no plain bite
PIT_SD, OUTLINE_SD, EDGE_ML = 0.45, 0.15, 0.7  # of a guessed pit; of any other loss; and always
PIT_SHARED_SD = 0.25


@dataclass(frozen=True, eq=False)
class _Lens:
    """Where one frame shows each cell of one relief."""

    bearings: Bearings
    relief: Relief
    camera: Camera
    columns: np.ndarray
    rows: np.ndarray
    visible: np.ndarray

    @classmethod
    def of(cls, bearings: Bearings, relief: Relief, camera: Camera) -> "_Lens":
        pixels = camera.project(relief.points_m)
        visible = camera.in_picture(pixels) & relief.in_sight(camera.eye_m)
        return cls(bearings, relief, camera, *cv2.split(pixels), visible)

    def from_above(self, picture: np.ndarray) -> np.ndarray:
        return cv2.remap(picture, self.columns, self.rows, cv2.INTER_LINEAR)


class PlainDish:
    def __init__(self, dish_id: int, reel: Reel) -> None:
        self.id, self.reel = dish_id, reel
        self.stocks: dict[int, Stock] = {}
        self.world_from_dish, self.in_sight = np.eye(4), True
        self.looked_s = self.rounded_s = -np.inf
        self.guessed_s: float | None = None  # of the first bite whose size is only a guess
        self.why_no_scale, self.arc_rad = "", 0.0  # the arc of the views that it was carved from

    def lay_out(self, survey: Survey, stand: Stand, relief: Relief, take: Take) -> None:
        """Start afresh from a relief, and from a picture of the whole dish as that has it."""
        self.survey, self.stand, self.relief = survey, stand, relief
        self.disturbed = self.revealed = False  # either calls for a new survey
        self.touched_s: float | None = None  # when a hand first came over its food
        self._covers, self._circuit = np.zeros(relief.food.shape, bool), Circuit()
        self._lens = lens = _Lens.of(take.bearings, relief, stand.anchor.camera(take.bearings))
        self._seen_from, self._asked_s, self._came = lens.camera, take.time_s, self._covers
        inside = (relief.site.reach < 1) | (relief.food > 0)
        self.watch = Watch(take.time_s, lens.from_above(take.rgb), lens.visible, inside)
        self._learn(take)
        self.revealed = self._glanced = False

    @property
    def camera(self) -> Camera:
        """At the last look."""
        return self._lens.camera

    @property
    def snapshot(self) -> Solids:
        return self.relief.snapshot(self.watch.colour, self.watch.known)

    @property
    def is_astray(self) -> bool:
        """The camera has gone too far from the one view that its foods were guessed in."""
        turned = self.camera.direction @ self._seen_from.direction < np.cos(ASTRAY_RAD)
        return self.relief.is_guessed and bool(turned)

    def is_circled(self, time_s: float) -> bool:
        """Whether views keep coming from new directions."""
        return sum(time_s - each.time_s < CIRCLED_S for each in self.reel.round[-2:]) == 2

    def observe(self, frame: Frame, fix: PlainFix) -> list[Finding]:
        time_s, food, lens = frame.time_s, self.relief.food > 0, self._lens_at(fix.bearings)
        self.world_from_dish = fix.world_from_camera @ np.linalg.inv(lens.camera.dish_from_camera)
        self.in_sight = bool(lens.camera.in_picture(lens.camera.project(np.zeros((1, 3))))[0])
        if not self.in_sight:
            return []
        self.looked_s = time_s
        findings: list[Finding] = []
        apart_rad = APART_RAD if self.touched_s is None or self.relief.is_guessed else CLOSER_RAD
        if fix.bearings.map.keyframes and self.reel.is_new(lens.camera, apart_rad):
            findings += self._go_round()  # up to the last take: the model has had time for that
            self.reel.round.append(self._take(frame, self._covers))
        rgb, glanced = self._lens.from_above(frame.colour), self._glanced
        self._glanced = self.is_astray or self.is_circled(time_s)
        if self._glanced:
            self.watch.glance(rgb, self._lens.visible)
            return findings
        if glanced:  # the camera has come to rest
            self._learn(self._take(frame, self.relief.site.reach < 1), afresh=True)
        self.watch.observe(time_s, rgb, self._lens.visible, food)
        self.disturbed |= self.watch.upset > UPSET
        self._covers &= self.watch.hidden
        for altered in self.watch.alterations(food):
            if self._covers[altered.cells].mean() < 0.8:
                findings += self._judge(frame, altered)
        if self.watch.bared.sum() > SMALLEST_CELLS and time_s - self._asked_s > CIRCLED_S:
            self._asked_s = time_s
            self._learn(self._take(frame, self.watch.bared))
        return findings

    def close(self) -> list[Finding]:
        return self._go_round()

    def servings(self) -> list[Finding]:
        """Those that have not been told as they now stand."""
        findings: list[Finding] = []
        for food_id, stock in self.stocks.items():
            if not stock.told:
                stock.told, where = True, (self.id, self.world_from_dish, stock.first_seen_s)
                ml = None if self.why_no_scale else stock.served_ml
                seen = *where, self.snapshot, food_id, True, self.why_no_scale
                findings.append(PlainServing(*seen, ml=ml, sd_ml=stock.sd_ml))
        return findings

    def change(
        self, before: Solids, region: np.ndarray, cause: Cause, amounts: list[Amount]
    ) -> PlainChange:
        for each in amounts:
            self.stocks[each.food_id].moved_ml += each.ml
        seen = self.id, self.world_from_dish, before, self.snapshot, coarse(region) > 0, cause, 0.0
        return PlainChange(*seen, amounts=amounts, scaled=not self.why_no_scale)

    def paint_depth(self, depth_m: np.ndarray) -> None:
        """Give a depth to the pixels that show the dish just as it is mapped, and to no others."""
        lens, hidden, some = self._lens, self.watch.hidden, np.s_[::2, ::2]
        range_m = (lens.relief.points_m[some] - lens.camera.eye_m) @ lens.camera.dish_from_camera[
            :3, 2
        ]
        side = 2 * round(0.002 * lens.camera.pinhole.fx / np.linalg.norm(lens.camera.eye_m)) + 1
        drawn = np.zeros((2, *depth_m.shape), np.float32)
        for layer, cells in zip(drawn, (~hidden, hidden), strict=True):
            cells = (cells & lens.visible)[some]
            at = (each[some][cells].round().astype(int) for each in (lens.rows, lens.columns))
            layer[*at] = range_m[cells]
        shown, blocked = (cv2.dilate(each, np.ones((side, side))) for each in drawn)
        np.copyto(depth_m, shown, where=(shown > 0) & (blocked == 0))

    def _judge(self, frame: Frame, altered: Altered) -> list[Finding]:
        """Ask the model about what has come to rest, with the camera too still to measure it."""
        sight = self._sight(self._take(frame, altered.cells))
        came = newly_food(self.relief, sight) & altered.cells
        self.disturbed |= bool(came.sum() > CAME * altered.cells.sum())
        if self.disturbed or is_covered(self.relief, altered.cells, sight):
            self._covers |= altered.cells
            return []
        after, pit = by_one_view(self.relief, altered.cells, sight)
        region, shown_s = (
            grown(altered.cells, SKIRT_M) | (after.top_m != self.relief.top_m),
            altered.shown_s,
        )
        cause = Cause(shown_s, (Visit(shown_s - SETTLE_S, shown_s),))
        if not altered.watched:
            cause = Cause(shown_s, unobserved_s=(altered.intact_s, shown_s))
        self.guessed_s, self.touched_s = self.guessed_s or shown_s, self.touched_s or shown_s
        self.reel.round.clear()
        return self._book(after, region, cause, pit, frame.colour)

    def _go_round(self) -> list[Finding]:
        """Learn from the last take, and hold the latest against a relief that a hand has been at."""
        takes, findings = self.reel.round, []
        if not takes or takes[-1].time_s == self.rounded_s:
            return []
        self.rounded_s = takes[-1].time_s
        if self._glanced:
            self._learn(takes[-1], afresh=True)
        if self.touched_s is None and self._sight(takes[-1]).picture.is_handled:
            self.touched_s = takes[-1].time_s
        if self.relief.is_guessed or self.touched_s is None or self.disturbed:
            return []
        sights = [self._sight(each) for each in takes[-REMEMBERED:]]
        came = newly_food(self.relief, sights[-1])
        self.disturbed, self._came = bool((came & self._came).sum() > 2 * SMALLEST_CELLS), came
        for found in self._circuit.step(self.relief, sights):
            cause = Cause(found.time_s, (Visit(found.time_s, found.time_s),))
            findings += self._book(found.after, found.region, cause, amends=found.amends)
        return findings

    def _book(
        self,
        after: Relief,
        region: np.ndarray,
        cause: Cause,
        pit: np.ndarray | bool = False,
        rgb: np.ndarray | None = None,
        amends: bool = False,
    ) -> list[Finding]:
        findings, before, snapshot = self.servings(), self.relief, self.snapshot
        self.relief, lens = after, _Lens.of(self._lens.bearings, after, self.camera)
        self._lens, redrawn = lens, grown(region, SKIRT_M)
        if rgb is not None:
            self.watch.accept(redrawn & lens.visible, lens.from_above(rgb))
        amounts, lost_m = [], before.thickness_m - after.thickness_m
        whose = np.where(before.food > 0, before.food, after.food)
        for food_id in np.unique(whose[region & (whose > 0)]).tolist():
            ml, pit_ml = (
                float(lost_m[(whose == food_id) & cells].sum()) * ML_PER_M for cells in (True, pit)
            )
            noise_ml = math.hypot(
                EDGE_ML * (not amends), PIT_SD * pit_ml, OUTLINE_SD * (ml - pit_ml)
            )
            shared_sd = math.hypot(self.stocks[food_id].sd, PIT_SHARED_SD * pit_ml / max(ml, 1.0))
            amounts.append(Amount(food_id, -ml, noise_ml, shared_sd))
        return [*findings, self.change(snapshot, region, cause, amounts)]

    def _learn(self, take: Take, afresh: bool = False) -> None:
        """The cells that nothing lies over are known from now on, or are known `afresh`."""
        sight = self._sight(take)
        lens = (
            self._lens
            if take.bearings is self._lens.bearings
            else _Lens.of(take.bearings, self.relief, sight.camera)
        )
        chances = sight.chances(self.relief.site, self.relief.drape_m)
        own = (chances[..., FOOD] + chances[..., DISH] > 0.5) & lens.visible
        if not afresh:
            own &= self.watch.foreign
            self.revealed |= bool((newly_food(self.relief, sight) & own).sum() > SMALLEST_CELLS)
        self.watch.accept(own, lens.from_above(take.rgb))

    def _take(self, frame: Frame, also: np.ndarray) -> Take:
        return self.reel.take(
            frame.time_s, frame.colour, self._lens.bearings, self.camera, self.relief, also
        )

    def _sight(self, take: Take) -> Sight:
        return take.sight(self.stand.anchor)

    def _lens_at(self, bearings: Bearings) -> _Lens:
        if self._lens.bearings is not bearings:
            self._lens = _Lens.of(bearings, self.relief, self.stand.anchor.camera(bearings))
        return self._lens
