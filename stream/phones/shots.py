"""What every LiDAR app saves of a moment, and how that becomes upright pictures of one size."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np

from ...files.errors import InputError
from ..calibration import MAX_PHOTO_PIXELS, Calibration, Lens, quarter_turns, rigid
from ..enlarge import enlarge, fitted, same_shape
from ..frame import LIDAR, Pinhole, Pose
from ..pictures import MAX_COLOUR_LAG_S, Damaged, Picture, Source, decode_confidence, decode_file
from ..register import Registration
from .export import AGAIN, Export

LONGEST_PX = 768  # three times the LiDAR's 256
UNIT_M = 0.0002  # in 16 bits it reaches 13 m, twice as far as the LiDAR
SHORTEST_STEP_S = 0.025  # so 60 frames a second are read as 30
SAME_LENS_PX = 0.25
LEVEL = 0.25  # the sine of a tilt from straight down, below which a picture has no up
ARKIT_FROM_CAMERA = np.diag([1.0, -1, -1, 1])  # ARKit's camera has y up, and looks along -z

Note = Callable[[str], None]


@dataclass(frozen=True)
class Viewpoint:
    stamp_s: float
    pinhole: Pinhole  # of the full-size colour; it changes as the phone focuses and steadies
    world_from_camera: Pose | None  # in a world whose y is up


@dataclass(frozen=True)
class Shot:
    viewpoint: Viewpoint
    depth_m: Callable[[], np.ndarray]  # small, of the colour's view; 0 where unknown or doubted
    colour: Callable[[], np.ndarray]
    colour_from: Viewpoint | None = None  # where the colour is another moment's


def lidar_source(
    viewpoints: Sequence[Viewpoint], shots: Callable[[Note], Iterator[Shot]]
) -> Source:
    """`shots` gives one for each viewpoint, in order."""
    if not viewpoints:
        raise InputError(f"The capture has no frame. {AGAIN}")
    first, kept = viewpoints[0], _thinned(viewpoints)
    size = fitted(first.pinhole.width, first.pinhole.height, LONGEST_PX)
    lens, quarters = first.pinhole.resized(*size), _quarters_to_upright(first.world_from_camera)

    def pictures(note: Note) -> Iterator[Picture]:
        for shot in (shot for index, shot in enumerate(shots(note)) if index in kept):
            stamp_s, pose = shot.viewpoint.stamp_s, shot.viewpoint.world_from_camera
            pose = None if pose is None else pose @ quarter_turns(-quarters)
            both = cache(partial(_develop, shot, lens))
            yield Picture(False, stamp_s, partial(_upright, both, 1, quarters))
            yield Picture(
                True, stamp_s, partial(_upright, both, 0, quarters), world_from_camera=pose
            )

    upright = Lens(lens.turned(quarters))
    calibration = Calibration(upright, upright, UNIT_M)
    return Source(calibration, len(kept), pictures, errors=LIDAR, unit_is_sure=True)


def pose_from(xyzw: Sequence[float], position_m: Sequence[float]) -> Pose | None:
    """None where the phone did not know."""
    from scipy.spatial.transform import Rotation

    if not (abs(math.hypot(*xyzw) - 1) < 0.01 and math.hypot(*position_m) < 1e4):
        return None
    return rigid(Rotation.from_quat(xyzw).as_matrix(), np.array(position_m))


def nearest_rigid(matrix: np.ndarray) -> Pose | None:
    """Without the rounding of a phone's floats; None if it is no pose at all."""
    turn = matrix[:3, :3]
    if not (np.abs(matrix).max() < 1e4 and np.allclose(turn @ turn.T, np.eye(3), atol=0.01)):
        return None
    left, _, right = np.linalg.svd(turn)
    return rigid(left @ right, matrix[:3, 3])


