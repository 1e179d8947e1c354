"""One still, as a frame: from an aligned pair, a Viewer snapshot or any recording."""

import math
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from ..files.errors import InputError
from .calibration import BASELINES_M, MAX_PHOTO_PIXELS, MAX_PIXELS, Calibration, Lens, rigid
from .edges import CLEARLY, Edges
from .enlarge import enlarge, fitted, same_shape
from .frame import LIDAR, STEREO, Frame, Pinhole
from .pictures import MAX_RECORD_BYTES, Damaged, Picture, decode_file
from .plausible import check_depth
from .realsense import snapshot
from .recording import BLANK_SHARE, open_depth
from .register import Registration

VIEW_DEGREES = (20, 130)  # no depth camera's picture is narrower or wider
DEPTH_SCALES = (1, 1e6)  # units a metre: from metres to micrometres
MILLIMETRES = 1000.0
LONGEST_PX = 960  # small depth is enlarged to no more than this
WIDER = (1.4, 1.45, 1.5, 1.55, 1.6)  # a D435's depth sees this many times as wide as its colour
LIDAR_SIZE = {256, 192}
EXIF_QUARTERS = {3: 2, 6: 3, 8: 1}  # by orientation, the `np.rot90` turns that set a photo upright
SEARCH_S, SETTLING_S = 10.0, 0.5  # a steady frame is sought this long, once exposure has settled
STEADY_FRAMES = 7
MOVED, RECOLOURED, STEADY_SHARE = 0.02, 20, 0.01  # of the depth, in levels, and of the picture


def read_still(
    path: Path,
    depth: Path | None = None,
    focal_px: float | None = None,
    depth_scale: float | None = None,
) -> Frame:
    """A colour picture and its depth; or a snapshot or a recording, which states its own lens."""
    if depth is None and snapshot.is_snapshot(path):
        return read_snapshot(path, path, depth_scale)
    if depth is None:
        if depth_scale is not None:
            raise InputError("A recording states its own depth unit. Leave out --depth-scale.")
        return steady_frame(path)
    if snapshot.is_snapshot(depth) and snapshot.is_snapshot(path):
        return read_snapshot(path, depth, depth_scale)
    if focal_px is None:
        raise InputError(
            "A pair of pictures needs --focal-px, the colour's focal length in pixels: "
            "about 615 for a D435 at 640x480."
        )
    return read_pair(path, depth, focal_px, MILLIMETRES if depth_scale is None else depth_scale)


