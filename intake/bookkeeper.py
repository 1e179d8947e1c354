"""Enters measurements in the ledger, and revises its entries as more is seen."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from msgspec import structs

from ..scene.findings import Change
from ..scene.track.hands import TRIP_GAP_S
from .doubts import at_the_end, offered
from .events import LITTLE_SEEN, UNSIZED, Account, Event, Mixed, Served, Transfer, Volume, Withdrawn
from .handling import MOUTHFUL_ML, PUT_BACK_S, SMALLEST_BITE_ML, Handling, Now, unexplained
from .ledger import Ledger
from .movement import Measurement, Movement, ServedVolume

EXCHANGED_ML = 8.0
WORTH_REVISING = 0.002  # of a served volume
WIDE_INTERVAL = 0.5  # of a served volume: beyond this it is hardly a measurement


@dataclass(eq=False)
class _Case:
    """A handling, and what the ledger says of it."""

    handling: Handling
    entries: list[Transfer] = field(default_factory=list)
    in_hand: bool = False


class Bookkeeper:
    """Every method enters the events that it returns."""

    def __init__(self) -> None:
        self.ledger = Ledger()
        self.mouth_s: list[float] = []  # when a hand was seen at the mouth
        self.offered_s: list[float] = []  # when one left a dish away from the diner
        self._cases: list[_Case] = []
        self._ids = itertools.count(1)
        self._mixtures: dict[int, frozenset[int]] = {}

    def enter(self, events: Iterable[Event]) -> list[Event]:
        events = list(events)
        for event in events:
            self.ledger.enter(event)
        return events

    def book(self, measurement: Measurement, now_s: float) -> list[Event]:
        events = [event for portion in measurement.portions for event in self.serve(portion)]
        if isinstance(found := measurement.finding, Change):
            # One food cannot turn into another: if it seems to, they cannot be told apart.
            much = [each for each in measurement.movements if abs(each.ml) > EXCHANGED_ML]
            exchanged = len({each.ml > 0 for each in much if not each.remains}) == 2
            if exchanged:
                events += self.mix([each.food_id for each in much], found.cause.time_s)
        for cause in dict.fromkeys(each.cause for each in measurement.movements):
            events += self.explain([m for m in measurement.movements if m.cause == cause], now_s)
        return events

    def tally(self, measurement: Measurement) -> list[Event]:
        """With no scale: which foods there are, and when each was bitten."""
        events: list[Event] = []
        for each in measurement.portions:
            whose = round(each.first_seen_s, 3), each.food_id, each.dish_id, each.centre_m
            events += [Served(*whose, UNSIZED, each.doubt, sized=False)] * (
                each.food_id not in self.ledger.foods
            )
        if most := min(measurement.movements, key=lambda each: each.ml, default=None):
            time_s, seen = round(most.cause.time_s, 3), bool(most.cause.visits)
            known = any(abs(each.time_s - time_s) < TRIP_GAP_S for each in self.ledger.bites)
            if seen and -most.ml > SMALLEST_BITE_ML and not known:
                whose = time_s, next(self._ids), most.food_id, most.dish_id
                events.append(Transfer(*whose, Account.DISH, Account.EATEN, UNSIZED, bite=True))
        return self.enter(events)

    def serve(self, portion: ServedVolume) -> list[Event]:
        volume = Volume.around(portion.ml, portion.sd_ml)
        wide = volume.high_ml - volume.low_ml > max(WIDE_INTERVAL * volume.ml, MOUTHFUL_ML)
        doubt = portion.doubt or LITTLE_SEEN * wide
        time_s = round(portion.first_seen_s, 3)
        served = Served(time_s, portion.food_id, portion.dish_id, portion.centre_m, volume, doubt)
        if old := self.ledger.foods.get(portion.food_id):
            shift_ml = max(abs(volume.ml - old.volume.ml), abs(volume.sd_ml - old.volume.sd_ml))
            if shift_ml <= WORTH_REVISING * volume.ml:
                return []
            served = structs.replace(old, volume=volume, doubt=doubt, sized=True)
        return self.enter([served])

    def mix(self, food_ids: Collection[int], time_s: float) -> list[Event]:
        mixture = frozenset(food_ids).union(*(self._mixtures.get(each, ()) for each in food_ids))
        if mixture == self._mixtures.get(min(mixture)):
            return []
        self._mixtures |= dict.fromkeys(mixture, mixture)
        return self.enter([Mixed(round(time_s, 3), tuple(sorted(mixture)))])

    def explain(self, movements: list[Movement], now_s: float) -> list[Event]:
        """The movements have one cause."""
        movements = [replace(each, food_id=self._drawn_on(each.food_id)) for each in movements]
        movements = [each for each in movements if each.food_id in self.ledger.foods]
        if not movements:
            return []
        case = next((c for c in reversed(self._cases) if c.handling.absorb(movements[0])), None)
        if case:
            for movement in movements[1:]:
                case.handling.absorb(movement)
        else:
            handling = Handling(movements)
            if case := self._taken_by(handling):
                case.handling.returning += movements
            else:
                self._cases.append(case := _Case(handling))
        return self._revise(case, now_s, closing=False)

    def review(self, now_s: float) -> list[Event]:
        """Food that stays in the hand comes to count as eaten."""
        held = [case for case in self._cases if case.in_hand]
        return [event for case in held for event in self._revise(case, now_s, closing=False)]

    def close(self, on_dishes: Collection[int], now_s: float) -> list[Event]:
        """End the meal. No food is left that is on no dish, and none is less than nothing."""
        recent = [c for c in self._cases if c.in_hand or now_s - c.handling.end_s < PUT_BACK_S]
        events = [event for case in recent for event in self._revise(case, now_s, True)]
        for food_id, served in self.ledger.foods.items():
            left = self.ledger.balance(food_id).left
            gone = not set(on_dishes) & self._mixtures.get(food_id, {food_id})
            if left.ml < 0 or (gone and left.ml > 0.05):
                source, target = unexplained(left.ml)
                whose = round(now_s, 3), next(self._ids), food_id, served.dish_id
                volume, doubt = Volume.around(abs(left.ml), 0), "served and taken differ by this"
                events += self.enter([Transfer(*whose, source, target, volume, doubt=doubt)])
        return events + self.enter(
            [*at_the_end(self.ledger), *offered(self.offered_s, self.ledger)]
        )

    def _taken_by(self, handling: Handling) -> _Case | None:
        """The case whose food this handling puts back: one still in hand, or else the latest."""
        own = [c for c in self._cases if c.handling.main_food_id == handling.main_food_id]
        held = [case for case in own if case.in_hand]
        earlier = [case for case in own if case.handling.end_s < handling.end_s]
        return next((c for c in held[::-1] + earlier[-1:] if c.handling.takes_back(handling)), None)

    def _drawn_on(self, food_id: int) -> int:
        """A mixture is drawn from its foods in turn, so that they go down in proportion."""
        if food_id not in self._mixtures:
            return food_id

        def share_left(member: int) -> float:
            balance = self.ledger.balance(member)
            return balance.left.ml / max(balance.served.ml + balance.added.ml, 1.0)

        return max(sorted(self._mixtures[food_id]), key=share_left)

    def _revise(self, case: _Case, now_s: float, closing: bool) -> list[Event]:
        old, case.entries = case.entries, []
        for index, transfer in enumerate(
            case.handling.transfers(Now(now_s, closing, self.mouth_s))
        ):
            if transfer.food_id in self._mixtures and not transfer.doubt:
                transfer = structs.replace(transfer, doubt="from a mixture: the food is uncertain")
            entry_id = old[index].id if index < len(old) else next(self._ids)
            part_of = case.entries[0].id if transfer.part_of else 0
            case.entries.append(structs.replace(transfer, id=entry_id, part_of=part_of))
        case.in_hand = any(each.target is Account.HAND for each in case.entries)
        withdrawn = [Withdrawn(round(now_s, 3), each.id) for each in old[len(case.entries) :]]
        return self.enter([*(each for each in case.entries if each not in old), *withdrawn])
