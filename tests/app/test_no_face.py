"""Two magenta heads are looked for in every file that every command writes.

One is upright across the table. The other is bent to the plate's rim, and turned to the camera.
"""

import base64
import itertools
import os
import re
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np
import open3d as o3d
import pytest
import rerun as rr
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.app.film import Film
from mealscope.app.live.meal import watch_camera
from mealscope.app.runner import Outputs, Runner
from mealscope.app.session import About
from mealscope.app.settings import Settings
from mealscope.app.stills.stored import load_still
from mealscope.app.trays.register import Register
from mealscope.app.trays.snap import Round, snap_trays
from mealscope.intake.album import BLANK
from mealscope.scene.dishes.profiles import load_profiles
from mealscope.sim.head import head, head_pose
from mealscope.sim.materials import Material
from mealscope.sim.meal import simulate
from mealscope.sim.render import lens, render
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import look_at
from mealscope.stream.recording import open_recording
from mealscope.stream.tum import write_tum
from mealscope.stream.video import write_video
from mealscope.viz.viewer.scene import LIFT_M
from scipy.spatial import KDTree

LENS, FPS = lens(320, 240, 76), 6
CAMERA = look_at((0, 0.3, 0.45), (0, -0.11, 0.09))
HEADS = [
    [replace(body, material=Material((255, 0, 255))) for body in head(pose)]
    for pose in (head_pose((0.06, -0.4, 0.26)), head_pose((-0.1, -0.185, 0.135), 5, -15))
]
TEXT = {".csv", ".json", ".jsonl", ".txt", ".eaf", ".js"}
WRITE_NO_PICTURE = {"cameras", "correct", "export", "review", "rig", "validate", "view"}
SEE_NO_CAMERA = {"demo", "outlines", "thickness", "train"}


@cache
def meal():
    return simulate("face", size=(16, 12), fps=FPS)


def shoot(time_s):
    bodies = [each for each in meal().picture(time_s).bodies if each.label != "head"]
    return Sensor(seed=1).capture(render(bodies, CAMERA, LENS, heads()), time_s)


@cache
def heads():
    return render([*HEADS[0], *HEADS[1]], CAMERA, LENS)


@cache
def frames():
    return [shoot(index / FPS) for index in range(len(meal()))]


@cache
def faces():
    """The pixels of each head that nothing ever hides."""
    clear = np.all([is_magenta(frame.colour) for frame in frames()], axis=0)
    first = heads().body < len(HEADS[0])
    masks = [(clear & each).astype(np.uint8) for each in (first, ~first)]
    masks = [cv2.erode(mask, np.ones((5, 5))) > 0 for mask in masks]
    assert min(mask.sum() for mask in masks) > 800
    return masks


@cache
def skin():
    return KDTree(LENS.unproject(heads().depth_m)[heads().depth_m > 0])


def is_magenta(rgb):
    rgb = np.asarray(rgb, int)
    return np.minimum(rgb[..., 0], rgb[..., 2]) - rgb[..., 1] > 50


def relief_m(depth_m, face):
    """What stands out from the surface within about a centimetre."""
    known = (face & (depth_m > 0)).astype(np.float32)
    total_m, weight = (cv2.GaussianBlur(each, (0, 0), 2.5) for each in (depth_m * known, known))
    return (depth_m - total_m / weight.clip(1e-6)) * known * (weight > 0.9)


def in_depth(depth_m):
    for face in faces():
        true_m, saved_m = (relief_m(each, face).ravel() for each in (heads().depth_m, depth_m))
        if true_m @ saved_m > 0.25 * np.linalg.norm(true_m) * np.linalg.norm(saved_m):
            yield "relief"


def in_picture(rgb):
    if is_magenta(rgb).any():
        yield "colour"
    elif rgb.shape[:2] == (LENS.height, LENS.width):
        yield from ("grey" for face in faces() if np.median(rgb[face]) > 8)


