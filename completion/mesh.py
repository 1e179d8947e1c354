"""A shape as triangles, to show or to save."""

import cv2
import numpy as np

from ..scene.grid.surface import cell_centres_m
from .shape import Shape

VISIBLE_M = 0.0005  # thinner than this is noise, not worth drawing


def closed_mesh(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Vertices in the dish's frame and outward-facing triangles: two sheets sewn at their edge."""
    solid = np.pad(shape.thickness_m > VISIBLE_M, 1)
    top_m, bottom_m = np.pad(shape.top_m, 1), np.pad(shape.bottom_m, 1)
    middle_m = cv2.blur(np.where(solid, (top_m + bottom_m) / 2, 0), (3, 3))
    seam_m = middle_m / cv2.blur(solid.astype(np.float32), (3, 3)).clip(1e-6)
    x, y = cell_centres_m(len(solid))
    sheets = [np.dstack([x, y, np.where(solid, z, seam_m)]) for z in (top_m, bottom_m)]

    cell = np.arange(solid.size).reshape(solid.shape)
    a, b, c, d = cell[:-1, :-1], cell[:-1, 1:], cell[1:, 1:], cell[1:, :-1]
    upper = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    upper = upper[solid.ravel()[upper].any(axis=1)]
    lower = (upper + solid.size * solid.ravel()[upper])[:, ::-1]
    used, faces = np.unique(np.vstack([upper, lower]), return_inverse=True)
    vertices = np.reshape(sheets, (-1, 3))[used]
    return vertices.astype(np.float32), faces.reshape(-1, 3).astype(np.int32)
