"""Every LiDAR app's export gives the same frames, however the phone was held."""

import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import av
import cv2
import lzfse
import numpy as np
import OpenEXR
import pytest
from mealscope.files.errors import InputError
from mealscope.sim.lidar import Y_UP_FROM_WORLD, capture, write_scan
from mealscope.sim.materials import CHINA, Material
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import table
from mealscope.sim.shapes import PLATE, ellipsoid, look_at, place
from mealscope.slam.system import Slam
from mealscope.stream.calibration import quarter_turns
from mealscope.stream.frame import LIDAR, transform
from mealscope.stream.recording import open_recording
from mealscope.stream.ros.recorder import Recorder
from scipy.spatial.transform import Rotation

CHAIR = Path(__file__).parents[3] / "shared" / "real" / "lidar-chair"
TOP_M = np.array([0.05, 0.02, 0.045])  # of a red food
BODIES = [
    Body(ellipsoid((0.035, 0.035, 0.02)), Material((200, 40, 40)), place(0.05, 0.02, 0.025)),
    Body(PLATE.mesh, CHINA),
    table(),
]


def film(quarters=0, count=4, fps=10):
    """The phone moves sideways, and its focus changes. Its sensor may lie on its side."""
    captures = []
    for i in range(count):
        pose = look_at((0.02 * i, -0.2, 0.4), (0, 0, 0)) @ quarter_turns(-quarters)
        pinhole = lens(384, 288, 60 - 2 * (i % 2))
        each = capture(render(BODIES, pose, pinhole), 50 + i / fps)
        each.confidence[90:100, 120:136] = 0
        captures.append(replace(each, world_from_camera=Y_UP_FROM_WORLD @ pose))
    return captures


