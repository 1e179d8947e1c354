"""The map and the completed foods as PLY files, in metres, in the trajectory's world."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from trimesh import PointCloud, Trimesh

from ..completion.mesh import closed_mesh
from ..intake.update import DishState
from ..stream.frame import transform
from .geometry import seen_points, shown_shape
from .palette import food_colour


def write_ply(folder: Path, served: dict[int, DishState], last: Iterable[DishState]) -> None:
    """`served` holds, by food id, the dish as it was when that food was first measured."""
    folder.mkdir(exist_ok=True)
    points_m, colours = [], []
    shapes = [(f"food-{food_id}-served", food_id, dish) for food_id, dish in served.items()]
    for dish in last:
        seen_m, seen_colours = seen_points(dish.snapshot)
        points_m.append(transform(dish.world_from_dish, seen_m))
        colours.append(seen_colours.astype(np.uint8))
        shapes += [(f"food-{food_id}-left", food_id, dish) for food_id in dish.shapes]
    if any(map(len, points_m)):
        PointCloud(np.vstack(points_m), np.vstack(colours)).export(folder / "map.ply")
    for name, food_id, dish in shapes:
        vertices_m, faces = closed_mesh(shown_shape(dish, food_id))
        if len(faces):
            vertices_m = transform(dish.world_from_dish, vertices_m)
            mesh = Trimesh(vertices_m, faces, vertex_colors=food_colour(food_id), process=False)
            mesh.export(folder / f"{name}.ply")
