"""A meal as its measures see it, whether it comes from a ledger or from someone's bite table."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..files.errors import InputError
from ..intake.events import Account, Point, Transfer, Volume
from ..intake.ledger import Balance, Ledger

UNITS = ("ml", "g", "kcal")
NUTRIENTS = ("protein_g", "fat_g", "carbohydrate_g")
UNSIZED = Volume(0.0, 0.0, 0.0)  # the volume of a bite that a person added without one


@dataclass(frozen=True)
class Amount:
    """A value, and how far its 95% interval reaches: None where it has no interval."""

    value: float
    below: float | None = None
    above: float | None = None
    common: float = 0.0  # a further reach, from an error that all of one food shares: its density

    @classmethod
    def of(cls, volume: Volume) -> "Amount":
        return cls(volume.ml, volume.ml - volume.low_ml, volume.high_ml - volume.ml)

    @property
    def low(self) -> float | None:
        if self.below is None:
            return None
        low = self.value - math.hypot(self.below, self.common)
        return max(low, 0.0) if self.value >= 0 else low

    @property
    def high(self) -> float | None:
        return None if self.above is None else self.value + math.hypot(self.above, self.common)

    def times(self, factor: float, relative_sd: float = 0.0) -> "Amount":
        value = self.value * factor
        if self.below is None or self.above is None:
            return Amount(value)
        common = math.hypot(self.common * factor, 1.96 * relative_sd * value)
        return Amount(value, self.below * factor, self.above * factor, math.copysign(common, value))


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


@dataclass(frozen=True)
class Meal:
    foods: dict[int, Food]
    portions: list[Portion]  # in order of time
    weighed: list[frozenset[int]] = field(default_factory=list)  # foods weighed together
    notes: list[str] = field(default_factory=list)  # what a person should look into

    @classmethod
    def of(cls, ledger: Ledger) -> "Meal":
        foods = {}
        for food_id, served in sorted(ledger.foods.items()):
            named = ledger.names.get(food_id)
            mixtures = (each.food_ids for each in ledger.mixtures if food_id in each.food_ids)
            foods[food_id] = Food(
                id=food_id,
                name=named.name if named else "",
                units=frozenset({"ml"}),
                dish_id=served.dish_id,
                first_seen_s=served.time_s,
                centre_m=served.centre_m,
                balance=ledger.balance(food_id),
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
        return cls(foods, sorted(portions, key=lambda each: (each.time_s, each.id)))

    @cached_property
    def bites(self) -> list[Portion]:
        return [each for each in self.portions if each.bite]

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
        return replace(self, foods={food_id: self.foods[food_id]}, portions=portions)

    def of_dishes(self, dish_ids: Iterable[int]) -> "Meal":
        """What was eaten from these dishes, wherever it was first served."""
        dish_ids = set(dish_ids)
        portions = [each for each in self.portions if each.dish_id in dish_ids]
        eaten = {each.food_id for each in portions}
        foods = {n: f for n, f in self.foods.items() if f.dish_id in dish_ids or n in eaten}
        elsewhere = {each.food_id for each in self.portions if each.dish_id not in dish_ids}
        return Meal(foods, portions, [group for group in self.weighed if not group & elsewhere])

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
        return total

    def cumulative(self, unit: str) -> Iterator[tuple[Portion, Amount]]:
        """The total after each portion. Errors add in quadrature, but one food's common error
        adds up whole."""
        value, variance, common, bounded = 0.0, 0.0, defaultdict(float), True
        for portion in self.portions:
            if amount := portion.amounts.get(unit):
                value += amount.value
                variance += (amount.above or 0.0) ** 2
                common[portion.food_id] += amount.common
                bounded &= amount.above is not None
            reach = math.sqrt(variance) if bounded else None
            yield portion, Amount(value, reach, reach, math.hypot(*common.values()))


def _portion(transfer: Transfer) -> Portion:
    amount, undone = Amount.of(transfer.volume), transfer.source is Account.EATEN
    if undone:
        amount = Amount(-amount.value, amount.above, amount.above)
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
    )
