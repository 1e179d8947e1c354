"""A meal as its measures see it, whether it comes from a ledger or from someone's bite table."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..files.errors import InputError
from ..intake.events import UNSIZED, Account, Doubt, Point, Transfer, Volume
from ..intake.ledger import Balance, Ledger

UNITS = ("ml", "g", "kcal")
NUTRIENTS = ("protein_g", "fat_g", "carbohydrate_g")


@dataclass(frozen=True)
class Amount:
    """A value, and how far its 95% interval reaches: None where it has no interval."""

    value: float
    below: float | None = None
    above: float | None = None
    common: float = 0.0  # a further reach, from an error that all of one food shares: its density
    shared: float = 0.0  # and one from an error that all foods share, such as the depth's scale
    rest: float = 0.0  # the part of `above` that the next bite from the same piece cancels

    @classmethod
    def of(cls, volume: Volume) -> "Amount":
        return cls(volume.ml, volume.ml - volume.low_ml, volume.high_ml - volume.ml)

    @property
    def low(self) -> float | None:
        if self.below is None:
            return None
        low = self.value - math.hypot(self.below, self.common, self.shared)
        return max(low, 0.0) if self.value >= 0 else low

    @property
    def high(self) -> float | None:
        if self.above is None:
            return None
        return self.value + math.hypot(self.above, self.common, self.shared)

    def plus(self, other: "Amount") -> "Amount":
        value = self.value + other.value
        if self.above is None or other.above is None:
            return Amount(value)
        own, common = math.hypot(self.above, other.above), math.hypot(self.common, other.common)
        return Amount(value, own, own, common, self.shared + other.shared)

    def times(self, factor: float, relative_sd: float = 0.0) -> "Amount":
        value = self.value * factor
        if self.below is None or self.above is None:
            return Amount(value)
        common = math.hypot(self.common * factor, 1.96 * relative_sd * value)
        reaches = self.below * factor, self.above * factor, math.copysign(common, value)
        return Amount(value, *reaches, self.shared * factor, self.rest * factor)


@dataclass(frozen=True)
class Portion:
    """Something eaten: a bite, or food that could not be split into bites."""

    id: int
    time_s: float
    food_id: int
    amounts: dict[str, Amount]  # by unit; one that is unknown is absent
    bite: bool = True
    dish_id: int | None = None
    end_s: float | None = None
    shared: bool = False
    unobserved_s: tuple[float, float] | None = None
    doubt: str = ""
    corrected: str = ""
    part_of: int | None = None  # the bite of another food that it shared a fork with


@dataclass(frozen=True)
class Food:
    id: int
    name: str
    units: frozenset[str]  # those in which its portions are known
    dish_id: int | None = None
    first_seen_s: float | None = None
    centre_m: Point | None = None
    balance: Balance | None = None
    solid: bool | None = None
    doubt: str = ""
    mixed_with: tuple[int, ...] = ()
    corrected: str = ""
    grams_from: str = ""
    density_g_per_ml: float | None = None
    served_g: Amount | None = None
    left_g: Amount | None = None

    @property
    def label(self) -> str:
        return self.name or f"Food {self.id}"

    @property
    def was_seen(self) -> bool:
        """By a camera, and not only by a person who coded it."""
        return self.balance is not None or self.first_seen_s is not None


@dataclass(frozen=True)
class Meal:
    foods: dict[int, Food]
    portions: list[Portion]  # in order of time
    weighed: list[frozenset[int]] = field(default_factory=list)  # foods weighed together
    notes: list[str] = field(default_factory=list)  # what a person should look into
    doubts: list[Doubt] = field(default_factory=list)  # they widen the interval of the total

    @classmethod
    def of(cls, ledger: Ledger) -> "Meal":
        foods = {}
        for food_id, served in sorted(ledger.foods.items()):
            named = ledger.names.get(food_id)
            mixtures = (each.food_ids for each in ledger.mixtures if food_id in each.food_ids)
            foods[food_id] = Food(
                id=food_id,
                name=named.name if named else "",
                units=frozenset({"ml"} if served.sized else ()),
                dish_id=served.dish_id,
                first_seen_s=served.time_s,
                centre_m=served.centre_m,
                balance=ledger.balance(food_id) if served.sized else None,
                solid=named.solid if named else None,
                doubt=served.doubt,
                mixed_with=tuple(sorted(set().union(*mixtures) - {food_id})),
            )
        portions = [
            _portion(each)
            for each in ledger.transfers.values()
            if (each.source is Account.EATEN) != (each.target is Account.EATEN)
            and each.food_id in foods
        ]
        return cls(
            foods,
            sorted(portions, key=lambda each: (each.time_s, each.id)),
            doubts=[*ledger.doubts.values()],
        )

    @cached_property
    def bites(self) -> list[Portion]:
        """Each has the size of its whole mouthful, with whatever else was on the fork."""
        bites = {each.id: each for each in self.portions if each.bite}
        for part in self.portions:
            if part.part_of and not part.bite and (bite := bites.get(part.part_of)):
                units = bite.amounts.keys() & part.amounts.keys()
                amounts = {unit: bite.amounts[unit].plus(part.amounts[unit]) for unit in units}
                bites[bite.id] = replace(bite, amounts=amounts)
        return list(bites.values())

    @property
    def dish_ids(self) -> list[int]:
        ids = {each.dish_id for each in [*self.foods.values(), *self.portions]}
        return sorted(each for each in ids if each is not None)

    def require_dishes(self, dish_ids: Iterable[int], source: Path) -> None:
        """A mistyped id would otherwise read as a dish from which nothing was eaten."""
        if unknown := set(dish_ids) - set(self.dish_ids):
            known = ", ".join(map(str, self.dish_ids)) or "none"
            raise InputError(f"There is no dish {min(unknown)} in {source}. Use one of: {known}.")

    def of_food(self, food_id: int) -> "Meal":
        portions = [each for each in self.portions if each.food_id == food_id]
        doubts = [each for each in self.doubts if each.food_id in (0, food_id)]
        return replace(self, foods={food_id: self.foods[food_id]}, portions=portions, doubts=doubts)

    def of_dishes(self, dish_ids: Iterable[int]) -> "Meal":
        """What was eaten from these dishes, wherever it was first served."""
        dish_ids = set(dish_ids)
        portions = [each for each in self.portions if each.dish_id in dish_ids]
        eaten = {each.food_id for each in portions}
        foods = {n: f for n, f in self.foods.items() if f.dish_id in dish_ids or n in eaten}
        elsewhere = {each.food_id for each in self.portions if each.dish_id not in dish_ids}
        weighed = [group for group in self.weighed if not group & elsewhere]
        return Meal(
            foods, portions, weighed, doubts=[d for d in self.doubts if d.food_id in (0, *foods)]
        )

    def knows(self, unit: str) -> bool:
        """Whether a total in this unit would leave out no food that was eaten."""
        known = {food.id for food in self.foods.values() if unit in food.units}
        return bool(known) and all(each.food_id in known for each in self.portions)

    def eaten(self, unit: str) -> Amount | None:
        if not self.knows(unit):
            return None
        total = [Amount(0.0, 0.0, 0.0), *(each for _, each in self.cumulative(unit))][-1]
        on_the_scale = set().union(*(group for group in self.weighed if group <= self.foods.keys()))
        if unit == "g" and on_the_scale == self.foods.keys():
            return Amount(total.value)
        return self._widened(total, unit)

    def _widened(self, total: Amount, unit: str) -> Amount:
        """By all that may have gone unbooked or been booked wrongly, at the meal's mean density."""
        if not self.doubts or total.low is None or total.high is None:
            return total
        ml = sum(each.amounts["ml"].value for each in self.portions if "ml" in each.amounts)
        if unit != "ml" and ml <= 0:
            return Amount(total.value)
        per_ml = 1.0 if unit == "ml" else total.value / ml
        below = total.value - total.low + per_ml * sum(each.less_ml for each in self.doubts)
        above = total.high - total.value + per_ml * sum(each.more_ml for each in self.doubts)
        return Amount(total.value, below, above)

    def cumulative(self, unit: str) -> Iterator[tuple[Portion, Amount]]:
        """The total after each portion. Errors add in quadrature, but those that portions share add
        up whole."""
        value, variance, common, shared, bounded = 0.0, 0.0, defaultdict(float), 0.0, True
        rests: dict[int, float] = defaultdict(float)  # the largest of each food counts
        for portion in self.portions:
            if amount := portion.amounts.get(unit):
                value += amount.value
                cancelled, rests[portion.food_id] = sorted([amount.rest, rests[portion.food_id]])
                variance += (amount.above or 0.0) ** 2 - cancelled**2
                common[portion.food_id] += amount.common
                shared += amount.shared
                bounded &= amount.above is not None
            reach = math.sqrt(variance) if bounded else None
            yield portion, Amount(value, reach, reach, math.hypot(*common.values()), shared)


def _portion(transfer: Transfer) -> Portion:
    amount, undone = Amount.of(transfer.volume), transfer.source is Account.EATEN
    if shared := 1.96 * transfer.common_sd_ml:
        own = math.sqrt(max((transfer.volume.high_ml - amount.value) ** 2 - shared**2, 0.0))
        amount = Amount(amount.value, own, own, shared=shared, rest=1.96 * transfer.rest_sd_ml)
    if undone:
        amount = Amount(-amount.value, amount.above, amount.above, shared=-shared)
    return Portion(
        id=transfer.id,
        time_s=transfer.time_s,
        food_id=transfer.food_id,
        amounts={} if transfer.volume == UNSIZED else {"ml": amount},
        bite=transfer.bite and not undone,
        dish_id=transfer.dish_id,
        shared=transfer.shared,
        unobserved_s=transfer.unobserved_s,
        doubt=transfer.doubt,
        part_of=transfer.part_of or None,
    )
