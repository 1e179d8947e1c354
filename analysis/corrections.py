"""A person's corrections. They are applied to a copy of the ledger, which therefore balances."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from ..files.errors import InputError
from ..intake.events import Account, Mixed, Named, Transfer, Volume
from ..intake.ledger import Ledger, total
from .meal import UNSIZED

LONGEST_S = 1_000_000
Seconds = Annotated[float, Meta(ge=0, le=LONGEST_S)]


class Change(Struct, frozen=True, tag=str.lower, tag_field="edit", forbid_unknown_fields=True):
    pass


class Delete(Change, frozen=True):
    """It was not eaten. The dish still lost the volume, which becomes unexplained."""

    bite_id: int


class Add(Change, frozen=True):
    bite_id: int
    time_s: Seconds
    food_id: int
    volume_ml: Annotated[float, Meta(gt=0, le=1000)] | None = None


class Retime(Change, frozen=True):
    bite_id: int
    time_s: Seconds


class Reassign(Change, frozen=True):
    bite_id: int
    food_id: int


class Rename(Change, frozen=True):
    food_id: int
    name: Annotated[str, Meta(max_length=200)]


class Merge(Change, frozen=True):
    food_id: int
    into_id: int


Edit = Delete | Add | Retime | Reassign | Rename | Merge


class Corrections(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    format_version: Literal[1]
    edits: Annotated[list[Edit], Meta(max_length=10_000)]  # all of them, in order
    log: str = ""  # SHA-256 of the event log that they correct
    based_on: list[Edit] = []  # the edits already in force in the report that saved these
    saved_before: list[list[Edit]] = []  # by the same page, and perhaps applied since


@dataclass
class Corrected:
    """A ledger after its corrections, and what they did to each bite and food."""

    ledger: Ledger
    bites: dict[int, list[str]] = field(default_factory=dict)
    foods: dict[int, list[str]] = field(default_factory=dict)
    merged: dict[int, int] = field(default_factory=dict)  # a food that is gone, and its heir
    sentences: list[str] = field(default_factory=list)  # each edit, in the report's terms

    def apply(self, edit: Edit) -> None:
        ledger, sentence = self.ledger, self._describe(edit)
        match edit:
            case Delete() if "added" in self.bites.get(edit.bite_id, []):
                del ledger.transfers[edit.bite_id]  # the dish was never seen to lose it
            case Delete():
                self._revise(edit.bite_id, "deleted", target=Account.UNEXPLAINED, bite=False)
            case Retime():
                self._revise(edit.bite_id, "retimed", time_s=self._time_s(edit))
            case Reassign():
                food = ledger.foods[self._food(edit.food_id)]
                self._revise(edit.bite_id, "reassigned", food_id=food.food_id, dish_id=food.dish_id)
            case Add():
                self._add(edit)
            case Rename():
                food_id = self._food(edit.food_id)
                old = ledger.names.get(food_id, Named(0.0, food_id, "", 1.0))
                ledger.enter(replace(old, name=edit.name.strip(), score=1.0))
                self.foods.setdefault(food_id, []).append("renamed")
            case Merge():
                self._merge(self._food(edit.food_id), self._food(edit.into_id))
        self.sentences.append(sentence)

    def _describe(self, edit: Edit) -> str:
        match edit:
            case Delete():
                return f"Deleted {self._told(edit.bite_id)}"
            case Add():
                return f"Added a bite of {self._label(edit.food_id)} at {edit.time_s:.1f} s"
            case Retime():
                return f"Moved {self._told(edit.bite_id)} to {edit.time_s:.1f} s"
            case Reassign():
                return f"Gave {self._told(edit.bite_id)} to {self._label(edit.food_id)}"
            case Rename():
                return f"Named {self._label(edit.food_id)} “{edit.name}”"
            case Merge():
                return f"Merged {self._label(edit.food_id)} into {self._label(edit.into_id)}"

    def _told(self, bite_id: int) -> str:
        bite = self._bite(bite_id)
        return f"the bite of {self._label(bite.food_id)} at {bite.time_s:.1f} s"

    def _label(self, food_id: int) -> str:
        food_id = self.merged.get(food_id, food_id)
        return getattr(self.ledger.names.get(food_id), "name", "") or f"Food {food_id}"

    def _bite(self, bite_id: int) -> Transfer:
        bite = self.ledger.transfers.get(bite_id)
        if bite is None or bite.target is not Account.EATEN:
            raise InputError(f"there is no bite {bite_id}")
        return bite

    def _food(self, food_id: int) -> int:
        food_id = self.merged.get(food_id, food_id)
        if food_id not in self.ledger.foods:
            raise InputError(f"there is no food {food_id}")
        return food_id

    def _time_s(self, edit: Add | Retime) -> float:
        """A slip of the finger would otherwise stretch the meal, and lower every rate."""
        if edit.time_s > (end_s := latest_s(self.ledger)):
            raise InputError(f"{edit.time_s:g} s is after the end, at {end_s:.0f} s")
        return edit.time_s

    def _revise(self, bite_id: int, what: str, **changes: object) -> None:
        self.ledger.enter(replace(self._bite(bite_id), **changes))
        self.bites.setdefault(bite_id, []).append(what)

    def _add(self, edit: Add) -> None:
        if edit.bite_id in self.ledger.transfers or edit.bite_id in self.bites:
            raise InputError(f"the id {edit.bite_id} is taken")
        food, ml = self.ledger.foods[self._food(edit.food_id)], edit.volume_ml
        volume = Volume(ml, ml, ml) if ml else UNSIZED
        ids = edit.bite_id, food.food_id, food.dish_id
        self.ledger.enter(
            Transfer(self._time_s(edit), *ids, Account.DISH, Account.EATEN, volume, True)
        )
        self.bites[edit.bite_id] = ["added"]

    def _merge(self, gone_id: int, heir_id: int) -> None:
        if gone_id == heir_id:
            raise InputError(f"food {gone_id} cannot be merged with itself")
        ledger = self.ledger
        gone, heir = ledger.foods.pop(gone_id), ledger.foods[heir_id]
        volume = total([(1, gone.volume), (1, heir.volume)])
        time_s = min(gone.time_s, heir.time_s)
        ledger.enter(replace(heir, time_s=time_s, volume=volume, doubt=heir.doubt or gone.doubt))
        for transfer in [each for each in ledger.transfers.values() if each.food_id == gone_id]:
            ledger.enter(replace(transfer, food_id=heir_id))
        named = ledger.names.pop(gone_id, None)
        if named and not getattr(ledger.names.get(heir_id), "name", ""):
            ledger.enter(replace(named, food_id=heir_id))
        self.merged = {old: heir_id if new == gone_id else new for old, new in self.merged.items()}
        self.merged[gone_id] = heir_id
        ledger.mixtures = [
            Mixed(each.time_s, tuple({self.merged.get(n, n) for n in each.food_ids}))
            for each in ledger.mixtures
        ]
        self.foods.setdefault(heir_id, []).append(f"merged with {gone_id}")


def latest_s(ledger: Ledger) -> float:
    """The last time that a bite can be given."""
    return math.ceil(ledger.ended.time_s) if ledger.ended else LONGEST_S


def correct(ledger: Ledger, edits: list[Edit]) -> Corrected:
    """Apply the edits to this ledger, which should be the caller's own."""
    corrected = Corrected(ledger)
    for number, edit in enumerate(edits, 1):
        try:
            corrected.apply(edit)
        except InputError as error:
            raise InputError(
                f"Correction {number} cannot be applied: {error}. Undo it in the report and save."
            ) from None
    return corrected
