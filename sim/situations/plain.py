"""Meals in which nothing goes wrong."""

from .. import menu
from ..camera import Camera
from ..script import Script
from .places import PEAS_M, RICE_M, dinner, rice_and_peas


def demo(s: Script) -> None:
    s.camera = Camera(s.rng, bearing_deg=-105, elevation_deg=58, distance_m=0.47)
    plate = s.lay()
    s.cup((0.185, 0.13))
    rice = s.serve(plate, menu.RICE, 125, (-0.036, 0.02))
    broccoli = s.serve(plate, menu.BROCCOLI, 48, (0.036, 0.058), (0.064, 0.018), (0.04, -0.018))
    sausage = s.serve(plate, menu.SAUSAGE, 55, (-0.004, -0.062), yaw_deg=0)
    for food, ml in [(rice, 12), (sausage, 9), (rice, 13), (broccoli, None), (rice, 11)]:
        s.bite(food, ml)
    s.poke(rice)
    for food, ml in [(sausage, 11), (rice, 12), (broccoli, None), (sausage, 10), (rice, 9)]:
        s.bite(food, ml)


def quick(s: Script) -> None:
    _, rice, peas, sausage = dinner(s)
    for food in (rice, sausage, peas):
        s.bite(food)


def late(s: Script) -> None:
    """The diner waits a while before the first bite."""
    _, rice, _ = rice_and_peas(s)
    s.wait(3)
    s.bite(rice)


def empty(s: Script) -> None:
    s.lay()
    s.wait(4.5)


def endless(s: Script) -> None:
    _, rice, peas = rice_and_peas(s)
    while s.now_s < s.length_s - 15:
        food, spot_m, full_ml = (rice, RICE_M, 100) if s.rng.random() < 0.65 else (peas, PEAS_M, 50)
        if food.left_ml < 0.4 * full_ml:
            s.refill(food, 0.6 * full_ml, spot_m)
        else:
            s.bite(food, 9)
        s.wait(s.rng.uniform(1, 8))
