"""Trouble with the camera and the light, and cameras that move."""

from collections.abc import Callable
from dataclasses import replace

from ..camera import TURN_S, Camera
from ..script import Script
from .places import (
    BLUE_GLAZE,
    GINGHAM,
    dinner,
    rice_and_peas,
)
from .plain import quick


def _between_two_bites(s: Script, mishap: Callable[[], None]) -> None:
    _, rice, peas = rice_and_peas(s)
    s.bite(rice)
    mishap()
    s.wait(3)
    s.bite(peas)


def knocked(s: Script) -> None:
    _between_two_bites(s, lambda: s.camera.knock(s.now_s))


def covered(s: Script) -> None:
    _between_two_bites(s, lambda: s.camera.cover(s.now_s, s.now_s + 1.5))


def relit(s: Script) -> None:
    _between_two_bites(s, lambda: s.change_light((0.74, 0.64, 0.5), lamp_m=(0.55, -0.2, 1.2)))


def drifting(s: Script) -> None:
    s.sensor = replace(s.sensor, drift_m=0.003, warm_up_s=10)
    _, rice, peas = rice_and_peas(s)
    s.poke(rice)
    s.wait(4)
    s.poke(peas)


def noisy(s: Script) -> None:
    s.sensor = replace(s.sensor, noise_m=0.0025, dropout=0.32, colour_noise=5, fattening_mrad=1.2)
    quick(s)


def glossy(s: Script) -> None:
    """About a third of the plate's pixels have no depth."""
    _, rice, peas = rice_and_peas(s, s.lay(glaze=replace(BLUE_GLAZE, gloss=0.9, scatter=0.27)))
    s.bite(rice)
    s.bite(peas)


def face(s: Script) -> None:
    s.camera = Camera(s.rng, bearing_deg=90, elevation_deg=36, distance_m=0.8)
    s.camera.tilt_up(14)
    _, rice, _ = rice_and_peas(s)
    s.bite(rice)
    s.wait(1)


def orbit(s: Script) -> None:
    s.camera = Camera(s.rng, elevation_deg=60, sway=0.5)
    dinner(s)
    s.camera.carry_round(s.now_s - 1, s.now_s + 17, degrees=360)
    s.wait(17)


def worn(s: Script) -> None:
    s.camera = Camera.on_head(s.rng)
    _between_two_bites(s, lambda: s.camera.glance(s.now_s - 0.5, s.now_s + 2.5))


def glance(s: Script) -> None:
    """The first bite is taken while the camera looks away."""
    s.camera = Camera.on_head(s.rng)
    _, rice, peas = rice_and_peas(s)
    start_s = s.now_s
    s.wait(TURN_S)
    s.bite(rice, 12)
    s.camera.glance(start_s, s.now_s + 0.5)
    s.wait(2.5)
    s.bite(peas)


def worn_messy(s: Script) -> None:
    s.camera, s.table = Camera.on_head(s.rng), GINGHAM
    plate, rice, peas, sausage = dinner(s)
    s.stir(rice, strokes=4)
    s.bite(rice)
    s.cut(sausage, 12)
    s.slide(plate, (0.02, 0.015), turn_deg=-25)
    s.bite(sausage, None)
    s.bite(peas, 8)
