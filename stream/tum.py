"""Folders in the TUM RGB-D layout, with Open3D's intrinsic.json."""

import errno
import heapq
import json
import math
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np

from ..files.errors import InputError
from .calibration import Calibration, Lens
from .frame import Frame, Pinhole
from .pictures import MAX_RECORD_BYTES, Damaged, Picture, Source, decode_file, is_framed

MAX_LIST_BYTES = 64 * 2**20  # a million lines: nine hours at 30 frames a second
NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL)
USUAL_STEP_S = (0.004, 2.0)  # between frames, for anything from 250 a second to a time lapse

Listing = list[tuple[float, str]]


class Intrinsics(msgspec.Struct):
    width: int
    height: int
    intrinsic_matrix: tuple[float, float, float, float, float, float, float, float, float]
    depth_scale: float
    distortion: tuple[float, ...] = (0.0,) * 5


def read_tum(folder: Path) -> Source:
    calibration = _read_intrinsics(folder / "intrinsic.json")
    depths, colours = _read_list(folder / "depth.txt"), _read_list(folder / "rgb.txt")

    def read(name: str) -> bytes | None:
        """In few system calls: each takes the interpreter's lock from the tracker once more."""
        path = folder / name.replace("\\", "/")
        try:
            status = path.stat()
        except ValueError:  # a name with a null in it
            return None
        except OSError as error:
            if error.errno not in NOT_THERE:
                raise
            return None
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_RECORD_BYTES:
            return None
        with path.open("rb", buffering=0) as file:
            return file.read(status.st_size)

    def load(name: str, is_depth: bool) -> np.ndarray:
        if (data := read(name)) is None:
            raise Damaged(f"{name!r:.80} is missing")
        return decode_file(data, is_depth)

    def seems_whole(name: str) -> bool:
        return is_framed(read(name) or b"")

    def pictures(_note: Callable[[str], None]) -> Iterator[Picture]:
        streams = [_in_laps(depths, True), _in_laps(colours, False)]
        for _, stamp_s, is_depth, name in heapq.merge(*streams):
            decode, check = partial(load, name, is_depth), partial(seems_whole, name)
            yield Picture(is_depth, stamp_s, decode, seems_whole=check)

    return Source(calibration, len(set(depths)), pictures)


def write_tum(frames: Iterable[Frame], folder: Path, depth_scale: int = 5000) -> None:
    """`depth_scale` is units a metre. Depth past the reach of 16 bits is written as unknown."""
    lists = {"rgb": ["# timestamp filename"], "depth": ["# timestamp filename"]}
    for kind in lists:
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for count, frame in enumerate(frames):
        depth = np.rint(frame.depth_m * depth_scale)
        depth = np.where(depth < 2**16, depth, 0).astype(np.uint16)
        for kind, suffix, stamp_s, pixels in (
            ("depth", "png", frame.stamp_s, depth),
            ("rgb", "jpg", frame.stamp_s + frame.colour_lag_s, frame.colour[..., ::-1]),
        ):
            name = f"{kind}/{stamp_s:.6f}.{suffix}"
            (folder / name).write_bytes(cv2.imencode(f".{suffix}", pixels)[1].tobytes())
            lists[kind].append(f"{stamp_s:.6f} {name}")
        if count == 0:
            intrinsics = {
                "width": frame.pinhole.width,
                "height": frame.pinhole.height,
                "intrinsic_matrix": frame.pinhole.matrix.ravel("F").tolist(),
                "depth_scale": depth_scale,
            }
            (folder / "intrinsic.json").write_text(json.dumps(intrinsics, indent=1))
    for kind, lines in lists.items():
        (folder / f"{kind}.txt").write_text("\n".join(lines) + "\n", "utf-8")


def _read_text(path: Path, contents: str) -> str:
    if not path.is_file():
        raise InputError(f"{path.name} is missing. Add it, with {contents}.")
    if path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path.name} is over {MAX_LIST_BYTES >> 20} MB. Split the recording.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def _read_intrinsics(path: Path) -> Calibration:
    contents = "the intrinsics: width, height, intrinsic_matrix and depth_scale"
    try:
        stated = msgspec.json.decode(_read_text(path, contents), type=Intrinsics, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path.name}: {error}. It must hold {contents}.") from None
    fx, _, row_major_cx, _, fy, _, cx, cy, _ = stated.intrinsic_matrix
    if row_major_cx:
        raise InputError(
            f"{path.name} lists intrinsic_matrix by rows. "
            "List it by columns: fx, 0, 0, 0, fy, 0, cx, cy, 1."
        )
    if not stated.depth_scale >= 10:
        raise InputError(
            f"{path.name} gives depth_scale as {stated.depth_scale:g}. "
            "Give depth units a metre: 1000 for millimetres."
        )
    lens = Lens(Pinhole(stated.width, stated.height, fx, fy, cx, cy), stated.distortion)
    return Calibration(lens, lens, 1 / stated.depth_scale)


def _read_list(path: Path) -> Listing:
    lines = _read_text(path, "a timestamp and a file name for each picture").split("\n")
    listing: Listing = []
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            stamp, name = line.split(maxsplit=1)
            if not math.isfinite(float(stamp)):
                raise ValueError(stamp)
            listing.append((float(stamp), name.strip()))
        except ValueError:
            if number < len(lines):  # a last line with no line end was cut by a crash
                raise InputError(
                    f"Line {number} of {path.name} is {line!r:.60}. "
                    "Each line must be a time in seconds, a space and a file name."
                ) from None
    if not listing:
        raise InputError(f"{path.name} lists no pictures. Both depth and colour are needed.")
    # A list in the order of its file names needs sorting. One whose clock jumped back must not be.
    listing = min(listing, sorted(listing), key=_breaks)
    steps_s = np.diff(np.unique([stamp_s for stamp_s, _ in listing]))
    if len(steps_s) > 2 and np.median(steps_s) > USUAL_STEP_S[1]:
        raise InputError(
            f"The timestamps in {path.name} are {np.median(steps_s):g} apart. Give them in seconds."
        )
    return listing


def _breaks(listing: Listing) -> int:
    steps_s = np.diff([stamp_s for stamp_s, _ in dict.fromkeys(listing)])
    return int(((steps_s < USUAL_STEP_S[0]) | (steps_s > USUAL_STEP_S[1])).sum())


def _in_laps(listing: Listing, is_depth: bool) -> Iterator[tuple[int, float, bool, str]]:
    """Entries that sort by time, even where the clock starts again."""
    lap, last_s = 0, -math.inf
    for stamp_s, name in listing:
        lap += stamp_s < last_s - USUAL_STEP_S[1] / 2
        last_s = stamp_s
        yield lap, stamp_s, is_depth, name
