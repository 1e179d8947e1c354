"""Recordings made of ROS messages: the RealSense SDK's, the ROS driver's and our own."""

import math
import weakref
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ...files.errors import InputError
from ..calibration import is_depth_unit
from ..clocks import on_one_clock
from ..frame import Pose
from ..pictures import Picture, Source
from .containers import (
    BAD_BLOCK,
    DAMAGE,
    Message,
    Note,
    count_messages,
    is_packed,
    read_messages,
    unpack,
)
from .extras import POSE_TOPIC
from .extrinsics import put_right
from .messages import COMPRESSED, IMAGE, parse, pixels, pose_of, stamp_s, trailing_unit_m
from .topics import NO_COLOUR, NO_DEPTH, Layout, Topics, announces_both, find_layout, sdk_fields

# Calibration comes before the pictures or beside them, and one stream may start seconds late.
USUAL_OPENING, LONGEST_OPENING = 12, 900  # pictures
SMALLEST_PICTURE_BYTES = 16
PRINTED_UNIT_M = 1e-6  # a .db3 gives each frame's depth unit to six decimals


def read_ros(paths: list[Path]) -> Source:
    """`paths` are the parts of one recording, in order."""
    scratch = None
    if any(map(is_packed, paths)):  # SQLite reads only plain files
        scratch = TemporaryDirectory(prefix="mealscope-")
        paths = [
            unpack(path, Path(scratch.name, path.name)) if is_packed(path) else path
            for path in paths
        ]
    layout = _read_layout(paths)
    count = sum(count_messages(path, layout.depth) for path in paths)
    if count > sum(path.stat().st_size for path in paths) / SMALLEST_PICTURE_BYTES:
        count = 0  # the index is damaged

    def pictures(note: Note) -> Iterator[Picture]:
        return on_one_clock(_read_pictures(paths, layout, note), note)

    if scratch:
        weakref.finalize(pictures, scratch.cleanup)
    source = Source(layout.calibration, count, pictures, errors=layout.errors)
    return put_right(source) if layout.from_driver else source


def _read_all(paths: list[Path], note: Note) -> Generator[Message]:
    for path in paths:
        yield from read_messages(path, note)


def _read_layout(paths: list[Path]) -> Layout:
    topics: Topics = {}
    static_transforms: list[Message] = []
    damage: list[str] = []
    pictures = 0

    def layout() -> Layout:
        try:
            return find_layout(topics, static_transforms)
        except (*DAMAGE, AttributeError, TypeError) as error:
            raise InputError("The recording's calibration is damaged. Use another copy.") from error

    with closing(_read_all(paths, damage.append)) as messages:
        for message in messages:
            topics.setdefault(message.topic, message)
            if message.topic == "/tf_static" and len(static_transforms) < LONGEST_OPENING:
                static_transforms.append(message)
            if message.type in (IMAGE, COMPRESSED):
                pictures += 1
                if pictures % USUAL_OPENING == 0:
                    try:
                        return layout()
                    except InputError as error:
                        is_late = str(error) in (NO_DEPTH, NO_COLOUR) and announces_both(topics)
                        if pictures >= LONGEST_OPENING and not is_late:
                            raise
    if damage and pictures < 2:
        raise InputError("The file is cut short or damaged before its first frame. Copy it again.")
    return layout()


def _read_pictures(paths: list[Path], layout: Layout, note: Note) -> Iterator[Picture]:
    metadata = {
        f"{topic.partition('/image/')[0]}/image/metadata": topic
        for topic in (layout.depth, layout.colour)
        if layout.stamped_apart
    }
    unstamped: dict[str, Message] = {}
    set_unit_m = layout.calibration.depth_unit_m  # for pictures that do not carry their own
    poses: list[Pose] = []  # the source's own, for the next depth picture

    def damaged(text: str) -> None:
        unstamped.clear()  # the next metadata may be a later picture's
        poses.clear()
        note(text)

    for message in _read_all(paths, damaged):
        try:
            if message.topic == POSE_TOPIC:
                poses[:] = [pose_of(parse(message))]
                continue
            if message.topic == layout.unit:
                stated_m = float(parse(message).data)
                set_unit_m = stated_m if is_depth_unit(stated_m) else set_unit_m
                continue
            if message.topic in (layout.depth, layout.colour):
                if layout.stamped_apart:
                    unstamped[message.topic] = message
                    continue
                image = parse(message)
                when_s, unit_m = stamp_s(image), trailing_unit_m(message) or 0
            elif (topic := metadata.get(message.topic, "")) in unstamped:
                fields, message = sdk_fields(message), unstamped.pop(topic)
                image = parse(message)
                when_s = float(fields["timestamp"]) / 1000
                unit_m = float(fields.get("depth_units", 0))
            else:
                continue
            if not math.isfinite(when_s) or image.__msgtype__ not in (IMAGE, COMPRESSED):
                raise ValueError(message.topic)
        except (*DAMAGE, AttributeError, TypeError):
            damaged(BAD_BLOCK)
            continue
        if not is_depth_unit(unit_m) or abs(unit_m - set_unit_m) < PRINTED_UNIT_M:
            unit_m = set_unit_m
        is_depth = message.topic == layout.depth
        decode, pose = partial(pixels, image, is_depth), poses.pop() if is_depth and poses else None
        yield Picture(is_depth, when_s, decode, unit_m, message.arrival_s, pose)
