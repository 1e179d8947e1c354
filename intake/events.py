"""What can happen at a table. A session's log is a list of these, and all else follows from it.

An entry is never changed. A later `Served` for the same food, or a later `Transfer` with the same
id, revises the earlier one.
"""

import math
from enum import StrEnum

from msgspec import Struct

Point = tuple[float, float, float]
LITTLE_SEEN = "too little of the food or of the dish's floor was seen"  # a serving's doubt
ONE_VIEW = "its thickness is guessed from one view"  # another


class Volume(Struct, frozen=True):
    """An estimate and its 95% interval."""

    ml: float
    low_ml: float
    high_ml: float

    @classmethod
    def around(cls, ml: float, sd_ml: float) -> "Volume":
        """An amount of food is not below zero, so the interval of a positive one stops there."""
        reach_ml = 1.96 * sd_ml
        low_ml = max(ml - reach_ml, 0.0) if ml >= 0 else ml - reach_ml
        return cls(round(ml, 3), round(low_ml, 3), round(ml + reach_ml, 3))

    @property
    def sd_ml(self) -> float:
        return (self.high_ml - self.ml) / 1.96


UNSIZED = Volume(0.0, 0.0, 0.0)  # stands for a volume that is not known


class Account(StrEnum):
    """Where food can be. It only ever moves from one to another, so the ledger always balances."""

    KITCHEN = "kitchen"  # the source of second helpings
    DISH = "dish"
    HAND = "hand"
    EATEN = "eaten"
    DISCARDED = "discarded"
    UNEXPLAINED = "unexplained"


class Entry(Struct, frozen=True, tag=True, tag_field="event", omit_defaults=True):
    time_s: float


class DishChanged(Entry, frozen=True):
    dish_id: int
    change: str  # "arrived", "moved", "cleared" or "returned"
    centre_m: Point  # in the trajectory's world


class Served(Entry, frozen=True):
    """A food, first seen at `time_s`."""

    food_id: int
    dish_id: int
    centre_m: Point
    volume: Volume
    doubt: str = ""
    sized: bool = True  # or else no volume of it is known, and the doubt says why


class Transfer(Entry, frozen=True):
    """Some of a food went from one account to another. It left its source at `time_s`."""

    id: int
    food_id: int
    dish_id: int
    source: Account
    target: Account
    volume: Volume
    bite: bool = False  # one mouthful; eaten food without it counts in totals only
    shared: bool = False  # an even share of what several bites took: only their sum was measured
    unobserved_s: tuple[float, float] | None = None  # it happened unseen, within this span
    doubt: str = ""  # why a person should look at it
    part_of: int = 0  # the bite of another food that it shared a fork with
    common_sd_ml: float = 0.0  # the part of its error that all transfers share
    rest_sd_ml: float = 0.0  # the part that lies in what is left of its piece

    @property
    def own_sd_ml(self) -> float:
        """The part of its error that no other transfer shares."""
        return math.sqrt(max(self.volume.sd_ml**2 - self.common_sd_ml**2, 0.0))


class Withdrawn(Entry, frozen=True):
    """A later observation showed that a transfer did not happen."""

    id: int


class Mixed(Entry, frozen=True):
    """From now on these foods cannot be told apart."""

    food_ids: tuple[int, ...]


class Named(Entry, frozen=True):
    food_id: int
    name: str  # empty if the food was looked at and nothing fitted it well enough
    score: float
    solid: bool = True  # measured as whole pieces, rather than as a heap that holds air


class Gap(Entry, frozen=True):
    """Nothing was seen from `time_s` to `end_s`: of one food, or else of the whole meal."""

    end_s: float
    reason: str
    food_id: int = 0


class Doubt(Entry, frozen=True):
    """Something for a person to look at. A later one on the same topic replaces it."""

    topic: str
    text: str  # empty once it is settled
    more_ml: float = 0.0  # that may have been eaten beyond what was booked
    less_ml: float = 0.0  # of what was booked as eaten, that may not have been
    food_id: int = 0  # 0 if it may be any


class Marker(Entry, frozen=True):
    text: str


class Ended(Entry, frozen=True):
    """The last entry of a session that finished cleanly."""

    frames: int
    tracked_frames: int
    skipped_frames: int = 0


Event = DishChanged | Served | Transfer | Withdrawn | Mixed | Named | Gap | Doubt | Marker | Ended
