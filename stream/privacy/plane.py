"""The table's plane in every frame, when the analysis only says where it was a while ago."""

import numpy as np

from ..frame import Frame, Pose

SAMPLES_ACROSS = 64
GATES_M = (0.05, 0.025, 0.012, 0.007)  # a head's quickest turn moves the table 5 cm in a frame
SMALLEST_SHARE = 0.06  # of the picture
FLAT_SHARE = 0.6  # of the points near a table lie on it; a slice through a room has a quarter
LARGEST_TURN = np.cos(np.radians(15))
LARGEST_SHIFT_M = 0.06
NARROWEST_M = 0.02  # the standard deviation of the points across the plane, at its narrowest


def refit_table(frame: Frame, table_from_camera: Pose) -> Pose | None:
    """The pose tilted and raised to fit this frame's depth, or None if no table is there."""
    step = max(1, frame.pinhole.width // SAMPLES_ACROSS)
    depth_m = frame.depth_m[::step, ::step]
    row, column = np.nonzero(depth_m)
    fx, fy, cx, cy = frame.pinhole.parameters
    rays = np.stack([(column * step - cx) / fx, (row * step - cy) / fy, np.ones(len(row))], axis=1)
    points_m, fewest = rays * depth_m[row, column, None], SMALLEST_SHARE * depth_m.size
    # Dishes that fill the picture drag a wide gate off the table. A resting camera needs none.
    fits = (_fit(points_m, fewest, table_from_camera, each) for each in (GATES_M, GATES_M[2:]))
    return next((fit for fit in fits if fit is not None), None)


def _fit(
    points_m: np.ndarray, fewest: float, table_from_camera: Pose, gates_m: tuple[float, ...]
) -> Pose | None:
    normal, offset_m = table_from_camera[2, :3], table_from_camera[2, 3]
    spread_m2 = np.zeros(3)
    for gate_m in gates_m:
        near_m = points_m[np.abs(points_m @ normal + offset_m) < gate_m]
        if len(near_m) < fewest:
            return None
        centre_m = near_m.mean(0)
        spread_m2, axes = np.linalg.eigh(
            near_m.T @ near_m / len(near_m) - np.outer(centre_m, centre_m)
        )
        normal = axes[:, 0] * np.sign(-axes[:, 0] @ centre_m)
        offset_m = -normal @ centre_m

    off_m = np.abs(points_m @ normal + offset_m)
    if (
        normal @ table_from_camera[2, :3] < LARGEST_TURN
        or abs(offset_m - table_from_camera[2, 3]) > LARGEST_SHIFT_M
        or spread_m2[1] < NARROWEST_M**2
        or (off_m < GATES_M[-1]).sum() < FLAT_SHARE * (off_m < GATES_M[1]).sum()
    ):
        return None
    x = np.cross(table_from_camera[1, :3], normal)
    x /= np.linalg.norm(x)
    pose = table_from_camera.copy()
    pose[:3, :3], pose[2, 3] = (x, np.cross(normal, x), normal), offset_m
    return pose
