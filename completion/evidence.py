"""What the camera has shown of the space around one food, as layers seen from above."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from ..scene.grid.layers import nearest, spikes
from ..scene.grid.surface import CELL_M, Snapshot, cell_centres_m

Window = tuple[slice, slice]

SHADOW_CELLS = 14  # how far a food can go on behind its seen part, at a tilt of 55 degrees
FRINGE_CELLS = 2.5  # how far an outline can fall short of the food on cells that were seen
ALIGN_CELLS = 8  # windows start on the network's coarsest grid, so a bite does not shift it
HEADROOM_M = 0.012  # whatever a view shows further above the map's highest cell is an occluder
BALL_REACH, LOW_GROUND = 0.7, 0.15  # as shares of a summit's height; food is seldom quite round
FILL_ROUNDS = 8  # of smoothing: enough to bridge the hidden wall of a spoon's pit


@dataclass(frozen=True)
class Evidence:
    """A window of a dish. Heights are above the dish's floor."""

    height_m: np.ndarray  # signed where seen; elsewhere bridged, and kept under the ceiling
    summit_m: np.ndarray  # the height of the piece that each cell would belong to
    seen: np.ndarray
    food: np.ndarray  # the layout's ids
    foreign: np.ndarray  # off the dish, or clutter
    floor_m: np.ndarray  # above the table
    ceiling_m: np.ndarray  # empty space was seen down to here; NaN if none was
    gap_m: np.ndarray  # under an overhang, empty space was seen up to here
    floor_hidden: np.ndarray  # 1 where something hides the floor, -1 where it shows, 0 if unknown
    towards_camera: np.ndarray  # the mean of the views' unit vectors: shorter the more they differ
    pixel_m: float  # the width of a pixel on the dish


def owners(snapshot: Snapshot) -> np.ndarray:
    """Which food each cell may hold: its own, or the nearest one if in its shadow or fringe."""
    layout = snapshot.layout
    if not layout.food.any():
        return layout.food
    owner = nearest(layout.food, layout.food > 0)
    cells = cv2.distanceTransform((layout.food == 0).view(np.uint8), cv2.DIST_L2, 5)
    reach = np.where(np.isnan(snapshot.surface.height_m), SHADOW_CELLS, FRINGE_CELLS)
    return np.where((cells == 0) | (cells <= reach) & layout.inside & ~layout.clutter, owner, 0)


