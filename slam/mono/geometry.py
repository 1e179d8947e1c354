"""Poses from matched pixels, and points from poses. Every pose here is `camera_from_...`."""

import cv2
import numpy as np

from ...stream.frame import Pinhole, Pose, transform

SLACK_PX = 2.5
FEWEST_MATCHES = 20
LEAST_BASELINE = 0.06  # of the scene's distance, for two views to found a map
LEAST_PARALLAX_RAD = np.radians(1.5)  # for a point to have a distance
ZOOMS = np.geomspace(0.5, 2, 30)  # how far off a guessed focal length may be


def rigid(rotation: np.ndarray, translation: np.ndarray) -> Pose:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, translation.ravel()
    return pose


def misses_px(pinhole: Pinhole, pose: Pose, points: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    seen = transform(pose, points)
    with np.errstate(all="ignore"):
        return np.where(seen[:, 2] > 0, np.hypot(*(pinhole.project(seen) - pixels).T), np.inf)


def resect(
    pinhole: Pinhole, points: np.ndarray, pixels: np.ndarray
) -> tuple[Pose, np.ndarray] | None:
    """The pose from which these points are seen at these pixels, and which of them agree."""
    if len(points) < FEWEST_MATCHES:
        return None
    lens = points, pixels.astype(float), pinhole.matrix, np.zeros(4)
    found, turn, shift, kept = cv2.solvePnPRansac(
        *lens, iterationsCount=300, reprojectionError=SLACK_PX, flags=cv2.SOLVEPNP_AP3P
    )
    if not found or len(kept) < FEWEST_MATCHES:
        return None
    kept = np.asarray(kept[:, 0], int)
    pose = refine(pinhole, rigid(cv2.Rodrigues(turn)[0], shift), points[kept], pixels[kept])
    agree = misses_px(pinhole, pose, points, pixels) < SLACK_PX
    return (pose, agree) if agree.sum() >= FEWEST_MATCHES else None


def refine(pinhole: Pinhole, pose: Pose, points: np.ndarray, pixels: np.ndarray) -> Pose:
    """Least squares, and again without the worst."""
    kept = np.ones(len(points), bool)
    for _ in range(2):
        start = cv2.Rodrigues(pose[:3, :3])[0], pose[:3, 3:].copy()
        turn, shift = cv2.solvePnPRefineLM(
            points[kept], pixels[kept].astype(float), pinhole.matrix, np.zeros(4), *start
        )
        pose = rigid(cv2.Rodrigues(turn)[0], shift)
        misses = misses_px(pinhole, pose, points, pixels)
        kept = misses <= 2.5 * np.median(misses)
    return pose


def triangulate(
    pinhole: Pinhole, poses: tuple[Pose, Pose], pixels: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The point of each pair of pixels, and whether it is sound."""
    if not len(pixels[0]):
        return np.empty((0, 3)), np.zeros(0, bool)
    found = cv2.triangulatePoints(
        *(pinhole.matrix @ pose[:3] for pose in poses), *(each.T for each in pixels)
    )
    with np.errstate(all="ignore"):
        points = (found[:3] / found[3]).T
        a, b = (points - np.linalg.inv(pose)[:3, 3] for pose in poses)
        parallax = np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(axis=1))
    misses = [misses_px(pinhole, *view) for view in zip(poses, [points] * 2, pixels, strict=True)]
    return points, (np.max(misses, axis=0) < SLACK_PX / 2) & (parallax > LEAST_PARALLAX_RAD)


def homography(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Of the scene's largest plane, and the matches that lie on it."""
    if len(before) < FEWEST_MATCHES:
        return None
    warp, kept = cv2.findHomography(before, after, cv2.RANSAC, SLACK_PX)
    return None if warp is None or kept.sum() < FEWEST_MATCHES else (warp, kept.ravel() > 0)


def turn_of(pinhole: Pinhole, warp: np.ndarray) -> Pose:
    """The nearest thing to a homography that a camera can do by only turning."""
    u, _, vt = np.linalg.svd(np.linalg.inv(pinhole.matrix) @ warp @ pinhole.matrix)
    return rigid(u @ vt * np.linalg.det(u @ vt), np.zeros(3))


def relative_pose(pinhole: Pinhole, before: np.ndarray, after: np.ndarray) -> Pose | None:
    """Of a second view in the first, with the scene about 1 away. None with too little baseline.

    A table is nearly a plane, on which the essential matrix is ambiguous, so the readings of its
    homography compete with it.
    """
    plane = homography(before, after)
    if not plane or (_baseline(pinhole, plane[0]) < LEAST_BASELINE and plane[1].mean() > 0.5):
        return None
    _, turns, shifts, _ = cv2.decomposeHomographyMat(plane[0], pinhole.matrix)
    poses = [rigid(turn, shift) for turn, shift in zip(turns, shifts, strict=True)]
    essential, _ = cv2.findEssentialMat(before, after, pinhole.matrix, cv2.USAC_ACCURATE)
    if essential is not None:
        poses.append(rigid(*cv2.recoverPose(essential[:3], before, after, pinhole.matrix)[1:3]))
    tried = [(triangulate(pinhole, (np.eye(4), pose), (before, after)), pose) for pose in poses]
    (points, sound), pose = max(tried, key=lambda each: each[0][1].sum())
    if sound.sum() < max(2 * FEWEST_MATCHES, len(sound) / 2):
        return None
    shift = pose[:3, 3] / np.median(points[sound, 2])
    return rigid(pose[:3, :3], shift) if np.linalg.norm(shift) > LEAST_BASELINE else None


def _baseline(pinhole: Pinhole, warp: np.ndarray) -> float:
    """The least that a homography implies, over its plane's distance, at any focal length."""
    lenses = pinhole.matrix * np.column_stack([ZOOMS, ZOOMS, np.ones_like(ZOOMS)])[:, None]
    most, middle, least = np.linalg.svdvals(np.linalg.inv(lenses) @ warp @ lenses).T
    return float(np.min((most - least) / middle))
