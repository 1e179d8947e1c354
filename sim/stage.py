"""The verbs of a meal that touch no food: laying the table, moving dishes, cutlery and cups."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from ..stream.frame import transform
from . import props
from .arm import GRIP, Arm, Clock
from .camera import Camera
from .materials import CHINA, WOOD, Colour, Material
from .render import LAMP_M, Body
from .sensor import Sensor
from .setting import Place, Serving, Spot, surface_m
from .shapes import NO_DISH, PLATE, Dish, Mesh, box, place
from .timeline import Part, Prop, Steps, Track
from .truth import TrueDishChange

OPENING_S = 2.0  # nothing moves at first
KITCHEN = np.array([-0.75, 0.0, 0.2, 0.0, 0.0])  # where dishes come from and go, from their place
_SUNKEN = box((0.001,) * 3).moved(place(z=-0.01))  # a prop with no parts would hide its load


class Stage:
    """Each verb starts at `now_s` and moves it on."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.clock = rng, Clock(rng, OPENING_S)
        self.camera, self.sensor, self.table = Camera(rng), Sensor(), WOOD
        self.exposure, self.lamp_m = Track((1, 1, 1)), Steps(LAMP_M)
        self.diners: dict[float, Arm] = {}  # by where they sit
        self.arms: list[Arm] = []
        self.props: list[Prop] = []
        self.servings: list[Serving] = []
        self.dish_changes: list[TrueDishChange] = []

    @property
    def now_s(self) -> float:
        return self.clock.now_s

    def bodies(self, time_s: float) -> list[Body]:
        """All that can move, roughly from the top down."""
        return [body for each in (*self.arms, *self.props[::-1]) for body in each.bodies(time_s)]

    def wait(self, seconds: float) -> None:
        self.clock.now_s += seconds

    @contextmanager
    def meanwhile(self) -> Iterator[None]:
        """What follows the block starts at the same time as the block."""
        start_s = self.now_s
        yield
        self.clock.now_s = start_s

    def diner(self, x_m: float = 0.0) -> Arm:
        if x_m not in self.diners:
            shirt = props.cloth((150, 62, 70) if self.diners else (66, 96, 142))
            self.diners[x_m] = Arm(self.clock, shirt, x_m)
            self.arms.append(self.diners[x_m])
        return self.diners[x_m]

    @cached_property
    def waiter(self) -> Arm:
        self.arms.append(Arm(self.clock, props.cloth((70, 72, 76)), waiter=True))
        return self.arms[-1]

    @cached_property
    def other_hand(self) -> Arm:
        self.arms.append(Arm(self.clock, self.diner().sleeve, left=True))
        return self.arms[-1]

    def lay(
        self, dish: Dish = PLATE, at_m: Spot = (0, 0), glaze: Material = CHINA, seat_m: float = 0.0
    ) -> Place:
        """A dish that is there from the start, unless it is made to `arrive`."""
        number = 1 + sum(isinstance(prop, Place) for prop in self.props)
        self.props.append(laid := Place(number, dish, glaze, at_m, self.diner(seat_m)))
        return laid

    def bare_table(self, at_m: Spot = (0, 0)) -> Place:
        """Somewhere to put food with no dish under it."""
        spot = self.lay(NO_DISH, at_m)
        spot.parts = Steps[tuple[Part, ...]](((_SUNKEN, self.table),))
        return spot

    def arrive(self, dish: Place) -> None:
        home, parts = dish.path.last, dish.parts.at(self.now_s)
        dish.path, dish.parts = Track(home + KITCHEN), Steps[tuple[Part, ...]](())
        self._grip(self.waiter, dish, (-dish.dish.radius_m, 0), usual_s=0.1)
        dish.parts.set(self.now_s, parts)
        self._move(self.waiter, dish, home, "arrived", 1.3, arc_m=0.05)
        dish.arrived_s = self.dish_changes[-1].end_s

    def clear(self, dish: Place) -> None:
        self._grip(self.waiter, dish, (-dish.dish.radius_m, 0))
        self._move(self.waiter, dish, dish.path.last + KITCHEN, "cleared", 1.2, arc_m=0.05)
        dish.parts.set(self.dish_changes[-1].end_s, ())

    def slide(self, dish: Place, by_m: Spot = (0, 0), turn_deg: float = 0.0) -> None:
        self._grip(dish.diner, dish, (0, -dish.dish.radius_m * dish.dish.aspect))
        to = np.add(dish.path.last, (*by_m, 0, np.radians(turn_deg), 0))
        self._move(dish.diner, dish, to, "moved", 1.0)

    def lift(self, dish: Place) -> None:
        """Holds it up for a moment, and puts it back not quite where it was."""
        self._grip(dish.diner, dish, (0, -dish.dish.radius_m * dish.dish.aspect))
        to = dish.path.last + self.rng.normal(0, (0.01, 0.01, 0, 0.1, 0))
        self._move(dish.diner, dish, to, "lifted", 3.0, arc_m=0.14)

    @contextmanager
    def holding(self, dish: Place) -> Iterator[None]:
        """The other hand holds the dish under the chin for the block, and then puts it back."""
        arm, home = self.other_hand, dish.path.last
        self._grip(arm, dish, (-dish.dish.radius_m, 0))
        arm.hand.hand_to(self.now_s, dish)
        start_s, end_s = self.clock.spend(0.9)
        dish.path.go(start_s, end_s, (-0.02, -0.21, 0.16, *home[3:]), (0, 0, 0.03, 0, 0))
        dish.held = True
        yield
        dish.held = False
        back = home + self.rng.normal(0, (0.01, 0.01, 0, 0.1, 0))
        dish.path.go(*self.clock.spend(0.9), back, (0, 0, 0.03, 0, 0))
        self.dish_changes.append(TrueDishChange(start_s, self.now_s, dish.number, "lifted"))
        arm.hand.hand_to(self.now_s, None)
        with self.meanwhile():
            dish.diner.rest()
        arm.rest(1.4)

    def hover(self, dish: Place, at_m: Spot) -> None:
        """The other hand comes to hang over a spot, and stays until it is told to rest."""
        self.other_hand.reach(dish.point_m(self.now_s, at_m, 0.11), arc_m=0.03)

    def lay_down(self, tool: Mesh, dish: Place, tip_m: Spot, yaw_deg: float) -> Prop:
        """Leaves cutlery with its tip on the dish's floor and its handle over the rim."""
        arm, yaw = dish.diner, np.radians(yaw_deg)
        arm.use(tool)
        arm.reach(dish.point_m(self.now_s, tip_m, 0.002))
        x, y, _ = transform(place(*tip_m, yaw=yaw), tool.vertices_m).T
        tip_z_m, along_m = float(dish.dish.floor_m(*tip_m)), 0.005 - tool.vertices_m[:, 0]
        pitch = np.arctan((dish.dish.floor_m(x, y) - tip_z_m) / along_m).max()
        self.props.append(laid := Prop("utensil", (), GRIP, arm.hand))
        arm.hold(None)
        laid.parts.set(self.now_s, props.utensil(tool, arm.cutlery))
        laid.hand_to(self.now_s, dish)
        laid.path.go(*self.clock.spend(0.3), (*tip_m, tip_z_m, yaw, pitch))
        arm.rest()
        return laid

    def drop_napkin(
        self, dish: Place, at_m: Spot, cloth: Material = props.LINEN, arm: Arm | None = None
    ) -> Prop:
        arm = arm or dish.diner
        arm.use(None)
        mesh = props.napkin(surface_m(dish, self.servings), at_m, self.rng)
        self.props.append(napkin := Prop("napkin", (), (0, 0, 0, 0, 0), dish))
        start_s, _ = arm.reach(
            transform(dish.pose(self.now_s), mesh.centre_m + np.array([0, 0, 0.012])), 0.8
        )
        # Carry it in as the hand will have held it, worked back from where it lands.
        napkin.hand_to(self.now_s, arm.hand)
        napkin.holder, napkin.path = Steps[Prop | None](arm.hand), Track(napkin.path.last)
        napkin.parts.set(start_s, ((mesh, cloth),))
        napkin.hand_to(self.now_s, dish)
        arm.rest()
        return napkin

    def take_away(self, thing: Prop) -> None:
        """Takes cutlery or a napkin off its dish."""
        dish = thing.holder.at(self.now_s)
        assert isinstance(dish, Place)
        arm, (body,) = dish.diner, thing.bodies(self.now_s)
        arm.use(None)
        arm.reach(transform(body.world_from_body, body.mesh.centre_m) + np.array([0, 0, 0.008]))
        thing.hand_to(self.now_s, arm.hand)
        arm.use(props.FORK)
        thing.parts.set(self.now_s, ())
        arm.rest()

    def rest_hand(self, dish: Place, at_m: Spot, seconds: float) -> None:
        """Leaves the hand quite still over the dish."""
        dish.diner.use(None)
        dish.diner.reach(dish.point_m(self.now_s, at_m, 0.015))
        self.wait(seconds)
        dish.diner.rest()

    def cup(self, at_m: Spot, glass: bool = False) -> Prop:
        self.props.append(cup := Prop("cup", props.cup(0.075, glass), (*at_m, 0, 0, 0)))
        return cup

    def drink(self, cup: Prop, to_level_m: float) -> None:
        arm, (wall, _) = self.diner(), cup.parts.at(self.now_s)
        grip_m = np.add(cup.path.last[:3], (0.015, -0.035, 0.6 * props.CUP_HEIGHT_M))
        arm.use(None)
        arm.reach(grip_m, arc_m=0.1)
        cup.hand_to(self.now_s, arm.hand)
        arm.reach(arm.mouth_m + np.array([0.03, 0.04, -0.03]), 0.9, arc_m=0.08)
        self.clock.spend(1.0)
        cup.parts.set(self.now_s, (wall, props.cup(to_level_m)[1]))
        arm.reach(grip_m + self.rng.normal(0, (0.006, 0.006, 0)), 0.9, arc_m=0.08)
        cup.hand_to(self.now_s, None)
        arm.rest()

    def change_light(self, gains: Colour, lamp_m: tuple[float, float, float] = LAMP_M) -> None:
        """Another lamp is switched on, so that colours and shadows change at once."""
        self.exposure.go(self.now_s, self.now_s + 0.3, gains)
        self.lamp_m.set(self.now_s, lamp_m)

    def _grip(self, arm: Arm, dish: Place, rim_m: Spot, usual_s: float = 0.6) -> None:
        arm.use(None)
        arm.reach(dish.point_m(self.now_s, rim_m, 0.004), usual_s, arc_m=0.03)

    def _move(
        self, arm: Arm, dish: Place, to: np.ndarray, change: str, usual_s: float, arc_m: float = 0
    ) -> None:
        arm.hand.hand_to(self.now_s, dish)
        span_s = self.clock.spend(usual_s)
        dish.path.go(*span_s, to, (0, 0, arc_m, 0, 0))
        self.dish_changes.append(TrueDishChange(*span_s, dish.number, change))
        arm.hand.hand_to(self.now_s, None)
        arm.rest(1.4)
