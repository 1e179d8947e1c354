"""The ledger's pictures: each dish as last measured, and the evidence for each transfer."""

import numpy as np

from ..completion.shape import Shape
from ..scene.findings import Change
from ..scene.grid.surface import Snapshot
from ..scene.track.dish import Dish
from .events import Event, Transfer
from .movement import Measurement
from .update import DishState, Evidence

REVISABLE = 32  # transfers: an older one is past revising


class Album:
    def __init__(self) -> None:
        self._dishes: dict[int, tuple[Snapshot, dict[int, Shape]]] = {}
        self._evidence: list[Evidence] = []
        self._befores: dict[int, np.ndarray] = {}

    def add(self, measurement: Measurement, events: list[Event]) -> None:
        found = measurement.finding
        if measurement.shapes:
            snapshot = found.after if isinstance(found, Change) else found.snapshot
            _, shapes = self._dishes.get(found.dish_id, (snapshot, {}))
            self._dishes[found.dish_id] = snapshot, shapes | measurement.shapes
        if isinstance(found, Change):
            for event in events:
                if isinstance(event, Transfer):  # a revised one keeps its first "before"
                    before = self._befores.setdefault(event.id, found.before.surface.picture())
                    self._evidence.append(Evidence(event.id, before, found.after.surface.picture()))
            self._befores = dict(list(self._befores.items())[-REVISABLE:])

    def state_of(self, dish: Dish) -> DishState:
        snapshot, shapes = self._dishes.get(dish.id) or (dish.snapshot, {})
        return DishState(dish.id, dish.world_from_dish, snapshot, shapes)

    def take_evidence(self) -> list[Evidence]:
        evidence, self._evidence = self._evidence, []
        return evidence
