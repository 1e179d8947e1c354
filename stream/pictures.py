"""Pictures as they are stored or captured, before they become frames."""

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg
from PIL import Image

from ..files.errors import InputError
from .calibration import MAX_PIXELS, Calibration, check_size
from .frame import STEREO, DepthErrors, Pose
from .png import decode_grey_16

MAX_RECORD_BYTES = 256 * 2**20  # one picture, message or chunk; the SDK's largest is 6 MB
MAX_COLOUR_LAG_S = 0.35  # two frames at 6 a second; colour from further off shows another scene
PAIRING_WINDOW = 30  # how many pictures one stream may be stored ahead of the other

NOT_DEPTH = (
    "The depth pictures are colourised or 8-bit, so they hold no distances. "
    "Record or export the raw 16-bit depth."
)
FILE_ENDS = (b"\x89PNG", b"IEND\xaeB`\x82"), (b"\xff\xd8", b"\xff\xd9")
RAW_COLOUR = {  # encoding: bytes a pixel, conversion
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
}


class Damaged(Exception):
    """Part of a recording cannot be read. The rest may be sound."""


@dataclass(frozen=True)
class Picture:
    is_depth: bool
    stamp_s: float
    decode: Callable[[], np.ndarray]  # gives uint16 depth or uint8 RGB, on any thread
    unit_m: float | None = None  # of this depth picture, where it carries its own
    arrival_s: float | None = None  # on the computer's clock
    world_from_camera: Pose | None = None
    seems_whole: Callable[[], bool] = lambda: True  # as far as can be told without decoding


@dataclass(frozen=True)
class Source:
    """What the reader of a format provides."""

    calibration: Calibration
    depth_frames: int  # 0 where a crash left no index
    pictures: Callable[[Callable[[str], None]], Iterator[Picture]]  # takes where to note damage
    notes: tuple[str, ...] = ()  # what the reader had to put right
    errors: DepthErrors = STEREO
    unit_is_sure: bool = False  # the format has only one


def pair(pictures: Iterable[Picture]) -> Iterator[tuple[Picture, Picture | None]]:
    """Each depth picture with the colour nearest in time, as soon as no nearer one can come."""
    depths: deque[Picture] = deque()
    colours: deque[Picture] = deque(maxlen=PAIRING_WINDOW)

    def oldest_pair() -> tuple[Picture, Picture | None]:
        depth = depths.popleft()
        near = [c for c in colours if abs(c.stamp_s - depth.stamp_s) <= MAX_COLOUR_LAG_S]
        return depth, min(near, key=lambda c: abs(c.stamp_s - depth.stamp_s), default=None)

    def overtaken(depth: Picture) -> bool:
        return any(0 <= c.stamp_s - depth.stamp_s <= MAX_COLOUR_LAG_S for c in reversed(colours))

    for picture in pictures:
        (depths if picture.is_depth else colours).append(picture)
        while len(depths) > PAIRING_WINDOW or any(map(overtaken, depths)):
            yield oldest_pair()
    while depths:
        yield oldest_pair()


def decode_file(data: bytes, is_depth: bool, most_pixels: int = MAX_PIXELS) -> np.ndarray:
    """The pixels of a PNG, JPEG or the like."""
    usual = (decode_grey_16 if is_depth else _decode_jpeg)(data, most_pixels)
    if usual is not None:
        check_size(usual.shape[1], usual.shape[0], most_pixels)
        return usual
    colour = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = _decode(data, cv2.IMREAD_UNCHANGED if is_depth else colour, most_pixels)
    if is_depth and pixels.dtype.kind == "f":
        raise InputError("The depth pictures hold floats. Export the raw 16-bit depth.")
    if is_depth and (pixels.dtype != np.uint16 or pixels.ndim != 2):
        raise InputError(NOT_DEPTH)
    return pixels


def is_framed(data: bytes) -> bool:
    """Whether it begins and ends as a PNG or a JPEG does."""
    return any(data.startswith(start) and data.endswith(end) for start, end in FILE_ENDS)


def decode_confidence(data: bytes) -> np.ndarray:
    return _decode(data, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH, MAX_PIXELS)


def _decode_jpeg(data: bytes, most_pixels: int) -> np.ndarray | None:
    """In under half of OpenCV's time. None unless it is a flawless JPEG of a size that we read."""
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(data)
        return simplejpeg.decode_jpeg(data) if int(height) * int(width) <= most_pixels else None
    except (ValueError, KeyError):  # the latter for a rare subsampling
        return None


def _decode(data: bytes, mode: int, most_pixels: int) -> np.ndarray:
    try:
        # Pillow reads only the header and checksums. OpenCV decodes without holding the GIL.
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF", "PPM", "BMP")) as image:
            check_size(*image.size, most_pixels)
            image.verify()
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    except Image.DecompressionBombError as error:
        raise InputError("A picture is far past the limit on size. Record at 848x480.") from error
    except (OSError, SyntaxError, ValueError, IndexError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code == cv2.Error.StsNoMem:
            raise MemoryError from error
        raise Damaged("a picture is cut short or damaged") from error
    if pixels is None:
        raise Damaged("a picture is cut short or damaged")
    return pixels


def decode_raw(rows: np.ndarray, width: int, encoding: str, is_depth: bool) -> np.ndarray:
    """The pixels in rows of bytes, which may be padded."""
    check_size(width, len(rows))
    encoding = encoding.lower()
    if is_depth:
        if encoding in RAW_COLOUR or encoding in ("mono8", "8uc1", "8uc3"):
            raise InputError(NOT_DEPTH)
        if encoding not in ("mono16", "16uc1", "z16"):
            raise InputError(f"Depth is stored as {encoding!r:.30}. Record it as 16-bit Z16.")
        return np.ascontiguousarray(rows[:, : 2 * width]).view(np.uint16)
    if encoding not in RAW_COLOUR:
        raise InputError(f"Colour is stored as {encoding!r:.30}. Record it as RGB8, BGR8 or YUYV.")
    size, conversion = RAW_COLOUR[encoding]
    pixels = rows[:, : size * width].reshape(len(rows), width, size)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
