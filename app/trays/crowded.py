"""Dishes that touch in a photo, as on a tray. Rough circles are enough to pair them."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from ..stills.result import Still

SIDE_PX = 400
RADII_PX = 36, 150
HOUGH = 120, 0.55  # an edge's strength, and how round a tilted plate looks
STEP_LEVELS, SLACK_PX = 4.0, 4  # across a rim, for each pixel; and how far off a circle it may be
LEAST_TRACED = 0.5  # of a circle
LEAST_SHOWN = 0.9  # of a dish, as the photo is kept: all else is black
MOST_FOOD = 0.08  # of a circle: with more on food it is no rim, but a square plate's corner
MOST_OVERLAP = 0.15
RAYS = np.column_stack([wave(np.linspace(0, 2 * np.pi, 120)) for wave in (np.cos, np.sin)])


def with_rough_rims(still: Still) -> Still:
    """A photo with the dishes whose rims were not traced, and each food on its dish."""
    if still.reliefs or not still.colour.any():
        return still
    scale = SIDE_PX / max(still.colour.shape)
    size = [max(round(side * scale), 1) for side in still.colour.shape[1::-1]]
    small = cv2.resize(still.colour, size, interpolation=cv2.INTER_AREA)
    labels = cv2.resize(still.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    taken, rims_px, foods = np.zeros(labels.shape, bool), list(still.rims_px), still.foods
    for rim_px in still.rims_px:
        taken |= _within(rim_px * scale, labels)
    for circle_px in _circles(small):
        dish = _within(circle_px, labels)
        if (
            small[dish].any(axis=1).mean() > LEAST_SHOWN
            and map_coordinates(labels > 0, circle_px.T[::-1], float, order=0).mean() < MOST_FOOD
            and taken[dish].mean() < MOST_OVERLAP
        ):
            taken |= dish
            rims_px.append(circle_px / scale)
            counts = np.bincount(labels.ravel(), 2.0 * dish.ravel() - 1)
            on_it = np.flatnonzero(counts > 0)
            foods = [
                replace(f, dish_id=f.dish_id or len(rims_px)) if f.food_id in on_it else f
                for f in foods
            ]
    return replace(still, foods=foods, rims_px=rims_px)


def _circles(rgb: np.ndarray) -> list[np.ndarray]:
    """The points of each, with the large and well traced first."""
    grey = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (0, 0), 1)
    found = cv2.HoughCircles(grey, cv2.HOUGH_GRADIENT_ALT, 1.5, 10, None, *HOUGH, *RADII_PX)
    circles = []
    for x, y, radius in [] if found is None else found[0].tolist():
        radii = radius + np.arange(-SLACK_PX - 1, SLACK_PX + 2)
        across = (x, y) + radii[:, None, None] * RAYS
        levels = map_coordinates(grey.astype(float), [across[..., 1], across[..., 0]], order=1)
        traced = np.mean(np.abs(np.gradient(levels, axis=0)).max(axis=0) > STEP_LEVELS)
        if traced > LEAST_TRACED:
            circles.append((traced * radius, (x, y) + radius * RAYS))
    return [points for _, points in sorted(circles, key=lambda each: -each[0])]


def _within(outline_px: np.ndarray, like: np.ndarray) -> np.ndarray:
    return cv2.fillPoly(np.zeros(like.shape, np.uint8), [outline_px.astype(np.int32)], (1,)) > 0
