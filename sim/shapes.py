"""Closed triangle meshes with exact volumes, and poses to place them by. Metres, z up."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..stream.frame import Pose, transform


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices_m: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3), anticlockwise from outside: the other side is not drawn

    @cached_property
    def volume_ml(self) -> float:
        return float(self._tetrahedra_m3.sum() * 1e6)

    @cached_property
    def centre_m(self) -> np.ndarray:
        """The centre of mass."""
        centres = self.vertices_m[self.faces].sum(1) / 4
        return np.average(centres, axis=0, weights=self._tetrahedra_m3)

    @cached_property
    def normals(self) -> np.ndarray:
        """A unit normal for each vertex: the mean over its faces, by area."""
        a, b, c = (self.vertices_m[corner] for corner in self.faces.T)
        weights = np.repeat(np.cross(b - a, c - a), 3, axis=0).T
        sums = [np.bincount(self.faces.ravel(), each, len(self.vertices_m)) for each in weights]
        return unit(np.column_stack(sums))

    @cached_property
    def _tetrahedra_m3(self) -> np.ndarray:
        a, b, c = (self.vertices_m[corner].astype(float) for corner in self.faces.T)
        return (a * np.cross(b, c)).sum(1) / 6

    def moved(self, new_from_old: Pose) -> "Mesh":
        return Mesh(transform(new_from_old, self.vertices_m), self.faces)

    def scaled(self, factors: ArrayLike) -> "Mesh":
        return Mesh(self.vertices_m * np.asarray(factors), self.faces)

    def with_volume(self, volume_ml: float) -> "Mesh":
        return self.scaled(np.cbrt(volume_ml / self.volume_ml))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)


def place(x: float = 0, y: float = 0, z: float = 0, yaw: float = 0, pitch: float = 0) -> Pose:
    """Pitch about y (x dips), then yaw about z, both in radians, then shift."""
    c, s, level, dip = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    rows = (c * level, -s, c * dip, x), (s * level, c, s * dip, y), (-dip, 0, level, z)
    return np.array([*rows, (0, 0, 0, 1)], float)


def look_at(eye_m: ArrayLike, target_m: ArrayLike, roll: float = 0.0) -> Pose:
    """World from camera, for an upright camera. Looking straight down, +y is up the picture."""
    forward = unit(np.subtract(target_m, eye_m, dtype=float))
    level = unit(np.cross(forward, (0, 1e-9, 1)))
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, np.asarray(eye_m)])
    return pose


def join(*meshes: Mesh) -> Mesh:
    """One mesh of several. Where they overlap, the volume is counted twice."""
    starts = np.cumsum([0] + [len(mesh.vertices_m) for mesh in meshes])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.vstack([mesh.vertices_m for mesh in meshes]), np.vstack(faces))


def loft(rings_m: np.ndarray) -> Mesh:
    """A skin over rings, given as (rings, points, 3), with both ends capped."""
    rings, points = rings_m.shape[:2]
    here = np.arange(rings * points).reshape(rings, points)
    after = np.roll(here, -1, axis=1)
    first, last = np.full(points, here.size), np.full(points, here.size + 1)
    triangles = [
        (here[:-1], after[:-1], after[1:]),
        (here[:-1], after[1:], here[1:]),
        (first, after[0], here[0]),
        (last, here[-1], after[-1]),
    ]
    faces = np.vstack([np.stack(each, axis=-1).reshape(-1, 3) for each in triangles])
    mesh = Mesh(np.vstack([rings_m.reshape(-1, 3), rings_m[0].mean(0), rings_m[-1].mean(0)]), faces)
    return mesh if mesh.volume_ml > 0 else Mesh(mesh.vertices_m, faces[:, ::-1].copy())


def revolve(
    radii_m: ArrayLike, heights_m: ArrayLike, squareness: float = 2.0, points: int = 32
) -> Mesh:
    """A profile swept round z, along |x|^n + |y|^n = r^n with n the squareness."""
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    outline = np.column_stack([np.cos(angles), np.sin(angles)])
    outline /= np.linalg.norm(outline, squareness, axis=1, keepdims=True)
    xy = np.multiply.outer(np.asarray(radii_m), outline)
    return loft(np.dstack([xy, np.repeat(np.asarray(heights_m)[:, None], points, axis=1)]))


def ellipsoid(radii_m: ArrayLike, squareness: float = 2.0, points: int = 24) -> Mesh:
    """A superellipsoid about the origin; it nears a box as the squareness grows."""
    angles = np.linspace(0, np.pi, points // 2 + 2)[1:-1]
    ball = revolve(np.sin(angles), -np.cos(angles), points=points)
    reach = np.linalg.norm(ball.vertices_m, squareness, axis=1, keepdims=True)
    return Mesh(ball.vertices_m / reach, ball.faces).scaled(radii_m)


def lumpy(mesh: Mesh, rng: np.random.Generator, share: float, wavelength_m: float) -> Mesh:
    """The mesh swollen and dented about the origin, by this share of its radius."""
    waves = unit(rng.normal(size=(12, 3))) * 2 * np.pi / wavelength_m
    swell = np.sin(mesh.vertices_m @ waves.T + rng.uniform(0, 2 * np.pi, 12)).sum(1) / np.sqrt(6)
    return Mesh(mesh.vertices_m * (1 + share * swell[:, None]), mesh.faces)


def tube(path_m: ArrayLike, radii_m: ArrayLike, flatness: float = 1.0, points: int = 16) -> Mesh:
    """A tube along a path that is nowhere vertical. Its height is `flatness` times its width."""
    path = np.asarray(path_m, float)
    along = unit(np.gradient(path, axis=0))
    side = unit(np.cross(along, (0, 1e-9, 1)))
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)[:, None]
    up = np.cross(side, along) * flatness
    outline = side[:, None] * np.cos(angles) + up[:, None] * np.sin(angles)
    return loft(path[:, None] + outline * np.reshape(radii_m, (-1, 1, 1)))


def box(size_m: ArrayLike) -> Mesh:
    """A box about the origin. Its sides share no vertices, so its edges are shaded sharp."""
    side = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) / 2
    sides = [np.roll(each, axis, axis=1) for axis in range(3) for each in (side, -side[::-1])]
    return join(*(Mesh(each, np.array([(0, 1, 2), (0, 2, 3)])) for each in sides)).scaled(size_m)


def heap(x_m: np.ndarray, y_m: np.ndarray, floor_m: np.ndarray, thickness_m: np.ndarray) -> Mesh:
    """What lies between a floor and `floor + thickness`, on a regular grid indexed [y, x].

    The thickness must be zero on the grid's border. The volume is its sum times a cell's area.
    """
    full, width = thickness_m > 0, thickness_m.shape[1]
    halves = [((0, 1, width + 1), full[:-1, 1:]), ((0, width + 1, width), full[1:, :-1])]
    triangles = []
    for corners, third in halves:
        row, column = np.nonzero(full[:-1, :-1] | full[1:, 1:] | third)
        triangles.append((row * width + column)[:, None] + corners)
    used, faces = np.unique(np.vstack(triangles), return_inverse=True)
    x, y, floor, thickness = (each.ravel()[used] for each in (x_m, y_m, floor_m, thickness_m))
    top = Mesh(np.column_stack([x, y, floor + thickness]), faces)
    return join(top, Mesh(np.column_stack([x, y, floor]), faces[:, ::-1]))


@dataclass(frozen=True)
class Dish:
    """A plate or bowl standing on z = 0: a flat floor, a wall, then a lip out to the rim."""

    radius_m: float = 0.125  # along x
    depth_m: float = 0.016  # of the floor below the rim
    floor_share: float = 0.62  # of the radius, where the wall starts
    wall_share: float = 0.82  # of the radius, where the lip starts; 1 for none
    base_m: float = 0.006  # the floor's height above the table
    aspect: float = 1.0  # y over x: below 1 for an oval
    squareness: float = 2.0  # 2 is round; 5 is square with round corners
    divided: bool = False  # by a wall along y, which `floor_m` leaves out: keep food clear of it

    def reach(self, x_m: ArrayLike, y_m: ArrayLike) -> np.ndarray:
        """How far out a point is: 0 at the centre and 1 on the rim."""
        n = self.squareness
        return (np.abs(x_m) ** n + (np.abs(y_m) / self.aspect) ** n) ** (1 / n) / self.radius_m

    def floor_m(self, x_m: ArrayLike, y_m: ArrayLike) -> np.ndarray:
        """The height of the upper surface; beyond the rim, that of the rim."""
        reach = np.minimum(self.reach(x_m, y_m), 1)
        wall = np.clip((reach - self.floor_share) / (self.wall_share - self.floor_share), 0, 1)
        if self.wall_share >= 1:
            return self.base_m + self.depth_m * wall**2
        lip = np.maximum(reach - self.wall_share, 0) / (1 - self.wall_share)
        return self.base_m + self.depth_m * (0.8 * wall**2 * (3 - 2 * wall) + 0.2 * lip)

    @cached_property
    def mesh(self) -> Mesh:
        radii = self.radius_m * np.r_[0.9 * self.floor_share, np.linspace(self.floor_share, 1, 20)]
        top = self.floor_m(radii, 0)
        under_radii, under = radii[::-4] + 0.0015, top[::-4] - min(0.004, self.base_m)
        profile = np.r_[radii, under_radii, under_radii[-1]], np.r_[top, under, 0]
        points = 72 if self.squareness == 2 else 128
        whole = revolve(*profile, self.squareness, points).scaled((1, self.aspect, 1))
        if not self.divided:
            return whole
        wall = box((0.008, 1.96 * self.radius_m * self.aspect, self.depth_m))
        return join(whole, wall.moved(place(z=self.base_m + self.depth_m / 2)))


PLATE = Dish()
SIDE_PLATE = Dish(radius_m=0.085, depth_m=0.012)
OVAL_PLATE = Dish(radius_m=0.15, aspect=0.72)
SQUARE_PLATE = Dish(radius_m=0.115, floor_share=0.7, wall_share=1.0, squareness=5.0)
BOWL = Dish(radius_m=0.08, depth_m=0.048, floor_share=0.3, wall_share=1.0)
SOUP_PLATE = Dish(radius_m=0.115, depth_m=0.035, floor_share=0.45, wall_share=0.78)
TUB = Dish(radius_m=0.056, depth_m=0.06, floor_share=0.84, wall_share=1.0, base_m=0.003)
BOARD = Dish(0.15, 0.0, floor_share=0.98, wall_share=1.0, base_m=0.015, aspect=0.72, squareness=10)
TRAY = Dish(0.14, 0.025, 0.88, 1.0, base_m=0.003, aspect=0.68, squareness=8, divided=True)
NO_DISH = Dish(radius_m=0.15, depth_m=0.0, base_m=0.0)  # a patch of the table itself
