"""3D Scanner App's "All Data": frame_N.json, depth_N.png, conf_N.png and, for some, frame_N.jpg."""

import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated

import msgspec
import numpy as np

from ...files.errors import InputError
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
    nearest_rigid,
    png_depth_m,
)


class Record(msgspec.Struct):
    """Both matrices are listed by rows."""

    time: float
    intrinsics: Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]
    pose: Annotated[list[float], msgspec.Meta(min_length=16, max_length=16)] = msgspec.field(
        name="cameraPoseARFrame"
    )


def read_scanner_app(export: Export) -> Source:
    numbers = sorted(
        (found[1] for name in export.names if (found := re.fullmatch(r"depth_(\d+)\.png", name))),
        key=int,
    )
    records = {}
    for number in numbers:
        with suppress(Damaged):
            records[number] = export.read_json(f"frame_{number}.json", Record)
    photos = [number for number in records if f"frame_{number}.jpg" in export.names]
    if not photos:
        raise InputError(
            "The scan lacks depth or colour pictures. Scan in a LiDAR mode, and export All Data."
        )
    height, width = jpeg_colour(export, f"frame_{photos[0]}.jpg").shape[:2]
    viewpoints = {number: _viewpoint(each, width, height) for number, each in records.items()}

    def nearest_photo(number: str) -> str:
        after, now_s = bisect(photos, int(number), key=int), records[number].time
        beside = photos[max(after - 1, 0) : after + 1]
        return min(beside, key=lambda other: abs(records[other].time - now_s))

    def shots(note: Note) -> Iterator[Shot]:
        if len(records) < len(numbers):
            note(f"{len(numbers) - len(records)} frames with no sound .json file were left out.")
        for number, viewpoint in viewpoints.items():
            photo = nearest_photo(number)
            yield Shot(
                viewpoint,
                partial(png_depth_m, export, f"depth_{number}.png", f"conf_{number}.png"),
                partial(jpeg_colour, export, f"frame_{photo}.jpg"),
                None if photo == number else viewpoints[photo],
            )

    return lidar_source(list(viewpoints.values()), shots)


def _viewpoint(record: Record, width: int, height: int) -> Viewpoint:
    fx, _, cx, _, fy, cy, *_ = record.intrinsics
    pose = nearest_rigid(np.reshape(record.pose, (4, 4)) @ ARKIT_FROM_CAMERA)
    return Viewpoint(record.time, Pinhole(width, height, fx, fy, cx, cy), pose)
