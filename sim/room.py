"""A table in a room. The world's origin is on the table top; the diner sits towards -y."""

import numpy as np

from .materials import WOOD, Colour, Material
from .render import Body
from .shapes import Mesh, box, heap, place

TABLE_HEIGHT_M = 0.74
TABLE_SIZE_M = (1.4, 0.9)
TABLE_EDGE_M = -0.22  # the y of the diner's edge
ROOM_SIZE_M = (4.6, 4.6, 2.6)


def table(material: Material = WOOD) -> Body:
    """The top alone, in squares small enough for light to vary across it."""
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, 15), np.linspace(0, 1, 10))
    zero = np.zeros_like(x)
    slab = heap(x * TABLE_SIZE_M[0], y * TABLE_SIZE_M[1] + TABLE_EDGE_M, zero - 0.03, zero + 0.03)
    return Body(slab, material, label="table")


def room(rng: np.random.Generator) -> list[Body]:
    """Walls, cupboards and pictures, no two alike, so that every direction can be recognised."""

    def paint(low: int, high: int) -> Colour:
        red, green, blue = rng.uniform(low, high) + rng.uniform(-28, 28, 3)
        return red, green, blue

    bodies = []
    for bearing in np.linspace(0, 2 * np.pi, 14, endpoint=False):
        size = rng.uniform((0.3, 0.45, 0.6), (0.5, 0.75, 1.9))
        pose = place(yaw=bearing) @ place(rng.uniform(1.6, 2), 0, size[2] / 2 - TABLE_HEIGHT_M)
        material = Material(paint(170, 225), paint(35, 100), "patches", rng.uniform(0.005, 0.008))
        # A pattern is fixed to its mesh, so a shifted mesh shows another part of it.
        shift = place(*rng.uniform(0, 4, 3))
        bodies.append(Body(box(size).moved(shift), material, pose @ np.linalg.inv(shift), "room"))
    walls = box(ROOM_SIZE_M)
    plaster = Material((214, 208, 196), (150, 146, 140), "patches", texel_m=0.012)
    pose = place(z=ROOM_SIZE_M[2] / 2 - TABLE_HEIGHT_M)
    return [*bodies, Body(Mesh(walls.vertices_m, walls.faces[:, ::-1]), plaster, pose, "room")]
