"""Dishes of every kind, that come, move and go."""

from .. import menu
from ..camera import Camera
from ..script import Script
from ..shapes import BOARD, OVAL_PLATE, SIDE_PLATE, SQUARE_PLATE, TRAY, TUB
from .places import BEECH, BLUE_GLAZE, SLATE, rice_and_peas


def arriving(s: Script) -> None:
    plate, rice, _ = rice_and_peas(s)
    s.arrive(plate)
    s.wait(1)
    s.bite(rice)


def slid(s: Script) -> None:
    plate, rice, peas = rice_and_peas(s)
    s.bite(rice)
    s.slide(plate, (-0.04, 0.02), turn_deg=50)
    s.bite(peas)


def lifted(s: Script) -> None:
    plate, rice, _ = rice_and_peas(s)
    s.lift(plate)
    s.bite(rice)


def cleared(s: Script) -> None:
    plate, rice, _ = rice_and_peas(s)
    s.bite(rice)
    s.clear(plate)
    s.wait(2)


def courses(s: Script) -> None:
    starter = s.lay(SIDE_PLATE, glaze=BLUE_GLAZE)
    tomatoes = s.serve(starter, menu.TOMATO, 42, (-0.025, 0.015), (0.025, 0.018), (0, -0.028))
    main, rice, peas = rice_and_peas(s, s.lay(OVAL_PLATE))
    s.bite(tomatoes, None)
    s.clear(starter)
    s.arrive(main)
    s.wait(1)
    s.bite(rice)
    s.bite(peas)


def carried(s: Script) -> None:
    s.camera = Camera(s.rng, distance_m=0.6)
    plate, side = s.lay(at_m=(0.04, 0)), s.lay(SIDE_PLATE, (-0.19, 0), BLUE_GLAZE)
    s.serve(plate, menu.PEAS, 60, (0.04, 0.02))
    potatoes = s.serve(side, menu.POTATO, 56, (-0.024, 0.016), (0.024, -0.016))
    s.carry(potatoes, plate, (-0.04, -0.02))
    s.bite(potatoes, 12)


def two_diners(s: Script) -> None:
    s.camera = Camera(s.rng, bearing_deg=90, elevation_deg=70, distance_m=0.76)
    left = s.lay(at_m=(-0.2, 0), seat_m=-0.23)
    right = s.lay(SQUARE_PLATE, (0.2, 0), SLATE, seat_m=0.23)
    beans, mash = s.serve(left, menu.BEANS, 130), s.serve(right, menu.MASH, 150)
    with s.meanwhile():
        s.bite(beans, 14)
        s.bite(beans, 14)
    s.wait(1.5)
    for _ in range(3):
        s.bite(mash, 14)


def tub(s: Script) -> None:
    yoghurt = s.serve(s.lay(TUB), menu.YOGHURT, 300)
    for _ in range(2):
        s.bite(yoghurt, 14)


def worn_tub(s: Script) -> None:
    s.camera = Camera.on_head(s.rng)
    s.bite(s.serve(s.lay(TUB), menu.YOGHURT, 340), 14)


def board(s: Script) -> None:
    wood = s.lay(BOARD, glaze=BEECH)
    tomatoes = s.serve(wood, menu.TOMATO, 28, (0.03, 0.04), (0.07, 0.02))
    s.bite(s.serve(wood, menu.SAUSAGE, 55, (-0.03, -0.04), yaw_deg=10), 12)
    s.bite(tomatoes, None)


def tray(s: Script) -> None:
    divided = s.lay(TRAY, glaze=BLUE_GLAZE)
    mash, beans = (
        s.serve(divided, menu.MASH, 100, (-0.065, 0)),
        s.serve(divided, menu.BEANS, 70, (0.065, 0)),
    )
    s.bite(mash)
    s.bite(beans)


def cut_off(s: Script) -> None:
    """The picture's edge runs through the side plate and its potatoes."""
    s.camera = Camera(s.rng, bearing_deg=90)
    _, rice, _ = rice_and_peas(s)
    side = s.lay(SIDE_PLATE, (-0.275, 0), BLUE_GLAZE)
    potatoes = s.serve(side, menu.POTATO, 66, (0.035, 0), (-0.015, 0.028), (-0.015, -0.028))
    s.bite(rice)
    s.bite(potatoes, None)
    s.bite(potatoes, None)


def under_way(s: Script) -> None:
    """The fork is in the rice when the recording starts."""
    _, rice, peas = rice_and_peas(s)
    s.clock.now_s = -0.8
    s.bite(rice, 12)
    s.bite(peas)
