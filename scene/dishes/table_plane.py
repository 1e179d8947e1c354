"""The surface that dishes stand on."""

from dataclasses import dataclass

import numpy as np

from ...stream.frame import Frame, Pose

REACH_M = 1.3  # further away, a stereo camera's noise is as large as a mouthful
SAMPLES = 12_000  # enough to place a plane within 0.05 mm
GUESSES, VOTERS = 256, 800
PLANES = 3  # the table may rank behind a wall and the room's floor, or a plate's well
SMALLEST_SHARE = 0.05  # of the picture
THICKNESS_PER_M = 0.005  # a plane's points lie this near it, for each metre of range
PARALLEL = np.cos(np.radians(6))
DISH_HEIGHT_M = 0.06  # parallel planes nearer than this are a well, mat or tray, and its table
NEARER = 0.7  # a table is at most this share of the way to a wall behind it
WIDER = 1.5  # and spreads at least this many times as far as a well or mat on it


@dataclass(frozen=True)
class _Plane:
    normal: np.ndarray  # towards the camera
    camera_height_m: float
    points_m: np.ndarray


def find_table(frame: Frame) -> Pose | None:
    """`table_from_camera`, with z up and the table top at z = 0, or None if none is near."""
    points, share_each = _sample(frame)
    rng = np.random.default_rng(0)
    planes: list[_Plane] = []
    while len(planes) < PLANES and len(points) * share_each > SMALLEST_SHARE:
        if planes and len(points) < len(planes[0].points_m) / 4:
            break
        normal, height_m = _refine(points, *_vote(points, rng))
        near = np.abs(points @ normal + height_m) < THICKNESS_PER_M * points[:, 2]
        if near.sum() * share_each < SMALLEST_SHARE:
            break
        planes.append(_Plane(normal, height_m, points[near]))
        points = points[~near]
    if not planes:
        return None
    table = planes[0]
    for other in planes:
        if _is_better(other, table):
            table = other
    return level(table.normal, table.camera_height_m, table.points_m.mean(0))


def is_same_plane(one_from_camera: Pose, other_from_camera: Pose, exactly: bool = False) -> bool:
    """Within what SLAM may drift or, if `exactly`, within a plane's thickness."""
    offset = one_from_camera @ np.linalg.inv(other_from_camera)
    reach_m = THICKNESS_PER_M * other_from_camera[2, 3] if exactly else DISH_HEIGHT_M / 2
    return bool(offset[2, 2] > PARALLEL and abs(offset[2, 3]) < reach_m)


def level(normal: np.ndarray, offset_m: float, near_m: np.ndarray) -> Pose:
    """The frame of the plane `normal . p + offset_m = 0`, with its origin under `near_m`."""
    right = np.eye(3)[0 if abs(normal[0]) < 0.9 else 1]
    x = right - normal * (right @ normal)
    x /= np.linalg.norm(x)
    pose = np.eye(4)
    pose[:3, :3] = x, np.cross(normal, x), normal
    pose[:3, 3] = *(-pose[:2, :3] @ near_m), offset_m
    return pose


def _sample(frame: Frame) -> tuple[np.ndarray, float]:
    """Points within reach, and the share of the picture that each stands for."""
    lens = frame.pinhole
    step = max(1, round(np.sqrt(frame.depth_m.size / SAMPLES)))
    depth = frame.depth_m[::step, ::step]
    v, u = np.nonzero((depth > 0) & (depth < REACH_M))
    rays = np.column_stack(
        [(u * step - lens.cx) / lens.fx, (v * step - lens.cy) / lens.fy, np.ones(len(u))]
    )
    return rays * depth[v, u, None], 1 / depth.size


def _vote(points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The plane with the most points on it and the fewest just under it: a table is opaque."""
    a, others = (
        points[rng.integers(len(points), size=GUESSES)],
        points[rng.integers(len(points), size=(8, GUESSES))],
    )
    b, c = np.take_along_axis(others, np.linalg.norm(others - a, axis=2).argsort(0)[:2, :, None], 0)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= -np.sign((normals * a).sum(1, keepdims=True))  # towards the camera
    offsets = -(normals * a).sum(1)
    voters = points[rng.integers(len(points), size=VOTERS)]
    above_m = voters @ normals.T + offsets
    on = np.maximum(1 - (above_m / (THICKNESS_PER_M * voters[:, 2:])) ** 2, 0)
    under = (above_m < -DISH_HEIGHT_M / 4) & (above_m > -4 * DISH_HEIGHT_M)
    best = np.argmax(np.where(normals.any(1), on.sum(0) - under.sum(0) / 2, -np.inf))
    return normals[best], offsets[best]


def _refine(points: np.ndarray, normal: np.ndarray, offset_m: float) -> tuple[np.ndarray, float]:
    for _ in range(6):
        misfit = (points @ normal + offset_m) / (THICKNESS_PER_M * points[:, 2])
        weight = (np.maximum(1 - (misfit / 1.5) ** 2, 0) / points[:, 2]) ** 2 + 1e-12
        centre = weight @ points / weight.sum()
        spread = points - centre
        normal = np.linalg.eigh((spread.T * weight) @ spread)[1][:, 0]
        offset_m = -normal @ centre
    return (normal, offset_m) if offset_m > 0 else (-normal, -offset_m)


def _is_better(other: _Plane, first: _Plane) -> bool:
    """Whether `other` is the table, and the first plane the room's floor, a wall or a well."""
    above_m = np.median(other.points_m @ first.normal) + first.camera_height_m
    if other.normal @ first.normal < PARALLEL:
        ranges = [np.median(plane.points_m[:, 2]) for plane in (other, first)]
        sizeable = len(other.points_m) > len(first.points_m) / 2
        return bool(ranges[0] < NEARER * ranges[1] and sizeable)
    if abs(above_m) > DISH_HEIGHT_M:
        return bool(above_m > 4 * DISH_HEIGHT_M)
    extents = [plane.points_m.std(0).sum() for plane in (other, first)]
    return bool(above_m < 0 and extents[0] > WIDER * extents[1])
