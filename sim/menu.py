"""The foods that simulated meals are made of."""

from dataclasses import dataclass

import numpy as np

from .materials import Material
from .portions import Piece


@dataclass(frozen=True)
class Heaped:
    name: str
    material: Material
    lump_m: float = 0.0007


@dataclass(frozen=True)
class Liquid:
    name: str
    material: Material


@dataclass(frozen=True)
class Solid:
    name: str
    material: Material
    length: float = 1.0  # in widths
    girths: tuple[float, ...] = (1.0, 1.0)  # from one end to the other
    bend: float = 0.0
    lumps: tuple[float, float] = (0.04, 2.0)  # their height and wavelength, in radii

    def piece(self, volume_ml: float, rng: np.random.Generator) -> Piece:
        length = self.length * rng.uniform(0.93, 1.07)
        return Piece.grown(volume_ml, length, self.girths, self.bend, self.lumps, rng)


Food = Heaped | Liquid | Solid

RICE = Heaped("rice", Material((250, 212, 104), (214, 158, 56), "grains", 0.0007))
MASH = Heaped("mash", Material((246, 224, 156), (96, 132, 52), "specks", 0.0007), lump_m=0.0003)
PEAS = Heaped(
    "peas", Material((126, 182, 62), (52, 108, 34), "grains", 0.0012, 0.3, wet=True), 0.001
)
BEANS = Heaped(
    "beans", Material((206, 92, 44), (140, 48, 26), "grains", 0.0014, 0.4, wet=True), 0.0008
)
SOUP = Liquid("soup", Material((226, 116, 42), (84, 110, 40), "specks", 0.0009, 0.4, wet=True))
WHITE_RICE = Heaped("white rice", Material((244, 242, 234), (218, 214, 204), "grains", 0.0007))
STEW = Heaped(
    "stew", Material((128, 74, 40), (196, 120, 52), "mottle", 0.0009, 0.5, wet=True), 0.001
)
YOGHURT = Liquid(
    "yoghurt", Material((238, 186, 196), (170, 44, 76), "specks", 0.0012, 0.3, wet=True)
)
PORRIDGE = Liquid("porridge", Material((226, 206, 166), (178, 148, 104), "grains", 0.001))

SAUSAGE = Solid(
    "sausage",
    Material((184, 94, 54), (98, 42, 26), gloss=0.5, wet=True),
    length=4.0,
    bend=0.16,
    lumps=(0.02, 3.0),
)
POTATO = Solid("potato", Material((236, 190, 104), (176, 112, 48), gloss=0.2), length=1.3)
TOMATO = Solid(
    "tomato", Material((222, 44, 28), (200, 60, 24), gloss=0.9, wet=True), lumps=(0.01, 2.0)
)
BROCCOLI = Solid(
    "broccoli",
    Material((92, 152, 56), (34, 88, 34), "grains", 0.0005),
    length=1.15,
    girths=(0.4, 0.35, 0.5, 1.1, 1.1, 1.0),
    lumps=(0.08, 0.7),
)
BREAD = Solid("bread", Material((222, 168, 96), (160, 98, 46), texel_m=0.0015), length=2.0)
DRUMSTICK = Solid(
    "drumstick",
    Material((206, 132, 62), (122, 62, 28), gloss=0.4),
    length=2.4,
    girths=(0.5, 0.33, 0.4, 0.8, 1.0, 1.0),
)
BONE = Solid(
    "bone",
    Material((206, 188, 156), (150, 118, 88)),
    length=4.6,
    girths=(1.2, 0.65, 0.55, 0.55, 0.7, 1.3),
)
BANANA = Solid(
    "banana",
    Material((244, 210, 70), (110, 76, 30), "specks"),
    length=4.2,
    girths=(0.5, 1.0, 1.0, 1.0, 0.6),
    bend=0.25,
    lumps=(0.01, 3.0),
)
PEEL = Solid("peel", BANANA.material, 4.5, (0.4, 0.9, 1.0, 0.7), bend=-0.4, lumps=(0.16, 2.2))

# What a fork or spoon lifts from a heap.
MORSEL = Solid("morsel", RICE.material, length=1.3, lumps=(0.08, 1.2))
