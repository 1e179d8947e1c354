"""Bites that are taken from the hand, or are hard to see."""

from dataclasses import replace

from .. import menu
from ..camera import Camera
from ..script import Script
from ..shapes import BOWL, SIDE_PLATE, TUB
from .places import BLUE_GLAZE, rice_and_peas


def in_hand(s: Script) -> None:
    s.eat_from_hand(s.serve(s.lay(SIDE_PLATE), menu.BREAD, 95), bites=3, ml=39)


def in_hand_seen(s: Script) -> None:
    """The camera sees as high as the mouth."""
    s.camera = Camera(s.rng, bearing_deg=90, elevation_deg=45, distance_m=0.7)
    s.camera.tilt_up(13)
    in_hand(s)


def roll_taken(s: Script) -> None:
    """It is eaten out of sight, and the recording stops half a minute after it was taken."""
    roll = s.serve(s.lay(SIDE_PLATE), menu.BREAD, 105)
    s.finish_from_hand(roll, bites=5, chewing_s=3)
    s.wait(s.bites[0].start_s + 28.5 - s.now_s)


def lifted_bowl(s: Script) -> None:
    bowl = s.lay(BOWL, glaze=BLUE_GLAZE)
    porridge = s.serve(bowl, menu.PORRIDGE, 300)
    s.bite(porridge, 13)
    with s.holding(bowl):
        for _ in range(5):
            s.bite(porridge, 22, rest=False)
    s.wait(2.5)


def lifted_tub(s: Script) -> None:
    soup = s.serve(tub := s.lay(TUB), menu.SOUP, 300)
    with s.holding(tub):
        s.bite(soup, 20, rest=False)
    s.wait(3)


def bowl_kept(s: Script) -> None:
    """The recording stops while the diner still holds the bowl."""
    porridge = s.serve(bowl := s.lay(BOWL, glaze=BLUE_GLAZE), menu.PORRIDGE, 300)
    with s.holding(bowl):
        s.bite(porridge, 20, rest=False)
        s.wait(32)
        s.length_s = s.now_s


def bone(s: Script) -> None:
    s.eat_from_hand(s.serve(s.lay(glaze=BLUE_GLAZE), menu.DRUMSTICK, 70), 3, 57, scrap=menu.BONE)


def peel(s: Script) -> None:
    s.eat_from_hand(s.serve(s.lay(), menu.BANANA, 120), 3, 80, scrap=menu.PEEL)


def soup(s: Script) -> None:
    bowl = s.serve(s.lay(BOWL, glaze=BLUE_GLAZE), menu.SOUP, 280)
    for _ in range(4):
        s.bite(bowl, 11)


def sips(s: Script) -> None:
    bowl = s.serve(s.lay(BOWL, glaze=BLUE_GLAZE), menu.SOUP, 280)
    for _ in range(5):
        s.bite(bowl, 4)


def white(s: Script) -> None:
    rice = s.serve(s.lay(), menu.WHITE_RICE, 120)
    s.bite(rice)
    s.bite(rice)


def wet(s: Script) -> None:
    """Holes come and go in a quarter of the beans' depth."""
    s.sensor = replace(s.sensor, flicker=0.25)
    beans = s.serve(s.lay(), menu.BEANS, 140)
    for _ in range(4):
        s.bite(beans, 12)


def sliced(s: Script) -> None:
    """The second bite moves the cut face by two cells."""
    s.camera = Camera(s.rng, elevation_deg=82)
    bread = s.serve(s.lay(SIDE_PLATE), menu.BREAD, 70, yaw_deg=0)
    s.bite(bread, 18)
    s.bite(bread, 4.5)


def hidden_end(s: Script) -> None:
    """The bite is from the end that points away from the camera."""
    s.camera = Camera(s.rng, bearing_deg=180, elevation_deg=52)
    s.bite(s.serve(s.lay(SIDE_PLATE), menu.BREAD, 60, yaw_deg=0), 12)


def far_slices(s: Script) -> None:
    """Thin slices off the end that points away, behind which the fork is hidden."""
    s.camera = Camera(s.rng, bearing_deg=180, elevation_deg=62)
    bread = s.serve(s.lay(SIDE_PLATE), menu.BREAD, 65, yaw_deg=0)
    for ml in (16, 7, 7):
        s.bite(bread, ml)


def small_bites(s: Script) -> None:
    _, rice, peas = rice_and_peas(s)
    for food in (rice, peas, rice, rice):
        s.bite(food, 2.5)


def hurried(s: Script) -> None:
    plate, rice, _ = rice_and_peas(s)
    s.clock.pace = 0.6
    for _ in range(6):
        s.bite(rice, 8, rest=False)
    s.clock.pace = 1.0
    plate.diner.rest()


def nibbles(s: Script) -> None:
    _, rice, _ = rice_and_peas(s)
    s.clock.pace = 0.5
    for _ in range(10):
        s.bite(rice, 0.6)
