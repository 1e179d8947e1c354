"""The verbs of a meal that touch food. Spots on a dish are in the dish's own frame."""

from dataclasses import replace

import numpy as np

from ..stream.frame import transform
from .arm import Arm
from .materials import Material
from .menu import MORSEL, Food, Heaped, Liquid, Solid
from .portions import Pile, mesh_of
from .props import FORK, KNIFE, SPOON
from .setting import Helping, Place, Serving, Spot
from .stage import Stage
from .truth import TrueBite, Truth

DIG_M = np.array([0, 0, 0.008])  # how deep a utensil's tip goes under the food's top


class Script(Stage):
    def __init__(self, rng: np.random.Generator, length_s: float = 0.0) -> None:
        super().__init__(rng)
        self.length_s = length_s  # asked for by whoever wants an endless meal
        self.bites: list[TrueBite] = []

    def truth(self) -> Truth:
        bites = tuple(sorted(self.bites, key=lambda bite: bite.start_s))
        return Truth(tuple(each.truth() for each in self.servings), bites, tuple(self.dish_changes))

    def serve(
        self, dish: Place, food: Food, ml: float, *spots_m: Spot, yaw_deg: float | None = None
    ) -> Serving:
        """Food that is on the dish from the start: about `ml` in all, shared between the spots."""
        portions = []
        for spot_m in spots_m or [(0.0, 0.0)]:
            each_ml = ml / max(len(spots_m), 1) * self.rng.uniform(0.93, 1.07)
            if isinstance(food, Solid):
                piece = food.piece(each_ml, self.rng)
                yaw = self.rng.uniform(-np.pi, np.pi) if yaw_deg is None else np.radians(yaw_deg)
                portions.append(Helping(food, piece, dish, dish.seat(piece, spot_m, yaw)))
            else:
                portions.append(Helping(food, self._pile(dish, food, each_ml, spot_m), dish))
            portions[-1].become(-np.inf, portions[-1].shape)
        self.props += portions
        self.servings.append(Serving(food, dish, 0.0, portions))
        return self.servings[-1]

    def serve_late(self, dish: Place, food: Heaped, ml: float, at_m: Spot) -> Serving:
        """The waiter spoons a new food onto a dish that is in use."""
        self._ladle(dish, food, ml, at_m)
        portion = self._put(food, self._pile(dish, food, ml, at_m), dish)
        self.servings.append(Serving(food, dish, self.now_s, [portion]))
        self.waiter.rest(1.4)
        return self.servings[-1]

    def refill(self, serving: Serving, ml: float, at_m: Spot) -> None:
        """The waiter spoons more of a food onto its heap."""
        portion, food = serving.portions[0], serving.food
        assert isinstance(food, Heaped)
        self._ladle(portion.place, food, ml, at_m)
        portion.become(self.now_s, portion.pile.plus(self._pile(portion.place, food, ml, at_m)))
        serving.added_ml += ml
        self.waiter.rest(1.4)

    def bite(self, serving: Serving, ml: float | None = 10.0, rest: bool = True) -> None:
        """About `ml` of the food's last portion; with None, the whole of that piece."""
        portion, arm = serving.portions[-1], serving.portions[-1].place.diner
        arm.use(SPOON if isinstance(serving.food, Liquid) else FORK)
        ml = ml and ml * self.rng.uniform(0.8, 1.2)
        if isinstance(portion.shape, Pile):
            assert ml, "a heap is not eaten whole"
            morsel, taken_ml = arm.load, self._scoop(serving, portion, ml)
        else:
            morsel = self._split(serving, portion, ml) if ml else portion
            arm.reach(morsel.centre_m(self.now_s))
            self.clock.spend(0.4)
            morsel.hand_to(self.now_s, arm.hand)
            serving.portions.remove(morsel)
            taken_ml = morsel.shape.volume_ml
        self._eat(serving, arm, taken_ml, portion.place.held)
        morsel.parts.set(self.now_s, ())
        if rest:
            arm.rest()

    def eat_from_hand(
        self,
        serving: Serving,
        bites: int,
        ml: float,
        scrap: Solid | None = None,
        onto: Place | None = None,
    ) -> None:
        """Takes a piece, bites `ml` off it in all, and puts back the rest, or only a scrap.

        That goes where it was, or `onto` another place.
        """
        portion = serving.portions[-1]
        arm, (x_m, y_m, _, yaw, _) = portion.place.diner, portion.path.last
        grip_m = self._pick_up(portion)
        for last in [False] * (bites - 1) + [True]:
            before_ml = portion.piece.volume_ml
            rest, _ = portion.piece.cut(ml / bites)
            if last and scrap:
                rest, portion.material = scrap.piece(rest.volume_ml, self.rng), scrap.material
                serving.discarded_ml += rest.volume_ml
                serving.portions.remove(portion)
            self._eat(serving, arm, before_ml - rest.volume_ml, in_hand=True)
            portion.become(self.now_s, rest)
            if not last:
                self._chew(arm)
        if onto:
            portion.place, x_m, y_m, grip_m = onto, 0.0, 0.0, onto.point_m(self.now_s, (0, 0), 0.02)
        arm.reach(grip_m, 0.8)
        portion.hand_to(self.now_s, portion.place)
        seat = portion.place.seat(portion.piece, (x_m, y_m), yaw + self.rng.normal(0, 0.12))
        portion.path.go(*self.clock.spend(0.3), seat)
        arm.rest(1.4)

    def finish_from_hand(self, serving: Serving, bites: int, chewing_s: float = 0.8) -> None:
        """Takes a piece and eats all of it."""
        portion = serving.portions.pop()
        arm = portion.place.diner
        self._pick_up(portion)
        for to_come in range(bites, 1, -1):
            before_ml = portion.piece.volume_ml
            rest, _ = portion.piece.cut(before_ml / to_come)
            self._eat(serving, arm, before_ml - rest.volume_ml, in_hand=True)
            portion.become(self.now_s, rest)
            self._chew(arm, chewing_s)
        self._eat(serving, arm, portion.piece.volume_ml, in_hand=True)
        portion.parts.set(self.now_s, ())
        arm.rest()

    def give_away(self, serving: Serving, ml: float, to_m: Spot) -> None:
        """A forkful of a heap is held out to somebody who is not in the picture."""
        arm = serving.portions[-1].place.diner
        arm.use(FORK)
        serving.added_ml -= self._scoop(serving, serving.portions[-1], ml)
        arm.reach((*to_m, 0.12), 0.9)
        self.clock.spend(0.6)
        arm.load.parts.set(self.now_s, ())
        arm.rest()

    def sip(self, dish: Place) -> None:
        """The spoon goes from a dish to the mouth, with nothing on it that a camera could see."""
        dish.diner.use(SPOON)
        dish.diner.reach(dish.point_m(self.now_s, (0, 0), 0.015))
        self.clock.spend(0.45)
        dish.diner.to_mouth()
        dish.diner.rest()

    def poke(self, serving: Serving) -> None:
        """Touches the food and changes nothing."""
        portion = serving.portions[-1]
        portion.place.diner.use(FORK)
        for _ in range(2):
            portion.place.diner.reach(
                portion.centre_m(self.now_s) + self.rng.normal(0, (0.006, 0.006, 0)), 0.5, 0.04
            )
        portion.place.diner.rest()

    def stir(self, serving: Serving, strokes: int = 6) -> None:
        portion = serving.portions[-1]
        portion.place.diner.use(FORK)
        for stroke in range(strokes):
            spot_m = self._dig(portion, *((0.25, 0.0) if stroke else (0.6, 0.06)))
            portion.become(self.now_s, portion.pile.stirred(spot_m, self.rng))
        portion.place.diner.rest()

    def flatten(self, serving: Serving, spread_m: float = 0.012, air: float = 0.1) -> None:
        """Presses a heap down and outwards, and this share of its volume out of it."""
        portion = serving.portions[-1]
        portion.place.diner.use(FORK)
        self._dig(portion)
        serving.added_ml -= air * portion.pile.volume_ml
        portion.become(self.now_s, portion.pile.pressed(spread_m, air))
        portion.place.diner.rest()

    def mix(self, one: Serving, other: Serving) -> None:
        """Stirs two heaps into one, in which neither can be told apart."""
        (portion,), (gone,) = one.portions, other.portions
        ours, theirs = portion.pile, gone.pile
        ml = ours.volume_ml + theirs.volume_ml
        x_m, y_m, _ = mesh_of(ours.plus(theirs)).centre_m
        mixed = Pile.mound(portion.place.dish, ml, (x_m, y_m), 0.0008, self.rng)
        portion.place.diner.use(FORK)
        self._dig(gone)
        gone.parts.set(self.now_s, ())
        portion.material = replace(portion.material, accent=gone.material.colour, pattern="grains")
        for share in np.linspace(0.2, 1, 5):
            blend_m = (1 - share) * ours.plus(theirs).thickness_m + share * mixed.thickness_m
            portion.become(self.now_s, Pile.of(mixed.dish, blend_m, ml))
            self._dig(portion, 0.3, 0.0)
        one.share, other.share = ours.volume_ml / ml, theirs.volume_ml / ml
        one.mixed_with, other.mixed_with, other.portions = [other], [one], one.portions
        portion.place.diner.rest()

    def cut(self, serving: Serving, ml: float) -> None:
        """Cuts about `ml` off a piece, and leaves it just apart."""
        portion, arm = serving.portions[0], serving.portions[0].place.diner
        arm.use(KNIFE)
        part = self._split(serving, portion, ml)
        joint_m = transform(part.pose(self.now_s), part.piece.rings_m[0].mean(0))
        arm.reach(joint_m + DIG_M)
        for side in (1, -1, 1, -1):
            arm.reach(joint_m + side * 0.01 * part.pose(self.now_s)[:3, 1], 0.2, arc_m=0)
        x_m, y_m, _, yaw, _ = part.path.last
        apart_m = (x_m + 0.008 * np.cos(yaw), y_m + 0.008 * np.sin(yaw))
        part.path.go(*self.clock.spend(0.25), part.place.seat(part.piece, apart_m, yaw))
        arm.rest()

    def push(self, serving: Serving, by_m: Spot, ml: float = 15.0, rest: bool = True) -> None:
        """Pushes a piece, or this much of a heap, across its dish."""
        portion, arm = serving.portions[-1], serving.portions[-1].place.diner
        arm.use(FORK)
        dish, start_m = portion.place, portion.centre_m(self.now_s)
        shift_m = dish.pose(self.now_s)[:3, :2] @ by_m
        if isinstance(portion.shape, Pile):
            spot_m = self._dig(portion)
            x_m, y_m = mesh_of(portion.shape).centre_m[:2] + by_m
            portion.become(self.now_s, portion.shape.scooped(spot_m, ml))
            self._load(arm, portion.material, ml)
            arm.reach(dish.point_m(self.now_s, (x_m, y_m), 0.008), 0.7, arc_m=0)
            arm.load.parts.set(self.now_s, ())
            portion.become(
                self.now_s, portion.pile.plus(self._pile(dish, serving.food, ml, (x_m, y_m)))
            )
        else:
            arm.reach(start_m)
            x_m, y_m, _, yaw, _ = portion.path.last
            seat = dish.seat(portion.shape, (x_m + by_m[0], y_m + by_m[1]), yaw + 0.2)
            portion.path.go(*arm.reach(start_m + shift_m, 0.7, arc_m=0), seat)
        if rest:
            arm.rest()

    def carry(self, serving: Serving, to: Place, at_m: Spot, ml: float = 20.0) -> None:
        """Moves a piece, or this much of a heap, to another dish."""
        portion, arm = serving.portions[-1], serving.portions[-1].place.diner
        arm.use(FORK)
        if isinstance(portion.shape, Pile):
            ml = self._scoop(serving, portion, ml)
            arm.reach(to.point_m(self.now_s, at_m, 0.012), 0.9, arc_m=0.08)
            arm.load.parts.set(self.now_s, ())
            serving.portions.append(
                self._put(serving.food, self._pile(to, serving.food, ml, at_m), to)
            )
        else:
            arm.reach(portion.centre_m(self.now_s))
            self.clock.spend(0.4)
            portion.hand_to(self.now_s, arm.hand)
            arm.reach(to.point_m(self.now_s, at_m, 0.018), 0.9, arc_m=0.08)
            portion.hand_to(self.now_s, to)
            portion.path.go(
                *self.clock.spend(0.2), to.seat(portion.shape, at_m, portion.path.last[3])
            )
            portion.place = to
        arm.rest()

    def _pick_up(self, portion: Helping) -> np.ndarray:
        """Returns where the fingers took hold of it."""
        arm = portion.place.diner
        arm.use(None)
        grip_m = portion.centre_m(self.now_s) + np.array([0, 0, 0.012])
        arm.reach(grip_m)
        self.clock.spend(0.3)
        portion.hand_to(self.now_s, arm.hand)
        return grip_m

    def _chew(self, arm: Arm, usual_s: float = 0.8) -> None:
        arm.reach(arm.mouth_m + np.array([0.12, 0.06, -0.14]), arc_m=0, pitch=-0.3)
        self.clock.spend(usual_s)

    def _pile(self, dish: Place, food: Food, ml: float, at_m: Spot) -> Pile:
        if isinstance(food, Heaped):
            return Pile.mound(dish.dish, ml, at_m, food.lump_m, self.rng)
        return Pile.liquid(dish.dish, ml)

    def _put(self, food: Food, pile: Pile, dish: Place) -> Helping:
        self.props.append(portion := Helping(food, pile, dish))
        portion.become(self.now_s, pile)
        return portion

    def _load(self, arm: Arm, material: Material, ml: float) -> None:
        arm.load.parts.set(self.now_s, ((MORSEL.piece(ml, self.rng), material),))

    def _ladle(self, dish: Place, food: Heaped, ml: float, at_m: Spot) -> None:
        self.waiter.use(SPOON)
        self._load(self.waiter, food.material, ml)
        self.waiter.reach(dish.point_m(self.now_s, at_m, 0.04), 1.0)
        self.clock.spend(0.4)
        self.waiter.load.parts.set(self.now_s, ())

    def _dig(self, portion: Helping, usual_s: float = 0.6, arc_m: float = 0.06) -> np.ndarray:
        """Puts the utensil into a heap. Returns where, on the dish."""
        spot_m = portion.pile.spot(self.rng)
        portion.place.diner.reach(
            transform(portion.pose(self.now_s), spot_m - DIG_M), usual_s, arc_m
        )
        return spot_m

    def _scoop(self, serving: Serving, portion: Helping, ml: float) -> float:
        before, spot_m = portion.pile, self._dig(portion)
        self.clock.spend(0.45)
        if isinstance(serving.food, Liquid):
            portion.become(self.now_s, Pile.liquid(before.dish, before.volume_ml - ml))
        else:
            portion.become(self.now_s, before.scooped(spot_m, ml))
        self._load(portion.place.diner, portion.material, ml)
        return before.volume_ml - portion.pile.volume_ml

    def _split(self, serving: Serving, portion: Helping, ml: float) -> Helping:
        """Makes the end of a piece a portion of its own, where it lies."""
        rest, end = portion.piece.cut(ml)
        part = Helping(serving.food, end, portion.place, tuple(portion.path.last))
        portion.become(self.now_s, rest)
        part.become(self.now_s, end)
        self.props.append(part)
        serving.portions.append(part)
        return part

    def _eat(self, serving: Serving, arm: Arm, ml: float, in_hand: bool = False) -> None:
        mixture = [serving, *serving.mixed_with]
        name = "+".join(each.food.name for each in mixture)
        self.bites.append(TrueBite(*arm.to_mouth(), name, ml, in_hand))
        for each in mixture:
            each.eaten_ml += each.share * ml
