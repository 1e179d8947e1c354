"""How a camera's raw pictures map to rays and metres."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..files.errors import InputError
from .frame import Pinhole, Pose

MAX_PIXELS = 4096 * 2304  # four times the largest RealSense picture
MAX_PHOTO_PIXELS = 8192 * 6144  # a phone's largest, which is reduced as it is read
MIN_SIDE_PX = 16
DEPTH_UNITS_M = (1e-6, 1.0)
BASELINES_M = (0.015, -0.059)  # depth to colour along x: a D415's or D435's, and a D455's
FIELD_OF_VIEW_DEG = (10, 150)  # RealSense cameras see 40 to 95 degrees
# Real principal points lie within 4% of the picture's centre. Those of the nearest other picture
# size (640 against 848 wide) lie 12% off.
MAX_OFF_CENTRE = 0.1


@dataclass(frozen=True)
class Lens:
    """A pinhole and its Brown-Conrady distortion, as OpenCV orders it: k1, k2, p1, p2, k3, ..."""

    pinhole: Pinhole
    distortion: tuple[float, ...] = (0.0,) * 5

    def __post_init__(self) -> None:
        width, height = self.pinhole.width, self.pinhole.height
        fx, fy, cx, cy = self.pinhole.parameters
        check_size(width, height)
        low, high = (math.tan(math.radians(angle / 2)) for angle in FIELD_OF_VIEW_DEG)
        if not (
            low * fx < width / 2 < high * fx
            and 0.5 * fx < fy < 2 * fx
            and len(self.distortion) in (4, 5, 8)
            and all(abs(k) < 1e3 for k in self.distortion)
        ):
            raise InputError(
                f"The intrinsics (fx {fx:g}, fy {fy:g}, distortion {list(self.distortion)}) are "
                f"not those of a {width}x{height} camera. Use the camera's own, in pixels."
            )
        if not (abs(cx / width - 0.5) < MAX_OFF_CENTRE and abs(cy / height - 0.5) < MAX_OFF_CENTRE):
            raise InputError(
                f"The intrinsics put the centre at ({cx:g}, {cy:g}), which fits another picture "
                f"size than {width}x{height}. Use those of the recorded resolution."
            )


@dataclass(frozen=True)
class Calibration:
    depth: Lens
    colour: Lens
    depth_unit_m: float
    colour_from_depth: Pose = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        if not is_depth_unit(self.depth_unit_m):
            raise InputError(
                f"A depth unit of {self.depth_unit_m:g} m is impossible. It is usually 0.001 m."
            )
        turn, shift_m = self.colour_from_depth[:3, :3], self.colour_from_depth[:3, 3]
        bounded = (np.abs(turn) < 1.01).all() and (np.abs(shift_m) < 1).all()
        if not (bounded and np.allclose(turn @ turn.T, np.eye(3), atol=0.01)):
            raise InputError("The depth-to-colour extrinsics are damaged. Use another copy.")

    @property
    def aligned(self) -> bool:
        """Whether colour and depth share their pixels already."""
        return self.depth == self.colour and np.array_equal(self.colour_from_depth, np.eye(4))


def is_depth_unit(unit_m: float) -> bool:
    return DEPTH_UNITS_M[0] <= unit_m <= DEPTH_UNITS_M[1]


def check_size(width: int, height: int, most_pixels: int = MAX_PIXELS) -> None:
    if min(width, height) < MIN_SIDE_PX or width * height > most_pixels:
        raise InputError(
            f"Pictures of {width}x{height} are past the limits ({MIN_SIDE_PX} pixels a side to "
            f"{most_pixels / 1e6:.1f} megapixels). Record at 640x480 or 848x480."
        )


def rigid(rotation: np.ndarray, translation_m: np.ndarray) -> Pose:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, translation_m
    return pose


def quarter_turns(count: int) -> Pose:
    """turned_from_camera, for a picture that `np.rot90` has turned this many times."""
    once = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    return rigid(np.linalg.matrix_power(once, count % 4), np.zeros(3))
