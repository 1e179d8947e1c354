"""Our own recording: a ROS 2 MCAP file of PNG depth and JPEG colour, in the same pixels."""

import os
import shutil
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from mcap.writer import CompressionType, Writer

from ..frame import Frame, Pinhole
from .extras import extra_messages
from .messages import COMPRESSED, typestore

VERSION = 1
VERSION_TOPIC = "/mealscope/version"
UNIT_TOPIC = "/mealscope/depth/unit_m"
DEPTH_TOPIC = "/mealscope/depth/image/compressed"
DEPTH_INFO_TOPIC = "/mealscope/depth/camera_info"
COLOUR_TOPIC = "/mealscope/color/image/compressed"
COLOUR_INFO_TOPIC = "/mealscope/color/camera_info"
OPTICAL_FRAME = "camera_depth_optical_frame"

JPEG_QUALITY = 80  # 35 kB beside the depth's 110; at 90, a minute at 640x480 passes 300 MB
PNG_OPTIONS = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_PAETH]  # a seventh smaller, as quick
# Depth in tenths of a millimetre spends half its bytes on noise. Steps of this share of the range
# are within a stereo camera's noise, which so dithers them that the rounding averages out.
STEP_SHARE, LARGEST_STEP_M = 0.002, 0.001
RESERVE_BYTES = 100 * 2**20  # left free on a filling disk, for the event log and the report


class Recorder:
    """Whatever goes wrong, the file is a sound MCAP that has merely lost its end."""

    def __init__(self, path: Path, depth_unit_m: float, rounded: bool = False) -> None:
        """Depth is kept bit for bit, unless it is finer than a millimetre and `rounded`."""
        self.path, self.depth_unit_m = path, depth_unit_m
        self._levels = _levels(depth_unit_m) if rounded else None
        self.frames = 0
        self._file = _Spool(path)
        self._writer = Writer(self._file, compression=CompressionType.NONE)  # pyright: ignore[reportArgumentType]
        self._writer.start(profile="ros2")
        self._store = typestore(is_ros1=False)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, frame: Frame) -> None:
        """The frame's `stamp_s` is what replay will see, so it must rise."""
        depth_ns = round(frame.stamp_s * 1e6) * 1000
        colour_ns = max(depth_ns + round(frame.colour_lag_s * 1e6) * 1000, 0)
        if not self.frames:
            self._describe(frame.pinhole, depth_ns)
        units = cv2.multiply(frame.depth_m, 1 / self.depth_unit_m, dtype=cv2.CV_16U)  # pyright: ignore[reportCallIssue, reportArgumentType]
        units = units if self._levels is None else self._levels.take(np.asarray(units, np.uint16))
        png = cv2.imencode(".png", units, PNG_OPTIONS)[1]
        bgr = cv2.cvtColor(frame.colour, cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        for topic, kind, fields in extra_messages(frame, is_first=not self.frames):
            self._write(topic, depth_ns, kind, *fields)
        # Colour goes first, so that a reader has it by the time that the depth arrives.
        for topic, stamp_ns, kind, data in (
            (COLOUR_TOPIC, colour_ns, "jpeg", jpeg),
            (DEPTH_TOPIC, depth_ns, "png", png),
        ):
            self._write(topic, depth_ns, COMPRESSED, self._header(stamp_ns), kind, data)
        self.frames += 1

    def save(self) -> None:
        """Put everything so far on the disk. After an `OSError` it is kept for the next try."""
        self._writer.flush()
        self._file.save()

    def has_room(self) -> bool:
        return shutil.disk_usage(self.path.parent).free > RESERVE_BYTES

    def close(self) -> None:
        try:
            self._writer.finish()
            self._file.save()
        finally:
            self._file.close()

    def _describe(self, pinhole: Pinhole, log_ns: int) -> None:
        self._write(VERSION_TOPIC, log_ns, "std_msgs/msg/UInt32", VERSION)
        self._write(UNIT_TOPIC, log_ns, "std_msgs/msg/Float64", self.depth_unit_m)
        lens = "plumb_bob", np.zeros(5), pinhole.matrix.ravel(), np.eye(3).ravel()
        projection = (pinhole.matrix @ np.eye(3, 4)).ravel()
        whole = self._store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        info = self._header(log_ns), pinhole.height, pinhole.width, *lens, projection, 0, 0, whole
        for topic in (DEPTH_INFO_TOPIC, COLOUR_INFO_TOPIC):
            self._write(topic, log_ns, "sensor_msgs/msg/CameraInfo", *info)

    def _header(self, stamp_ns: int) -> Any:
        stamp = self._store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
        return self._store.types["std_msgs/msg/Header"](stamp, OPTICAL_FRAME)

    def _write(self, topic: str, log_ns: int, kind: str, *fields: Any) -> None:
        if kind not in self._schemas:
            definition = self._store.generate_msgdef(kind, ros_version=2)[0].encode()
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition)
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(topic, "cdr", self._schemas[kind])
        data = bytes(self._store.serialize_cdr(self._store.types[kind](*fields), kind))
        self._writer.add_message(self._channels[topic], log_ns, data, log_ns, self.frames)


def _levels(unit_m: float) -> np.ndarray:
    """What each 16-bit depth is rounded to. Ties go to even steps, so that there is no bias."""
    units = np.arange(2**16)
    step = np.minimum(np.floor(STEP_SHARE * units), round(LARGEST_STEP_M / unit_m)).clip(1)
    return (np.rint(units / step) * step).clip(max=units[-1]).astype(np.uint16)


class _Spool:
    """Holds bytes until the disk has taken them, so a failed write leaves no hole in the file."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        self._pending = bytearray()
        self._position = 0

    def write(self, data: bytes) -> None:
        self._pending += data
        self._position += len(data)

    def tell(self) -> int:
        return self._position

    def flush(self) -> None:
        pass

    def save(self) -> None:
        while self._pending:
            del self._pending[: self._file.write(self._pending)]
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
