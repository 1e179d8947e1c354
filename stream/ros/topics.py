"""Which topics hold the pictures and the calibration, in each kind of recording."""

import re
from dataclasses import dataclass

import numpy as np

from ...files.errors import InputError
from ..calibration import Calibration, Lens, rigid
from ..frame import STEREO, DepthErrors, Pinhole, Pose
from . import messages, recorder
from .containers import Message
from .extras import ERRORS_TOPIC, errors_of
from .messages import COMPRESSED, IMAGE, lens_of, parse, pose_of, rectified_lens_of

DRIVER_DEPTH_UNIT_M = 0.001  # the ROS driver rescales every camera's depth to millimetres
NO_DEPTH = "The recording has no depth pictures. Record with the depth stream on."
NO_COLOUR = "The recording has no colour pictures. Record with the colour stream on."

Topics = dict[str, Message]  # the first message of each


@dataclass(frozen=True)
class Layout:
    depth: str
    colour: str
    calibration: Calibration
    stamped_apart: bool = False  # a picture's time is in the metadata message that follows it
    unit: str = ""  # the topic that tells of a change of depth unit
    from_driver: bool = False  # whose extrinsics may not fit its pictures
    errors: DepthErrors = STEREO


def find_layout(topics: Topics, static_transforms: list[Message]) -> Layout:
    if recorder.VERSION_TOPIC in topics:
        return _own(topics)
    if any(topic.startswith("/device_0/") for topic in topics):
        return _sdk(topics)
    return _driver(topics, static_transforms)


def announces_both(topics: Topics) -> bool:
    """The SDK lists its streams first, however late their pictures start."""
    return all(any(f"/{name}_" in topic for topic in topics) for name in ("Depth", "Color"))


def sdk_fields(message: Message) -> dict[str, str]:
    """The SDK's .db3 stores records as "key=value;key=value"."""
    return dict(re.findall(r"([^;=]+)=([^;]*)", parse(message).data))


def _own(topics: Topics) -> Layout:
    if (version := parse(topics[recorder.VERSION_TOPIC]).data) != recorder.VERSION:
        raise InputError(f"The recording has format version {version}. Update mealscope.")
    if recorder.DEPTH_TOPIC not in topics:
        raise InputError("The recording ended before its first frame. Give another.")
    lens = lens_of(_need(topics, recorder.DEPTH_INFO_TOPIC, "intrinsics"))
    unit_m = parse(_need(topics, recorder.UNIT_TOPIC, "depth unit")).data
    calibration, errors = Calibration(lens, lens, unit_m), errors_of(topics.get(ERRORS_TOPIC))
    return Layout(recorder.DEPTH_TOPIC, recorder.COLOUR_TOPIC, calibration, errors=errors)


def _sdk(topics: Topics) -> Layout:
    depth = _pictures(topics, r"/device_0/sensor_\d+/Depth_\d+/image/data", NO_DEPTH)
    colour = _pictures(topics, r"/device_0/sensor_\d+/Color_\d+/image/data", NO_COLOUR)
    streams = [topic.partition("/image/")[0] for topic in (depth, colour)]
    sensor = streams[0].rpartition("/")[0]
    unit = _need(topics, f"{sensor}/option/Depth.Units/value", "depth unit")
    depth_lens, colour_lens = (
        _sdk_lens(_need(topics, f"{stream}(/info)?/camera_info", "intrinsics"))
        for stream in streams
    )
    links = [_need(topics, rf"{stream}/tf/\w+", "extrinsics") for stream in streams]
    if len({link.topic.rpartition("/")[2] for link in links}) > 1:
        raise InputError("The recording has no extrinsics from depth to colour. Record it again.")
    depth_from_reference, colour_from_reference = map(_sdk_pose, links)
    colour_from_depth = colour_from_reference @ np.linalg.inv(depth_from_reference)
    calibration = Calibration(depth_lens, colour_lens, float(parse(unit).data), colour_from_depth)
    return Layout(depth, colour, calibration, not topics[depth].is_ros1, unit.topic)


def _sdk_lens(message: Message) -> Lens:
    if message.is_ros1:
        return lens_of(message)
    text = sdk_fields(message)
    parameters = (float(text[key]) for key in ("fx", "fy", "ppx", "ppy"))
    pinhole = Pinhole(int(text["width"]), int(text["height"]), *parameters)
    return messages.lens(pinhole, text["model"], [float(k) for k in text["coeffs"].split(",")])


def _sdk_pose(message: Message) -> Pose:
    if message.is_ros1:
        return pose_of(parse(message))
    text = sdk_fields(message)
    rotation, shift_m = (
        np.array(text[key].split(","), float) for key in ("rotation", "translation")
    )
    return rigid(rotation.reshape(3, 3).T, shift_m)


def _driver(topics: Topics, static_transforms: list[Message]) -> Layout:
    """The depth camera's own pixels are preferred: aligning depth to colour inflates volumes."""
    native, aligned = "depth/image_rect_raw", "aligned_depth_to_color/image_raw"
    any_depth = _pictures(topics, f".*({native}|{aligned})", NO_DEPTH)
    camera = re.escape(re.split(f"{native}|{aligned}", any_depth)[0])
    colour = _pictures(topics, f"{camera}color/image_(raw|rect_raw|rect_color)", NO_COLOUR)
    colour_info = _need(topics, f"{camera}color/camera_info", "intrinsics")
    colour_lens = (rectified_lens_of if "rect_color" in colour else lens_of)(colour_info)
    try:
        depth = _pictures(topics, camera + native, NO_DEPTH)
        depth_info = _need(topics, f"{camera}depth/camera_info", "intrinsics")
        pose = _from_tree(static_transforms, colour_info, depth_info)
        if pose is None:
            link = parse(_need(topics, f"{camera}extrinsics/depth_to_color", "extrinsics"))
            pose = rigid(link.rotation.reshape(3, 3).T, link.translation)
        depth_lens = lens_of(depth_info)
    except InputError as error:
        depth = _pictures(topics, camera + aligned, str(error))
        depth_lens, pose = lens_of(colour_info), np.eye(4)
    calibration = Calibration(depth_lens, colour_lens, DRIVER_DEPTH_UNIT_M, pose)
    return Layout(depth, colour, calibration, from_driver=True)


def _from_tree(static_transforms: list[Message], target: Message, source: Message) -> Pose | None:
    """target_from_source by /tf_static, for the frames that two messages are in."""
    links = {t.child_frame_id: t for tf in static_transforms for t in parse(tf).transforms}

    def climb(frame: str) -> tuple[str, Pose]:
        pose, unused = np.eye(4), dict(links)
        while link := unused.pop(frame, None):
            frame, pose = link.header.frame_id, pose_of(link.transform) @ pose
        return frame, pose

    (root, root_from_target), (other_root, root_from_source) = (
        climb(parse(message).header.frame_id) for message in (target, source)
    )
    if not links or root != other_root:
        return None
    return np.linalg.inv(root_from_target) @ root_from_source


def _pictures(topics: Topics, pattern: str, otherwise: str) -> str:
    for suffix in ("", "/compressedDepth", "/compressed"):
        for topic in sorted(topics):
            if topics[topic].type in (IMAGE, COMPRESSED) and re.fullmatch(pattern + suffix, topic):
                return topic
    raise InputError(otherwise)


def _need(topics: Topics, pattern: str, what: str) -> Message:
    for topic, message in topics.items():
        if re.fullmatch(pattern, topic):
            return message
    raise InputError(
        f"The recording has no {what}. Record again with the calibration topics "
        "(camera_info, and extrinsics or /tf_static)."
    )