def window_around(cells: np.ndarray) -> Window:
    """The window that holds these cells and the shadow that they may cast."""
    left, top, width, height = cv2.boundingRect(cells.astype(np.uint8))

    def span(start: int, length: int) -> slice:
        first = max(start - SHADOW_CELLS, 0) // ALIGN_CELLS * ALIGN_CELLS
        last = -(-(start + length + SHADOW_CELLS) // ALIGN_CELLS) * ALIGN_CELLS
        return slice(first, min(last, len(cells)))

    return span(top, height), span(left, width)


def gather(snapshot: Snapshot, window: Window) -> Evidence:
    layout = snapshot.layout
    floor_m = layout.floor_m[window].astype(np.float32)
    surface_m = snapshot.surface.height_m[window]
    seen = np.isfinite(surface_m) & ~spikes(surface_m)
    surface_m = _bridge(surface_m, seen) if seen.any() else floor_m
    x, y = (np.ascontiguousarray(axis[window]) for axis in cell_centres_m(len(layout.food)))

    highest_m = float(surface_m.max()) + HEADROOM_M
    levels = max(int((highest_m - floor_m.min()) / CELL_M), 2)
    clearance_m = np.full((*seen.shape, levels), -np.inf, np.float32)
    for view in snapshot.views:
        depth_m = np.ascontiguousarray(view.depth_m, np.float32)
        camera_from_dish = np.ascontiguousarray(np.linalg.inv(view.dish_from_camera), np.float64)
        eye_z_m = float(view.dish_from_camera[2, 3])
        camera = (*view.pinhole.parameters, eye_z_m)
        _carve(clearance_m, x, y, floor_m, highest_m, depth_m, camera, camera_from_dish)
    ceiling_m, gap_m = _hidden_span(clearance_m)

    height_m = surface_m - floor_m
    height_m = np.where(seen, height_m, np.fmin(height_m.clip(0), ceiling_m)).astype(np.float32)
    lowest_m = clearance_m[..., 1]  # 3 mm up, clear of the floor's noise
    rays = [v.dish_from_camera[:3, 3] - (x.mean(), y.mean(), 0) for v in snapshot.views]
    pixels_m = [np.linalg.norm(r) / v.pinhole.fx for r, v in zip(rays, snapshot.views, strict=True)]
    return Evidence(
        height_m=height_m,
        summit_m=_summits(height_m),
        seen=seen,
        food=layout.food[window],
        foreign=(~layout.inside | layout.clutter)[window],
        floor_m=floor_m,
        ceiling_m=ceiling_m,
        gap_m=gap_m,
        floor_hidden=np.where(np.isfinite(lowest_m), np.tanh(-lowest_m / (2 * CELL_M)), 0),
        towards_camera=np.mean([r / np.linalg.norm(r) for r in rays] or [(0, 0, 1)], axis=0),
        pixel_m=float(np.mean(pixels_m or [CELL_M / 2])),
    )


def _summits(height_m: np.ndarray) -> np.ndarray:
    """Spread each height as far as a ball that tall would reach, but not across low ground."""
    smooth_m = summit_m = cv2.GaussianBlur(cv2.medianBlur(height_m, 3), (0, 0), 0.8)
    for step in range(int(smooth_m.max() * BALL_REACH / CELL_M)):
        shape = cv2.MORPH_RECT if step % 2 else cv2.MORPH_CROSS  # by turns, nearly a disc
        beside_m = cv2.dilate(summit_m, cv2.getStructuringElement(shape, (3, 3)))
        reached = (beside_m * BALL_REACH > step * CELL_M) & (smooth_m > LOW_GROUND * beside_m)
        summit_m = np.where(reached, beside_m, summit_m)
    return summit_m


def _bridge(surface_m: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Stretch a membrane over the unseen cells."""
    bridged_m = nearest(surface_m, seen).astype(np.float32)
    for _ in range(FILL_ROUNDS):
        np.copyto(bridged_m, cv2.blur(bridged_m, (3, 3)), where=~seen)
    return bridged_m


@njit(cache=True, nogil=True)
def _carve(
    clearance_m: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    floor_m: np.ndarray,
    highest_m: float,
    depth_m: np.ndarray,
    camera: tuple[float, float, float, float, float],
    pose: np.ndarray,
) -> None:
    """Raise each voxel's clearance to how far this view sees past it: negative if it is hidden."""
    fx, fy, cx, cy, eye_z_m = camera
    for i, j in np.ndindex(floor_m.shape):
        a = pose[0, 0] * x[i, j] + pose[0, 1] * y[i, j] + pose[0, 3]
        b = pose[1, 0] * x[i, j] + pose[1, 1] * y[i, j] + pose[1, 3]
        c = pose[2, 0] * x[i, j] + pose[2, 1] * y[i, j] + pose[2, 3]
        for level in range(clearance_m.shape[2]):
            z = floor_m[i, j] + (level + 0.5) * CELL_M
            range_m = c + pose[2, 2] * z
            if range_m < CELL_M:
                continue
            inverse = 1 / range_m
            u = (a + pose[0, 2] * z) * inverse * fx + cx + 0.5
            v = (b + pose[1, 2] * z) * inverse * fy + cy + 0.5
            if 0 <= u < depth_m.shape[1] and 0 <= v < depth_m.shape[0]:
                d = depth_m[int(v), int(u)]
                if d > 0 and eye_z_m + (z - eye_z_m) * d * inverse < highest_m:
                    clearance_m[i, j, level] = max(clearance_m[i, j, level], d - range_m)


@njit(cache=True, nogil=True)
def _hidden_span(clearance_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where empty space begins above and below the most deeply hidden voxel of each column."""
    rows, columns, levels = clearance_m.shape
    ceiling_m = np.full((rows, columns), np.nan, np.float32)
    gap_m = np.zeros((rows, columns), np.float32)
    for i, j in np.ndindex(rows, columns):
        column, deepest, least_m = clearance_m[i, j], 0, 0.0
        for level in range(levels):
            if -np.inf < column[level] < least_m:
                deepest, least_m = level, column[level]
        for level in range(deepest, levels):
            if column[level] > 0:
                ceiling_m[i, j] = level * CELL_M
                break
        for level in range(deepest - 1, -1, -1):
            if column[level] > 0:
                gap_m[i, j] = (level + 1) * CELL_M
                break
    return ceiling_m, gap_m
