"""A dish seen from above, as layers of square cells.

A dish's frame has z up and its origin on the table under the dish's centre. Every layer is a
square array centred on that origin, indexed [y, x].
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ..stream.frame import Frame, Pinhole, Pose, transform

CELL_M = 0.002
CELL_ML_PER_M = CELL_M**2 * 1e6  # the volume of one cell, for each metre of height
LOWEST_M, HIGHEST_M = -0.03, 0.25  # a point outside these is not on a dish
SKIN_M = (
    0.006  # points further than this below a cell's highest are a side wall or under an overhang
)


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


@dataclass(frozen=True)
class Layout:
    """What each cell of a dish is."""

    inside: np.ndarray  # bool: the dish, out to its rim
    floor_m: np.ndarray  # float32: the dish's own surface, also under food; 0 outside
    floor_sd_m: np.ndarray  # float32: its standard error, taken as shared by neighbouring cells
    food: np.ndarray  # int32: a food's id, or 0
    clutter: np.ndarray  # bool: stands above the floor and is not food, such as cutlery


@dataclass(frozen=True)
class Snapshot:
    """All that is known of a dish at one moment."""

    surface: Surface
    layout: Layout
    views: tuple[View, ...]  # the newest first; more than one only from different directions
    noise_m: float  # the standard deviation of a cell's height


def cell_centres_m(cells: int) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of every cell in a layer that is `cells` wide."""
    axis = (np.arange(cells) - (cells - 1) / 2) * CELL_M
    x, y = np.meshgrid(axis, axis)
    return x, y


def window(pinhole: Pinhole, dish_from_camera: Pose, cells: int) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the pixels that can see the space above the cells."""
    half = cells * CELL_M / 2
    box = [(x, y, z) for x in (-half, half) for y in (-half, half) for z in (0, HIGHEST_M / 2)]
    corners = transform(np.linalg.inv(dish_from_camera), np.array(box))
    size = (pinhole.width, pinhole.height)
    if corners[:, 2].min() < CELL_M:
        return (0, 0, *size) if corners[:, 2].max() > 0 else (0, 0, 0, 0)
    pixels = pinhole.project(corners)
    left, top = np.clip(pixels.min(0), 0, size)
    right, bottom = np.clip(pixels.max(0) + 1, 0, size)
    return int(left), int(top), int(right), int(bottom)


def look(frame: Frame, dish_from_camera: Pose, cells: int) -> Surface:
    """The top surface that one frame shows."""
    box = window(frame.pinhole, dish_from_camera, cells)
    layers = _rasterise(
        frame.depth_m, frame.colour, frame.pinhole.parameters, dish_from_camera, box, cells
    )
    return Surface(*layers)


@njit(cache=True, nogil=True)
def _rasterise(
    depth_m: np.ndarray,
    colour: np.ndarray,
    lens: tuple[float, float, float, float],
    pose: np.ndarray,
    box: tuple[int, int, int, int],
    cells: int,
) -> tuple[np.ndarray, np.ndarray]:
    fx, fy, cx, cy = lens
    left, top, right, bottom = box
    cell_at = np.full((bottom - top, right - left), -1, np.int32)
    z_at = np.empty((bottom - top, right - left), np.float32)
    highest = np.full(cells * cells, LOWEST_M, np.float32)
    for v in range(top, bottom):
        for u in range(left, right):
            d = depth_m[v, u]
            a, b = (u - cx) * (1 / fx), (v - cy) * (1 / fy)
            x = (d * (pose[0, 0] * a + pose[0, 1] * b + pose[0, 2]) + pose[0, 3]) * (1 / CELL_M)
            y = (d * (pose[1, 0] * a + pose[1, 1] * b + pose[1, 2]) + pose[1, 3]) * (1 / CELL_M)
            z = d * (pose[2, 0] * a + pose[2, 1] * b + pose[2, 2]) + pose[2, 3]
            if d > 0 and max(abs(x), abs(y)) < cells / 2 and LOWEST_M < z < HIGHEST_M:
                cell = int(y + cells / 2) * cells + int(x + cells / 2)
                cell_at[v - top, u - left], z_at[v - top, u - left] = cell, z
                highest[cell] = max(highest[cell], z)
    sums = np.zeros((cells * cells, 5), np.float32)
    for v in range(top, bottom):
        for u in range(left, right):
            cell, z = cell_at[v - top, u - left], z_at[v - top, u - left]
            if cell >= 0 and z > highest[cell] - SKIN_M:
                for channel in range(3):
                    sums[cell, channel] += colour[v, u, channel]
                sums[cell, 3] += z
                sums[cell, 4] += 1
    height, mean_colour = (
        np.empty(cells * cells, np.float32),
        np.empty((cells * cells, 3), np.float32),
    )
    for cell in range(cells * cells):
        share = 1 / sums[cell, 4] if sums[cell, 4] else np.nan
        height[cell] = sums[cell, 3] * share
        for channel in range(3):
            mean_colour[cell, channel] = sums[cell, channel] * share
    return height.reshape(cells, cells), mean_colour.reshape(cells, cells, 3)
