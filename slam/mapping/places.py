"""Recognising a place by ORB features. It only proposes poses: dense alignment decides."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...stream.frame import Pose
from .. import lie
from ..dense.pyramid import Level

FEATURES = 400
CORNER_CONTRAST = 7  # grey levels; OpenCV's default of 20 finds nothing on wood or linen
PATCH_PX = 19  # OpenCV's 31 would blind a tenth of a small picture on every side
DISTINCT = 0.85  # Lowe's ratio
MIN_INLIERS = 12  # chance alone gives up to about eight
INLIER_PX, RANSAC_ITERATIONS = 2.5, 150
HYPOTHESES = 2  # the best may be the plate, moved since; the next is then the table


@dataclass(frozen=True)
class Features:
    pixels: np.ndarray  # (n, 2)
    points_m: np.ndarray  # (n, 3)
    descriptors: np.ndarray  # (n, 32) uint8
    lens: np.ndarray  # the pinhole matrix


def detect_features(level: Level) -> Features:
    orb = cv2.ORB.create(
        FEATURES,
        nlevels=4,
        edgeThreshold=PATCH_PX,
        patchSize=PATCH_PX,
        fastThreshold=CORNER_CONTRAST,
    )
    known = ((level.depth_m > 0) & (level.grey > 0)).astype(np.uint8)
    # Holes are painted over, or their black outlines would be the strongest corners.
    grey = level.grey.astype(np.uint8)
    grey = np.where(grey > 0, grey, cv2.dilate(grey, np.ones((5, 5), np.uint8)))
    corners, descriptors = orb.detectAndCompute(grey, known * 255)
    pixels = np.array([corner.pt for corner in corners]).reshape(-1, 2)
    columns, rows = np.rint(pixels).astype(int).T
    depth_m, lens = level.depth_m[rows, columns], level.pinhole.matrix
    points_m = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(lens).T
    points_m *= depth_m[:, None]
    descriptors = descriptors if corners else np.zeros((0, 32), np.uint8)
    keep = depth_m > 0
    return Features(pixels[keep], points_m[keep], descriptors[keep], lens)


def match(view: Features, camera: Features) -> np.ndarray:
    """(n, 2) indices, into the view's features and the camera's."""
    if min(len(view.pixels), len(camera.pixels)) < MIN_INLIERS:
        return np.zeros((0, 2), int)
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(view.descriptors, camera.descriptors, k=2)
    pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < DISTINCT * b.distance]
    return np.array(pairs, int).reshape(-1, 2)


def propose_poses(view: Features, camera: Features, pairs: np.ndarray) -> Iterator[Pose]:
    """Candidates for view_from_camera, best first."""
    for _ in range(HYPOTHESES):
        if len(pairs) < MIN_INLIERS:
            return
        found, turn, shift, inliers = cv2.solvePnPRansac(
            view.points_m[pairs[:, 0]],
            camera.pixels[pairs[:, 1]],
            camera.lens,
            np.zeros(4),
            iterationsCount=RANSAC_ITERATIONS,
            reprojectionError=INLIER_PX,
            flags=cv2.SOLVEPNP_AP3P,
        )
        if not found or len(inliers) < MIN_INLIERS:
            return
        inliers = inliers.ravel().astype(int)
        # A table's points lie in a plane, where the solver's closing EPnP step is unreliable.
        agreeing = pairs[inliers]
        found, turn, shift = cv2.solvePnP(
            view.points_m[agreeing[:, 0]],
            camera.pixels[agreeing[:, 1]],
            camera.lens,
            np.zeros(4),
            flags=cv2.SOLVEPNP_SQPNP,
        )
        if found:
            camera_from_view = lie.exp(np.concatenate([np.zeros(3), turn.ravel()]))
            camera_from_view[:3, 3] = shift.ravel()
            yield lie.inverse(camera_from_view)
        pairs = np.delete(pairs, inliers, axis=0)
