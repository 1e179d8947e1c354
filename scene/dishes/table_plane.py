"""The surface that dishes stand on."""

from dataclasses import dataclass

import numpy as np

from ...stream.frame import Frame, Pose
from ...stream.plane import Plane, largest_plane, sample_points
from ..grid.surface import HIGHEST_M
from ..scales import HARDLY, MOST

REACH_M = 1.3  # further away, a stereo camera's noise is as large as a mouthful
SAMPLES = 12_000  # enough to place a plane within 0.05 mm
PLANES = 3  # the table may rank behind a wall and the room's floor, or a plate's well
FEWEST_POINTS = 15  # any three are a plane, and a few more lie on it by chance
THICKNESS_PER_M = 0.005  # a plane's points lie this near it, for each metre of range
PARALLEL = np.cos(np.radians(6))
DISH_HEIGHT_M = 0.06  # parallel planes nearer than this are a well, mat or tray, and its table
WIDER = 1.5  # and spreads at least this many times as far as a well or mat on it


@dataclass(frozen=True)
class _Surface:
    plane: Plane
    points_m: np.ndarray


def find_table(frame: Frame) -> Pose | None:
    """`table_from_camera`, with z up and the table top at z = 0, or None if none is near."""
    points_m, sampled = sample_points(frame, round(np.sqrt(frame.depth_m.size / SAMPLES)))
    return table_among(points_m[points_m[:, 2] < REACH_M], HARDLY * sampled)


def table_among(points_m: np.ndarray, fewest: float = FEWEST_POINTS) -> Pose | None:
    """The same from (n, 3) points in the camera's frame, of which `fewest` must lie on it."""
    points_m = points_m[points_m[:, 2] > 0]
    fewest = max(fewest, HARDLY * len(points_m))
    rng = np.random.default_rng(0)
    surfaces: list[_Surface] = []
    while len(surfaces) < PLANES and len(points_m) > fewest:
        if surfaces and len(points_m) < (1 - MOST) * len(surfaces[0].points_m):
            break
        plane = largest_plane(points_m, THICKNESS_PER_M, rng)
        near = np.abs(plane.heights_m(points_m)) < THICKNESS_PER_M * points_m[:, 2]
        if near.sum() < fewest:
            break
        surfaces.append(_Surface(plane, points_m[near]))
        points_m = points_m[~near]
    if not surfaces:
        return None
    table = surfaces[0]
    for other in surfaces:
        if _is_better(other, table):
            table = other
    return level(table.plane.normal, table.plane.camera_height_m, table.points_m.mean(0))


def is_same_plane(one_from_camera: Pose, other_from_camera: Pose, exactly: bool = False) -> bool:
    """Within what SLAM may drift or, if `exactly`, within a plane's thickness."""
    offset = one_from_camera @ np.linalg.inv(other_from_camera)
    reach_m = THICKNESS_PER_M * other_from_camera[2, 3] if exactly else DISH_HEIGHT_M / 2
    return bool(offset[2, 2] > PARALLEL and abs(offset[2, 3]) < reach_m)


def level(normal: np.ndarray, offset_m: float, near_m: np.ndarray) -> Pose:
    """The frame of the plane `normal . p + offset_m = 0`, with its origin under `near_m`."""
    right = np.eye(3)[int(abs(normal[0]) > np.abs(normal[1:]).sum())]
    x = right - normal * (right @ normal)
    x /= np.linalg.norm(x)
    pose = np.eye(4)
    pose[:3, :3] = x, np.cross(normal, x), normal
    pose[:3, 3] = *(-pose[:2, :3] @ near_m), offset_m
    return pose


def _is_better(other: _Surface, first: _Surface) -> bool:
    """Whether `other` is the table, and the first plane the room's floor, a wall or a well."""
    above_m = np.median(first.plane.heights_m(other.points_m))
    if other.plane.normal @ first.plane.normal < PARALLEL:
        ranges = [np.median(each.points_m[:, 2]) for each in (other, first)]
        sizeable = len(other.points_m) > len(first.points_m) / 2
        return bool(ranges[0] < MOST * ranges[1] and sizeable)  # a wall is well behind the table
    if abs(above_m) > DISH_HEIGHT_M:
        return bool(above_m > HIGHEST_M)  # than any dish: the first is the room's floor
    extents = [each.points_m.std(0).sum() for each in (other, first)]
    return bool(above_m < 0 and extents[0] > WIDER * extents[1])
