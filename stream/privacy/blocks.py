"""A depth picture in small square blocks, placed on the table, and masks of those blocks."""

from dataclasses import dataclass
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
        side, far = block_side_px(frame.pinhole), np.float32(1e3)
        depth_m = _nearest(frame.depth_m, side)

        fx, fy, cx, cy = frame.pinhole.parameters
        v, u = (np.arange(n, dtype=np.float32) * side + (side - 1) / 2 for n in depth_m.shape)
        right, down = (u - cx) / fx, (v[:, None] - cy) / fy
        turn = table_from_camera[:3, :3].tolist()
        rays = np.array([a * right + (b * down + c) for a, b, c in turn])
        eye_m = table_from_camera[:3, 3, None, None].astype(np.float32)
        ground_depth_m = np.abs(eye_m[2]) / np.maximum(-rays[2], 1 / far)
        point_m, ground_m = eye_m + depth_m * rays, eye_m + ground_depth_m * rays
        range_m = np.where(depth_m > 0, depth_m, np.minimum(ground_depth_m, FARTHEST_HOLE_M))
        return cls(side / fx, eye_m, depth_m, point_m, ground_m, range_m)

    @property
    def known(self) -> np.ndarray:
        return self.depth_m > 0

    @property
    def height_m(self) -> np.ndarray:
        return self.point_m[2]

    def distance_m(self, mask: np.ndarray) -> np.ndarray:
        """From each block across the picture to a mask, at that block's own range."""
        return distance_to(mask).clip(max=mask.size) * self.side_rad * self.range_m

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
    chosen = np.bincount(parts[marks], minlength=parts.max() + 1) >= least
    chosen[0] = False
    return chosen.take(parts)


def grow(mask: np.ndarray, blocks: int) -> np.ndarray:
    square = np.ones((2 * blocks + 1,) * 2, np.uint8)
    return cv2.dilate(mask.view(np.uint8), square).view(bool)


def shrink(mask: np.ndarray, blocks: int) -> np.ndarray:
    return ~grow(~mask, blocks)


def distance_to(mask: np.ndarray) -> np.ndarray:
    """In blocks; vast if the mask is empty."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def border(like: np.ndarray) -> np.ndarray:
    edge = np.ones(like.shape, bool)
    edge[1:-1, 1:-1] = False
    return edge
