"""A dish's layers as points and shaded triangles."""

from dataclasses import replace

import numpy as np

from ..completion.mesh import VISIBLE_M
from ..completion.shape import Shape
from ..intake.album import people_cells, shown_cells
from ..intake.update import DishState
from ..scene.grid.surface import CELL_M, Snapshot, cell_centres_m


def seen_points(snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray]:
    """Each seen cell that may be saved, in the dish's frame, and its uint8 RGB."""
    surface = snapshot.surface
    seen = shown_cells(snapshot)
    points_m = np.dstack([*cell_centres_m(len(seen)), surface.height_m])[seen]
    return points_m.astype(np.float32), np.nan_to_num(surface.colour[seen]).astype(np.uint8)


def shown_shape(dish: DishState, food_id: int) -> Shape:
    """A food's shape, less any part of a person that was taken for it."""
    shape, hidden = dish.shapes[food_id], people_cells(dish.snapshot)
    return replace(shape, top_m=np.where(hidden, shape.bottom_m, shape.top_m))


def completed_points(shape: Shape, snapshot: Snapshot) -> np.ndarray:
    """The points of a shape's top and bottom that were not seen."""
    x, y = cell_centres_m(len(shape.top_m))
    solid = shape.thickness_m > VISIBLE_M
    unseen = [
        np.dstack([x, y, z_m])[solid & ~(np.abs(z_m - snapshot.surface.height_m) < CELL_M)]
        for z_m in (shape.top_m, shape.bottom_m)
    ]
    return np.vstack(unseen).astype(np.float32)


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = vertices[faces.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
