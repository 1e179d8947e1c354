"""What watching the table hands on to be measured."""

from dataclasses import dataclass

import numpy as np

from ..stream.frame import Pose
from .grid.surface import Snapshot
from .track.hands import TRIP_GAP_S, Visit

FASTEST_ML_PER_S = 3.0  # nobody eats faster for long


@dataclass(frozen=True)
class Cause:
    """What was seen of how a change came about. With no visit and no gap, nothing explains it."""

    time_s: float  # when it first showed
    visits: tuple[Visit, ...] = ()
    unobserved_s: tuple[float, float] | None = None


@dataclass(frozen=True)
class Owed:
    """Cells of an earlier change that were hidden until a later one had reached them too."""

    cause: Cause
    cells: np.ndarray
    depth_m: np.ndarray  # that the earlier one is likely to have taken; negative for a helping

    def visits_since(self, cause: Cause) -> tuple[Visit, ...]:
        since_s = self.cause.visits[-1].end_s + TRIP_GAP_S
        return tuple(each for each in cause.visits if each.start_s > since_s)


@dataclass(frozen=True)
class Serving:
    """The best look so far at a food as it was served."""

    dish_id: int
    world_from_dish: Pose
    first_seen_s: float
    snapshot: Snapshot
    food_id: int
    untouched: bool  # the snapshot is also how it is now
    doubt: str = ""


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
    doubt: str = ""  # about the newcomers
    amends: bool = False  # it is a part of an earlier change, which has only now come into sight
    owed: Owed | None = None


@dataclass(frozen=True)
class Leftovers:
    """A fresh look at all that is on a dish, to hold against what was booked."""

    dish_id: int
    snapshot: Snapshot
    cause: Cause  # of whatever went unbooked since the last such look


@dataclass(frozen=True)
class OutOfSight:
    """A food, or the part of it that a hand went to, was not seen for a while."""

    food_id: int
    start_s: float
    end_s: float
    seen_again: bool
    hidden_ml: float = 0.0  # of what was not seen again, and that a hand may have reached
    visits: int | None = None  # that were seen to go there; None if they could not be


@dataclass(frozen=True)
class Whereabouts:
    dish_id: int
    world_from_dish: Pose
    time_s: float
    change: str  # "arrived", "moved", "cleared" or "returned"


@dataclass(frozen=True)
class AtMouth:
    time_s: float


@dataclass(frozen=True)
class Offered:
    """What a hand took at this time, if anything, went away from the diner."""

    time_s: float


@dataclass(frozen=True)
class Concern:
    """Something that a person should look at. A later one on the same topic replaces it."""

    topic: str
    time_s: float
    text: str  # empty once it is settled
    more_ml: float = 0.0  # that may have been eaten unbooked
    less_ml: float = 0.0  # that is booked, and may not have been eaten


Measurable = Serving | Change | Leftovers
Finding = Measurable | OutOfSight | Whereabouts | AtMouth | Offered | Concern
