"""One dish in plain video: its foods as solids, and each change to them.

A camera that goes round measures a bite with several views. One that stays, or only sways, sees
where the colours have altered, and guesses how deep.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...slam.mono.bearings import PlainFix
from ...stream.frame import Frame
from ..findings import Cause, Concern, Finding
from ..segment.head import DISH, FOOD
from ..segment.verdict import LIKELY
from ..track.hands import Visit
from .bites import SKIRT_M, by_one_view, is_covered, newly_food
from .circuit import REMEMBERED, Circuit
from .findings import Amount, PlainChange, PlainServing
from .ground import Stand, Survey
from .lens import Lens
from .reel import Reel, Take
from .relief import ML_PER_M, Relief, Solids, coarse, grown
from .stocks import Stocks
from .watch import SETTLE_S, SMALLEST_CELLS, Altered, Watch

APART_RAD, CLOSER_RAD = np.radians([11, 7])  # between takes: before a hand has come, and after
ASTRAY_RAD = np.radians(15)  # from the one view that a guess is of: it no longer fits the picture
CIRCLED_S = 1.6  # a camera that finds a new direction this often is going round
ASK_EVERY_S = 3.0  # about what something lay over
UPSET = 0.3  # the share of a dish at which it has been moved or cleared
CAME = 0.25  # with this much newly covered for each cell that altered, it was no plain bite
PIT_SD, MEASURED_SD, EDGE_ML = 0.45, 0.3, 0.7  # of a guessed pit; of any other loss; and always
SHARED_SD = 0.25, 0.06  # of the same two: what all bites have in common
USUAL_SCOOP_ML, USUAL_BITE_ML = 8.0, 12.0

GUESSED = (
    "The sizes on dish {} are guessed from one view, in which stirring can pass for a bite. Look "
    "through its bites. Only weights before and after make its total exact."
)
NOT_ROUND = (
    "The camera did not go round dish {}, so its amounts are guessed from one view. Give its "
    "weight, or film half a turn round it."
)
UNMEASURED = "A hand went to dish {}, and the camera could not tell what it took. Look for a bite."


class PlainDish:
    def __init__(self, dish_id: int, reel: Reel, stocks: Stocks) -> None:
        self.id, self.reel, self.stocks = dish_id, reel, stocks
        self.world_from_dish, self.in_sight, self.why_no_scale = np.eye(4), True, ""
        self.disturbed = False  # it or its food has been moved, so that its relief no longer holds
        self.looked_s = self.rounded_s = -np.inf  # of the last look, and of the last take gone over
        self._guessed_s: float | None = None  # of the first bite whose size is only a guess

    def lay_out(self, survey: Survey, stand: Stand, relief: Relief, whole: Take) -> None:
        """Start afresh from a relief, and from a picture of the whole dish as that has it."""
        self.survey, self.stand, self.relief = survey, stand, relief
        self.arc_rad = 0.0  # of the views that it was carved from
        self.touched_s: float | None = None  # when a hand first came to its food
        self.lens = lens = Lens.of(whole.bearings, relief, stand.anchor.camera(whole.bearings))
        inside = (relief.site.reach < 1) | (relief.food > 0)
        self.watch = Watch(whole.time_s, lens.from_above(whole.rgb), lens.visible, inside)
        self._circuit, self._seen_from, self._asked_s = Circuit(), lens.camera, whole.time_s
        self._covers, self._came = np.zeros((2, *inside.shape), bool)
        self._learn(whole)
        self.disturbed = self._revealed = False
        self._glancing = self.is_circled(whole.time_s)

    @property
    def snapshot(self) -> Solids:
        return self.relief.snapshot(self.watch.colour, self.watch.known)

    def is_circled(self, time_s: float) -> bool:
        times_s = [each.time_s for each in self.reel.round[-2:]]
        return len(times_s) == 2 and bool(np.diff([*times_s, time_s]).max() < CIRCLED_S)

    def wants_survey(self, time_s: float) -> bool:
        stopped = self._is_astray() and not self.is_circled(time_s)
        return self.in_sight and (self.disturbed or self._revealed or stopped)

    def hang_from(self, fix: PlainFix) -> None:
        if self.lens.bearings is not fix.bearings:
            self.lens = Lens.of(fix.bearings, self.relief, self.stand.anchor.camera(fix.bearings))
        camera = self.lens.camera
        self.world_from_dish = fix.world_from_camera @ np.linalg.inv(camera.dish_from_camera)
        self.in_sight = bool(camera.in_picture(camera.project(np.zeros((1, 3))))[0])

    def observe(self, frame: Frame, fix: PlainFix) -> list[Finding]:
        self.hang_from(fix)
        if not self.in_sight:
            return []
        findings, self.looked_s, was_glancing = list[Finding](), frame.time_s, self._glancing
        apart_rad = APART_RAD if self.touched_s is None or self.relief.is_guessed else CLOSER_RAD
        if fix.bearings.map.keyframes and self.reel.is_new(self.lens.camera, apart_rad):
            findings += self._go_round()  # up to the last take: the model has had time for that
            self.reel.round.append(self._take(frame, self._covers))
        self._glancing = self._is_astray() or self.is_circled(frame.time_s)
        if self._glancing:
            self.watch.glance(self.lens.from_above(frame.colour), self.lens.visible)
            return findings
        if was_glancing:
            whole = self._take(frame, self.relief.site.reach < 1)
            findings += self.settle()
            findings += [self.concern(frame.time_s, UNMEASURED)] * whole.picture.result().is_handled
            self._learn(whole)
        return findings + self._watch_over(frame)

    def settle(self) -> list[Finding]:
        """The camera has stopped going round."""
        findings = self._go_round()
        findings += [self.concern(time_s, UNMEASURED) for time_s in self._circuit.unexplained_s]
        self._circuit = Circuit()
        return findings

    def servings(self) -> list[Finding]:
        """Those that have not been told as they now stand."""
        findings: list[Finding] = []
        for food_id, stock in self.stocks.items():
            if not stock.told:
                stock.told = stock.ever_told = True
                where = self.id, self.world_from_dish, stock.first_seen_s
                seen = *where, self.snapshot, food_id, True, self.why_no_scale
                scaled = not self.why_no_scale
                findings.append(
                    PlainServing(
                        *seen,
                        ml=stock.served_ml,
                        sd_ml=stock.sd_ml,
                        carved=stock.carved,
                        scaled=scaled,
                    )
                )
        return findings

    def change(
        self, before: Solids, region: np.ndarray, cause: Cause, amounts: list[Amount]
    ) -> PlainChange:
        for each in amounts:
            self.stocks[each.food_id].moved_ml += each.ml
        seen = self.id, self.world_from_dish, before, self.snapshot, coarse(region) > 0, cause, 0.0
        return PlainChange(*seen, amounts=amounts, scaled=not self.why_no_scale)

    def concern(self, time_s: float, text: str) -> Concern:
        """That a mouthful may have gone unbooked."""
        return Concern(f"video {self.id} {time_s:.0f}", time_s, text.format(self.id), USUAL_BITE_ML)

    def doubts(self) -> Iterator[Concern]:
        """About the whole meal."""
        if self.why_no_scale:
            yield Concern(f"scale {self.id}", 0.0, f"Dish {self.id}: {self.why_no_scale}.")
        elif self._guessed_s is not None:
            yield Concern(f"guessed {self.id}", self._guessed_s, GUESSED.format(self.id))
        elif not all(each.carved for each in self.stocks.values()):
            yield Concern(f"guessed {self.id}", 0.0, NOT_ROUND.format(self.id))

    def _watch_over(self, frame: Frame) -> list[Finding]:
        watch, food, findings = self.watch, self.relief.food > 0, list[Finding]()
        watch.observe(frame.time_s, self.lens.from_above(frame.colour), self.lens.visible, food)
        self.disturbed |= watch.upset > UPSET
        self._covers &= watch.unsettled
        for altered in watch.alterations(food):
            if self._covers[altered.cells].mean() < 0.8:
                findings += self._judge(frame, altered)
        if watch.bared.sum() > SMALLEST_CELLS and frame.time_s - self._asked_s > ASK_EVERY_S:
            self._asked_s = frame.time_s
            take, foreign = self._take(frame, watch.bared), watch.foreign
            came = newly_food(self.relief, take.sight(self.stand.anchor)) & foreign
            self._revealed |= bool(came.sum() > SMALLEST_CELLS)
            self._learn(take, foreign)
        return findings

    def _judge(self, frame: Frame, altered: Altered) -> list[Finding]:
        """Ask the model about what has come to rest."""
        cells, shown_s = altered.cells, altered.shown_s
        sight = (take := self._take(frame, cells)).sight(self.stand.anchor)
        self.disturbed |= bool((newly_food(self.relief, sight) & cells).sum() > CAME * cells.sum())
        if self.disturbed or is_covered(self.relief, cells, sight):
            self._covers |= cells
            return []
        after, pit = by_one_view(self.relief, cells, sight)
        region = grown(cells | pit | (after.food != self.relief.food), SKIRT_M)
        cause = Cause(shown_s, (Visit(shown_s - SETTLE_S, shown_s),))
        if not altered.watched:
            cause = Cause(shown_s, unobserved_s=(altered.intact_s, shown_s))
        findings = self._book(after, region, cause, pit, take)
        self._covers |= cells & self.watch.unsettled
        if findings:
            self._guessed_s, self.touched_s = self._guessed_s or shown_s, self.touched_s or shown_s
            self.reel.round.clear()
            self._circuit = Circuit()
        return findings

    def _go_round(self) -> list[Finding]:
        """Learn from the last take, and look for bites once a hand has come."""
        takes, findings = self.reel.round, list[Finding]()
        if not takes or takes[-1].time_s == self.rounded_s:
            return []
        self.rounded_s = takes[-1].time_s
        if self.touched_s is None and takes[-1].picture.result().is_handled:
            self.touched_s = takes[-1].time_s
        if not self._glancing:
            return []
        self._learn(takes[-1])
        if self.relief.is_guessed or self.touched_s is None or self.disturbed:
            return []
        sights = [each.sight(self.stand.anchor) for each in takes[-REMEMBERED:]]
        came = newly_food(self.relief, sights[-1]) & (not sights[-1].picture.is_handled)
        self.disturbed, self._came = bool((came & self._came).sum() > 2 * SMALLEST_CELLS), came
        for found in self._circuit.step(self.relief, sights):
            cause = Cause(found.time_s, (Visit(found.time_s, found.time_s),))
            findings += self._book(found.after, found.region, cause, np.zeros_like(came), None)
        return findings

    def _book(
        self, after: Relief, region: np.ndarray, cause: Cause, pit: np.ndarray, now: Take | None
    ) -> list[Finding]:
        """The depth of the `pit` is a guess."""
        before, snapshot, self.relief = self.relief, self.snapshot, after
        self.lens = Lens.of(self.lens.bearings, after, self.lens.camera)
        if now:
            self._learn(now, grown(region, SKIRT_M))
        amounts = []
        for food_id in np.unique(before.food[region & (before.food > 0)]).tolist():
            ml = before.ml(food_id) - after.ml(food_id)
            # Only a part of a pit may show, so a small one is no surer than a spoonful.
            guessed_ml = max(ml, USUAL_SCOOP_ML) * bool(pit[before.food == food_id].any())
            noise_ml = math.hypot(EDGE_ML * bool(now), PIT_SD * guessed_ml, MEASURED_SD * ml)
            shared_sd = math.hypot(self.stocks[food_id].sd, SHARED_SD[not guessed_ml])
            amounts += [Amount(food_id, -ml, noise_ml, shared_sd)] * (abs(ml) > ML_PER_M * 0.05)
        return [*self.servings(), self.change(snapshot, region, cause, amounts)] if amounts else []

    def _learn(self, take: Take, cells: np.ndarray | bool = True) -> None:
        """Those of these cells that the model takes for dish or food look like this from now on."""
        sight, lens = take.sight(self.stand.anchor), self.lens
        if take.bearings is not lens.bearings:
            lens = Lens.of(take.bearings, self.relief, sight.camera)
        chances = sight.chances(self.relief.site, self.relief.drape_m)
        own = cells & lens.visible & (chances[..., FOOD] + chances[..., DISH] > LIKELY)
        self.watch.accept(own, lens.from_above(take.rgb))

    def _is_astray(self) -> bool:
        """The camera has gone too far from the one view that its foods were guessed in."""
        turned = self.lens.camera.direction @ self._seen_from.direction < np.cos(ASTRAY_RAD)
        return self.relief.is_guessed and bool(turned)

    def _take(self, frame: Frame, also: np.ndarray) -> Take:
        lens = self.lens
        return self.reel.take(
            frame.time_s, frame.colour, lens.bearings, lens.camera, self.relief, also
        )
