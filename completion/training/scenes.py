"""Random patches of a laden dish, with the true thickness of the food on every cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit
from numpy.random import Generator

from ...scene.grid.surface import CELL_M, cell_centres_m
from ...sim.families import Family, mound, spoon_out
from ...sim.shapes import Dish, Mesh, heap, place

SPARE_CELLS = 16  # food may run this far out of the patch on each side
TILTS = np.mgrid[-1:2, -1:2].reshape(2, -1).T
TILT_COST_M = 0.008  # friction and roundness: a piece does not tip to gain a hair's breadth
FINE = 2  # the truth is sampled this many times along a cell's side


@dataclass(frozen=True)
class Item:
    mesh: Mesh
    food_id: int
    is_heap: bool


class Scene:
    """A square patch about the origin, somewhere on a dish."""

    def __init__(self, cells: int, dish: Dish, dish_at_m: tuple[float, float] = (0, 0)) -> None:
        self.cells, self.dish = cells, dish.mesh.moved(place(*dish_at_m))
        self.x_m, self.y_m = cell_centres_m(cells + 2 * SPARE_CELLS)
        on_dish = self.x_m - dish_at_m[0], self.y_m - dish_at_m[1]
        self.reach = dish.reach(*on_dish)
        self.floor_m = np.where(self.reach < 1, dish.floor_m(*on_dish), 0).astype(np.float32)
        self.top_m = self.floor_m.copy()
        self.bottom_m = np.full_like(self.floor_m, np.inf)
        self.thickness_m = np.zeros_like(self.floor_m)
        self.food = np.zeros(self.floor_m.shape, np.int32)  # whichever is uppermost
        self.is_heap = np.zeros(self.floor_m.shape, bool)
        self.portions: list[Item] = []

    def patch(self, layer: np.ndarray) -> np.ndarray:
        return layer[SPARE_CELLS:-SPARE_CELLS, SPARE_CELLS:-SPARE_CELLS]

    def pour(self, thickness_m: np.ndarray, food_id: int) -> None:
        """Add a heap wherever the dish is still bare."""
        room = (self.reach < 0.96) & (self.food == 0) & (thickness_m > 1e-4)
        thickness_m = np.pad((thickness_m * room)[1:-1, 1:-1], 1)
        if thickness_m.any():
            portion = Item(heap(self.x_m, self.y_m, self.floor_m, thickness_m), food_id, True)
            self._add(portion, self.floor_m + thickness_m, self.floor_m, thickness_m)

    def drop(self, mesh: Mesh, food_id: int, may_climb_m: float = np.inf) -> bool:
        """Lower a piece until it touches, unless it would lie off the dish or too high on food."""
        top_m, bottom_m, thickness_m = columns(mesh, len(self.food))
        under = thickness_m > 0
        if not under.any() or self.reach[under].max() > 1:
            return False
        x_m, y_m, weights = self.x_m[under], self.y_m[under], thickness_m[under]
        centre_m = np.array([np.average(each, weights=weights) for each in (x_m, y_m)])
        spots_m = np.column_stack([x_m, y_m]) - centre_m
        lift_m, slope = _rest(spots_m, (self.top_m - bottom_m)[under])
        if lift_m - _rest(spots_m, (self.floor_m - bottom_m)[under])[0] > may_climb_m:
            return False
        # A shear stands in for the tilt: it keeps every column's thickness.
        shear = place(z=float(lift_m - centre_m @ slope))
        shear[2, :2] = slope
        raised_m = shear[2, 3] + slope[0] * self.x_m + slope[1] * self.y_m
        portion = Item(mesh.moved(shear), food_id, False)
        self._add(portion, top_m + raised_m, bottom_m + raised_m, thickness_m)
        return True

    def _add(
        self, portion: Item, top_m: np.ndarray, bottom_m: np.ndarray, thickness_m: np.ndarray
    ) -> None:
        under = thickness_m > 0
        self.portions.append(portion)
        self.thickness_m += thickness_m
        self.top_m[under] = top_m[under]
        self.bottom_m[under] = np.minimum(self.bottom_m, bottom_m)[under]
        self.food[under], self.is_heap[under] = portion.food_id, portion.is_heap


def _rest(spots_m: np.ndarray, needed_m: np.ndarray) -> tuple[float, np.ndarray]:
    """The lift and slope that clear every spot and leave the centre of mass lowest."""
    lift_m, slope = 0.0, np.zeros(2)
    for stride in (0.25, 0.25, 0.12, 0.06, 0.02):
        slopes = slope + stride * TILTS
        lifts_m = (needed_m - slopes @ spots_m.T).max(axis=1)
        best = (lifts_m + TILT_COST_M * (slopes**2).sum(axis=1)).argmin()
        lift_m, slope = float(lifts_m[best]), slopes[best]
    return lift_m, slope


def random_scene(rng: Generator, cells: int, families: Sequence[Family]) -> Scene:
    """Soup, or up to three heaps and groups of pieces that may touch, lean and pile."""
    half_m = cells * CELL_M / 2
    if rng.random() < 0.12:
        bowl = Dish(half_m * rng.uniform(0.9, 1.3), rng.uniform(0.025, 0.06), 0.35, 1.0)
        scene = Scene(cells, bowl)
    else:
        radius_m, floor_share = rng.uniform(0.11, 0.15), rng.uniform(0.55, 0.8)
        wall_share, squareness = min(rng.uniform(0.85, 1.1), 1), max(rng.uniform(-3, 5), 2)
        plate = Dish(
            radius_m, rng.uniform(0.008, 0.025), floor_share, wall_share, 0.006, 1, squareness
        )
        bowl, scene = None, Scene(cells, plate, tuple(rng.normal(0, 0.02, 2)))
    if bowl and rng.random() < 0.5:
        scene.pour(bowl.base_m + bowl.depth_m * rng.uniform(0.05, 0.9) - scene.floor_m, 1)
        return scene

    foods = rng.choice([1, 2, 3], p=[0.25, 0.35, 0.4])
    heaps = rng.binomial(foods, 0.33)
    angles = rng.uniform(0, 2 * np.pi) + np.arange(foods) * 2 * np.pi / foods
    spots_m = 0.45 * half_m * (foods > 1) * np.column_stack([np.cos(angles), np.sin(angles)])
    spots_m += rng.normal(0, 0.1 * half_m, spots_m.shape)
    _serve_heaps(rng, scene, spots_m[:heaps], half_m)
    for index in range(heaps, foods):
        family = families[int(rng.integers(len(families)))]
        _serve_pieces(rng, scene, spots_m[index], family, index + 1)
    return scene if scene.patch(scene.food).any() else random_scene(rng, cells, families)


def _serve_heaps(rng: Generator, scene: Scene, spots_m: np.ndarray, half_m: float) -> None:
    grids = [(scene.x_m - x, scene.y_m - y) for x, y in spots_m]
    mounds = [mound(rng, *grid, min(half_m * rng.uniform(0.3, 0.9), 0.07)) for grid in grids]
    for index, (grid, thickness_m) in enumerate(zip(grids, mounds, strict=True)):
        thickness_m = thickness_m * (np.argmax(mounds, axis=0) == index)
        spoonfuls = rng.integers(1, 2 + thickness_m.sum() * 0.5) * (rng.random() < 0.65)
        scene.pour(spoon_out(rng, *grid, thickness_m, min(spoonfuls, 14)), index + 1)


def _serve_pieces(
    rng: Generator, scene: Scene, spot_m: np.ndarray, family: Family, food_id: int
) -> None:
    mesh = family(rng)
    count = rng.integers(1, int(2 + min(90 / mesh.volume_ml, 6)))
    piled = rng.random() < 0.15
    for _ in range(count):
        piece = mesh.scaled(rng.uniform(0.88, 1.12, 3) if count > 1 else 1)
        for attempt in range(5):
            x, y = spot_m + rng.normal(0, 0.004 + 0.005 * attempt + 0.002 * count, 2)
            x, y = np.clip((x, y), -0.4 * scene.cells * CELL_M, 0.4 * scene.cells * CELL_M)
            pose = place(x, y, 0, rng.uniform(0, 2 * np.pi), rng.normal(0, 0.05))
            if scene.drop(piece.moved(pose), food_id, 0.02 if piled else 0.002):
                break


def columns(mesh: Mesh, cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The top, the bottom and the mean thickness of a closed mesh over each cell."""
    points = mesh.vertices_m * (FINE / CELL_M, FINE / CELL_M, 1)
    points[:, :2] += (cells * FINE - 1) / 2 + np.array([1e-4, 3e-4])  # off any shared edge
    sums = _pierce(points, mesh.faces, cells * FINE)
    means = cv2.resize(sums, (cells, cells), interpolation=cv2.INTER_AREA)
    thickness_m, moment_m2, covered = np.moveaxis(means, 2, 0)
    middle_m, half_m = moment_m2 / thickness_m.clip(1e-9), thickness_m / covered.clip(1e-9) / 2
    return middle_m + half_m, middle_m - half_m, np.where(thickness_m > 1e-6, thickness_m, 0)


