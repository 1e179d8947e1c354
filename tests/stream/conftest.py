"""Small recordings in every format. Picture `i` has depth 500 + i mm, and red 10 * i."""

import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import zstandard
from mealscope.sim.materials import CHINA, Material
from mealscope.sim.render import Body, render
from mealscope.sim.room import table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, ellipsoid, look_at, place
from mealscope.sim.software_camera import SoftwareCamera
from mealscope.stream.calibration import Calibration, Lens, rigid
from mealscope.stream.frame import Frame, Pinhole
from mealscope.stream.ros.messages import typestore
from mealscope.stream.ros.recorder import Recorder
from mealscope.stream.tum import write_tum
from rosbags import rosbag1, rosbag2
from scipy.spatial.transform import Rotation

COUNT, FPS, START_S = 20, 30, 1000.0
DEPTH = Lens(Pinhole(64, 48, 60.0, 60.0, 31.0, 24.0))
COLOUR = Lens(Pinhole(80, 60, 70.0, 71.0, 40.0, 29.0), (0.0625, -0.03125, 0.0, 0.0, 0.0))
TURN = Rotation.from_rotvec((0.01, -0.02, 0.03))
RIG = Calibration(DEPTH, COLOUR, 0.001, rigid(TURN.as_matrix(), np.array([0.015, 0.001, 0.002])))


def depth_picture(i, lens=DEPTH):
    return np.full((lens.pinhole.height, lens.pinhole.width), 500 + i, np.uint16)


def colour_picture(i, lens=COLOUR):
    return np.full((lens.pinhole.height, lens.pinhole.width, 3), (10 * i, 99, 200), np.uint8)


def numbered_frames():
    for i in range(COUNT):
        depth_m = depth_picture(i) * np.float32(0.001)
        yield Frame(i / FPS, START_S + i / FPS, depth_m, colour_picture(i, DEPTH), DEPTH.pinhole)


class Bag:
    """Writes messages from nested tuples."""

    def __init__(self, writer, is_ros1):
        self.writer, self.is_ros1, self.links, self.log_ns = writer, is_ros1, {}, 0
        self.store = typestore(is_ros1)

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, stamp_s=0.0, frame=""):
        stamp = self.make("builtin_interfaces/Time", *divmod(round(stamp_s * 1e9), 10**9))
        return self.make("std_msgs/Header", *[0][: self.is_ros1], stamp, frame)

    def write(self, topic, kind, *fields, trailer=b""):
        message = self.make(kind, *fields)
        if topic not in self.links:
            self.links[topic] = self.writer.add_connection(
                topic, message.__msgtype__, typestore=self.store
            )
        serialise = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        self.log_ns += 1000
        data = bytes(serialise(message, message.__msgtype__)) + trailer
        self.writer.write(self.links[topic], self.log_ns, data)

    def info(self, topic, lens, frame="", model="plumb_bob"):
        size = lens.pinhole.height, lens.pinhole.width
        optics = model, np.array(lens.distortion), lens.pinhole.matrix.ravel().astype(float)
        rest = np.zeros(9), np.zeros(12), 0, 0, self.make("sensor_msgs/RegionOfInterest", *[0] * 5)
        self.write(topic, "sensor_msgs/CameraInfo", self.header(0, frame), *size, *optics, *rest)

    def image(self, topic, i, pixels, encoding, frame="", trailer=b""):
        header = self.header(START_S + i / FPS, frame)
        if "compressed" in topic:
            png = cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1]
            data = np.concatenate([np.zeros(12 * ("Depth" in topic), np.uint8), png])
            self.write(topic, "sensor_msgs/CompressedImage", header, encoding, data)
        else:
            layout = *pixels.shape[:2], encoding, 0, pixels.strides[0]
            data = pixels.view(np.uint8).ravel()
            self.write(topic, "sensor_msgs/Image", header, *layout, data, trailer=trailer)

    def transform(self, pose):
        turn = Rotation.from_matrix(pose[:3, :3]).as_quat()
        return self.make("geometry_msgs/Vector3", *pose[:3, 3]), self.make(
            "geometry_msgs/Quaternion", *turn
        )


