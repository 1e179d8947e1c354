"""Meals of which a part is hard to see, or cannot be seen at all."""

import numpy as np

from .. import menu, shapes
from ..camera import Camera
from ..portions import X_M, Y_M, Pile
from ..script import Script
from .places import RICE_M, rice_and_peas


def clear_broth(s: Script) -> None:
    """Four spoonfuls. Being invisible, the broth is neither drawn nor in the truth."""
    s.camera = Camera(s.rng, distance_m=0.62)
    s.bite(s.serve(s.lay(at_m=(-0.09, 0)), menu.RICE, 100))
    bowl = s.lay(shapes.BOWL, (0.14, 0))
    for _ in range(4):
        s.sip(bowl)


def tower(s: Script) -> None:
    """A food 17 cm tall, eaten from its top."""
    plate = s.lay()
    stew, reach = s.serve(plate, menu.STEW, 70), np.hypot(X_M, Y_M) / 0.04
    stew.portions[0].become(-np.inf, Pile.of(plate.dish, 0.17 * (1 - reach**3).clip(0)))
    stew.served_ml = stew.left_ml
    s.bite(stew, 12)


def buried(s: Script) -> None:
    """What is pushed aside is covered at once, and until the end."""
    plate = s.lay()
    mash = s.serve(plate, menu.MASH, 100, RICE_M)
    s.bite(mash)
    s.push(mash, (0.08, -0.03), rest=False)
    with s.meanwhile():
        plate.diner.rest()
    s.drop_napkin(plate, (0.05, -0.02), arm=s.other_hand)
    s.wait(2)


def flattened(s: Script) -> None:
    _, rice, _ = rice_and_peas(s)
    s.flatten(rice, air=0.15)
    s.bite(rice)


def spilt(s: Script) -> None:
    s.camera = Camera(s.rng, distance_m=0.58)
    _, rice, _ = rice_and_peas(s)
    s.bite(rice)
    s.carry(rice, s.bare_table((0, -0.17)), (0, 0), ml=9)
    s.wait(4)


def given_away(s: Script) -> None:
    _, rice, _ = rice_and_peas(s)
    s.give_away(rice, 12, (-0.3, 0.25))
    s.bite(rice)


def bone_on_the_table(s: Script) -> None:
    """The piece is no more than a large bite, so nothing else hints that some was left."""
    s.camera = Camera(s.rng, distance_m=0.58)
    plate = s.lay()
    s.serve(plate, menu.RICE, 90, RICE_M)
    wing = s.serve(plate, menu.DRUMSTICK, 28, (0.02, -0.055), yaw_deg=0)
    s.eat_from_hand(wing, bites=1, ml=19, scrap=menu.BONE, onto=s.bare_table((0.2, 0)))
    s.wait(4)
