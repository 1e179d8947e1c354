"""The ledger's pictures: each dish as last measured, and the evidence for each transfer."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..completion.shape import Shape
from ..scene.findings import Change
from ..scene.grid.layers import grow
from ..scene.grid.surface import CELL_M, Snapshot, cell_centres_m, window
from ..scene.track.dish import Dish
from ..stream.frame import transform
from ..stream.privacy.cells import find_people, find_shadows
from .events import Event, Transfer
from .movement import Measurement
from .update import DishState, Evidence

if TYPE_CHECKING:
    from ..scene.video.dish import PlainDish

REVISABLE = 32  # transfers: an older one is past revising
CUT_PX = 8  # a cell this near the edge of the pixels that were mapped may go on beyond it
VISIBLE_CHANGE_M = 0.002  # of a mean over a few cells, which the noise of depth seldom reaches
BLANK = 64  # the grey of whatever may not be shown


def people_cells(snapshot: Snapshot) -> np.ndarray:
    """The cells of a dish whose shape may not be saved."""
    layout, height_m = snapshot.layout, snapshot.surface.height_m
    points_m = np.dstack([*cell_centres_m(len(height_m)), height_m])
    cut = np.zeros(height_m.shape, bool)
    for view in snapshot.views[:1]:
        pixels = view.pinhole.project(transform(np.linalg.inv(view.dish_from_camera), points_m))
        box = window(view.pinhole, view.dish_from_camera, len(height_m))
        u, v = pixels[..., 0], pixels[..., 1]
        inward_px = np.minimum.reduce([u - box[0], v - box[1], box[2] - u, box[3] - v])
        cut = np.abs(inward_px) < CUT_PX
    return find_people(height_m, layout.floor_m, layout.inside, layout.food > 0, cut, CELL_M)


def shown_cells(snapshot: Snapshot) -> np.ndarray:
    """The cells that were seen, and whose colour may be saved."""
    return _meal_cells(snapshot) & _clearly_seen(snapshot.surface.height_m)


def top_view(snapshot: Snapshot) -> np.ndarray:
    """A dish from above as it may be saved, in uint8 RGB. What was not seen is painted in."""
    meal = _meal_cells(snapshot)
    shown = meal & _clearly_seen(snapshot.surface.height_m)
    colour = np.where(shown[..., None], np.nan_to_num(snapshot.surface.colour), 0).astype(np.uint8)
    unknown = grow(meal, 2 * CELL_M) & ~shown
    colour = cv2.inpaint(colour, unknown.view(np.uint8), 1, cv2.INPAINT_TELEA)
    colour[~meal] = BLANK
    return colour


def changed_cells(change: Change) -> np.ndarray:
    """Where a person should look. The region has a wide margin, and is all of it for a soup."""
    region = change.region & _meal_cells(change.after)
    fall_m = np.nan_to_num(change.before.surface.height_m - change.after.surface.height_m)
    visible = region & (np.abs(cv2.blur(fall_m, (5, 5))) > VISIBLE_CHANGE_M)
    return visible if visible.any() else region


def _clearly_seen(height_m: np.ndarray) -> np.ndarray:
    return np.isfinite(height_m) & ~find_shadows(height_m, CELL_M)


def _meal_cells(snapshot: Snapshot) -> np.ndarray:
    return (snapshot.layout.inside | (snapshot.layout.food > 0)) & ~people_cells(snapshot)


class Album:
    def __init__(self) -> None:
        self._dishes: dict[int, tuple[Snapshot, dict[int, Shape]]] = {}
        self._evidence: list[Evidence] = []
        self._befores: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # with all that changed

    def add(self, measurement: Measurement, events: list[Event]) -> None:
        found = measurement.finding
        if measurement.shapes:
            snapshot = found.after if isinstance(found, Change) else found.snapshot
            _, shapes = self._dishes.get(found.dish_id, (snapshot, {}))
            self._dishes[found.dish_id] = snapshot, shapes | measurement.shapes
        if isinstance(found, Change):
            for event in events:
                if isinstance(event, Transfer):  # a revised one keeps its first "before"
                    before, changed = self._befores.get(event.id) or (
                        top_view(found.before),
                        found.region & False,
                    )
                    if event.dish_id == found.dish_id and changed.shape == found.region.shape:
                        changed = changed | changed_cells(found)
                        self._befores[event.id] = before, changed
                        after = top_view(found.after)
                        self._evidence.append(Evidence(event.id, before, after, changed))
            self._befores = dict(list(self._befores.items())[-REVISABLE:])

    def state_of(self, dish: "Dish | PlainDish") -> DishState:
        snapshot, shapes = self._dishes.get(dish.id) or (dish.snapshot, {})
        return DishState(dish.id, dish.world_from_dish, snapshot, shapes)

    def take_evidence(self) -> list[Evidence]:
        evidence, self._evidence = self._evidence, []
        return evidence
