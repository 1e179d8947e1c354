"""What the tracker reports after each frame."""

from dataclasses import dataclass, field

import numpy as np

from ..completion.shape import Shape
from ..scene.grid.surface import Snapshot
from ..slam.fix import Fix
from ..stream.frame import Frame, Pose
from .events import Event


@dataclass(frozen=True)
class DishState:
    """A dish as last settled. Its snapshot and shapes are replaced, never changed in place."""

    dish_id: int
    world_from_dish: Pose
    snapshot: Snapshot
    shapes: dict[int, Shape]  # by food id


@dataclass(frozen=True)
class Evidence:
    """The dish from above, as uint8 RGB, on either side of a transfer."""

    transfer_id: int
    before: np.ndarray
    after: np.ndarray
    changed: np.ndarray | None = None  # bool: the cells that the transfer changed


@dataclass(frozen=True)
class Update:
    frame: Frame
    fix: Fix | None  # None while the camera is lost
    world_from_table: Pose | None = None  # z up, with the table top at z = 0
    dishes: tuple[DishState, ...] = ()
    events: list[Event] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
