"""A dish seen from above, as layers of square cells.

A dish's frame has z up and its origin on the table under the dish's centre. Every layer is a
square array centred on that origin, indexed [y, x].
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...stream.frame import STEREO, DepthErrors, Frame, Pinhole, Pose
from ..scales import CLEAR_M

CELL_M = 0.002
CELL_ML_PER_M = CELL_M**2 * 1e6  # the volume of one cell, for each metre of height
LOWEST_M, HIGHEST_M = -0.03, 0.25  # a point outside these is not on a dish
TALLEST_FOOD_M = 0.14


@dataclass(frozen=True)
class View:
    """One depth picture of a dish. It holds what heights cannot: overhangs and empty space."""

    depth_m: np.ndarray
    pinhole: Pinhole
    dish_from_camera: Pose


@dataclass(frozen=True)
class Surface:
    height_m: np.ndarray  # float32 above the table; NaN where unseen
    colour: np.ndarray  # float32 RGB, 0 to 255; NaN where unseen

    def patched(self, cells: np.ndarray, other: "Surface") -> "Surface":
        """With these cells as the other has them."""
        height_m = np.where(cells, other.height_m, self.height_m)
        return Surface(height_m, np.where(cells[..., None], other.colour, self.colour))


@dataclass(frozen=True)
class Layout:
    """What each cell of a dish is."""

    inside: np.ndarray  # bool: the dish, out to its rim
    floor_m: np.ndarray  # float32: the dish's own surface, also under food; 0 outside
    floor_sd_m: np.ndarray  # float32: its standard error, taken as shared by neighbouring cells
    food: np.ndarray  # int32: a food's id, or 0
    clutter: np.ndarray  # bool: stands above the floor and is not food, such as cutlery

    @property
    def guessed(self) -> np.ndarray:
        """Where the floor is too unsure to tell thin food from a bare dish."""
        return self.floor_sd_m > CELL_M


@dataclass(frozen=True)
class Snapshot:
    """All that is known of a dish at one moment."""

    surface: Surface
    layout: Layout
    views: tuple[View, ...]  # the newest first; more than one only from different directions
    noise_m: float  # the standard deviation of a cell's height
    errors: DepthErrors = STEREO
    earlier: tuple[View, ...] = ()  # from before the last change: what they show empty still is

    def rough_ml(self, cells: np.ndarray) -> float:
        """The space under the seen top of these cells."""
        above_m = self.surface.height_m - self.layout.floor_m
        return float(np.nansum(above_m[cells])) * CELL_ML_PER_M


def cell_centres_m(cells: int) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of every cell in a layer that is `cells` wide."""
    axis = (np.arange(cells) - (cells - 1) / 2) * CELL_M
    x, y = np.meshgrid(axis, axis)
    return x, y


def window(pinhole: Pinhole, dish_from_camera: Pose, cells: int) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the pixels that can see the space above the cells."""
    pixels_from_dish = pinhole.matrix @ np.linalg.inv(dish_from_camera)[:3]
    return _window(pixels_from_dish, cells * CELL_M / 2, pinhole.width, pinhole.height)


@njit(cache=True)
def _window(view: np.ndarray, half_m: float, width: int, height: int) -> tuple[int, int, int, int]:
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    nearest_m, furthest_m = np.inf, -np.inf
    for x in -half_m, half_m:
        for y in -half_m, half_m:
            for z in 0.0, HIGHEST_M / 2:
                u, v, range_m = [row[0] * x + row[1] * y + row[2] * z + row[3] for row in view]
                nearest_m, furthest_m = min(nearest_m, range_m), max(furthest_m, range_m)
                u, v = u / max(range_m, CELL_M), v / max(range_m, CELL_M)
                left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
    if nearest_m < CELL_M:
        return (0, 0, width, height) if furthest_m > 0 else (0, 0, 0, 0)
    left, right = min(max(left, 0), width), min(max(right + 1, 0), width)
    top, bottom = min(max(top, 0), height), min(max(bottom + 1, 0), height)
    return int(left), int(top), int(right), int(bottom)


def look(frame: Frame, dish_from_camera: Pose, cells: int) -> Surface:
    """The top surface that one frame shows."""
    points = Points(frame, dish_from_camera, cells)
    return Surface(top_m := points.top_m(), points.colour_at(top_m))


class Points:
    """A frame's pixels, each in the cell that it lies over."""

    def __init__(self, frame: Frame, dish_from_camera: Pose, cells: int) -> None:
        self._colour, self._cells = frame.colour, cells
        self._box = window(frame.pinhole, dish_from_camera, cells)
        lens, pose = frame.pinhole.parameters, dish_from_camera.astype(np.float32)
        self._cell_at, self._z_at = _locate(frame.depth_m, lens, pose, self._box, cells)

    def top_m(self, ceiling_m: np.ndarray | None = None) -> np.ndarray:
        """The mean height of each cell's highest points, or of the highest under a ceiling."""
        flat_m = None if ceiling_m is None else ceiling_m.ravel()
        height_m = _tops(self._cell_at.ravel(), self._z_at.ravel(), self._cells, flat_m)
        _close_gaps(height_m)
        return height_m

    def colour_at(self, height_m: np.ndarray) -> np.ndarray:
        return _colours(self._cell_at, self._z_at, self._colour, *self._box[:2], height_m)


