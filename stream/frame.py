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

    @classmethod
    def centred(cls, width: int, height: int, focal_px: float) -> "Pinhole":
        return cls(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def parameters(self) -> tuple[float, float, float, float]:
        """As kernels take them."""
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    def resized(self, width: int, height: int) -> "Pinhole":
        """For the same view in a picture of another size."""
        x, y = width / self.width, height / self.height
        centre = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return Pinhole(width, height, self.fx * x, self.fy * y, *centre)

    def turned(self, quarters: int) -> "Pinhole":
        """For the picture that `np.rot90` has turned this many times."""
        if quarters % 4 == 0:
            return self
        once = Pinhole(self.height, self.width, self.fy, self.fx, self.cy, self.width - 1 - self.cx)
        return once.turned(quarters - 1)

    def unproject(self, depth_m: np.ndarray) -> np.ndarray:
        """The point that each pixel sees, as (height, width, 3); zero where there is no depth."""
        x = (np.arange(self.width, dtype=np.float32) - self.cx) / self.fx
        y = (np.arange(self.height, dtype=np.float32) - self.cy) / self.fy
        return np.dstack([depth_m * x, depth_m * y[:, None], depth_m])

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The point at a depth of 1 that each (column, row) sees."""
        return np.insert((pixels - (self.cx, self.cy)) / (self.fx, self.fy), 2, 1, axis=-1)

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """The (column, row) of points that are in front of the camera."""
        return points_m[..., :2] / points_m[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


@dataclass(frozen=True)
class DepthErrors:
    """What averaging a source's frames does not remove, each as one standard deviation."""

    scale_sd: float  # of every length, as a share; a volume's is three times this
    edge_sd_m: float  # how far a food's sides are moved in or out
    relief_sd_m: float  # how far a whole food's surface is raised or sunk against its dish
    patch_m2: float  # the area over which the noise is alike
    fattening_m: float = 0.0  # no deviation: how far edges are spread, once that has been measured


STEREO = DepthErrors(scale_sd=0.005, edge_sd_m=0.0002, relief_sd_m=0.0, patch_m2=2e-4)
# A phone measures a few hundred spots, 2 cm apart on a plate, and guesses between them by colour.
LIDAR = DepthErrors(scale_sd=0.01, edge_sd_m=0.001, relief_sd_m=0.002, patch_m2=16e-4)
USUAL_FOCAL = 0.81  # of a picture's longer side: a phone's main camera, like 28 mm on film


@dataclass(frozen=True)
class Frame:
    """One moment, in the depth camera's own undistorted pixels."""

    time_s: float  # since the first frame; always rises
    stamp_s: float  # on the recording's own clock
    depth_m: np.ndarray  # (height, width) float32 along z; 0 where unknown
    colour: np.ndarray  # (height, width, 3) uint8 RGB for the same pixels; black where unknown
    pinhole: Pinhole
    colour_lag_s: float = 0.0  # how long after the depth the colour was taken
    world_from_camera: Pose | None = None  # where the source itself thinks it is, in any world
    errors: DepthErrors = STEREO
    has_depth: bool = True

    @classmethod
    def plain(cls, time_s: float, stamp_s: float, colour: np.ndarray) -> "Frame":
        """Of a camera that has no depth. Its focal length is a guess, for SLAM to improve on."""
        height, width, _ = colour.shape
        pinhole = Pinhole.centred(width, height, USUAL_FOCAL * max(width, height))
        unknown_m = np.broadcast_to(np.float32(0), (height, width))
        return cls(time_s, stamp_s, unknown_m, colour, pinhole, has_depth=False)


def transform(a_from_b: Pose, points_in_b: np.ndarray) -> np.ndarray:
    return points_in_b @ a_from_b[:3, :3].T + a_from_b[:3, 3]
