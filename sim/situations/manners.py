"""Food that moves and is not eaten, and things that are not food."""

from .. import menu
from ..camera import Camera
from ..props import FORK, KNIFE, SPOON
from ..script import Script
from ..shapes import ellipsoid, place
from .places import BEECH, RED_CLOTH, RICE_M, dinner, rice_and_peas


def stirred(s: Script) -> None:
    _, rice, _ = rice_and_peas(s)
    s.stir(rice)
    s.bite(rice)


def cut(s: Script) -> None:
    *_, sausage = dinner(s)
    s.cut(sausage, 12)
    s.bite(sausage, None)


def pushed(s: Script) -> None:
    plate = s.lay()
    mash = s.serve(plate, menu.MASH, 100, RICE_M)
    potato = s.serve(plate, menu.POTATO, 28, (0.05, -0.02))
    s.push(potato, (0, 0.05))
    s.push(mash, (0.05, -0.06))
    s.bite(potato, None)


def pushed_under(s: Script) -> None:
    """The napkin comes before the pushed food has shown, and stays for a while."""
    plate = s.lay()
    mash = s.serve(plate, menu.MASH, 100, RICE_M)
    s.push(mash, (0.08, -0.03), rest=False)
    with s.meanwhile():
        plate.diner.rest()
    dropped = s.drop_napkin(plate, (0.05, -0.02), arm=s.other_hand)
    s.wait(4)
    s.take_away(dropped)
    s.bite(mash)


def mixed(s: Script) -> None:
    _, rice, peas = rice_and_peas(s)
    s.mix(rice, peas)
    s.bite(rice)
    s.bite(rice)


def seconds(s: Script) -> None:
    _, rice, _ = rice_and_peas(s)
    s.bite(rice)
    s.refill(rice, 45, RICE_M)
    s.bite(rice)


def new_food(s: Script) -> None:
    plate, rice, _ = rice_and_peas(s)
    s.bite(rice)
    s.bite(s.serve_late(plate, menu.BEANS, 40, (0.016, -0.058)))


def laid_aside(s: Script) -> None:
    plate = s.lay()
    rice, potato = (
        s.serve(plate, menu.RICE, 100, RICE_M),
        s.serve(plate, menu.POTATO, 23, (0.05, -0.02)),
    )
    s.bite(rice, 11)
    s.carry(potato, s.bare_table((-0.18, 0.02)), (0, 0))
    s.wait(3)


def small_thing(s: Script) -> None:
    """Under 2 mL of steel lies against the food for a while, like the tip of a buried knife."""
    plate = s.lay()
    s.serve(plate, menu.RICE, 100, RICE_M)
    tip = ellipsoid((0.011, 0.008, 0.004)).moved(place(-0.011, 0, 0.004))
    laid = s.lay_down(tip, plate, (0.028, 0.012), yaw_deg=0)
    s.wait(3)
    s.take_away(laid)


def cutlery(s: Script) -> None:
    plate, rice, _ = rice_and_peas(s)
    knife = s.lay_down(KNIFE, plate, (-0.02, -0.055), yaw_deg=172)
    s.bite(rice)
    s.take_away(knife)
    s.lay_down(FORK, plate, (0.012, -0.035), yaw_deg=125)


def napkin(s: Script) -> None:
    plate, _, peas = rice_and_peas(s)
    dropped = s.drop_napkin(plate, (0.052, -0.02))
    s.wait(2.5)
    s.take_away(dropped)
    s.bite(peas)


def wooden(s: Script) -> None:
    """A wooden spoon and a red napkin have the colours of food."""
    plate, rice, _ = rice_and_peas(s)
    plate.diner.cutlery = BEECH
    spoon = s.lay_down(SPOON, plate, (-0.01, -0.055), yaw_deg=172)
    s.bite(rice)
    s.take_away(spoon)
    s.drop_napkin(plate, (0.03, -0.07), RED_CLOTH)
    s.wait(1.5)


def hovering(s: Script) -> None:
    """After the first bite, the other hand hangs over the rice until the end."""
    plate, rice, _ = rice_and_peas(s)
    s.bite(rice, 13)
    s.hover(plate, (-0.045, 0.095))
    for _ in range(2):
        s.bite(rice, 14)


def resting_hand(s: Script) -> None:
    plate, rice, _ = rice_and_peas(s)
    s.bite(rice, rest=False)
    s.rest_hand(plate, (0, -0.04), seconds=4)
    s.bite(rice)


def cup(s: Script) -> None:
    s.camera = Camera(s.rng, distance_m=0.58)
    _, rice, _ = rice_and_peas(s)
    s.cup((-0.18, 0.04), glass=True)
    s.drink(s.cup((0.18, 0.03)), to_level_m=0.05)
    s.bite(rice)
