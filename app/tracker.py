"""The whole method. It does no I/O and reads no clock, so live and replay are the same code."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from ..completion.complete import Completer
from ..intake.album import Album
from ..intake.bookkeeper import Bookkeeper
from ..intake.doubts import of_food_out_of_sight
from ..intake.events import DishChanged, Doubt, Event
from ..intake.gaps import Gaps
from ..intake.movement import Measurement, Measurer
from ..intake.update import Update
from ..scene.dishes.profiles import load_profiles
from ..scene.findings import AtMouth, Concern, Finding, Offered, OutOfSight, Whereabouts
from ..scene.segment.masks import Segmenter
from ..scene.tabletop import Tabletop
from ..scene.track import dish
from ..scene.video.findings import PlainChange, PlainServing
from ..slam import system
from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame
from ..stream.pace import Moment, is_beat
from ..stream.worker import Worker
from .senses import ByColour, Sensed, WithDepth
from .settings import Settings

if TYPE_CHECKING:
    from ..scene.video.tabletop import PlainTabletop
    from ..slam.mono.system import MonoSlam

# The meal's time that the second core has to complete a change. It passes faster in a replay.
MEASURING_S, MEASURING_IN_REPLAY_S = 0.3, 1.0
LOST_EARLY_S, LOST_FOR_GOOD_S = 2.0, 10.0  # with no dish yet, and with one: then start a new map


class Tracker:
    def __init__(
        self, settings: Settings | None = None, blind: bool = False, waits: bool = True
    ) -> None:
        """A `blind` tracker needs no model. It follows the camera and the table, and no food.

        It `waits` for a late model, so that a replay is the same on any machine. A camera cannot.
        """
        settings = settings or Settings()
        self._segmenter = None if blind else Segmenter(settings.head)
        self._scale = settings.scale
        self._profiles = load_profiles(settings.profiles)
        self._senses: WithDepth | ByColour = WithDepth(self._segmenter, self._profiles, waits)
        self._completer = Completer(settings.completion, settings.weights)
        self._measurer = Measurer(self._completer)
        self._measurements: Worker[Measurement] = Worker(
            MEASURING_IN_REPLAY_S if waits else MEASURING_S
        )
        self._books, self._gaps = Bookkeeper(), Gaps()
        self.ledger = self._books.ledger
        self._album = Album()
        self._last: Update | None = None  # of the last frame that was looked at
        self._time_s, self._tracked_s = -math.inf, 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.slam.close()

    @property
    def slam(self) -> "Slam | MonoSlam":
        return self._senses.slam

    @property
    def table(self) -> "Tabletop | PlainTabletop":
        return self._senses.table

    @property
    def at_rest(self) -> bool:
        """While a depth camera rests, the frames between the beats are not looked at."""
        return bool(
            self._last and self._last.fix and self._last.fix.still and isinstance(self.slam, Slam)
        )

    def step(self, frame: Frame) -> Update:
        on_the_beat = is_beat(self._time_s, frame.time_s)
        if self.at_rest and not on_the_beat:
            return replace(self.pass_over(frame), frame=frame)
        frame, fix, findings = self._sense(frame, on_the_beat)
        events = self._note(findings, frame.time_s)
        for measurement in self._measurements.due(frame.time_s):
            events += self._book(measurement, frame.time_s)
        events += self._books.review(frame.time_s)
        events += self._books.enter(self._gaps.note(frame.time_s, self._why_blind(fix)))
        return self._update(frame, fix, events)

    def pass_over(self, moment: Moment | Frame) -> Update:
        """Between the beats of a camera at rest, all is as it last was."""
        assert self._last and isinstance(self.slam, Slam)
        self._time_s = moment.time_s
        self.slam.hold(moment.stamp_s)
        return replace(self._last, events=[], evidence=[])

    def finish(self) -> Update | None:
        """The events that were still to come when the frames ended."""
        if self._last is None:
            return None
        frame, fix = self._last.frame, self._last.fix
        events = self._note(self.table.close(frame), frame.time_s)
        for measurement in self._measurements.due(math.inf):
            events += self._book(measurement, frame.time_s)
        events += self._books.close(self.table.foods_left, frame.time_s)
        events += self._books.enter(self._gaps.note(frame.time_s, ""))
        return self._update(frame, fix, events)

    def enter(self, events: list[Event]) -> None:
        """Put in the ledger what the frames do not show, such as a name or a marker."""
        self._books.enter(events)

    def warm_up(self) -> None:
        """Load every kernel now, so that no frame has to wait for one."""
        system.warm_up()
        dish.warm_up()
        self._completer.warm_up()
        if self._segmenter:
            self._segmenter.warm_up()

    def _sense(self, frame: Frame, on_the_beat: bool) -> Sensed:
        if not (self._last or frame.has_depth) and self._segmenter:
            self._senses = ByColour(self._segmenter, self._profiles, self._scale)
        frame, fix, findings = self._senses.sense(frame, on_the_beat)
        self._time_s = frame.time_s
        self._tracked_s = frame.time_s if fix else self._tracked_s
        if frame.time_s - self._tracked_s > (
            LOST_FOR_GOOD_S if self.table.dishes else LOST_EARLY_S
        ):
            self.slam.restart()
        return frame, fix, findings

    def _note(self, findings: list[Finding], time_s: float) -> list[Event]:
        """Where a dish is goes in the ledger at once. What happened on it is measured first."""
        events: list[Event] = []
        for found in findings:
            match found:
                case Whereabouts():
                    x, y, z = found.world_from_dish[:3, 3].round(4).tolist()
                    when_s = round(found.time_s, 3)
                    events.append(DishChanged(when_s, found.dish_id, found.change, (x, y, z)))
                case OutOfSight():
                    events += of_food_out_of_sight(found, self.ledger)
                case Concern():
                    what = found.topic, found.text, found.more_ml, found.less_ml
                    events.append(Doubt(round(found.time_s, 3), *what))
                case AtMouth():
                    self._books.mouth_s.append(found.time_s)
                case Offered():
                    self._books.offered_s.append(found.time_s)
                case PlainServing() | PlainChange():
                    from ..intake.plain import measure_plain

                    self._measurements.start(time_s, measure_plain, found)
                case _:
                    self._measurements.start(time_s, self._measurer.measure, found)
        return self._books.enter(events)

    def _book(self, measurement: Measurement, time_s: float) -> list[Event]:
        found = measurement.finding
        unscaled = isinstance(found, PlainServing | PlainChange) and not found.scaled
        events = (
            self._books.tally(measurement) if unscaled else self._books.book(measurement, time_s)
        )
        self._album.add(measurement, events)
        return events

    def _why_blind(self, fix: Fix | None) -> str:
        if fix is None:
            return "the camera was lost"
        dishes = self.table.dishes
        return "no dish was in view" if dishes and not any(each.in_sight for each in dishes) else ""

    def _update(self, frame: Frame, fix: Fix | None, events: list[Event]) -> Update:
        dishes = tuple(self._album.state_of(each) for each in self.table.dishes)
        evidence = self._album.take_evidence()
        self._last = Update(frame, fix, self.table.world_from_table, dishes, events, evidence)
        return self._last
