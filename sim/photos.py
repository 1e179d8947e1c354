"""A helping beside a coin or a card, as a phone's photos show it."""

from collections.abc import Sequence

import cv2
import numpy as np

from .materials import CHINA, Material
from .render import Body, Picture, cast_shadows, lens, render
from .room import table
from .shapes import PLATE, Dish, Mesh, box, look_at, place, revolve

COIN_MM = 25.0
OAK = Material((186, 142, 98), (160, 116, 78), "wood", texel_m=0.002)
COIN = Body(
    revolve(
        np.array([0.1, 1, 1, 1, 0.98, 0.1]) * COIN_MM / 2000, [0, 0, 0.001, 0.0018, 0.0018, 0.0018]
    ),
    Material((176, 180, 186), (140, 144, 150), texel_m=0.0003),
    place(-0.155, -0.02),
    "coin",
)
CARD = Body(
    box((0.0856, 0.05398, 0.0008)),
    Material((40, 70, 150), (90, 130, 200), "patches"),
    place(-0.17, 0, 0.0004, yaw=1.4),
    "card",
)


def served(foods: Sequence[tuple[Mesh, Material]], dish: Dish = PLATE) -> list[Body]:
    """The foods, each lowered or raised until it rests on the dish, and the dish."""
    bodies = []
    for number, (mesh, look) in enumerate(foods, 1):
        x, y, z = mesh.vertices_m.T
        bodies.append(Body(mesh, look, place(z=(dish.floor_m(x, y) - z).max()), f"food {number}"))
    return [*bodies, Body(dish.mesh, CHINA, label="dish")]


def photograph(
    bodies: Sequence[Body],
    elevation_deg: float,
    bearing_deg: float = -90,
    distance_m: float = 0.38,
    field_deg: float = 63,
    size: tuple[int, int] = (800, 600),
) -> Picture:
    """The default field is that of a 28 mm lens."""
    away = place(yaw=np.radians(bearing_deg), pitch=-np.radians(elevation_deg))[:3, 0]
    target_m = np.array([-0.03, 0, 0.02])
    camera = look_at(target_m + distance_m * away, target_m), lens(*size, field_deg)
    top = table(OAK)
    picture = render([*bodies, Body(top.mesh, OAK, place(y=-0.2), top.label)], *camera)
    cast_shadows(picture, bodies)
    picture.colour[picture.body < 0] = 120, 124, 130  # a wall
    picture.colour[:] = cv2.GaussianBlur(picture.colour, (0, 0), 0.7)
    return picture
