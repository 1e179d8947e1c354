"""Foods from one view. Their outlines are seen, and their thickness is a guess."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from ..photos.shot import BELOW_RIM_M, Shot
from .relief import ML_PER_M, STEP_M, Relief, Site
from .sights import Camera

Guess = Callable[[Shot, np.ndarray], tuple[float, float]]
"""The volume of the food on some pixels, in mL, and its standard deviation."""


def dome_m(cells: np.ndarray) -> np.ndarray:
    """The thickness of a thing with this footprint, if each part were as thick as it is wide."""
    inward_m = np.asarray(distance_transform_edt(cells), np.float32) * STEP_M
    across = 2 * round(inward_m.max() / STEP_M) + 1
    radius_m = np.minimum(
        cv2.dilate(inward_m, np.ones((across, across), np.uint8)), 3 * inward_m + 0.006
    )
    return 2 * np.sqrt(inward_m * (2 * radius_m - inward_m))


def guessed(site: Site, camera: Camera, labels: np.ndarray, amounts_ml: dict[int, float]) -> Relief:
    """The foods of a picture, laid on one level and filled to these amounts."""
    level_m = site.floor_m[0] + BELOW_RIM_M[0]
    pixels = camera.project(site.points_m(level_m)).astype(np.float32)
    food = cv2.remap(labels.astype(np.uint16), pixels[..., 0], pixels[..., 1], cv2.INTER_NEAREST)
    floor_m, thickness_m = (
        np.full(food.shape, site.floor_m[0], np.float32),
        np.zeros(food.shape, np.float32),
    )
    for food_id, ml in amounts_ml.items():
        dome = dome_m(food == food_id)
        thickness_m += dome * ml / max(float(dome.sum()) * ML_PER_M, 1e-6)
    food = food.astype(np.int32) * (thickness_m > 0)
    return Relief(site, floor_m, 0 * floor_m, food, floor_m, floor_m + thickness_m, level_m)