def decoded(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


def in_encoded(data):
    return in_picture(decoded(data))


def embedded_in(page):
    texts = re.findall(r"image/(?:jpeg|png);base64,([\w+/=]+)", page.read_text("utf-8"))
    return map(base64.b64decode, texts)


def in_points(camera_m, rgb=()):
    if np.isfinite(skin().query(camera_m, distance_upper_bound=0.004)[0]).any():
        yield "points"
    if len(rgb) and is_magenta(rgb).any():
        yield "colour"


def in_view(path):
    logged = {}
    for chunk in rr.chunk.RrdReader(path).stream():
        batch = chunk.to_record_batch()
        for name in (each for each in batch.schema.names if ":" in each):
            rows = [row for row in batch[name].to_pylist() if row]
            logged.setdefault((chunk.entity_path, name), []).extend(rows)
    for (entity, name), rows in logged.items():
        for row in rows:
            if name.endswith(":blob"):
                yield from in_encoded(bytes(row[0]))
            elif name in ("Points3D:positions", "Mesh3D:vertex_positions"):
                parent = entity.rpartition("/")[0]
                turn = np.reshape(logged[parent, "Transform3D:mat3x3"][-1], (3, 3))
                points_m = np.array(row) - (0, 0, LIFT_M * ("lifted" in entity))
                yield from in_points(
                    points_m @ turn + logged[parent, "Transform3D:translation"][-1]
                )
            elif name == "Points3D:colors" and entity.endswith(("/seen", "/points")):
                rgb = np.array(row, ">u4").view(np.uint8).reshape(-1, 4)
                yield from ["colour"] * bool(is_magenta(rgb).any())


def in_file(path):
    match path.suffix:
        case ".jpg" | ".png":
            yield from in_encoded(path.read_bytes())
        case ".html":
            for data in embedded_in(path):
                yield from in_encoded(data)
        case ".mjpeg":
            film = Film.of(path.parents[1])
            assert sum(size for _, size in set(film.places)) == path.stat().st_size
            for index in range(len(film.places)):
                yield from in_encoded(film.picture(index))
        case ".svg":  # an outline, which must not go round what the picture under it hides
            under = cv2.imread(str(path).replace("change.svg", "after.jpg"))
            for corners in re.findall(r"M([\d ]+)Z", path.read_text()):
                points = np.array(corners.split(), np.int32).reshape(-1, 2)
                within = cv2.fillPoly(np.zeros(under.shape[:2], np.uint8), [points], 1) > 0
                yield from ["outline"] * bool(np.all(abs(under[within] - 1.0 * BLANK) < 8, 1).any())
        case ".mcap":
            for frame in open_recording(path):
                yield from (*in_picture(frame.colour), *in_depth(frame.depth_m))
        case ".ply":
            cloud = o3d.io.read_point_cloud(path)
            colours = 255 * np.asarray(cloud.colors) if path.stem == "map" else ()
            yield from in_points(np.asarray(cloud.points), colours)
        case ".npz":
            still = load_still(path.parent)
            yield from in_picture(still.colour)
            for relief in still.reliefs:
                u, v = relief.pixel[np.isfinite(relief.height_m)].T
                yield from ("relief" for face in faces() if face[v, u].any())
        case ".rrd":
            yield from in_view(path)
        case _:
            assert path.suffix in TEXT or not path.stat().st_size, f"Search {path.name} too."


def found_in(folder):
    """What was found of a head, by file."""
    found = {path: set(in_file(path)) for path in folder.rglob("*") if path.is_file()}
    return {path.name: kinds for path, kinds in found.items() if kinds}


def mealscope(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    write_tum(frames(), folder := tmp_path_factory.mktemp("meal") / "lunch", 1000)
    return folder


def replay(recording, out):
    mealscope("replay", recording, "--out", out, "--no-view", "--rrd", "--ply", "--name-foods")
    mealscope("report", out)
    film = Film.of(out)
    assert np.diff([0, *film.times_s, frames()[-1].time_s]).max() < 0.4
    assert cv2.imdecode(np.frombuffer(film.picture(-1), np.uint8), cv2.IMREAD_COLOR).mean() > 20
    return (
        "view.rrd",
        "map.ply",
        "food-*.ply",
        "food-*.jpg",
        "transfer-*.jpg",
        "*-change.svg",
        "served-*.jpg",
        "report.html",
    )


def replay_video(_, out):
    write_video(frames(), video := out.with_name("lunch.mp4"), FPS)
    words = "--plate-mm", 250, "--no-view", "--rrd", "--ply", "--name-foods"
    mealscope("replay", video, "--out", out, *words)
    film = Film.of(out)
    assert cv2.imdecode(np.frombuffer(film.picture(-1), np.uint8), cv2.IMREAD_COLOR).max() > 150
    return "view.rrd", "map.ply", "food-*.jpg", "served-*.jpg", "report.html"


def convert(recording, out):
    mealscope("convert", recording, "--out", out / "lunch.mcap")
    return ("lunch.mcap",)


def live(_, out):
    camera = SimpleNamespace(
        frames=lambda _: iter(frames()[:12]),
        warm_up=lambda: None,
        device=SimpleNamespace(on_usb2=False, model="D435"),
        calibration=SimpleNamespace(depth_unit_m=0.001),
        fps=FPS,
        temperature_c=None,
    )
    with Runner(out, Settings(), About(), Outputs(rrd=True)) as runner:
        watch_camera(camera, runner)
    return "recording.mcap", "view.rrd", "film.mjpeg"


def measure(recording, out):
    pair = [min((recording / kind).iterdir()) for kind in ("rgb", "depth")]
    mealscope("measure", *pair, "--out", out, "--focal-px", LENS.fx)
    return "overlay.jpg", "labels.png", "capture.npz", "report.html"


def compare(recording, out):
    mealscope("compare", recording, recording, "--out", out)
    return "tray-before.jpg", "tray-after.jpg", "report.html"


def snap(_, out):
    def steady(_stop):
        return (replace(frames()[0], time_s=index / FPS) for index in itertools.count())

    out.mkdir()
    camera = SimpleNamespace(frames=steady, calibration=SimpleNamespace(depth_unit_m=0.001))
    snap_trays(camera, Register(out / "ward.csv"), Round("before", "lunch", "1"), ["P1"], print)
    return ("*.mcap",)


def measure_photo(recording, out):
    mealscope("measure", min((recording / "rgb").iterdir()), "--out", out)
    assert cv2.imread(out / "labels.png").any(), "no food, so nothing of the photo was kept"
    return "overlay.jpg", "labels.png"


def study(recording, out):
    (manifest := out.with_name("study.csv")).write_text(f"recording,participant\n{recording},P1\n")
    mealscope("study", manifest, "--out", out, "--workers", 1)
    return "dish-*.jpg", "report.html"


def dishes(_, out):
    bodies = [each for each in meal().picture(0).bodies if each.label in ("dish", "table")]
    picture = render(bodies + HEADS[0], look_at((0, 0.2, 0.5), (0, -0.08, 0.05)), LENS)
    empty = [Sensor().capture(picture, index / 2) for index in range(3)]
    write_tum(empty, out.with_name("empty"), 1000)
    mealscope("dishes", "scan", "plate", out.with_name("empty"), "--dishes", out)
    (profile,) = load_profiles(out)
    assert profile.floor_m.max() < 0.03, "more than the plate"
    return ("plate.json",)


def foods(_, out):
    (photos := out.with_name("photos") / "lunch").mkdir(parents=True)
    for name, rgb in {"a": frames()[0].colour, "b": frames()[-1].colour[:, ::-1]}.items():
        cv2.imwrite(photos / f"{name}.png", rgb[..., ::-1])
    review = out.with_name("review.csv")
    review.write_text("tag,file,kept\nlunch,lunch/a.png,1\nlunch,lunch/b.png,1")
    with mock.patch.dict(os.environ, MEALSCOPE_ENCODER="", MEALSCOPE_CACHE=str(out.parent)):
        mealscope("foods", "learn", photos.parent, "--review", review, "--out", out / "model")
        mealscope("foods", "posts", photos, "--out", out / "survey")
    shown = list(embedded_in(out / "model" / "sheet.html"))
    assert len(shown) == 2 and all(decoded(each).max() > 150 for each in shown), "no plate"
    return "sheet.html", "posts.html"


COMMANDS = [
    replay,
    replay_video,
    convert,
    live,
    measure,
    measure_photo,
    compare,
    snap,
    study,
    dishes,
    foods,
]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_file_shows_a_head(command, recording, tmp_path, monkeypatch):
    monkeypatch.setenv("MEALSCOPE_ENCODER", str(tmp_path))  # its pictures are saved without it
    out = tmp_path / "out"
    for name in command(recording, out):
        assert any(out.rglob(name)), f"no {name} to search"
    assert not found_in(out)


def test_every_command_is_searched_or_has_no_picture_to_save():
    searched = {command.__name__.split("_")[0] for command in COMMANDS} | {"report"}
    assert set(cli.list_commands(None)) == searched | WRITE_NO_PICTURE | SEE_NO_CAMERA


def test_the_search_finds_a_head_that_is_kept_by_choice(tmp_path):
    write_tum(frames()[:2], tmp_path / "lunch", 1000)
    out = tmp_path / "out"
    mealscope("replay", tmp_path / "lunch", "--out", out, "--no-view", "--rrd", "--full-colour")
    mealscope("convert", tmp_path / "lunch", "--out", out / "a.mcap", "--full-colour")
    assert found_in(out) == {"view.rrd": {"colour", "points"}, "a.mcap": {"colour", "relief"}}
