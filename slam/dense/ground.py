"""The part of a view that nobody can pick up: the largest plane, and the room beyond it."""

import cv2
import numpy as np

from .pyramid import Level
from .template import Template

FLAT = 0.012  # 1/m, 3 mm at half a metre: a plate's floor is higher, and most noise is less
BEYOND = 1.3  # times as far as the plane: a lap just under the table's edge is nearer
MARGIN_RAD = 0.04  # round whatever stands on the plane, where its shadow moves with it
SPECK_RAD = 0.02  # a blotch of depth noise is narrower
CANDIDATES = 48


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
    """The points' own planes are the candidates, and the best is refitted to its supporters."""
    if not len(template):
        return np.zeros(3)
    rays, nearness = template.points_m / template.points_m[2], 1 / template.points_m[2]
    candidates = template.planes.T[:: len(template) // CANDIDATES + 1]
    plane = candidates[(np.abs(candidates @ rays - nearness) < 2 * FLAT).sum(axis=1).argmax()]
    for width in (2 * FLAT, FLAT, FLAT):
        near = np.abs(plane @ rays - nearness) < width
        plane = np.linalg.lstsq(rays[:, near].T, nearness[near])[0]
    return plane