def ros1_writer(path, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 30_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    return writer


def sdk_bag(folder, compression=None, unit_m=0.001, depth_encoding="mono16", without=""):
    """As the SDK wrote up to 2.57. The streams lose frames separately, and colour comes late."""
    with ros1_writer(folder / "sdk.bag", compression) as writer:
        bag = Bag(writer, True)
        depth, colour = "/device_0/sensor_1/Depth_0", "/device_0/sensor_0/Color_0"
        bag.write("/device_0/sensor_1/option/Depth Units/value", "std_msgs/Float32", unit_m)
        depth_from_reference = rigid(np.eye(3), np.array([0.05, 0, 0]))
        for stream, lens, pose in (
            (depth, DEPTH, depth_from_reference),
            (colour, COLOUR, RIG.colour_from_depth @ depth_from_reference),
        ):
            if without != "intrinsics":
                bag.info(f"{stream}/info/camera_info", lens, model="Inverse Brown Conrady")
            bag.write(f"{stream}/tf/0", "geometry_msgs/Transform", *bag.transform(pose))
        for i in range(COUNT + 3):
            if i < COUNT and without != "depth":
                bag.image(f"{depth}/image/data", i, depth_picture(i), depth_encoding, "1", b"unit")
            if i >= 3 and without != "colour":
                bag.image(
                    f"{colour}/image/data", i - 3, colour_picture(i - 3)[..., ::-1].copy(), "bgr8"
                )
    return folder / "sdk.bag"


def sdk_db3(folder, compressed=False, colour_format="rgb8", finer_from=COUNT):
    """Written by the SDK itself."""
    rs = pytest.importorskip("pyrealsense2")
    camera = SoftwareCamera(RIG, colour_format=colour_format)
    recorder = rs.recorder(str(folder / "sdk.db3"), camera.handle, compressed)
    for sensor, profile in zip(camera.sensors, camera.profiles, strict=True):
        sensor.open(profile)
        sensor.start(lambda _: None)
    for i in range(COUNT):
        finer = 10 if i >= finer_from else 1
        pictures = depth_picture(i) * finer, colour_picture(i)
        camera.send_raw(*pictures, START_S + i / FPS, 0.001 / finer)
        time.sleep(0.002)
        recorder.pause()  # which waits for its queue
        recorder.resume()
    for sensor in camera.sensors:
        sensor.stop()
        sensor.close()
    return folder / "sdk.db3"


def sdk_db3_zstd(folder):
    """SDK 2.58.4 wraps every message."""
    path = sdk_db3(folder)
    with closing(sqlite3.connect(path)) as database, database:
        database.create_function("zstd", 1, zstandard.compress)
        database.execute("UPDATE messages SET data = zstd(data)")
    return path


def driver(folder, storage, link="extrinsics", suffixes=("", "")):
    is_ros1 = storage == "bag"
    path = folder / ("driver.bag" if is_ros1 else "driver")
    if is_ros1:
        writer, camera, package = ros1_writer(path), "/camera", "realsense2_camera"
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        camera, package = "/camera/camera", "realsense2_camera_msgs"
    with writer:
        bag, pose = Bag(writer, is_ros1), RIG.colour_from_depth
        if link == "extrinsics":
            fields = *[bag.header()][:is_ros1], pose[:3, :3].ravel("F"), pose[:3, 3].copy()
            bag.write(f"{camera}/extrinsics/depth_to_color", f"{package}/Extrinsics", *fields)
        if link == "tf":
            base_from_colour = rigid(Rotation.from_rotvec((1, 2, 0)).as_matrix(), np.ones(3))
            for child, base in (("colour", base_from_colour), ("depth", base_from_colour @ pose)):
                inner = bag.make("geometry_msgs/Transform", *bag.transform(base))
                stamped = "geometry_msgs/TransformStamped", bag.header(0, "base"), child, inner
                bag.write("/tf_static", "tf2_msgs/TFMessage", [bag.make(*stamped)])
        for i in range(COUNT):
            bag.info(f"{camera}/depth/camera_info", DEPTH, "depth")
            bag.info(f"{camera}/color/camera_info", COLOUR, "colour")
            aligned = depth_picture(i, COLOUR)
            bag.image(f"{camera}/aligned_depth_to_color/image_raw", i, aligned, "16UC1")
            encoding = "16UC1; compressedDepth png" if suffixes[0] else "16UC1"
            bag.image(f"{camera}/depth/image_rect_raw{suffixes[0]}", i, depth_picture(i), encoding)
            bag.image(f"{camera}/color/image_raw{suffixes[1]}", i, colour_picture(i), "rgb8")
    return path


def driver_zstd(folder):
    """With `--compression-mode file`."""
    plain = next(driver(folder, "SQLITE3").glob("*.db3"))
    Path(f"{plain}.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
    plain.unlink()
    return plain.parent


def own(folder):
    with Recorder(folder / "own.mcap", 0.001) as recorder:
        for frame in numbered_frames():
            recorder.add(frame)
            recorder.save()
    return folder / "own.mcap"


def tum(folder):
    write_tum(numbered_frames(), folder / "tum", 1000)
    return folder / "tum"


FORMATS = {
    "tum": tum,
    "own": own,
    "sdk bag": sdk_bag,
    "sdk bag lz4": lambda folder: sdk_bag(folder, "LZ4"),
    "sdk bag bz2": lambda folder: sdk_bag(folder, "BZ2"),
    "sdk db3": sdk_db3,
    "sdk db3 zstd": sdk_db3_zstd,
    "sdk db3 png": lambda folder: sdk_db3(folder, True),
    "sdk db3 yuyv": lambda folder: sdk_db3(folder, False, "yuyv"),
    "sdk db3 png yuyv": lambda folder: sdk_db3(folder, True, "yuyv"),
    "sdk db3 png bgr": lambda folder: sdk_db3(folder, True, "bgr8"),
    "driver bag": lambda folder: driver(folder, "bag"),
    "driver bag tf": lambda folder: driver(folder, "bag", "tf"),
    "driver db3": lambda folder: driver(folder, "SQLITE3"),
    "driver mcap tf": lambda folder: driver(folder, "MCAP", "tf"),
    "driver compressed": lambda f: driver(f, "MCAP", suffixes=("/compressedDepth", "/compressed")),
    "driver zstd": driver_zstd,
    "sdk db3 unit changed": lambda folder: sdk_db3(folder, finer_from=3),
    "driver aligned": lambda folder: driver(folder, "MCAP", link=""),
}


def pytest_generate_tests(metafunc):
    if "any_format" in metafunc.fixturenames:
        metafunc.parametrize("any_format", FORMATS)


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The path of a recording in the named format. Tests only read it."""
    made: dict[str, Path] = {}

    def make(name):
        if name not in made:
            made[name] = FORMATS[name](tmp_path_factory.mktemp("a café"))
        return made[name]

    return make


@pytest.fixture
def new_bag(tmp_path):
    """An empty ROS 1 bag to write in, at `tmp_path / "a.bag"`."""

    @contextmanager
    def opened():
        with ros1_writer(tmp_path / "a.bag") as writer:
            yield Bag(writer, True)

    return opened


@pytest.fixture(scope="session")
def shoot():
    """A rendered plate as a rig sees it: noisy depth in millimetres, and colour."""
    foods = [((0.05, 0), (230, 200, 110)), ((-0.04, 0.04), (200, 40, 40))]
    bodies = [Body(PLATE.mesh, CHINA), table()]
    for spot, colour in foods:
        bodies.insert(
            0, Body(ellipsoid((0.035, 0.03, 0.02)), Material(colour), place(*spot, 0.025))
        )

    def pictures(rig):
        pose = look_at((0, -0.15, 0.48), (0, 0, 0))
        depth_m = Sensor().capture(render(bodies, pose, rig.depth.pinhole)).depth_m
        beside = render(bodies, pose @ np.linalg.inv(rig.colour_from_depth), rig.colour.pinhole)
        return np.rint(depth_m * 1000).astype(np.uint16), beside.colour

    return pictures


@pytest.fixture
def rig():
    return RIG


@pytest.fixture
def frames():
    return list(numbered_frames())


@pytest.fixture
def write_sdk_bag(tmp_path):
    return lambda **options: sdk_bag(tmp_path, **options)
