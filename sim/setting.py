"""The dishes of a meal and the food on them, with an account of each food."""

from dataclasses import dataclass, field

import numpy as np

from ..stream.frame import transform
from .arm import Arm
from .materials import Material
from .menu import Food
from .portions import X_M, Y_M, Piece, Pile, mesh_of
from .shapes import Dish, place
from .timeline import Prop
from .truth import TrueFood

Spot = tuple[float, float]


class Place(Prop):
    """A dish, where it belongs on the table, and who eats from it."""

    def __init__(self, number: int, dish: Dish, glaze: Material, at_m: Spot, diner: Arm) -> None:
        super().__init__("dish", ((dish.mesh, glaze),), (*at_m, 0, 0, 0))
        self.number, self.dish, self.diner = number, dish, diner
        self.arrived_s, self.held = 0.0, False

    def point_m(self, time_s: float, at_m: Spot, above_m: float = 0.0) -> np.ndarray:
        """A spot on its floor, in the world."""
        return transform(self.pose(time_s), np.array([*at_m, self.dish.floor_m(*at_m) + above_m]))

    def seat(self, piece: Piece, at_m: Spot, yaw: float) -> tuple[float, ...]:
        """Where a piece comes to rest, when lowered level over a spot."""
        x, y, z = transform(place(*at_m, yaw=yaw), mesh_of(piece).vertices_m).T
        return (*at_m, float((self.dish.floor_m(x, y) - z).max()), yaw, 0.0)


class Helping(Prop):
    """One heap, liquid or piece. `shape` and `place` are as the script has last left them."""

    def __init__(
        self, food: Food, shape: Pile | Piece, place: Place, where: tuple[float, ...] = (0,) * 5
    ) -> None:
        super().__init__(food.name, (), where, place)
        self.shape, self.place, self.material = shape, place, food.material

    @property
    def pile(self) -> Pile:
        assert isinstance(self.shape, Pile), f"{self.label} is not heaped"
        return self.shape

    @property
    def piece(self) -> Piece:
        assert isinstance(self.shape, Piece), f"{self.label} is not in pieces"
        return self.shape

    def become(self, time_s: float, shape: Pile | Piece) -> None:
        self.shape = shape
        self.parts.set(time_s, ((shape, self.material),))

    def centre_m(self, time_s: float) -> np.ndarray:
        return transform(self.pose(time_s), mesh_of(self.shape).centre_m)


@dataclass(eq=False)
class Serving:
    """One food. What is left of it is measured on its portions, apart from what was eaten."""

    food: Food
    place: Place
    served_s: float
    portions: list[Helping]
    added_ml: float = 0.0
    eaten_ml: float = 0.0
    discarded_ml: float = 0.0
    share: float = 1.0  # of its portions: below 1 once it is mixed
    mixed_with: list["Serving"] = field(default_factory=list)

    def __post_init__(self) -> None:
        volumes_ml = [portion.shape.volume_ml for portion in self.portions]
        centres_m = [
            transform(place(*p.path.last), mesh_of(p.shape).centre_m) for p in self.portions
        ]
        self.served_ml = sum(volumes_ml)
        self._centre_on_dish_m = np.average(centres_m, axis=0, weights=volumes_ml)

    @property
    def left_ml(self) -> float:
        return self.share * sum(portion.shape.volume_ml for portion in self.portions)

    def truth(self) -> TrueFood:
        seen_s = max(self.served_s, self.place.arrived_s)
        x, y, z = transform(self.place.pose(seen_s), self._centre_on_dish_m).tolist()
        volumes_ml = self.served_ml, self.added_ml, self.eaten_ml, self.left_ml, self.discarded_ml
        return TrueFood(self.food.name, self.place.number, seen_s, (x, y, z), *volumes_ml)


def surface_m(place: Place, servings: list[Serving]) -> np.ndarray:
    """The height of a dish and its heaps, on the dish's grid."""
    shapes = {p.shape for each in servings for p in each.portions if p.place is place}
    heaps_m = sum(shape.thickness_m for shape in shapes if isinstance(shape, Pile))
    return place.dish.floor_m(X_M, Y_M) + heaps_m
