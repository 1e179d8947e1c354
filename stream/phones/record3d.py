"""Record3D's .r3d, with `metadata` and rgbd/N.jpg, .depth and .conf; or its EXR + JPG sequence."""

import io
import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import msgspec
import numpy as np

from ..calibration import check_size
from ..frame import Pinhole
from ..pictures import Damaged, Source
from .export import Export
from .shots import (
    ARKIT_FROM_CAMERA,
    Note,
    Shot,
    Viewpoint,
    jpeg_colour,
    lidar_source,
    pose_from,
    trusted,
)

Side = Annotated[int, msgspec.Meta(gt=0, lt=2**14)]
Seven = tuple[float, float, float, float, float, float, float]


class Metadata(msgspec.Struct):
    w: Side  # of the colour, which the intrinsics are for
    h: Side
    K: Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]  # by columns
    fps: Annotated[float, msgspec.Meta(gt=0)]
    poses: list[Seven] = []  # qx, qy, qz, qw, x, y, z; the selfie camera has none, or all alike
    stamps_s: list[float] = msgspec.field(default_factory=list, name="frameTimestamps")
    lenses: list[tuple[float, float, float, float]] = msgspec.field(
        default_factory=list, name="perFrameIntrinsicCoeffs"
    )


def read_record3d(export: Export) -> Source:
    is_packed = any(name.startswith("rgbd/") for name in export.names)
    stated = export.read_json("metadata" if is_packed else "metadata.json", Metadata)
    pattern = r"rgbd/(\d{1,7})\.depth" if is_packed else r"depth/(\d{1,7})\.exr"
    numbers = sorted(int(m[1]) for name in export.names if (m := re.fullmatch(pattern, name)))
    if len(set(stated.poses)) < 2:
        stated.poses = []
    viewpoints = [_viewpoint(stated, number) for number in numbers]

    def shots(_note: Note) -> Iterator[Shot]:
        for number, viewpoint in zip(numbers, viewpoints, strict=True):
            if is_packed:
                depth_m = partial(_packed_depth_m, export, number, stated.w / stated.h)
            else:
                depth_m = partial(_exr_depth_m, export, number)
            photo = f"{'rgbd' if is_packed else 'rgb'}/{number}.jpg"
            yield Shot(viewpoint, depth_m, partial(jpeg_colour, export, photo))

    return lidar_source(viewpoints, shots)


def _viewpoint(stated: Metadata, number: int) -> Viewpoint:
    """Older versions state one lens and a frame rate for the whole video."""
    stamp_s = stated.stamps_s[number] if number < len(stated.stamps_s) else number / stated.fps
    usual_lens = [stated.K[index] for index in (0, 4, 6, 7)]
    lens = stated.lenses[number] if number < len(stated.lenses) else usual_lens
    pose = None
    if number < len(stated.poses):
        pose = pose_from(stated.poses[number][:4], stated.poses[number][4:])
    pose = None if pose is None else pose @ ARKIT_FROM_CAMERA
    return Viewpoint(stamp_s, Pinhole(stated.w, stated.h, *lens), pose)


def _packed_depth_m(export: Export, number: int, aspect: float) -> np.ndarray:
    """Bare floats under LZFSE, in the colour's proportions."""
    import lzfse

    try:
        depth_m = np.frombuffer(lzfse.decompress(export.read(f"rgbd/{number}.depth")), "<f4")
        depth_m = depth_m.reshape(-1, round(math.sqrt(depth_m.size * aspect)))
        check_size(*depth_m.shape[::-1])
        if (confidence := f"rgbd/{number}.conf") not in export.names:
            return depth_m
        return trusted(depth_m, np.frombuffer(lzfse.decompress(export.read(confidence)), np.uint8))
    except (lzfse.error, ValueError) as error:
        raise Damaged("a depth picture is cut short or damaged") from error


def _exr_depth_m(export: Export, number: int) -> np.ndarray:
    import OpenEXR

    data = export.read(f"depth/{number}.exr")
    try:
        channels = OpenEXR.File(io.BytesIO(data), separate_channels=True).channels()
        depth_m = (channels.get("R") or next(iter(channels.values()))).pixels
    except (RuntimeError, ValueError, LookupError, StopIteration) as error:
        raise Damaged("a depth picture is cut short or damaged") from error
    check_size(*depth_m.shape[::-1])
    return depth_m.astype(np.float32)
