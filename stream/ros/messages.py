"""The ROS message types that recordings use."""

import re
import struct
import threading
from functools import cache
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ...files.errors import InputError
from ..calibration import Lens, rigid
from ..frame import Pinhole, Pose
from ..pictures import Damaged, decode_file, decode_raw
from .containers import DAMAGE, Message, unzstd

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
DEPTH_PREAMBLE = 12  # bytes before the PNG in a "compressedDepth" picture
EXTRINSICS = "float64[9] rotation\nfloat64[3] translation"
# The SDK's "modified" and "inverse" variants differ from OpenCV's by under 0.05 px on real lenses.
BROWN_CONRADY = re.compile(r"brown.conrady|plumb_bob|rational_polynomial", re.IGNORECASE)

_store_lock = threading.Lock()  # a store generates each type's code on first use


@cache
def typestore(is_ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    if is_ros1:
        extra = {
            "realsense2_camera/msg/Extrinsics": f"std_msgs/Header header\n{EXTRINSICS}",
            "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
        }
    else:
        extra = {"realsense2_camera_msgs/msg/Extrinsics": EXTRINSICS}
    for name, definition in extra.items():
        store.register(get_types_from_msg(definition, name))
    return store


def parse(message: Message) -> Any:
    data = memoryview(message.data)
    if trailing_unit_m(message) is not None:
        data = data[:-4]
    try:
        with _store_lock:
            store = typestore(message.is_ros1)
            read = store.deserialize_ros1 if message.is_ros1 else store.deserialize_cdr
            return read(data, message.type)
    except (*DAMAGE, SerdeError, TypesysError, struct.error) as error:
        raise Damaged(f"a message on {message.topic!r:.80} is damaged") from error


def trailing_unit_m(message: Message) -> float | None:
    """In the SDK's .bag, a frame_id of "1" announces a depth unit after the picture."""
    if message.is_ros1 and message.type == IMAGE and message.data[12:17] == b"\x01\x00\x00\x001":
        return struct.unpack("<f", message.data[-4:])[0]
    return None


def stamp_s(parsed: Any) -> float:
    return parsed.header.stamp.sec + parsed.header.stamp.nanosec * 1e-9


def pixels(image: Any, is_depth: bool) -> np.ndarray:
    """Of an Image or a CompressedImage."""
    try:
        if image.__msgtype__ == IMAGE:
            rows = image.data.reshape(image.height, image.step)
            decoded = decode_raw(rows, image.width, image.encoding, is_depth)
            return decoded.byteswap() if is_depth and image.is_bigendian else decoded
        if packed := re.fullmatch(r"(\w+); zstd; (\d+)x(\d+) step=(\d+)", image.format):
            width, height, step = map(int, packed.groups()[1:])
            rows = np.frombuffer(unzstd(image.data.tobytes()), np.uint8).reshape(height, step)
            return decode_raw(rows, width, packed[1], is_depth)
    except DAMAGE as error:
        raise Damaged("a picture is cut short or damaged") from error
    if "rvl" in image.format or "32FC1" in image.format:
        raise InputError(
            f"Depth is stored as {image.format!r:.50}. Record it raw or as 16-bit PNG."
        )
    preamble = DEPTH_PREAMBLE if "compressedDepth" in image.format else 0
    return decode_file(image.data[preamble:].tobytes(), is_depth)


def lens(pinhole: Pinhole, model: str, coefficients: list[float]) -> Lens:
    if not any(coefficients) or model.lower() == "none":
        return Lens(pinhole)
    if not BROWN_CONRADY.search(model):
        raise InputError(f"The lens model {model!r:.40} is not supported. Use a D400 camera.")
    return Lens(pinhole, tuple(coefficients))


def lens_of(camera_info: Message) -> Lens:
    info = parse(camera_info)
    matrix, coefficients = (info.K, info.D) if camera_info.is_ros1 else (info.k, info.d)
    fx, fy, cx, cy = matrix[[0, 4, 2, 5]].tolist()
    pinhole = Pinhole(info.width, info.height, fx, fy, cx, cy)
    return lens(pinhole, info.distortion_model, coefficients.tolist())


def rectified_lens_of(camera_info: Message) -> Lens:
    """That of the pictures that image_proc has straightened."""
    info, raw = parse(camera_info), lens_of(camera_info).pinhole
    fx, fy, cx, cy = (info.P if camera_info.is_ros1 else info.p)[[0, 5, 2, 6]].tolist()
    return Lens(Pinhole(raw.width, raw.height, fx, fy, cx, cy) if fx else raw)


def pose_of(transform: Any) -> Pose:
    from scipy.spatial.transform import Rotation

    q, t = transform.rotation, transform.translation
    return rigid(Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), np.array([t.x, t.y, t.z]))
