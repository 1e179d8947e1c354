"""What really happened in a simulated meal."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrueFood:
    """served + added = eaten + left + discarded."""

    name: str
    dish: int  # the one it was served on, counted from 1
    first_seen_s: float
    centre_m: tuple[float, float, float]  # when first at rest, in the simulator's world
    served_ml: float
    added_ml: float  # less the air that was pressed out
    eaten_ml: float
    left_ml: float  # on any dish, cleared or not
    discarded_ml: float  # bone or peel, put back on the dish


@dataclass(frozen=True)
class TrueBite:
    start_s: float  # it leaves the dish
    end_s: float  # it reaches the mouth
    food: str  # the names of a mixture are joined by "+"
    volume_ml: float
    in_hand: bool = False  # off a held piece or dish, so only the sum of such bites can be seen


@dataclass(frozen=True)
class TrueDishChange:
    start_s: float
    end_s: float
    dish: int
    change: str  # "arrived", "moved", "lifted" or "cleared"


@dataclass(frozen=True)
class Truth:
    foods: tuple[TrueFood, ...]
    bites: tuple[TrueBite, ...]
    dish_changes: tuple[TrueDishChange, ...]

    @property
    def served_ml(self) -> float:
        return sum(food.served_ml for food in self.foods)

    @property
    def eaten_ml(self) -> float:
        return sum(bite.volume_ml for bite in self.bites)

    def food(self, name: str) -> TrueFood:
        return {food.name: food for food in self.foods}[name]
