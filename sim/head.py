"""A head with a nose, lips and a chin, to look for in whatever is saved."""

import numpy as np

from ..stream.frame import Pose
from .materials import SKIN, Material
from .render import Body
from .shapes import Mesh, ellipsoid, place

SKULL_M = (0.075, 0.095, 0.115)  # half of its width, length and height
LIPS, DARK = Material((176, 92, 88)), Material((52, 38, 30), (84, 60, 42))
# Each stands out from the skull: its x and z, how far it spreads in each, and by how much.
RELIEF_M = (
    (0.0, -0.022, 0.010, 0.011, 0.022),  # the tip of the nose
    (0.0, 0.0, 0.007, 0.018, 0.011),  # its bridge
    (0.0, -0.058, 0.020, 0.009, 0.010),  # the mouth
    (0.0, -0.095, 0.020, 0.013, 0.030),  # the chin
    (0.0, 0.035, 0.045, 0.008, 0.005),  # the brow
    (-0.031, 0.015, 0.014, 0.010, -0.009),  # the sockets of the eyes
    (0.031, 0.015, 0.014, 0.010, -0.009),
)


def head_pose(
    centre_m: tuple[float, float, float], bow_deg: float = 0, turn_deg: float = 0
) -> Pose:
    """Upright, it faces +y, as the diner does. Bowed by 90 degrees, it faces the table."""
    bowed = place(*centre_m, np.radians(90 + turn_deg), np.radians(bow_deg))
    return bowed @ place(yaw=-np.pi / 2)


def head(world_from_head: Pose, skin: Material = SKIN, size: float = 1.0) -> list[Body]:
    """Its parts, and last its neck. A small child's has a size of 0.85."""
    skull = ellipsoid(SKULL_M, points=120)
    x, y, z = skull.vertices_m.T
    relief_m = sum(
        out * np.exp(-(((x - at_x) / wide) ** 2 + ((z - at_z) / high) ** 2) / 2)
        for at_x, at_z, wide, high, out in RELIEF_M
    )
    forward_m = relief_m * np.clip(y / 0.03, 0, 1)
    parts = [
        (Mesh(np.column_stack([x, y + forward_m, z]), skull.faces), skin),
        (ellipsoid((0.022, 0.008, 0.007)).moved(place(0, 0.088, -0.058)), LIPS),
        *(
            (ellipsoid((0.012, 0.006, 0.006)).moved(place(x, 0.076, 0.015)), DARK)
            for x in (-0.031, 0.031)
        ),
    ]
    neck = ellipsoid((0.046, 0.046, 0.08)).moved(place(0, -0.03, -0.11))
    bodies = [Body(mesh.scaled(size), look, world_from_head, "head") for mesh, look in parts]
    return [*bodies, Body(neck.scaled(size), skin, world_from_head, "neck")]