def trusted(depth_m: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """ARKit rates each pixel 0, 1 or 2. At 0 it has only guessed."""
    if confidence.size != depth_m.size:
        raise Damaged("a confidence picture is not of its depth's size")
    return np.where(confidence.reshape(depth_m.shape) > 0, depth_m, np.float32(0))


def png_depth_m(export: Export, depth: str, confidence: str) -> np.ndarray:
    """From millimetres. Not every capture has confidence."""
    depth_m = decode_file(export.read(depth), is_depth=True) * np.float32(0.001)
    if confidence not in export.names:
        return depth_m
    return trusted(depth_m, decode_confidence(export.read(confidence)))


def jpeg_colour(export: Export, name: str) -> np.ndarray:
    return decode_file(export.read(name), False, MAX_PHOTO_PIXELS)


def _thinned(viewpoints: Sequence[Viewpoint]) -> set[int]:
    kept, last_s = set(), -math.inf
    for index, viewpoint in enumerate(viewpoints):
        if not 0 < viewpoint.stamp_s - last_s < SHORTEST_STEP_S:
            kept.add(index)
            last_s = viewpoint.stamp_s
    return kept


def _quarters_to_upright(world_from_camera: Pose | None) -> int:
    """A phone stores its sensor's pixels, however it was held."""
    right, down = (0, 0) if world_from_camera is None else world_from_camera[1, :2]
    if math.hypot(right, down) < LEVEL:
        return 0
    return round(math.atan2(right, -down) / (math.pi / 2)) % 4


def _upright(
    both: Callable[[], Sequence[np.ndarray | Damaged]], which: int, quarters: int
) -> np.ndarray:
    if isinstance(picture := both()[which], Damaged):
        raise picture
    return np.ascontiguousarray(np.rot90(picture, quarters))


def _develop(shot: Shot, lens: Pinhole) -> tuple[np.ndarray, np.ndarray | Damaged]:
    """Depth in units and colour, as `lens` would have seen them."""
    own, size = _checked(shot.viewpoint, lens), (lens.width, lens.height)
    small_m = np.nan_to_num(shot.depth_m(), posinf=0).clip(min=0)
    _check_shape(small_m, lens, "depth")
    small_m[small_m >= UNIT_M * (2**16 - 1)] = 0
    try:
        _check_shape(colour := shot.colour(), lens, "colour")
        colour = cv2.resize(colour, size, interpolation=cv2.INTER_AREA)
        if shot.colour_from:
            colour = _carried(colour, shot.colour_from, shot.viewpoint, small_m, lens)
        seen = _through(colour, own, lens, cv2.INTER_LINEAR)
    except Damaged as error:
        colour, seen = np.zeros((lens.height, lens.width, 3), np.uint8), error
    depth_m = small_m if small_m.shape == colour.shape[:2] else enlarge(small_m, colour)
    return _through(_units(depth_m), own, lens, cv2.INTER_NEAREST), seen


def _carried(
    colour: np.ndarray, there: Viewpoint, here: Viewpoint, small_m: np.ndarray, lens: Pinhole
) -> np.ndarray:
    """Another moment's colour, as it would have looked from here."""
    if there.world_from_camera is None or here.world_from_camera is None:
        raise Damaged("a frame has neither colour nor a pose")
    if abs(there.stamp_s - here.stamp_s) > MAX_COLOUR_LAG_S:
        raise Damaged("a frame has no colour of its own time")
    there_from_here = np.linalg.inv(there.world_from_camera) @ here.world_from_camera
    units = cv2.resize(_units(small_m), colour.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    with suppress(InputError):  # the phone has moved too far
        lenses = Lens(_checked(here, lens)), Lens(_checked(there, lens))
        rig = Registration(Calibration(*lenses, UNIT_M, there_from_here))
        pictures = Picture(True, 0, lambda: units), Picture(False, 0, lambda: colour)
        return rig.frame(0, *pictures).colour
    raise Damaged("a frame has no colour from near by")


def _checked(viewpoint: Viewpoint, lens: Pinhole) -> Pinhole:
    """Its pinhole, at the size of `lens`."""
    return Lens(viewpoint.pinhole.resized(lens.width, lens.height)).pinhole


def _check_shape(picture: np.ndarray, lens: Pinhole, kind: str) -> None:
    height, width = picture.shape[:2]
    if not same_shape(width, height, lens.width, lens.height):
        raise InputError(
            f"A {kind} picture is {width}x{height}, which is not the shape of the camera's view, "
            f"so it was turned or cropped. {AGAIN}"
        )


def _through(picture: np.ndarray, own: Pinhole, lens: Pinhole, interpolation: int) -> np.ndarray:
    if np.allclose(own.parameters, lens.parameters, rtol=0, atol=SAME_LENS_PX):
        return picture
    warp = (lens.matrix @ np.linalg.inv(own.matrix))[:2]
    return cv2.warpAffine(picture, warp, (lens.width, lens.height), flags=interpolation)


def _units(depth_m: np.ndarray) -> np.ndarray:
    return np.rint(depth_m / np.float32(UNIT_M)).astype(np.uint16)
