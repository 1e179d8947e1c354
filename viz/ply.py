"""The map and the completed foods as PLY files, in metres, in the trajectory's world."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..completion.mesh import closed_mesh
from ..intake.update import DishState
from ..stream.frame import transform
from .geometry import seen_points, shown_shape
from .palette import food_colour


def write_ply(folder: Path, served: dict[int, DishState], last: Iterable[DishState]) -> None:
    """`served` holds, by food id, the dish as it was when that food was first measured."""
    import open3d as o3d

    folder.mkdir(exist_ok=True)
    vectors = o3d.utility.Vector3dVector
    cloud, written = o3d.geometry.PointCloud(), []
    shapes = [(f"food-{food_id}-served", food_id, dish) for food_id, dish in served.items()]
    for dish in last:
        points_m, colours = seen_points(dish.snapshot)
        cloud.points.extend(vectors(transform(dish.world_from_dish, points_m.astype(float))))
        cloud.colors.extend(vectors(colours / 255))
        shapes += [(f"food-{food_id}-left", food_id, dish) for food_id in dish.shapes]
    if cloud.has_points():
        written.append(o3d.io.write_point_cloud(folder / "map.ply", cloud))
    for name, food_id, dish in shapes:
        vertices_m, faces = closed_mesh(shown_shape(dish, food_id))
        if len(faces):
            vertices = vectors(transform(dish.world_from_dish, vertices_m.astype(float)))
            mesh = o3d.geometry.TriangleMesh(vertices, o3d.utility.Vector3iVector(faces))
            mesh.paint_uniform_color(np.array(food_colour(food_id)) / 255)
            written.append(o3d.io.write_triangle_mesh(folder / f"{name}.ply", mesh))
    if not all(written):
        raise OSError(0, "Open3D could not write a PLY file; the disk may be full", str(folder))
