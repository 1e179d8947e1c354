"""A dish's floor from several views. China is plain, so each faint sign is pooled by rings."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import softmax

from .relief import STEP_M, Site
from .sights import Grid, Sight

RINGS = 50
# How far out a well reaches, how far its wall does, and how that curves.
WELLS, WALLS, POWERS = np.arange(0, 0.9, 0.05), (0.7, 0.8, 0.9, 1), (1, 1.5, 2.2)
EDGE_ALIKE, BARE_ALIKE = 15, 100  # so many cells share one error: of an outline, and of bare dish
LEAST_SD_M = 0.0004


def find_floor(
    site: Site, sights: Sequence[Sight], grid: Grid, reach: np.ndarray, hull: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The floor over the whole site, and its deviation. `reach` and `hull` are of the grid.

    A level is likely where the views agree on the shadows, crumbs and patterns of the bare dish,
    and where a heap's outlines from all sides meet, which is at its foot.
    """
    usual_m, usual_sd_m = site.floor_m
    highest_m = max(site.rim_m or 0, usual_m + 3 * usual_sd_m)
    low = Grid(grid.z_m[grid.z_m < highest_m], grid.y_m, grid.x_m)
    total = squares = np.zeros(low.shape, np.float32)
    for sight in sights:
        texture = sight.slices(sight.picture.textures[1], low)
        total, squares = total + texture, squares + texture**2
    ring = np.minimum(reach * RINGS, RINGS).astype(int)
    agreement = (total**2 - squares) / (len(sights) * (len(sights) - 1))
    evidence = np.array([np.bincount(ring.ravel(), each.ravel(), RINGS + 1) for each in agreement])

    footprint = hull.any(axis=0)
    edge = footprint & ~(cv2.erode(np.asarray(footprint, np.uint8), np.ones((3, 3))) > 0)
    # Just within its outline, a heap's hull reaches little below its foot, and far up its side.
    foot_m = grid.z_m[hull[:, edge].argmax(axis=0)] + STEP_M
    over = (low.z_m[:, None] - foot_m) / STEP_M
    feet = (np.exp(-(over**2) / 2) - (over > 2) / 2) * (foot_m > grid.z_m[1])  # nothing is under it
    evidence = evidence / BARE_ALIKE + feet @ np.eye(RINGS + 1)[ring[edge]] / EDGE_ALIKE

    rings = (np.arange(RINGS) + 0.5) / RINGS
    levels_m = np.arange(low.z_m[0], low.z_m[-1], STEP_M / 4)[:, None]
    walls = [
        ((rings - well) / (wall - well)).clip(0, 1) ** power * (site.rim_m is not None)
        for well, wall, power in itertools.product(WELLS, WALLS, POWERS)
        if wall > well + 0.1
    ]
    profiles_m = np.vstack([levels_m + ((site.rim_m or 0) - levels_m) * wall for wall in walls])
    support = sum(np.interp(profiles_m[:, k], low.z_m, evidence[:, k]) for k in range(RINGS))
    weights = softmax(support - ((profiles_m[:, 0] - usual_m) / usual_sd_m) ** 2 / 2)
    floor_m = weights @ profiles_m
    sd_m = np.hypot(np.sqrt(weights @ (profiles_m - floor_m) ** 2), LEAST_SD_M)
    floor_m, sd_m = (np.interp(site.reach, rings, each, right=0) for each in (floor_m, sd_m))
    return (floor_m if site.rim_m else np.full_like(floor_m, weights @ profiles_m[:, 0])).astype(
        np.float32
    ), sd_m.astype(np.float32)