@pytest.fixture(scope="module")
def captures():
    return film()


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def save(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def write_stray(captures, folder):
    video, files = io.BytesIO(), {}
    rows = ["timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy"]
    with av.open(video, "w", format="mp4") as container:
        stream = container.add_stream(
            "libx265", 60, {"x265-params": "log-level=none:qp=15:bframes=0"}
        )
        codec, pinhole = stream.codec_context, captures[0].pinhole
        codec.width, codec.height = pinhole.width, pinhole.height
        for i, each in enumerate(captures):
            picture = av.VideoFrame.from_ndarray(each.colour, format="rgb24")
            picture.pts = i - 1  # as the app does
            container.mux(stream.encode(picture))
            pose = each.world_from_camera
            numbers = *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()
            rows.append(", ".join(map(str, [each.time_s, i, *numbers, *each.pinhole.parameters])))
            files[f"depth/{i:06}.png"] = encoded(".png", np.rint(each.depth_m * 1e3).astype("u2"))
            files[f"confidence/{i:06}.png"] = encoded(".png", each.confidence)
        container.mux(stream.encode())
    save(folder, files | {"rgb.mp4": video.getvalue(), "odometry.csv": "\n".join(rows) + "\n"})


def write_record3d(captures, folder, exr=False):
    first, files = captures[0].pinhole, {}
    poses = [each.world_from_camera * (1, -1, -1, 1) for each in captures]
    stated = {
        **{"w": first.width, "h": first.height, "K": first.matrix.ravel("F").tolist(), "fps": 60},
        "poses": [[*Rotation.from_matrix(p[:3, :3]).as_quat(), *p[:3, 3]] for p in poses],
        "frameTimestamps": [each.time_s for each in captures],
        "perFrameIntrinsicCoeffs": [each.pinhole.parameters for each in captures],
    }
    for i, each in enumerate(captures):
        files[f"{'rgb' if exr else 'rgbd'}/{i}.jpg"] = encoded(".jpg", each.colour)
        if exr:
            depth_m = np.where(each.confidence, each.depth_m, np.nan).astype(np.float32)
            OpenEXR.File({}, {"R": depth_m}).write(data := io.BytesIO())
            files[f"depth/{i}.exr"] = data.getvalue()
        else:
            files[f"rgbd/{i}.depth"] = lzfse.compress(each.depth_m.astype("<f4").tobytes())
            files[f"rgbd/{i}.conf"] = lzfse.compress(each.confidence.tobytes())
    save(folder, files | {"metadata.json" if exr else "metadata": json.dumps(stated)})


APPS = {
    "scanner": write_scan,
    "scanner, colour on every third": lambda captures, folder: write_scan(captures, folder, 3),
    "stray": write_stray,
    "record3d": write_record3d,
    "record3d exr": lambda captures, folder: write_record3d(captures, folder, exr=True),
}


def assert_sees_the_food(frame):
    """Pose, lens, depth and colour all agree on where it is."""
    world_from_camera = np.linalg.inv(Y_UP_FROM_WORLD) @ frame.world_from_camera
    points_m = transform(world_from_camera, frame.pinhole.unproject(frame.depth_m))
    known = frame.depth_m > 0
    red = known & (frame.colour[..., 0] > 3 * frame.colour[..., 1].astype(int))
    near = np.linalg.norm(points_m - TOP_M, axis=2) < 0.025
    assert red[near].mean() > 0.97 and points_m[red][:, 2].max() == pytest.approx(0.045, abs=0.005)
    assert np.abs(np.median(points_m[red], axis=0)[0] - TOP_M[0]) < 0.003
    assert known.mean() > 0.85 and not known[frame.pinhole.height // 2, frame.pinhole.width // 2]


@pytest.mark.parametrize("zipped", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("app", APPS)
def test_an_export_gives_frames_of_the_colours_size(captures, app, zipped, tmp_path):
    APPS[app](captures, path := tmp_path / "shared" / "lunch ä")
    if zipped:
        save(path.parent, {"__MACOSX/lunch ä/._odometry.csv": "shadow"})
        path = shutil.make_archive(tmp_path / "lunch", "zip", path.parent)
    opened = open_recording(path)
    frames = list(opened)
    assert len(opened) == 4 and opened.notes == []
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3])
    for frame in frames:
        assert frame.pinhole == captures[0].pinhole and frame.errors == LIDAR
        assert_sees_the_food(frame)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phone_held_any_way_gives_upright_pictures(quarters, tmp_path):
    write_scan(film(quarters, 1), tmp_path)
    (frame,) = open_recording(tmp_path)
    assert frame.depth_m.shape == ((384, 288) if quarters % 2 else (288, 384))
    upright = Y_UP_FROM_WORLD @ look_at((0, -0.2, 0.4), (0, 0, 0))
    np.testing.assert_allclose(frame.world_from_camera, upright, atol=1e-6)
    assert_sees_the_food(frame)


def test_record3d_stores_portrait_pictures(tmp_path):
    (sideways,) = film(3, 1)
    turned = {k: np.rot90(getattr(sideways, k)).copy() for k in ("depth_m", "confidence", "colour")}
    pose = sideways.world_from_camera @ quarter_turns(-1)
    portrait = replace(
        sideways, **turned, pinhole=sideways.pinhole.turned(1), world_from_camera=pose
    )
    moved = replace(portrait, time_s=51, world_from_camera=place(0.1, 0) @ pose)
    write_record3d([portrait, moved], tmp_path)
    assert_sees_the_food(next(iter(open_recording(tmp_path))))


def test_sixty_frames_a_second_are_read_as_thirty(captures, tmp_path):
    write_stray([replace(each, time_s=i / 60) for i, each in enumerate(captures)], tmp_path)
    _, second = opened = open_recording(tmp_path)
    assert len(opened) == 2 and second.time_s == pytest.approx(1 / 30, abs=1e-5)
    assert_sees_the_food(second)


def test_an_older_stray_capture_with_no_poses(captures, tmp_path):
    write_stray(captures[:1], tmp_path)
    matrix = "\n".join(", ".join(map(str, row)) for row in captures[0].pinhole.matrix)
    odometry = "timestamp, frame, x, y, z, qx, qy, qz, qw\n0.5, 000000" + ", nan" * 7 + "\n0.6, 0"
    save(tmp_path, {"camera_matrix.csv": matrix, "odometry.csv": odometry})
    (frame,) = open_recording(tmp_path)
    assert frame.world_from_camera is None and frame.pinhole == captures[0].pinhole


@pytest.mark.parametrize("app", APPS)
def test_any_one_file_cut_or_lost_gives_a_note_or_one_line(captures, app, tmp_path, capfd):
    APPS[app](captures[:2], tmp_path)
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        sound = path.read_bytes()
        for is_lost in (False, True):
            path.unlink() if is_lost else path.write_bytes(sound[: len(sound) // 2])
            try:
                opened = open_recording(tmp_path)
                frames = list(opened)
            except InputError as error:
                assert "\n" not in str(error) and str(tmp_path) in str(error)
            else:
                assert frames and (is_lost or opened.notes), path
        path.write_bytes(sound)
    assert capfd.readouterr().err == "" or "exr" in app  # OpenEXR prints what it finds


def test_what_is_not_one_capture(captures, tmp_path):
    for name in ("a", "b"):
        write_scan(captures[:1], tmp_path / "two" / name)
    save(tmp_path, {"mesh/textured_output.obj": "v 0 0 0"})
    mesh = Path(shutil.make_archive(tmp_path / "mesh", "zip", tmp_path / "mesh"))
    save(tmp_path, {"cut.r3d": mesh.read_bytes()[:50]})
    save(tmp_path, {"two/b/depth_00000.png": encoded(".png", np.full((256, 192), 500, "u2"))})
    causes = {"two": "2 captures", "mesh.zip": "All Data", "cut.r3d": "cut", "two/b": "turned"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            open_recording(tmp_path / name)


@pytest.mark.skipif(not CHAIR.exists(), reason="the real recordings are not beside the project")
def test_a_real_scans_poses_agree_with_its_pictures():
    frames, slam = list(open_recording(CHAIR)), Slam()
    fixes = [slam.locate(replace(frame, world_from_camera=None)) for frame in frames]
    slam.close()
    told = np.linalg.inv(frames[0].world_from_camera) @ frames[-1].world_from_camera
    assert len(frames) == 22 and all(frame.colour.any(axis=2).mean() > 0.7 for frame in frames)
    assert np.linalg.norm(told[:3, 3]) > 0.5
    np.testing.assert_allclose(fixes[-1].world_from_camera, told, atol=0.03)


def test_our_recording_keeps_a_phones_errors_and_poses(captures, tmp_path):
    write_scan(captures, tmp_path / "scan")
    frames = list(scan := open_recording(tmp_path / "scan"))
    with Recorder(tmp_path / "a.mcap", scan.calibration.depth_unit_m) as recorder:
        for frame in frames:
            recorder.add(frame)
    for old, new in zip(frames, open_recording(tmp_path / "a.mcap"), strict=True):
        assert new.errors == LIDAR
        np.testing.assert_allclose(new.world_from_camera, old.world_from_camera, atol=1e-9)
