"""The glazes, cloths and plates of food that the situations share."""

from .. import menu
from ..materials import Material
from ..script import Script
from ..setting import Place, Serving

BLUE_GLAZE = Material((96, 136, 170), (84, 122, 158), gloss=0.5)
SLATE = Material((70, 74, 80), (58, 60, 66), gloss=0.3)
GINGHAM = Material((232, 230, 222), (92, 132, 120), "weave", texel_m=0.0016, gloss=0.0)
BEECH = Material((214, 172, 118), (170, 124, 78), "wood", texel_m=0.0008)
RED_CLOTH = Material((196, 34, 40), (164, 26, 34), "weave", 0.0005, gloss=0.0)
RICE_M, PEAS_M = (-0.04, 0.012), (0.05, 0.025)


def rice_and_peas(s: Script, plate: Place | None = None) -> tuple[Place, Serving, Serving]:
    plate = plate or s.lay()
    return plate, s.serve(plate, menu.RICE, 100, RICE_M), s.serve(plate, menu.PEAS, 50, PEAS_M)


def dinner(s: Script) -> tuple[Place, Serving, Serving, Serving]:
    plate, rice, peas = rice_and_peas(s)
    return plate, rice, peas, s.serve(plate, menu.SAUSAGE, 48, (0.008, -0.064), yaw_deg=8)
