"""A person's corrections. They are applied to a copy of the ledger, which therefore balances."""

import math
from dataclasses import dataclass, field

from msgspec.structs import replace

from ..files.errors import InputError
from ..intake.events import UNSIZED, Account, Mixed, Named, Transfer, Volume
from ..intake.ledger import Ledger, total
from .edits import (
    LONGEST_S,
    Accept,
    Add,
    Bound,
    Delete,
    Edit,
    Judge,
    Merge,
    Reassign,
    Recode,
    Rename,
    Retime,
    Split,
    Tick,
)
from .sharing import even_share, groups

FIRST_PART_ID = -1000  # and down from it: ids that no page gives out, and no weighed surplus has


@dataclass
class Corrected:
    """A ledger after its corrections, and what they did to each bite and food."""

    ledger: Ledger
    bites: dict[int, list[str]] = field(default_factory=dict)
    foods: dict[int, list[str]] = field(default_factory=dict)
    merged: dict[int, int] = field(default_factory=dict)  # a food that is gone, and its heir
    sentences: list[str] = field(default_factory=list)  # each edit, in the report's terms
    origins: dict[int, int] = field(default_factory=dict)  # a new bite, and whose pictures it has
    bound: Bound = field(default_factory=Bound)
    ticked: list[str] = field(default_factory=list)
    judged: dict[int, float] = field(default_factory=dict)  # a food, and the share that was eaten

    @property
    def next_id(self) -> int:
        """An id that no bite has had, deleted or not."""
        return max([0, *self.ledger.transfers, *self.bites]) + 1

    def apply(self, edit: Edit) -> None:
        ledger, sentence = self.ledger, self._describe(edit)
        match edit:
            case Delete() if "added" in self.bites.get(edit.bite_id, []):
                del ledger.transfers[edit.bite_id]  # the dish was never seen to lose it
            case Delete():
                self._revise(edit.bite_id, "deleted", target=Account.UNEXPLAINED, bite=False)
            case Retime():
                self._revise(edit.bite_id, "retimed", time_s=self._time_s(edit.time_s))
            case Reassign():
                food = ledger.foods[self._food(edit.food_id)]
                bite = self._bite(edit.bite_id)
                ledger.enter(replace(bite, food_id=food.food_id, dish_id=food.dish_id))
                self.bites.setdefault(bite.id, []).append("reassigned")
            case Add():
                self._add(edit)
            case Split():
                self._share([self._bite(edit.bite_id)], edit, "split")
            case Recode():
                self._recode(edit)
            case Bound():
                start_s, end_s = self._time_s(edit.start_s or 0.0), edit.end_s
                if end_s is not None and self._time_s(end_s) <= start_s:
                    raise InputError("the meal would end before it starts")
                self.bound = edit
            case Accept():
                self._revise(edit.bite_id, "accepted", doubt="")
            case Tick():
                self.ticked.append(edit.text)
            case Rename():
                food_id = self._food(edit.food_id)
                old = ledger.names.get(food_id, Named(0.0, food_id, "", 1.0))
                ledger.enter(replace(old, name=edit.name.strip(), score=1.0))
                self.foods.setdefault(food_id, []).append("renamed")
            case Merge():
                self._merge(self._food(edit.food_id), self._food(edit.into_id))
            case Judge():
                self._judge(self._food(edit.food_id), edit.share)
        self.sentences.append(sentence)

    def leave_out_what_is_beyond_the_meal(self) -> None:
        start_s, end_s = self.bound.start_s or 0.0, self.bound.end_s or math.inf
        for each in list(self.ledger.transfers.values()):
            if not start_s <= each.time_s <= end_s:
                source, target = (
                    Account.DISCARDED if account is Account.EATEN else account
                    for account in (each.source, each.target)
                )
                self.ledger.enter(replace(each, source=source, target=target, bite=False))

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
            case Split():
                times = ", ".join(f"{each:.1f}" for each in edit.times_s)
                return f"Split {self._told(edit.bite_id)} at {times} s"
            case Recode():
                return f"Took a coder's {len(edit.times_s)} times for {self._label(edit.food_id)}"
            case Bound():
                start = "the start" if edit.start_s is None else f"{edit.start_s:.1f} s"
                end = "the end" if edit.end_s is None else f"{edit.end_s:.1f} s"
                return f"Set the meal from {start} to {end}"
            case Accept():
                return f"Accepted {self._told(edit.bite_id)}"
            case Tick():
                return f"Ticked off “{edit.text}”"
            case Rename():
                return f"Named {self._label(edit.food_id)} “{edit.name}”"
            case Merge():
                return f"Merged {self._label(edit.food_id)} into {self._label(edit.into_id)}"
            case Judge():
                return f"Judged that {edit.share:.0%} of {self._label(edit.food_id)} was eaten"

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

    def _time_s(self, time_s: float) -> float:
        """A slip of the finger would otherwise stretch the meal, and lower every rate."""
        if time_s > (end_s := latest_s(self.ledger)):
            raise InputError(f"{time_s:g} s is after the end, at {end_s:.0f} s")
        return time_s

    def _new_id(self, bite_id: int) -> int:
        if bite_id in self.ledger.transfers or bite_id in self.bites:
            raise InputError(f"the id {bite_id} is taken")
        return bite_id

    def _revise(self, bite_id: int, what: str, **changes: object) -> None:
        for each in [self._bite(bite_id), *self._parts(bite_id)]:
            self.ledger.enter(replace(each, **changes))
        self.bites.setdefault(bite_id, []).append(what)

    def _parts(self, bite_id: int) -> list[Transfer]:
        """The other foods that were on the same fork."""
        own = (each for each in self.ledger.transfers.values() if each.part_of == bite_id != 0)
        return [each for each in own if each.target is Account.EATEN and not each.bite]

    def _add(self, edit: Add) -> None:
        food, ml = self.ledger.foods[self._food(edit.food_id)], edit.volume_ml
        volume = Volume(ml, ml, ml) if ml else UNSIZED
        ids = self._new_id(edit.bite_id), food.food_id, food.dish_id
        self.ledger.enter(
            Transfer(self._time_s(edit.time_s), *ids, Account.DISH, Account.EATEN, volume, True)
        )
        self.bites[edit.bite_id] = ["added"]

    def _recode(self, edit: Recode) -> None:
        food_id = self._food(edit.food_id)
        bite_ids = {each.id for each in self.ledger.bites} - {0}
        own = (each for each in self.ledger.eaten if each.food_id == food_id)
        if eaten := [each for each in own if each.bite or each.part_of not in bite_ids]:
            self._share(eaten, edit, "recoded")
            return
        for bite_id, time_s in enumerate(edit.times_s, edit.first_id):
            self._add(Add(bite_id, time_s, food_id))
            self.bites[bite_id].append("recoded")

    def _share(self, eaten: list[Transfer], edit: Split | Recode, what: str) -> None:
        ids = [self._new_id(edit.first_id + at) for at in range(len(edit.times_s))]
        times_s = list(map(self._time_s, edit.times_s))
        for own, places in groups(eaten, times_s):
            share, origin = even_share(own, len(places)), own[0].id
            added = all("added" in self.bites.get(each.id, []) for each in own)
            for part in [part for each in own for part in self._parts(each.id)]:
                self._share_part(part, {ids[at]: times_s[at] for at in places})
            for each in own:
                self.bites.setdefault(each.id, []).append(what)
                # What left the hand must still have left it, though the bites come from the dish.
                self.ledger.enter(replace(each, target=share.source, bite=False))
                if each.source is share.source:
                    del self.ledger.transfers[each.id]
            for at in places:
                self.ledger.enter(replace(share, id=ids[at], time_s=times_s[at]))
                self.bites[ids[at]] = ["added", what] if added else [what]
                self.origins[ids[at]] = self.origins.get(origin, origin)

    def _share_part(self, part: Transfer, bites_s: dict[int, float]) -> None:
        share = replace(even_share([part], len(bites_s)), bite=False)
        del self.ledger.transfers[part.id]
        for bite_id, time_s in bites_s.items():
            part_id = min(FIRST_PART_ID, min(self.ledger.transfers, default=0) - 1)
            self.ledger.enter(replace(share, id=part_id, time_s=time_s, part_of=bite_id))

    def _judge(self, food_id: int, share: float) -> None:
        ledger, food = self.ledger, self.ledger.foods[food_id]
        if ledger.bites:
            raise InputError("a meal with bites is corrected bite by bite")
        parts = {food_id, *(gone for gone, heir in self.merged.items() if heir == food_id)}
        ledger.transfers = {n: t for n, t in ledger.transfers.items() if t.food_id != food_id}
        ledger.doubts = {n: d for n, d in ledger.doubts.items() if d.food_id not in parts}
        volume = Volume.around(share * food.volume.ml, share * food.volume.sd_ml)
        ids = self.next_id, food_id, food.dish_id
        ledger.enter(Transfer(food.time_s, *ids, Account.DISH, Account.EATEN, volume))
        self.judged |= dict.fromkeys(parts, share)
        self.foods.setdefault(food_id, []).append("judged")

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
        for doubt in [each for each in ledger.doubts.values() if each.food_id == gone_id]:
            ledger.enter(replace(doubt, food_id=heir_id))
        ledger.mixtures = [
            Mixed(each.time_s, tuple({self.merged.get(n, n) for n in each.food_ids}))
            for each in ledger.mixtures
        ]
        ledger.gaps = [
            replace(g, food_id=self.merged.get(g.food_id, g.food_id)) for g in ledger.gaps
        ]
        for doubt in [each for each in ledger.doubts.values() if each.food_id == gone_id]:
            ledger.enter(replace(doubt, food_id=heir_id))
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
    corrected.leave_out_what_is_beyond_the_meal()
    return corrected