@njit(cache=True, nogil=True)
def _pierce(points: np.ndarray, faces: np.ndarray, side: int) -> np.ndarray:
    """For each vertical ray, its length in the mesh, that length's moment, and 1 if it hits."""
    sums = np.zeros((side, side, 3), np.float32)
    for face in range(len(faces)):
        a, b, c = points[faces[face, 0]], points[faces[face, 1]], points[faces[face, 2]]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        if abs(area) < 1e-12:
            continue
        left, right = int(np.ceil(min(a[0], b[0], c[0]))), int(max(a[0], b[0], c[0]))
        low, high = int(np.ceil(min(a[1], b[1], c[1]))), int(max(a[1], b[1], c[1]))
        for y in range(max(low, 0), min(high + 1, side)):
            for x in range(max(left, 0), min(right + 1, side)):
                p = ((b[0] - x) * (c[1] - y) - (b[1] - y) * (c[0] - x)) / area
                q = ((c[0] - x) * (a[1] - y) - (c[1] - y) * (a[0] - x)) / area
                if min(p, q, 1 - p - q) >= 0:
                    z = p * a[2] + q * b[2] + (1 - p - q) * c[2]
                    sums[y, x, 0] += np.sign(area) * z
                    sums[y, x, 1] += np.sign(area) * z * z / 2
                    sums[y, x, 2] = 1
    return sums
