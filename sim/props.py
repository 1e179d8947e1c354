"""What is at a table and is not food: cutlery, cups, napkins and people."""

import cv2
import numpy as np

from .materials import SKIN, STEEL, Colour, Material, smooth_noise
from .portions import CELLS, X_M, Y_M
from .render import Body
from .shapes import Mesh, ellipsoid, heap, join, place, revolve, tube, unit
from .timeline import Part


def _strip(x_mm: list[float], half_width_mm: list[float], y_mm: float = 0.0) -> Mesh:
    """A piece of cutlery's steel, along x."""
    x = np.linspace(x_mm[0], x_mm[-1], 24)
    path = np.column_stack([x, np.full_like(x, y_mm), np.full_like(x, 2.0)])
    return tube(path / 1000, np.interp(x, x_mm, half_width_mm) / 1000, flatness=0.2, points=8)


# Each lies along -x with its tip at the origin.
_HANDLE = _strip([-185, -178, -120, -60, -50], [4, 9, 6, 3.5, 4])
_TINES = [_strip([-36, 0], [2.6, 1.2], y_mm) for y_mm in (-9.6, -3.2, 3.2, 9.6)]
FORK = join(_HANDLE, _strip([-56, -44, -34], [4, 12, 12]), *_TINES)
SPOON = join(_HANDLE, ellipsoid((0.028, 0.019, 0.003)).moved(place(-0.028, 0, 0.003)))
KNIFE = _strip([-205, -198, -110, -100, -25, 0], [5, 9, 7, 10, 9, 2])

CUP_HEIGHT_M = 0.09
_CUP = revolve(
    [0.028, 0.03, 0.034, 0.038, 0.037, 0.035, 0.031, 0.028],
    [0, 0.002, 0.03, CUP_HEIGHT_M - 0.002, CUP_HEIGHT_M, CUP_HEIGHT_M - 0.002, 0.03, 0.008],
)


def cup(level_m: float, glass: bool = False) -> tuple[Part, ...]:
    """A drink. Glass and liquid send little of the projector's light back."""
    radius_m = float(np.interp(level_m, (0.03, CUP_HEIGHT_M), (0.031, 0.035)))
    drink = revolve([0.027, radius_m, radius_m], [0.008, level_m, level_m])
    china = Material((72, 118, 150), gloss=0.6)
    wall = Material((196, 200, 200), gloss=1.0, scatter=0.2) if glass else china
    return (_CUP, wall), (drink, Material((92, 52, 28), gloss=0.8, scatter=0.2))


LINEN = Material((244, 242, 238), (176, 196, 222), "weave", 0.0006, gloss=0.0)


def napkin(under_m: np.ndarray, at_m: tuple[float, float], rng: np.random.Generator) -> Mesh:
    """A crumpled cloth, draped over heights given on a dish's grid."""
    tent = cv2.GaussianBlur(cv2.dilate(under_m, np.ones((9, 9))), (0, 0), 3)
    creases = 0.004 * np.abs(smooth_noise(rng, (CELLS, CELLS), 12, 4))
    inside = (np.abs(X_M - at_m[0]) < 0.04) & (np.abs(Y_M - at_m[1]) < 0.05)
    return heap(X_M, Y_M, np.maximum(tent, under_m) + creases, 0.0015 * inside)


ELBOW_M = np.array([-0.37, -0.03, 0.075])
UPPER_ARM = tube([(x, 0, 0) for x in (0, 0.01, 0.99, 1)], 0.044)  # a metre long, to be stretched


def _limb(joints_mm: list[tuple[float, float, float, float]], flatness: float = 1.0) -> Mesh:
    """A smooth tube with round ends, through joints given as x, y, z and radius."""
    joints = np.array(joints_mm) / 1000
    fine = cv2.blur(cv2.resize(joints, (4, 4 * len(joints))), (1, 3))[1:-1]
    angles = np.radians([[30], [60], [85]])
    ends = []
    for end, inner in (fine[:2], fine[:-3:-1]):
        path = end[:3] + unit(end[:3] - inner[:3]) * end[3] * np.sin(angles)
        ends.append(np.hstack([path, end[3] * np.cos(angles)]))
    fine = np.vstack([ends[0][::-1], fine, ends[1]])
    return tube(fine[:, :3], fine[:, 3], flatness, points=12)


def cloth(colour: Colour) -> Material:
    red, green, blue = np.multiply(colour, 0.75)
    return Material(colour, (red, green, blue), "weave", 0.0005, gloss=0.0)


def forearm(sleeve: Material) -> tuple[Part, ...]:
    """A right hand that pinches the origin, with its arm towards -x."""
    hand = join(
        _limb([(-72, 20, 28, 14), (-42, 30, 16, 11), (-18, 20, 8, 9), (-2, 8, 4, 8)]),
        _limb([(-46, 4, 44, 11), (-16, -2, 42, 9.5), (2, -4, 24, 8.5), (10, -4, 8, 7.5)]),
        _limb([(-48, -15, 42, 11), (-16, -22, 36, 9.5), (-2, -20, 16, 8.5), (0, -13, 2, 7.5)]),
        _limb([(-52, -32, 36, 10), (-26, -40, 28, 9), (-18, -36, 12, 8), (-24, -28, 4, 7)]),
        _limb([(-60, -46, 28, 9), (-42, -54, 20, 8), (-37, -50, 10, 7), (-42, -42, 5, 6.5)]),
        ellipsoid((0.046, 0.042, 0.02), 2.5).moved(place(-0.076, -0.016, 0.037)),
        _limb([(-100, -16, 39, 28), (-135, -18, 43, 27), (-210, -22, 54, 33)], flatness=0.75),
    )
    x, y, z = ELBOW_M * 1000
    cuff = _limb([(-215, -22, 54, 37), (-280, -25, 62, 43), (x, y, z, 46)], flatness=0.9)
    return (hand, SKIN), (cuff, sleeve)


def person(x_m: float, shirt: Material) -> list[Body]:
    """A seated diner's torso and head, facing +y, with the mouth 0.31 m above the table."""
    dark, lips = Material((52, 38, 30), (84, 60, 42)), Material((176, 92, 88))
    blobs = [
        ("torso", shirt, (0.2, 0.11, 0.33), (0, -0.43, -0.09)),
        ("head", SKIN, (0.046, 0.046, 0.07), (0, -0.42, 0.26)),
        ("head", SKIN, (0.074, 0.088, 0.108), (0, -0.395, 0.37)),
        ("head", dark, (0.081, 0.09, 0.09), (0, -0.412, 0.405)),
        ("head", SKIN, (0.013, 0.018, 0.024), (0, -0.305, 0.352)),
        ("head", lips, (0.024, 0.01, 0.007), (0, -0.322, 0.312)),
        *(("head", dark, (0.012, 0.007, 0.006), (x, -0.317, 0.382)) for x in (-0.03, 0.03)),
    ]
    return [
        Body(ellipsoid(radii, 2.8 if label == "torso" else 2), look, place(x_m + x, y, z), label)
        for label, look, radii, (x, y, z) in blobs
    ]


def utensil(mesh: Mesh | None, material: Material = STEEL) -> tuple[Part, ...]:
    return ((mesh, material),) if mesh else ()
