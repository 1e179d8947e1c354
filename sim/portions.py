"""The shapes that food takes on a dish, and what a fork does to them."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .materials import smooth_noise
from .shapes import Dish, Mesh, heap, loft, lumpy

CELL_M = 0.0016
CELLS = 201
CELL_ML_PER_M = CELL_M**2 * 1e6
X_M, Y_M = np.meshgrid(*[(np.arange(CELLS) - CELLS // 2) * CELL_M] * 2)
SCOOP_PER_M = 45.0  # a scoop's surface rises by this times its radius squared: 15 mm at 18 mm


@dataclass(frozen=True, eq=False)
class Pile:
    """A heap or a liquid, as a thickness over the dish's floor, in the dish's frame."""

    dish: Dish
    window: tuple[slice, slice]  # of the dish's grid; an hour's meal keeps hundreds of piles
    patch_m: np.ndarray

    @classmethod
    def of(cls, dish: Dish, thickness_m: np.ndarray, volume_ml: float | None = None) -> "Pile":
        """From a thickness on the whole grid, scaled to a volume if one is given."""
        if volume_ml is not None:
            thickness_m = thickness_m * (volume_ml / CELL_ML_PER_M / thickness_m.sum())
        left, top, width, height = cv2.boundingRect((thickness_m > 0).astype(np.uint8))
        window = np.s_[top - 1 : top + height + 1, left - 1 : left + width + 1]
        return cls(dish, window, thickness_m[window].astype(np.float32))

    @classmethod
    def mound(
        cls, dish: Dish, volume_ml: float, at_m: ArrayLike, lump_m: float, rng: np.random.Generator
    ) -> "Pile":
        """A dome half as high as its radius, with a ragged outline and lumps of this height."""
        radius_m = np.cbrt(volume_ml * 1e-6)
        x_m, y_m = np.asarray(at_m)
        dome = 1 - ((X_M - x_m) ** 2 + (Y_M - y_m) ** 2) / radius_m**2
        dome = np.maximum(
            dome * (1 + 0.1 * _noise(rng, 7)) + 0.06 * _noise(rng, 5) * (dome > -0.3), 0
        )
        lumps = lump_m * _noise(rng, 1.6) * np.minimum(6 * dome, 1)
        thickness_m = np.maximum(0.6 * radius_m * dome**0.8 + lumps, 0)
        return cls.of(dish, thickness_m * (dish.reach(X_M, Y_M) < 0.97), volume_ml)

    @classmethod
    def liquid(cls, dish: Dish, volume_ml: float) -> "Pile":
        floor_m = dish.floor_m(X_M, Y_M)
        return cls.of(dish, _fill(floor_m, floor_m.max() - floor_m, volume_ml))

    @property
    def volume_ml(self) -> float:
        return float(self.patch_m.sum(dtype=float) * CELL_ML_PER_M)

    @property
    def thickness_m(self) -> np.ndarray:
        whole = np.zeros((CELLS, CELLS))
        whole[self.window] = self.patch_m
        return whole

    @property
    def top_m(self) -> np.ndarray:
        """The (x, y, z) of each cell's top."""
        x, y = X_M[self.window], Y_M[self.window]
        return np.dstack([x, y, self.dish.floor_m(x, y) + self.patch_m])

    def spot(self, rng: np.random.Generator) -> np.ndarray:
        """A point on its top, most likely where it is thick."""
        weights = self.patch_m.ravel().astype(float) ** 2
        return rng.choice(self.top_m.reshape(-1, 3), p=weights / weights.sum())

    def scooped(self, at_m: np.ndarray, volume_ml: float) -> "Pile":
        """What is left when a scoop is sunk at a point until it holds this much."""
        top = self.top_m
        first_cut_m = SCOOP_PER_M * ((top[..., :2] - at_m[:2]) ** 2).sum(-1) - top[..., 2]
        thickness_m = self.thickness_m
        thickness_m[self.window] -= _fill(first_cut_m, self.patch_m, volume_ml)
        return Pile.of(self.dish, thickness_m)

    def plus(self, other: "Pile") -> "Pile":
        return Pile.of(self.dish, self.thickness_m + other.thickness_m)

    def pressed(self, spread_m: float, air: float) -> "Pile":
        flat_m = cv2.GaussianBlur(self.thickness_m, (0, 0), spread_m / CELL_M)
        flat_m = (flat_m - CELL_M).clip(0) * (self.dish.reach(X_M, Y_M) < 0.97)
        return Pile.of(self.dish, flat_m, (1 - air) * self.volume_ml)

    def stirred(self, at_m: np.ndarray, rng: np.random.Generator) -> "Pile":
        """The same volume, dragged about near a point."""
        near = np.exp(-((X_M - at_m[0]) ** 2 + (Y_M - at_m[1]) ** 2) / 0.03**2)
        maps = [each / CELL_M + CELLS // 2 + 2.5 * near * _noise(rng, 8) for each in (X_M, Y_M)]
        dragged = cv2.remap(self.thickness_m, np.dstack(maps).astype(np.float32), np.empty(0), 1)
        return Pile.of(self.dish, dragged * np.exp(0.1 * near * _noise(rng, 4)), self.volume_ml)


@dataclass(frozen=True, eq=False)
class Piece:
    """A solid, as flat rings across its x axis, so that a cut at a ring loses nothing."""

    rings_m: np.ndarray

    @classmethod
    def grown(
        cls,
        volume_ml: float,
        length: float,
        girths: tuple[float, ...],
        bend: float,
        lumps: tuple[float, float],
        rng: np.random.Generator,
    ) -> "Piece":
        """Its length is in widths; `lumps` is their height and their wavelength, both in radii."""
        along = -np.cos(np.linspace(0.08, np.pi - 0.08, 36))[:, None]
        girth = np.interp(along, np.linspace(-1, 1, len(girths)), girths)
        girth = girth * np.sqrt(1 - np.abs(along) ** max(2, 1.6 * length))
        angles = np.linspace(0, 2 * np.pi, 28, endpoint=False)
        x = np.broadcast_to(along * length, (len(along), len(angles)))
        rings = np.dstack([x, girth * np.cos(angles), 0.9 * girth * np.sin(angles)])
        swollen = lumpy(loft(rings), rng, *lumps).vertices_m[:-2].reshape(rings.shape)
        rings = np.dstack(
            [x, swollen[..., 1] + bend * length * (along**2 - 1 / 3), swollen[..., 2]]
        )
        return cls((rings * np.cbrt(volume_ml / loft(rings).volume_ml)).astype(np.float32))

    @property
    def volume_ml(self) -> float:
        return mesh_of(self).volume_ml

    def cut(self, volume_ml: float) -> tuple["Piece", "Piece"]:
        """The rest, and about this much from its +x end."""
        cuts = range(1, len(self.rings_m) - 1)
        ring = min(cuts, key=lambda i: abs(loft(self.rings_m[i:]).volume_ml - volume_ml))
        return Piece(self.rings_m[: ring + 1]), Piece(self.rings_m[ring:])


@lru_cache(maxsize=64)
def mesh_of(shape: Mesh | Pile | Piece) -> Mesh:
    """Built when it is wanted, so that a long meal holds only the meshes in view."""
    if isinstance(shape, Pile):
        x, y = X_M[shape.window], Y_M[shape.window]
        return heap(x, y, shape.dish.floor_m(x, y), shape.patch_m)
    if isinstance(shape, Piece):
        rings = shape.rings_m.astype(float)
        return loft(np.concatenate([rings[:1], rings, rings[-1:]]))  # doubled ends shade flat
    return shape


def _noise(rng: np.random.Generator, sd_cells: float) -> np.ndarray:
    return smooth_noise(rng, (256, 256), sd_cells)[:CELLS, :CELLS]


def _fill(bottom_m: np.ndarray, room_m: np.ndarray, volume_ml: float) -> np.ndarray:
    """How deep each cell is when they are filled to one level, each no deeper than its room."""
    assert volume_ml < room_m.sum() * CELL_ML_PER_M, "there is not that much"
    low, high = bottom_m.min(), (bottom_m + room_m).max()
    for _ in range(32):
        level = (low + high) / 2
        short = np.clip(level - bottom_m, 0, room_m).sum() * CELL_ML_PER_M < volume_ml
        low, high = (level, high) if short else (low, level)
    return np.clip(high - bottom_m, 0, room_m)
