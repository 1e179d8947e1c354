"""One food on a dish, rendered from close by and in any light, for the thickness head.

On a whole table the large foods are the sharp ones, and a head would learn that sharp means flat.
"""

import cv2
import numpy as np
from numpy.random import Generator

from ...sim import tableau
from ...sim.families import log_uniform, mound, ripples, settle
from ...sim.portions import X_M, Y_M
from ...sim.render import Body, Picture, cast_shadows, lens, render
from ...sim.room import table
from ...sim.shapes import Dish, Mesh, heap, look_at, place

SIDE_PX, FOOD = 288, f"{tableau.FOOD} 1"


def portrait(rng: Generator) -> Picture:
    dish = tableau.random_dish(rng)
    meshes = _food(rng, dish)
    look = tableau.food_material(rng)
    bodies = [Body(mesh, look, label=FOOD) for mesh in meshes]
    bodies += [Body(dish.mesh, tableau.glaze_material(rng)), table(tableau.food_material(rng))]

    points_m = np.vstack([mesh.vertices_m for mesh in meshes])
    target_m, width_m = points_m.mean(axis=0), 1.8 * np.ptp(points_m, axis=0).max()
    elevation, distance_m = np.radians(min(rng.uniform(45, 105), 89)), rng.uniform(0.2, 0.5)
    eye_m = target_m + distance_m * place(yaw=rng.uniform(0, 7), pitch=-elevation)[:3, 0]
    field_deg = np.degrees(2 * np.arctan(width_m / 2 / distance_m))
    x, y = rng.uniform(-0.9, 0.9, 2)
    camera = look_at(eye_m, target_m, rng.uniform(0, 7)), lens(SIDE_PX, SIDE_PX, field_deg)
    picture = render(bodies, *camera, lamp_m=(x, y, 1.25))
    cast_shadows(picture, bodies[:-1], (x, y, 1.25))
    picture.colour[:] = _in_a_room(rng, picture, width_m / SIDE_PX)
    return picture


def _food(rng: Generator, dish: Dish) -> list[Mesh]:
    """A heap, one piece, or several of a kind."""
    floor_m = dish.floor_m(X_M, Y_M)
    if rng.random() < 0.2:
        thickness_m = mound(rng, X_M, Y_M, dish.radius_m * dish.aspect * rng.uniform(0.3, 0.7))
        return [heap(X_M, Y_M, floor_m, np.pad(thickness_m[1:-1, 1:-1], 1))]
    family, count = (
        tableau.FAMILIES[rng.integers(len(tableau.FAMILIES))],
        rng.choice([1, 1, 1, 1, 3, 6]),
    )
    ml, meshes = log_uniform(rng, 8, 250) / count, []
    start = complex(*rng.normal(0, 0.012, 2))
    for index in range(count):
        mesh = settle(family(rng).with_volume(ml), rng).moved(place(yaw=rng.uniform(0, 7)))
        at = start + np.cbrt(ml * 1e-6) * 0.85 * np.sqrt(index) * np.exp(2.4j * index)
        x, y, z = mesh.vertices_m.T
        meshes.append(
            mesh.moved(place(at.real, at.imag, (dish.floor_m(x + at.real, y + at.imag) - z).max()))
        )
    return meshes


def _in_a_room(rng: Generator, picture: Picture, pixel_m: float) -> np.ndarray:
    """With dark crevices, a second lamp, uneven skin and a camera's noise."""
    depth_m, shape = picture.depth_m, picture.depth_m.shape
    sunk_m = depth_m - cv2.blur(depth_m, (int(rng.integers(15, 60)),) * 2)
    light = 1 - rng.uniform(0, 0.6) * np.tanh(sunk_m.clip(0) / (20 * pixel_m))
    slopes = np.gradient(cv2.GaussianBlur(depth_m, (0, 0), 1.5), pixel_m)
    facing = 1 / np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2)
    lamp = rng.normal(0, 0.5, 2)
    light *= 1 + rng.uniform(0, 0.55) * (
        facing * (1 + lamp[0] * slopes[0] + lamp[1] * slopes[1]) - 1
    )
    blush = sum(
        ripples(rng, shape, cells)[..., None] * rng.uniform(0, share) * rng.uniform(0.2, 1.3, 3)
        for cells, share in ((rng.uniform(30, 90), 0.2), (rng.uniform(2, 9), 0.07))
    )
    rgb = picture.colour * light[..., None] * (1 + blush * picture.mask(FOOD)[..., None])
    return (rgb + rng.uniform(0, 4) * ripples(rng, shape, 1.5)[..., None]).clip(0, 255)
