"""Stray Scanner's folder: odometry.csv, camera_matrix.csv, rgb.mp4, depth/ and confidence/."""

import csv
import math
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

from ...files.errors import InputError
from ..calibration import MAX_PHOTO_PIXELS, check_size
from ..frame import Pinhole
from ..pictures import Damaged, Source
from .export import ZIP_DAMAGE, Export
from .shots import Note, Shot, Viewpoint, lidar_source, png_depth_m, pose_from

LENS = ("fx", "fy", "cx", "cy")  # columns that only newer versions write
SHORT_VIDEO = "rgb.mp4 ends before the depth does, so the rest was left out."


def read_stray(export: Export) -> Source:
    if not any(name.startswith("depth/") and name.endswith(".png") for name in export.names):
        raise InputError("The capture has no depth pictures. Record on a phone that has LiDAR.")
    with closing(_video(export)) as video:
        if (first := next(video, None)) is None:
            raise Damaged("rgb.mp4 is cut short or damaged")
    check_size(first.width, first.height, MAX_PHOTO_PIXELS)
    listed = _read_odometry(export, first.width, first.height)

    def shots(note: Note) -> Iterator[Shot]:
        with closing(_video(export)) as video:
            for number, viewpoint in listed:
                if (picture := next(video, None)) is None:
                    note(SHORT_VIDEO)
                    return
                names = (f"{folder}/{number:06d}.png" for folder in ("depth", "confidence"))
                colour = partial(picture.to_ndarray, format="rgb24")
                yield Shot(viewpoint, partial(png_depth_m, export, *names), colour)

    return lidar_source([viewpoint for _, viewpoint in listed], shots)


def _video(export: Export) -> Generator[Any]:
    """Every picture as it is stored, one for each row of the odometry, up to any damage."""
    import av
    from av.error import InvalidDataError

    # The app stamps its first picture before zero, and an edit list would hide that one.
    options = {"ignore_editlist": "1"}
    with (
        suppress(InvalidDataError, *ZIP_DAMAGE),
        export.open("rgb.mp4") as file,
        av.open(file, "r", format="mp4", options=options) as container,
    ):
        for stream in container.streams.video[:1]:
            yield from container.decode(stream)


def _read_odometry(export: Export, width: int, height: int) -> list[tuple[int, Viewpoint]]:
    """The app's poses are already of a camera with y down."""
    lines = export.read("odometry.csv").decode("utf-8-sig", errors="replace").splitlines()
    listed, usual_lens = [], None
    for line, row in enumerate(csv.DictReader(lines, skipinitialspace=True), 2):
        try:
            if "fx" in row:
                lens = [float(row[key]) for key in LENS]
            else:
                lens = usual_lens = usual_lens or _read_camera_matrix(export)
            pose = pose_from(
                [float(row[f"q{axis}"]) for axis in "xyzw"], [float(row[axis]) for axis in "xyz"]
            )
            viewpoint = Viewpoint(float(row["timestamp"]), Pinhole(width, height, *lens), pose)
            if not math.isfinite(viewpoint.stamp_s):
                raise ValueError(viewpoint.stamp_s)
            listed.append((int(row["frame"]), viewpoint))
        except (KeyError, TypeError, ValueError) as error:
            if line < len(lines):  # or else it was cut by a crash
                raise Damaged(f"Line {line} of odometry.csv is not as the app writes it") from error
    return listed


def _read_camera_matrix(export: Export) -> list[float]:
    try:
        fx, _, cx, _, fy, cy, *_ = export.read("camera_matrix.csv").replace(b",", b" ").split()
        return [float(number) for number in (fx, fy, cx, cy)]
    except ValueError as error:
        raise Damaged("camera_matrix.csv is not a 3x3 matrix") from error
