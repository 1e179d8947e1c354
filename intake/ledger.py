"""Where each food is, as a function of the events so far."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from .events import (
    Account,
    DishChanged,
    Doubt,
    Ended,
    Event,
    Gap,
    Marker,
    Mixed,
    Named,
    Served,
    Transfer,
    Volume,
    Withdrawn,
)


@dataclass(frozen=True)
class Balance:
    """One food: served + added = eaten + left + in hand + discarded + unexplained."""

    served: Volume
    added: Volume
    eaten: Volume
    left: Volume
    in_hand: Volume
    discarded: Volume
    unexplained: Volume


@dataclass
class Ledger:
    foods: dict[int, Served] = field(default_factory=dict)
    transfers: dict[int, Transfer] = field(default_factory=dict)
    names: dict[int, Named] = field(default_factory=dict)
    dishes: list[DishChanged] = field(default_factory=list)
    mixtures: list[Mixed] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    doubts: dict[str, Doubt] = field(default_factory=dict)  # by topic
    markers: list[Marker] = field(default_factory=list)
    ended: Ended | None = None

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Ledger":
        ledger = cls()
        for event in events:
            ledger.enter(event)
        return ledger

    def enter(self, event: Event) -> None:
        match event:
            case Served():
                self.foods[event.food_id] = event
            case Transfer():
                self.transfers[event.id] = event
            case Withdrawn():
                self.transfers.pop(event.id, None)
            case Named():
                self.names[event.food_id] = event
            case DishChanged():
                self.dishes.append(event)
            case Mixed():
                self.mixtures.append(event)
            case Gap():
                self.gaps.append(event)
            case Doubt() if event.text:
                self.doubts[event.topic] = event
            case Doubt():
                self.doubts.pop(event.topic, None)
            case Marker():
                self.markers.append(event)
            case Ended():
                self.ended = event

    @property
    def eaten(self) -> list[Transfer]:
        """All that was eaten, in order: the bites, and what could not be split into bites."""
        eaten = (each for each in self.transfers.values() if each.target is Account.EATEN)
        return sorted(eaten, key=lambda each: (each.time_s, each.id))

    @property
    def bites(self) -> list[Transfer]:
        return [each for each in self.eaten if each.bite]

    def balance(self, food_id: int) -> Balance:
        served = self.foods[food_id].volume
        own = [each for each in self.transfers.values() if each.food_id == food_id]

        def net(account: Account, opening: Volume | None = None, sign: int = 1) -> Volume:
            signed = [(sign, each) for each in own if each.target is account]
            signed += [(-sign, each) for each in own if each.source is account]
            moved = total_of(signed)
            return total([(1, moved), (1, opening)]) if opening else moved

        return Balance(
            served=served,
            added=net(Account.KITCHEN, sign=-1),
            eaten=net(Account.EATEN),
            left=net(Account.DISH, served),
            in_hand=net(Account.HAND),
            discarded=net(Account.DISCARDED),
            unexplained=net(Account.UNEXPLAINED),
        )


def total_of(signed_transfers: Iterable[tuple[int, Transfer]]) -> Volume:
    """Each transfer's own error adds in quadrature, and the error that they share adds whole.

    If the rest of a piece reads large, one bite reads small and the next large. That counts once.
    """
    terms, own_ml2, rests_ml2 = list(signed_transfers), 0.0, dict[int, float]()
    for _, each in terms:
        own_ml2 += max(each.own_sd_ml**2 - each.rest_sd_ml**2, 0.0)
        rests_ml2[each.food_id] = max(rests_ml2.get(each.food_id, 0.0), each.rest_sd_ml**2)
    common_ml = sum(sign * each.common_sd_ml for sign, each in terms)
    ml = sum(sign * each.volume.ml for sign, each in terms)
    return Volume.around(ml, math.sqrt(own_ml2 + sum(rests_ml2.values()) + common_ml**2))


def total(signed_volumes: Iterable[tuple[int, Volume]]) -> Volume:
    """The sum of volumes whose errors are independent."""
    terms = list(signed_volumes)
    sd_ml = math.hypot(*(volume.sd_ml for _, volume in terms))
    return Volume.around(sum(sign * volume.ml for sign, volume in terms), sd_ml)
