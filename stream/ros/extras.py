"""Topics of our own recording that only some sources fill: their own errors and poses."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..frame import STEREO, DepthErrors, Frame
from .containers import Message
from .messages import parse, typestore

ERRORS_TOPIC = "/mealscope/depth/errors"
POSE_TOPIC = "/mealscope/world_from_camera"  # of the depth picture that follows


def extra_messages(frame: Frame, is_first: bool) -> Iterator[tuple[str, str, tuple[Any, ...]]]:
    """The topic, type and fields of each, to be written before the frame's pictures."""
    if is_first and frame.errors != STEREO:
        yield ERRORS_TOPIC, "std_msgs/msg/String", (msgspec.json.encode(frame.errors).decode(),)
    if (pose := frame.world_from_camera) is not None:
        from scipy.spatial.transform import Rotation

        types = typestore(is_ros1=False).types
        shift = types["geometry_msgs/msg/Vector3"](*pose[:3, 3])
        turn = types["geometry_msgs/msg/Quaternion"](*Rotation.from_matrix(pose[:3, :3]).as_quat())
        yield POSE_TOPIC, "geometry_msgs/msg/Transform", (shift, turn)


def errors_of(message: Message | None) -> DepthErrors:
    return msgspec.json.decode(parse(message).data, type=DepthErrors) if message else STEREO
