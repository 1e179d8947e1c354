"""A dish's layers as points and shaded triangles."""

import numpy as np

from ..foods.surface import Snapshot, cell_centres_m


def seen_points(snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray]:
    """Each seen cell of the dish, in the dish's frame, and its uint8 RGB."""
    surface, layout = snapshot.surface, snapshot.layout
    seen = (layout.inside | (layout.food > 0)) & np.isfinite(surface.height_m)
    points_m = np.dstack([*cell_centres_m(len(seen)), surface.height_m])[seen]
    return points_m.astype(np.float32), np.nan_to_num(surface.colour[seen]).astype(np.uint8)


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = vertices[faces.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
