"""The foods of a dish as solids, in layers that are twice as fine as a depth camera's."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numba import njit

from ..grid import layers
from ..grid.surface import CELL_M, Layout, Snapshot, Surface

STEP_M = CELL_M / 2  # a pixel is smaller than a cell, and an outline is sharper than depth
ML_PER_M = STEP_M**2 * 1e6
MARGIN_M = 0.03  # of the layers, beyond the dish
OVERHANGING = 0.06  # of its volume: a food with more space under it is in pieces


@dataclass(frozen=True)
class Site:
    """Where food is or may come to be. Its frame has z up, from the table under its middle."""

    radius_m: float
    rim_m: float | None  # the height of its rim, if it has a round one
    floor_m: tuple[float, float]  # what its lowest level is likely to be, and the deviation of that

    @property
    def is_bare_table(self) -> bool:
        return not self.floor_m[0]

    @cached_property
    def axis_m(self) -> np.ndarray:
        steps = 4 * int(np.ceil((self.radius_m + MARGIN_M) / CELL_M))
        return (np.arange(steps) - (steps - 1) / 2) * STEP_M

    @cached_property
    def reach(self) -> np.ndarray:
        """0 in the middle, and 1 at the rim."""
        return np.hypot(*np.meshgrid(self.axis_m, self.axis_m)) / self.radius_m

    def points_m(self, height_m: np.ndarray | float) -> np.ndarray:
        axes = np.broadcast_arrays(self.axis_m, self.axis_m[:, None], height_m)
        return cv2.merge([each.astype(np.float32) for each in axes])


@dataclass(frozen=True, eq=False)
class Solids(Snapshot):
    """A snapshot whose foods need no completion: each fills the space from here to the surface."""

    under_m: np.ndarray | float = 0.0


@dataclass(frozen=True, eq=False)
class Relief:
    """Top and bottom meet at the floor wherever there is no food."""

    site: Site
    floor_m: np.ndarray
    floor_sd_m: np.ndarray
    food: np.ndarray
    bottom_m: np.ndarray
    top_m: np.ndarray
    level_m: float | None = None  # if it is guessed from one view: the level that it was drawn on

    @property
    def drape_m(self) -> np.ndarray:
        """The heights at which a picture shows each cell."""
        return self.top_m if self.level_m is None else np.full_like(self.top_m, self.level_m)

    @property
    def is_guessed(self) -> bool:
        return self.level_m is not None

    @cached_property
    def points_m(self) -> np.ndarray:
        return self.site.points_m(self.drape_m)

    @cached_property
    def pieces(self) -> np.ndarray:
        return np.isin(self.food, [n for n in self.food_ids if self.is_in_pieces(n)])

    @property
    def thickness_m(self) -> np.ndarray:
        return self.top_m - self.bottom_m

    @property
    def food_ids(self) -> list[int]:
        return np.unique(self.food[self.food > 0]).tolist()

    def ml(self, food_id: int) -> float:
        return float(self.thickness_m[self.food == food_id].sum()) * ML_PER_M

    def is_in_pieces(self, food_id: int) -> bool:
        under_ml = (self.bottom_m - self.floor_m)[self.food == food_id].sum() * ML_PER_M
        return bool(under_ml > OVERHANGING * self.ml(food_id))

    def patched(self, cells: np.ndarray, other: "Relief") -> "Relief":
        """With the food on these cells as the other has it."""
        names = "food", "bottom_m", "top_m"
        return replace(
            self,
            **{
                n: np.where(cells, getattr(other, n), getattr(self, n)).astype(
                    getattr(self, n).dtype
                )
                for n in names
            },
        )

    def in_sight(self, eye_m: np.ndarray) -> np.ndarray:
        """The cells that no higher one hides, and that are not too steep to have one colour."""
        if self.is_guessed:
            return np.ones(self.food.shape, bool)
        top_m = np.ascontiguousarray(self.top_m[::2, ::2])
        steep = cv2.morphologyEx(self.top_m, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 6 * STEP_M
        eye = eye_m / (CELL_M, CELL_M, 1) + np.multiply((1, 1, 0), len(top_m) / 2)
        shaded = cv2.dilate(_shaded(top_m, eye), np.ones((2, 2)))
        return ~steep & (shaded.repeat(2, axis=0).repeat(2, axis=1) == 0)

    def snapshot(self, colour: np.ndarray, known: np.ndarray) -> Solids:
        """With the colours of the cells that are `known` to be dish or food."""
        solid = coarse(self.food > 0)
        food = cv2.dilate(self.food.astype(np.uint16), np.ones((2, 2)), anchor=(0, 0))[::2, ::2]
        floor_m, thickness_m = coarse(self.floor_m), coarse(self.thickness_m)
        under_m = floor_m + coarse(self.bottom_m - self.floor_m) / solid.clip(0.25)
        inside = (coarse(self.site.reach) < 1) | (food > 0)
        shown = np.where((coarse(known) > 0.99) | (food > 0), 0, np.nan).astype(np.float32)
        colour = coarse(colour * known[..., None]) / coarse(known).clip(0.25)[..., None]
        surface = Surface(under_m + thickness_m + shown, colour + shown[..., None])
        sd_m, clutter = coarse(self.floor_sd_m), np.zeros_like(inside)
        layout = Layout(inside, floor_m * inside, sd_m * inside, food.astype(np.int32), clutter)
        return Solids(surface, layout, (), STEP_M, under_m=under_m)


def coarse(layer: np.ndarray) -> np.ndarray:
    size = (len(layer) // 2,) * 2
    return cv2.resize(layer.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def wider_than(cells: np.ndarray, width_m: float) -> np.ndarray:
    return layers.wider_than(cells, width_m + STEP_M, STEP_M)


def grown(cells: np.ndarray, radius_m: float) -> np.ndarray:
    return layers.grow(cells, radius_m, STEP_M)


def window_of(cells: np.ndarray, margin_m: float) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(cells.view(np.uint8))
    margin = round(margin_m / STEP_M)
    return np.s_[
        max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin
    ]


@njit(cache=True, nogil=True)
def _shaded(height_m: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """Walk from each cell towards the eye, whose x and y are in cells."""
    shaded, highest_m, cells = np.zeros(height_m.shape, np.uint8), height_m.max(), len(height_m)
    for i, j in np.ndindex(height_m.shape):
        x, y, z = j + 0.5, i + 0.5, height_m[i, j] + 2 * STEP_M
        share = 1 / max(np.hypot(eye[0] - x, eye[1] - y), 1.0)
        dx, dy, dz = (eye[0] - x) * share, (eye[1] - y) * share, max((eye[2] - z) * share, 1e-4)
        while z < highest_m and min(x, y) >= 0 and max(x, y) < cells and not shaded[i, j]:
            shaded[i, j] = height_m[int(y), int(x)] > z
            x, y, z = x + dx, y + dy, z + dz
    return shaded
