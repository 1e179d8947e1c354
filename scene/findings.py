"""What watching the table hands on to be measured."""

from dataclasses import dataclass

import numpy as np

from ..stream.frame import Pose
from .grid.surface import Snapshot
from .track.hands import Visit


@dataclass(frozen=True)
class Cause:
    """What was seen of how a change came about. With no visit and no gap, nothing explains it."""

    time_s: float  # when it first showed
    visits: tuple[Visit, ...] = ()
    unobserved_s: tuple[float, float] | None = None


@dataclass(frozen=True)
class Serving:
    """The best look so far at a food as it was served."""

    dish_id: int
    world_from_dish: Pose
    first_seen_s: float
    snapshot: Snapshot
    food_id: int
    untouched: bool  # the snapshot is also how it is now


@dataclass(frozen=True)
class Change:
    """A region of a dish has come to rest in a new shape."""

    dish_id: int
    world_from_dish: Pose
    before: Snapshot
    after: Snapshot
    region: np.ndarray
    cause: Cause
    noise_ml: float  # what the camera's noise alone does to the region's volume
    even: tuple[int, float] | None = None  # a whole food sank a little: its id, and the mL
    liquid: bool = False
    newcomers: tuple[int, ...] = ()  # foods that were not on the table before
    remains_of: int = 0  # the food whose bone or peel the new clutter is
    mixed: tuple[int, ...] = ()


@dataclass(frozen=True)
class Whereabouts:
    dish_id: int
    world_from_dish: Pose
    time_s: float
    change: str  # "arrived", "moved", "cleared" or "returned"


Finding = Serving | Change | Whereabouts
