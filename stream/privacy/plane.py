"""The table's plane in every frame, when the analysis only says where it was a while ago."""

import numpy as np

from ..frame import Frame, Pose
from ..plane import Plane, sample_points

SAMPLES_ACROSS = 64
GATES_M = (0.05, 0.025, 0.012, 0.007)  # a head's quickest turn moves the table 5 cm in a frame
SMALLEST_SHARE = 0.06  # of the picture
FLAT_SHARE = 0.6  # of the points near a table lie on it; a slice through a room has a quarter
LARGEST_TURN = np.cos(np.radians(15))
LARGEST_SHIFT_M = 0.06
NARROWEST_M = 0.02  # the standard deviation of the points across the plane, at its narrowest


def refit_table(frame: Frame, table_from_camera: Pose) -> Pose | None:
    """The pose tilted and raised to fit this frame's depth, or None if no table is there."""
    points_m, sampled = sample_points(frame, frame.pinhole.width // SAMPLES_ACROSS)
    fewest = SMALLEST_SHARE * sampled
    # Dishes that fill the picture drag a wide gate off the table. A resting camera needs none.
    fits = (_fit(points_m, fewest, table_from_camera, each) for each in (GATES_M, GATES_M[2:]))
    return next((fit for fit in fits if fit is not None), None)


def _fit(
    points_m: np.ndarray, fewest: float, table_from_camera: Pose, gates_m: tuple[float, ...]
) -> Pose | None:
    plane, near_m = Plane(table_from_camera[2, :3], table_from_camera[2, 3]), points_m
    for gate_m in gates_m:
        near_m = points_m[np.abs(plane.heights_m(points_m)) < gate_m]
        if len(near_m) < fewest:
            return None
        plane = plane.refitted(near_m, reach_m=np.inf)

    normal, offset_m = plane.normal, plane.camera_height_m
    off_m = np.abs(plane.heights_m(points_m))
    if (
        normal @ table_from_camera[2, :3] < LARGEST_TURN
        or abs(offset_m - table_from_camera[2, 3]) > LARGEST_SHIFT_M
        or np.linalg.eigvalsh(np.cov(near_m.T))[1] < NARROWEST_M**2
        or (off_m < GATES_M[-1]).sum() < FLAT_SHARE * (off_m < GATES_M[1]).sum()
    ):
        return None
    x = np.cross(table_from_camera[1, :3], normal)
    x /= np.linalg.norm(x)
    pose = table_from_camera.copy()
    pose[:3, :3], pose[2, 3] = (x, np.cross(normal, x), normal), offset_m
    return pose
