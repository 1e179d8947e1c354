"""Recordings made of ROS messages: the RealSense SDK's, the ROS driver's and our own."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ...files.errors import InputError
from ..pictures import Picture, Source
from .containers import BAD_BLOCK, DAMAGE, Message, Note, count_messages, read_messages
from .messages import COMPRESSED, IMAGE, parse, pixels, stamp_s
from .topics import Layout, Topics, find_layout, sdk_fields

# Calibration comes before the pictures or beside them, and one stream may start seconds late.
USUAL_OPENING, LONGEST_OPENING = 12, 900  # pictures
SMALLEST_PICTURE_BYTES = 16


def read_ros(paths: list[Path]) -> Source:
    """`paths` are the parts of one recording, in order."""
    layout = _read_layout(paths)
    count = sum(count_messages(path, layout.depth) for path in paths)
    if count > sum(path.stat().st_size for path in paths) / SMALLEST_PICTURE_BYTES:
        count = 0  # the index is damaged
    return Source(layout.calibration, count, partial(_read_pictures, paths, layout))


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
                    except InputError:
                        if pictures >= LONGEST_OPENING:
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
    unstamped: dict[str, Any] = {}

    def damaged(text: str) -> None:
        unstamped.clear()  # the next metadata may be a later picture's
        note(text)

    for message in _read_all(paths, damaged):
        try:
            if message.topic in (layout.depth, layout.colour):
                topic, image = message.topic, parse(message)
                if layout.stamped_apart:
                    unstamped[topic] = image
                    continue
                when_s = stamp_s(image)
            elif (topic := metadata.get(message.topic, "")) in unstamped:
                image = unstamped.pop(topic)
                when_s = float(sdk_fields(message)["timestamp"]) / 1000
            else:
                continue
            if not math.isfinite(when_s) or image.__msgtype__ not in (IMAGE, COMPRESSED):
                raise ValueError(topic)
        except (*DAMAGE, AttributeError, TypeError):
            damaged(BAD_BLOCK)
            continue
        is_depth = topic == layout.depth
        yield Picture(is_depth, when_s, partial(pixels, image, is_depth))
