"""Planes among points in a camera's frame: finding the largest, and fitting one that is near."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from .frame import Frame

GUESSES, VOTERS = 256, 800
SEEN_THROUGH_M = (0.015, 0.24)  # points so far behind speak against a plane; a room's floor not
ROUNDS = 6


@dataclass(frozen=True)
class Plane:
    normal: np.ndarray  # towards the camera
    camera_height_m: float

    def heights_m(self, points_m: np.ndarray) -> np.ndarray:
        return points_m @ self.normal + self.camera_height_m

    def refitted(self, points_m: np.ndarray, reach_m: np.ndarray | float) -> "Plane":
        """One round of Tukey's fit to the points within reach. Near points are the surer."""
        misfit = self.heights_m(points_m) / reach_m
        weight = (np.maximum(1 - misfit**2, 0) / points_m[:, 2]) ** 2 + 1e-12
        centre_m = weight @ points_m / weight.sum()
        spread_m = points_m - centre_m
        normal = np.linalg.eigh((spread_m.T * weight) @ spread_m)[1][:, 0]
        height_m = float(-normal @ centre_m)
        return Plane(normal, height_m) if height_m > 0 else Plane(-normal, -height_m)


def sample_points(frame: Frame, step: int) -> tuple[np.ndarray, int]:
    """The points of every `step`th row and column, and how many pixels were tried."""
    return _points(frame.depth_m, frame.pinhole.parameters, max(step, 1))


@njit(cache=True, nogil=True)
def _points(depth_m: np.ndarray, lens: tuple[float, ...], step: int) -> tuple[np.ndarray, int]:
    fx, fy, cx, cy = lens
    points_m, count = np.empty((depth_m[::step, ::step].size, 3)), 0
    for v in range(0, depth_m.shape[0], step):
        for u in range(0, depth_m.shape[1], step):
            d = depth_m[v, u]
            if d > 0:
                points_m[count, 0], points_m[count, 1] = (u - cx) / fx * d, (v - cy) / fy * d
                points_m[count, 2], count = d, count + 1
    return points_m[:count], len(points_m)


def largest_plane(points_m: np.ndarray, thickness_per_m: float, rng: np.random.Generator) -> Plane:
    """Of (n, 3) points. Those on it lie within `thickness_per_m` for each metre of their range."""
    plane = _vote(points_m, thickness_per_m, rng)
    for _ in range(ROUNDS):
        plane = plane.refitted(points_m, 1.5 * thickness_per_m * points_m[:, 2])
    return plane


def _vote(points_m: np.ndarray, thickness_per_m: float, rng: np.random.Generator) -> Plane:
    """The guess with the most points on it and the fewest just behind it: surfaces are opaque."""
    a = points_m[rng.integers(len(points_m), size=GUESSES)]
    others = points_m[rng.integers(len(points_m), size=(8, GUESSES))]
    b, c = np.take_along_axis(others, np.linalg.norm(others - a, axis=2).argsort(0)[:2, :, None], 0)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= -np.sign((normals * a).sum(1, keepdims=True))  # towards the camera
    offsets_m = -(normals * a).sum(1)
    voters_m = points_m[rng.integers(len(points_m), size=VOTERS)]
    above_m = voters_m @ normals.T + offsets_m
    on = np.maximum(1 - (above_m / (thickness_per_m * voters_m[:, 2:])) ** 2, 0)
    behind = (above_m < -SEEN_THROUGH_M[0]) & (above_m > -SEEN_THROUGH_M[1])
    best = np.argmax(np.where(normals.any(1), on.sum(0) - behind.sum(0) / 2, -np.inf))
    return Plane(normals[best], float(offsets_m[best]))