def read_pair(rgb: Path, depth: Path, focal_px: float, depth_scale: float = MILLIMETRES) -> Frame:
    """Both show one view, with the principal point at its centre. `focal_px` is the colour's."""
    colour, units = _read(rgb, is_depth=False), _read(depth, is_depth=True)
    size = units.shape[::-1]
    if not same_shape(*colour.shape[1::-1], *size):  # the depth may have been saved upright
        with Image.open(rgb) as photo:
            orientation = photo.getexif().get(ExifTags.Base.Orientation, 1)
        colour = np.ascontiguousarray(np.rot90(colour, EXIF_QUARTERS.get(orientation, 0)))
    height, width = colour.shape[:2]
    if not same_shape(width, height, *size) or width < size[0]:
        raise InputError(
            f"The colour picture is {width}x{height} and the depth {size[0]}x{size[1]}. "
            "Give a pair that is aligned: one view, with depth of the same size or smaller."
        )
    degrees = math.degrees(2 * math.atan2(max(width, height) / 2, focal_px))
    if not VIEW_DEGREES[0] < degrees < VIEW_DEGREES[1]:
        raise InputError(
            f"--focal-px {focal_px:g} would mean a view {degrees:.0f} degrees wide. "
            "Give the focal length in pixels: about 615 for a D435's colour at 640x480."
        )
    depth_m = _in_metres(units, depth_scale)
    check_depth([depth_m] if units.any() else [], 1 / depth_scale, lambda _: None)
    lens = Pinhole(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
    if (width, height) != size:
        lens = lens.resized(*fitted(width, height, max(LONGEST_PX, *size)))
        colour = cv2.resize(colour, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
        if {*size} != LIDAR_SIZE and _is_unaligned(depth_m, colour, lens):
            raise InputError(
                f"{depth} shows another view than {rgb.name}: their edges do not meet. Give depth "
                "that is aligned to the colour, a Viewer snapshot or the recording."
            )
        depth_m = depth_m if depth_m.shape == colour.shape[:2] else enlarge(depth_m, colour)
    return Frame(0.0, 0.0, depth_m, colour, lens, errors=LIDAR if {*size} == LIDAR_SIZE else STEREO)


def read_snapshot(of_colour: Path, of_depth: Path, depth_scale: float | None = None) -> Frame:
    """Each is any file of a RealSense Viewer snapshot, or the folder that holds it."""
    rgb = snapshot.find_part(of_colour, snapshot.COLOUR)
    raw = snapshot.find_part(of_depth, snapshot.DEPTH)
    lenses = snapshot.read_lens(raw), snapshot.read_lens(rgb)
    units, colour = snapshot.read_units(raw, lenses[0].pinhole), _read(rgb, is_depth=False)
    scale = MILLIMETRES if depth_scale is None else depth_scale
    depth_m, doubts = _in_metres(units, scale), []
    try:
        check_depth([depth_m] if units.any() else [], 1 / scale, doubts.append)
        if doubts and depth_scale is None:
            raise InputError(doubts[0])
    except InputError as error:
        raise InputError(f"{raw}: {error} For a D405, give --depth-scale 10000.") from error
    calibration = snapshot.place_colour(Calibration(*lenses, 1 / scale), depth_m, colour)
    pictures = Picture(True, 0.0, lambda: units), Picture(False, 0.0, lambda: colour)
    return Registration(calibration).frame(0.0, *pictures)


def steady_frame(path: Path, from_s: float = 0.0) -> Frame:
    """The first moment at which nothing moves, less its noise; or else the calmest frame."""
    with closing(iter(open_depth(path))) as frames:
        usable = dropwhile(lambda frame: frame.time_s < from_s, filter(_is_usable, frames))
        if (first := next(usable, None)) is None:
            raise InputError(f"{path} has no frame with both depth and colour. Record it again.")
        soon = takewhile(lambda frame: frame.time_s < first.time_s + SEARCH_S, usable)
        return calmest(first, soon)


def _is_unaligned(depth_m: np.ndarray, colour: np.ndarray, lens: Pinhole) -> bool:
    """Whether the pair fits a RealSense's two lenses clearly better than it fits one."""
    edges, small = Edges(depth_m, colour, lens.fx), lens.resized(*depth_m.shape[::-1])

    def fit(wider: float, baseline_m: float) -> float:
        own = Lens(replace(small, fx=small.fx / wider, fy=small.fy / wider))
        beside = rigid(np.eye(3), np.array([baseline_m, 0, 0]))
        return edges.fit(Calibration(own, Lens(lens), 1, beside))

    rigs = [(wider, BASELINES_M[0]) for wider in WIDER] + [(1, each) for each in BASELINES_M]
    return max(fit(*rig) for rig in rigs) > CLEARLY * fit(1, 0)


def calmest(first: Frame, others: Iterable[Frame]) -> Frame:
    recent, calmest, least = deque([first], maxlen=STEADY_FRAMES), first, math.inf
    for frame in others:
        if (motion := _changed_share(recent[-1], frame)) <= least:
            calmest, least = frame, motion
        recent.append(frame)
        settled = len(recent) == STEADY_FRAMES and recent[0].time_s >= first.time_s + SETTLING_S
        if settled and all(_changed_share(each, frame) < STEADY_SHARE for each in recent):
            depths_m = np.ma.masked_equal([each.depth_m for each in recent], 0)
            return replace(frame, depth_m=np.ma.median(depths_m, axis=0).filled(0))
    return calmest


def _is_usable(frame: Frame) -> bool:
    return bool(frame.colour[::8, ::8].any() and (frame.depth_m[::8, ::8] > 0).mean() > BLANK_SHARE)


def _changed_share(before: Frame, after: Frame) -> float:
    old_m, new_m = before.depth_m[::4, ::4], after.depth_m[::4, ::4]
    moved = np.abs(new_m - old_m) > MOVED * new_m
    recoloured = cv2.absdiff(before.colour, after.colour)[::4, ::4, 1] > RECOLOURED
    return float(((moved | recoloured) & (old_m * new_m > 0)).mean())


def _in_metres(units: np.ndarray, depth_scale: float) -> np.ndarray:
    if not DEPTH_SCALES[0] <= depth_scale <= DEPTH_SCALES[1]:
        raise InputError(
            f"--depth-scale is units a metre, so {depth_scale:g} cannot be right. "
            "Give 1000 for millimetres."
        )
    return units.astype(np.float32) / np.float32(depth_scale)


def _read(path: Path, is_depth: bool) -> np.ndarray:
    try:
        if not path.is_file():
            raise InputError("There is no such file. Check the path.")
        if path.stat().st_size > MAX_RECORD_BYTES:
            raise InputError("It is too large for one picture. Give a PNG or JPEG.")
        most_pixels = MAX_PIXELS if is_depth else MAX_PHOTO_PIXELS
        return decode_file(path.read_bytes(), is_depth, most_pixels)
    except Damaged as error:
        raise InputError(f"{path} is damaged, or not a picture. Give a PNG or JPEG.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
