"""The part of a view that nobody can pick up: the largest plane, and the room beyond it."""

import cv2
import numpy as np

from ...stream.plane import largest_plane
from .pyramid import Level
from .template import Template

FLAT = 0.012  # 1/m, 3 mm at half a metre: a plate's floor is higher, and most noise is less
BEYOND = 1.3  # times as far as the plane: a lap just under the table's edge is nearer
MARGIN_RAD = 0.04  # round whatever stands on the plane, where its shadow moves with it
SPECK_RAD = 0.02  # a blotch of depth noise is narrower


def find_ground(finest: Level, templates: list[Template]) -> list[np.ndarray]:
    """For each template, whether each point is on the ground."""
    lens, depth_m = finest.pinhole, finest.depth_m
    ground = lens.unproject(depth_m) @ _largest_plane(templates[1]).astype(np.float32)
    loose = (np.abs(ground - 1) > FLAT * depth_m) & (ground < BEYOND) & (depth_m > 0)
    speck = np.ones((round(SPECK_RAD * lens.fx) | 1,) * 2, np.uint8)
    loose = cv2.morphologyEx(loose.view(np.uint8), cv2.MORPH_OPEN, speck)
    loose = cv2.dilate(loose, np.ones((2 * round(MARGIN_RAD * lens.fx) + 1,) * 2, np.uint8))
    pixels = (np.rint(lens.project(template.points_m.T)).astype(int) for template in templates)
    return [loose[pixel[:, 1], pixel[:, 0]] == 0 for pixel in pixels]


def _largest_plane(template: Template) -> np.ndarray:
    """As `plane @ point == 1`."""
    if len(template) < 3:
        return np.zeros(3)
    thickness_per_m = FLAT * float(template.centre_m[2])
    plane = largest_plane(
        template.points_m.T.astype(float), thickness_per_m, np.random.default_rng(0)
    )
    return -plane.normal / max(plane.camera_height_m, 1e-6)
