"""A food's outline as a camera that is aimed straight at it would see it, and its inflation."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ...stream.frame import Pinhole

CELLS = 4000  # within an outline: its area is then right to a few parts in a thousand
MOST_SIDE = 400  # cells; scattered crumbs get coarser ones


@dataclass(frozen=True, eq=False)
class Silhouette:
    """Lengths are in units of the distance to the food."""

    aimed_from_camera: np.ndarray  # a rotation
    elevation_rad: float  # of the camera above the table, seen from the food
    inside: np.ndarray  # bool, with a margin
    corner: np.ndarray  # x and y of the first cell's centre
    step: float

    @cached_property
    def points(self) -> np.ndarray:
        """The x and y of each cell inside."""
        return self.corner + self.step * np.argwhere(self.inside)[:, ::-1]

    @cached_property
    def chords(self) -> np.ndarray:
        """The thickness behind each point, if the food is as deep as it is wide.

        The root of Poisson's equation inflates a disc to a ball, and a strip to nearly a tube.
        """

        def second_difference(size: int) -> sparse.dia_array:
            return sparse.dia_array(2 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1))

        kept = np.flatnonzero(self.inside)
        grid = sparse.kronsum(*map(second_difference, self.inside.shape[::-1]), format="csr")
        laplace = sparse.csr_array(grid)[kept][:, kept]
        laplace += sparse.diags_array(laplace.sum(axis=1))  # zero on a cell's edge, not beyond it
        return 4 * self.step * np.sqrt(np.asarray(spsolve(laplace, np.ones(len(kept)))))

    @property
    def area(self) -> float:
        return len(self.points) * self.step**2

    @property
    def inflated_volume(self) -> float:
        return float(self.chords.sum()) * self.step**2


def silhouette_of(mask: np.ndarray, pinhole: Pinhole, up: np.ndarray) -> Silhouette:
    """`up` is the table's normal in the camera's frame. It points up the silhouette, to -y."""
    rays = pinhole.unproject(np.ones(mask.shape, np.float32))[mask].astype(float)
    forward = rays.mean(axis=0) / np.linalg.norm(rays.mean(axis=0))
    right = np.cross(forward, up + np.array([0, -1e-6, 0]))
    right /= np.linalg.norm(right)
    aimed_from_camera = np.array([right, np.cross(forward, right), forward])

    aimed = rays @ aimed_from_camera.T
    flat = aimed[:, :2] / aimed[:, 2:]
    pixel = 1 / pinhole.fx
    step = max(pixel * np.sqrt(len(flat) / CELLS), np.ptp(flat, axis=0).max() / MOST_SIDE)
    margin = pixel + 2 * step
    corner, size = flat.min(axis=0) - margin, (np.ptp(flat, axis=0) + 2 * margin) / step + 1
    aimed_from_cell = np.array([[step, 0, corner[0]], [0, step, corner[1]], [0, 0, 1]])
    share = cv2.warpPerspective(
        mask.astype(np.float32),
        pinhole.matrix @ aimed_from_camera.T @ aimed_from_cell,
        size.astype(int).tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    elevation_rad = float(np.arcsin(np.clip(-forward @ up, -1, 1)))
    return Silhouette(aimed_from_camera, elevation_rad, share >= share.max() / 2, corner, step)