@njit(cache=True, nogil=True, fastmath=True)
def _locate(
    depth_m: np.ndarray,
    lens: tuple[float, float, float, float],
    pose: np.ndarray,
    box: tuple[int, int, int, int],
    cells: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's cell, as a flat index or -1, and its height. No branches: it is vectorised."""
    fx, fy, cx, cy = lens
    left, top, right, bottom = box
    cell_at = np.empty((bottom - top, right - left), np.int32)
    z_at = np.empty((bottom - top, right - left), np.float32)
    across = ((np.arange(left, right) - cx) / fx).astype(np.float32)
    scale, size = np.float32(1 / CELL_M), np.float32(cells)
    xa, ya, za = pose[0, 0] * scale, pose[1, 0] * scale, pose[2, 0]
    x0, y0, z0 = pose[0, 3] * scale + size / 2, pose[1, 3] * scale + size / 2, pose[2, 3]
    for v in range(top, bottom):
        down = np.float32((v - cy) / fy)
        xb, yb = (pose[0, 1] * down + pose[0, 2]) * scale, (pose[1, 1] * down + pose[1, 2]) * scale
        zb = pose[2, 1] * down + pose[2, 2]
        depths, row_cells, row_z = depth_m[v, left:right], cell_at[v - top], z_at[v - top]
        for u in range(right - left):
            d, a = depths[u], across[u]
            x, y = d * (xa * a + xb) + np.float32(x0), d * (ya * a + yb) + np.float32(y0)
            z = d * (za * a + zb) + z0
            on_dish = (d > 0) & (x >= 0) & (y >= 0) & (x < size) & (y < size)
            on_dish &= (z > np.float32(LOWEST_M)) & (z < np.float32(HIGHEST_M))
            row_cells[u], row_z[u] = np.int32(y) * cells + np.int32(x) if on_dish else -1, z
    return cell_at, z_at


@njit(cache=True, nogil=True, error_model="numpy")
def _tops(
    cell_at: np.ndarray, z_at: np.ndarray, cells: int, ceiling_m: np.ndarray | None
) -> np.ndarray:
    """Points that are clearly below a cell's highest are a side wall, or under an overhang."""
    highest = np.full(cells * cells, LOWEST_M, np.float32)
    for pixel in range(len(cell_at)):
        cell, z = np.uint32(cell_at[pixel]), z_at[pixel]
        if cell_at[pixel] >= 0 and (ceiling_m is None or z <= ceiling_m[cell]):
            highest[cell] = max(highest[cell], z)
    total, count = np.zeros(cells * cells, np.float32), np.zeros(cells * cells, np.float32)
    for pixel in range(len(cell_at)):
        cell, z = np.uint32(cell_at[pixel]), z_at[pixel]
        if cell_at[pixel] >= 0 and highest[cell] - np.float32(CLEAR_M) < z <= highest[cell]:
            total[cell] += z
            count[cell] += np.float32(1)
    return (total / count).reshape(cells, cells)


@njit(cache=True, nogil=True, error_model="numpy")
def _colours(
    cell_at: np.ndarray,
    z_at: np.ndarray,
    colour: np.ndarray,
    left: int,
    top: int,
    height_m: np.ndarray,
) -> np.ndarray:
    """The mean of the points at each cell's height. A closed gap takes that beside it."""
    cells, flat_m = len(height_m), height_m.ravel()
    sums = np.zeros((cells * cells, 4), np.int32)  # red, green, blue and the count
    for v in range(cell_at.shape[0]):
        row = colour[top + v, left:]
        for u in range(cell_at.shape[1]):
            cell = np.uint32(cell_at[v, u])
            if cell_at[v, u] >= 0 and abs(z_at[v, u] - flat_m[cell]) < np.float32(CLEAR_M):
                for channel in range(3):
                    sums[cell, channel] += row[u, channel]
                sums[cell, 3] += 1
    mean = np.empty((cells * cells, 3), np.float32)
    for cell in range(cells * cells):
        source = cell
        if not sums[cell, 3] and flat_m[cell] > LOWEST_M:
            level = sums[cell + 1, 3] > 0 and abs(flat_m[cell + 1] - flat_m[cell]) < CLEAR_M
            source += 1 if level else cells
        for channel in range(3):
            mean[cell, channel] = np.float32(sums[source, channel]) / np.float32(sums[source, 3])
    return mean.reshape(cells, cells, 3)


@njit(cache=True, nogil=True)
def _close_gaps(height_m: np.ndarray) -> None:
    """A far or coarse camera's pixels skip cells. Fill each that is between two of one surface."""
    for i in range(1, len(height_m) - 1):
        for j in range(1, len(height_m) - 1):
            if not np.isnan(height_m[i, j]):
                continue
            for down, right in (1, 0), (0, 1):
                one, other = height_m[i - down, j - right], height_m[i + down, j + right]
                if abs(one - other) < CLEAR_M:
                    height_m[i, j] = (one + other) / 2
                    break
