"""A depth picture in small square blocks, placed on the table, and masks of those blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numba import njit

from ..frame import Frame, Pinhole, Pose

BLOCKS_ACROSS = 160  # a block is about 3 mm of table
FARTHEST_HOLE_M = 1.0  # a face that is too near for depth is nearer than this


@dataclass(frozen=True)
class Blocks:
    side_rad: float
    eye_m: np.ndarray  # (3, 1, 1): the camera, in the table's frame
    depth_m: np.ndarray  # the nearest in each block, or 0
    point_m: np.ndarray  # (3, rows, columns): that point, in the table's frame
    ground_m: np.ndarray  # likewise, where the block's ray meets the table's plane, or far away
    range_m: np.ndarray  # the depth, or in a hole the most that it can be

    @classmethod
    def of(cls, frame: Frame, table_from_camera: Pose) -> Self:
        side, pose = block_side_px(frame.pinhole), table_from_camera.astype(np.float32)
        depth_m, lens = _nearest(frame.depth_m, side), frame.pinhole.parameters
        placed = _place(depth_m, np.array(lens, np.float32), np.float32(side), pose)
        return cls(side / lens[0], pose[:3, 3, None, None], depth_m, *placed)

    @cached_property
    def known(self) -> np.ndarray:
        return self.depth_m > 0

    @property
    def height_m(self) -> np.ndarray:
        return self.point_m[2]

    def within(self, length_m: float, mask: np.ndarray) -> np.ndarray:
        """The blocks that are this near a mask, across the picture and at their own range."""
        if not mask.any():
            return mask
        return distance_to(mask) * self.range_m < length_m / self.side_rad

    def spanning(self, length_m: float, where: np.ndarray) -> float:
        """How many blocks a length covers, at the usual range of those in a mask."""
        range_m = self.range_m[where]
        sample_m = np.sort(range_m[:: 1 + len(range_m) // 200])
        return length_m / self.side_rad / float(sample_m[len(sample_m) // 2])


@njit(cache=True, nogil=True)
def _nearest(depth_m: np.ndarray, side: int) -> np.ndarray:
    """The least depth in each block that is not 0, or else 0."""
    height, width = depth_m.shape
    nearest_m = np.empty((-(-height // side), -(-width // side)), np.float32)
    strip_m, far = np.empty(nearest_m.shape[1] * side, np.float32), np.float32(np.inf)
    for i in range(len(nearest_m)):
        strip_m[:] = far
        for v in range(i * side, min((i + 1) * side, height)):
            row_m = depth_m[v]
            for u in range(width):
                strip_m[u] = min(strip_m[u], row_m[u] if row_m[u] > 0 else far)
        for j in range(nearest_m.shape[1]):
            least_m = far
            for k in range(side):
                least_m = min(least_m, strip_m[np.uint32(j * side + k)])
            nearest_m[i, j] = least_m if least_m < far else np.float32(0)
    return nearest_m


@njit(cache=True, nogil=True, error_model="numpy")
def _place(
    depth_m: np.ndarray, lens: np.ndarray, side: np.float32, pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`point_m`, `ground_m` and `range_m`."""
    fx, fy, cx, cy = lens
    rows, columns = depth_m.shape
    point_m, ground_m = np.empty((2, 3, rows, columns), np.float32)
    range_m, middle = depth_m.copy(), (side - np.float32(1)) / np.float32(2)
    right = (np.arange(columns).astype(np.float32) * side + middle - cx) / fx
    for i in range(rows):
        down = (np.float32(i) * side + middle - cy) / fy
        sinking = -(pose[2, 0] * right + pose[2, 1] * down + pose[2, 2])
        to_ground_m = abs(pose[2, 3]) / np.maximum(sinking, np.float32(1e-3))
        for axis in range(3):
            a, b, eye_m = pose[axis, 0], pose[axis, 1] * down + pose[axis, 2], pose[axis, 3]
            for j in range(columns):
                point_m[axis, i, j] = eye_m + depth_m[i, j] * (a * right[j] + b)
                ground_m[axis, i, j] = eye_m + to_ground_m[j] * (a * right[j] + b)
        for j in range(columns):
            if not depth_m[i, j] > 0:
                range_m[i, j] = min(to_ground_m[j], FARTHEST_HOLE_M)
    return point_m, ground_m, range_m


def block_side_px(pinhole: Pinhole) -> int:
    return max(1, round(pinhole.width / BLOCKS_ACROSS))


def as_pixels(layer: np.ndarray, pinhole: Pinhole, blend: int = cv2.INTER_NEAREST) -> np.ndarray:
    side = block_side_px(pinhole)
    pixels = cv2.resize(layer, None, fx=side, fy=side, interpolation=blend)
    return pixels[: pinhole.height, : pinhole.width]


def label(mask: np.ndarray, connectivity: int = 8) -> tuple[int, np.ndarray]:
    """How many labels there are, and each block's: 0 outside the mask, else its part's number."""
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)


def parts_with(parts: np.ndarray, marks: np.ndarray, least: float = 1) -> np.ndarray:
    """The labelled parts that hold at least this many marked blocks, as a mask."""
    return _parts_with(parts.ravel(), marks.ravel(), float(least)).reshape(parts.shape)


@njit(cache=True, nogil=True)
def _parts_with(parts: np.ndarray, marks: np.ndarray, least: float) -> np.ndarray:
    counts = np.zeros(parts.max() + 1, np.int32)
    for block in np.flatnonzero(marks):
        counts[parts[block]] += 1
    chosen, mask = counts >= least, np.empty(len(parts), np.bool_)
    chosen[0] = False
    for block in range(len(parts)):
        mask[block] = chosen[np.uint32(parts[block])]
    return mask


def grow(mask: np.ndarray, blocks: int) -> np.ndarray:
    square = np.ones((2 * blocks + 1,) * 2, np.uint8)
    return cv2.dilate(mask.view(np.uint8), square).view(bool)


def shrink(mask: np.ndarray, blocks: int) -> np.ndarray:
    return cv2.erode(mask.view(np.uint8), np.ones((2 * blocks + 1,) * 2, np.uint8)).view(bool)


def distance_to(mask: np.ndarray) -> np.ndarray:
    """In blocks."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def border(like: np.ndarray) -> np.ndarray:
    edge = np.ones(like.shape, bool)
    edge[1:-1, 1:-1] = False
    return edge
