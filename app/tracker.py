"""The whole method. It does no I/O and reads no clock, so live and replay are the same code."""

import math

import numpy as np

from ..completion.complete import Completer
from ..completion.movement import Measurement, Measurer
from ..completion.shape import Shape
from ..foods.findings import Change, Finding, Whereabouts
from ..foods.surface import Snapshot
from ..foods.tabletop import Tabletop
from ..foods.worker import Worker
from ..intake.bookkeeper import Bookkeeper
from ..intake.events import DishChanged, Event, Transfer
from ..intake.gaps import Gaps
from ..intake.update import DishState, Evidence, Update
from ..slam.fix import Fix
from ..slam.system import Slam
from ..stream.frame import Frame
from .settings import Settings

MEASURING_S = 0.3  # of the meal's time, that the second core has to complete a change's shapes


class Tracker:
    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self.slam = Slam()
        self.table = Tabletop(self.slam)
        self._completer = Completer(settings.completion)
        self._measurer = Measurer(self._completer)
        self._measurements: Worker[Measurement] = Worker(MEASURING_S)
        self._books, self._gaps = Bookkeeper(), Gaps()
        self.ledger = self._books.ledger
        self._pictured: dict[int, tuple[Snapshot, dict[int, Shape]]] = {}
        self._evidence: list[Evidence] = []
        self._last: tuple[Frame, Fix | None] | None = None

    def step(self, frame: Frame) -> Update:
        fix = self.slam.locate(frame)
        events = self._note(self.table.observe(frame, fix) if fix else [], frame.time_s)
        for measurement in self._measurements.due(frame.time_s):
            events += self._book(measurement, frame.time_s)
        events += self._books.review(frame.time_s)
        events += self._books.enter(self._gaps.note(frame.time_s, self._why_blind(fix)))
        return self._update(frame, fix, events)

    def finish(self) -> Update | None:
        """The events that were still to come when the frames ended."""
        if self._last is None:
            return None
        frame, fix = self._last
        events = self._note(self.table.close(), frame.time_s)
        for measurement in self._measurements.due(math.inf):
            events += self._book(measurement, frame.time_s)
        events += self._books.close(self.table.foods_left, frame.time_s)
        events += self._books.enter(self._gaps.note(frame.time_s, ""))
        return self._update(frame, fix, events)

    def warm_up(self) -> None:
        self._completer.warm_up()

    def _note(self, findings: list[Finding], time_s: float) -> list[Event]:
        events: list[Event] = []
        for found in findings:
            if isinstance(found, Whereabouts):
                x, y, z = found.world_from_dish[:3, 3].round(4).tolist()
                events.append(
                    DishChanged(round(found.time_s, 3), found.dish_id, found.change, (x, y, z))
                )
            else:
                self._measurements.start(time_s, self._measurer.measure, found)
        return self._books.enter(events)

    def _book(self, measurement: Measurement, time_s: float) -> list[Event]:
        found = measurement.finding
        events = [event for portion in measurement.portions for event in self._books.serve(portion)]
        if isinstance(found, Change):
            events += self._books.mix(found.mixed, found.cause.time_s) if found.mixed else []
            known = set(self.ledger.transfers)
            events += self._books.explain(measurement.movements, time_s)
            pictures = [
                np.nan_to_num(each.surface.colour).astype(np.uint8)
                for each in (found.before, found.after)
            ]
            self._evidence += [
                Evidence(e.id, *pictures)
                for e in events
                if isinstance(e, Transfer) and e.id not in known
            ]
        if measurement.shapes:
            snapshot = found.after if isinstance(found, Change) else found.snapshot
            shapes = self._pictured.get(found.dish_id, (snapshot, {}))[1] | measurement.shapes
            self._pictured[found.dish_id] = snapshot, shapes
        return events

    def _why_blind(self, fix: Fix | None) -> str:
        if fix is None:
            return "the camera was lost"
        dishes = self.table.dishes
        return "no dish was in view" if dishes and not any(d.in_sight for d in dishes) else ""

    def _update(self, frame: Frame, fix: Fix | None, events: list[Event]) -> Update:
        dishes = tuple(
            DishState(
                dish.id, dish.world_from_dish, *self._pictured.get(dish.id, (dish.snapshot, {}))
            )
            for dish in self.table.dishes
        )
        evidence, self._evidence, self._last = self._evidence, [], (frame, fix)
        return Update(frame, fix, self.table.world_from_table, dishes, events, evidence)
