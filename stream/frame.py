"""What every source hands to the tracker."""

from dataclasses import dataclass

import numpy as np

Pose = np.ndarray
"""A rigid 4x4 transform, named for both of its frames: `world_from_camera`."""


@dataclass(frozen=True)
class Pinhole:
    """A camera without distortion: x right, y down, z forward, pixel centres at integers."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def parameters(self) -> tuple[float, float, float, float]:
        """As kernels take them."""
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    def unproject(self, depth_m: np.ndarray) -> np.ndarray:
        """The point that each pixel sees, as (height, width, 3); zero where there is no depth."""
        x = (np.arange(self.width, dtype=np.float32) - self.cx) / self.fx
        y = (np.arange(self.height, dtype=np.float32) - self.cy) / self.fy
        return np.dstack([depth_m * x, depth_m * y[:, None], depth_m])

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """The (column, row) of points that are in front of the camera."""
        return points_m[..., :2] / points_m[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


@dataclass(frozen=True)
class Frame:
    """One moment, in the depth camera's own undistorted pixels."""

    time_s: float  # since the first frame; always rises
    stamp_s: float  # on the recording's own clock
    depth_m: np.ndarray  # (height, width) float32 along z; 0 where unknown
    colour: np.ndarray  # (height, width, 3) uint8 RGB for the same pixels; black where unknown
    pinhole: Pinhole
    colour_lag_s: float = 0.0  # how long after the depth the colour was taken


def transform(a_from_b: Pose, points_in_b: np.ndarray) -> np.ndarray:
    return points_in_b @ a_from_b[:3, :3].T + a_from_b[:3, 3]
