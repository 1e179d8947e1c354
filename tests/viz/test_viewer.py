"""What the viewer saves is read back from its .rrd file."""

import json
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import open3d as o3d
import pytest
import rerun as rr
from mealscope.completion.shape import Shape
from mealscope.foods.menu import read_menu
from mealscope.intake.events import Named
from mealscope.intake.log import read_log
from mealscope.intake.update import DishState, Update
from mealscope.scene.grid.surface import Layout, Snapshot, Surface, cell_centres_m
from mealscope.sim.meal import simulate
from mealscope.slam.fix import Fix
from mealscope.viz.ply import write_ply
from mealscope.viz.viewer import scene, viewer, window

EVENTS = read_log(Path(__file__).parents[1] / "app" / "session-v1" / "events.jsonl")
MEAL = simulate("face", seed=1, size=(320, 240))
POSE = MEAL.world_from_camera(0.0)
SLAM = SimpleNamespace(keyframes={0: POSE, 1: np.eye(4)}, loops=[(0, 1)])


@pytest.fixture(scope="module")
def dish():
    x, y = cell_centres_m(80)
    top_m = np.sqrt((0.03**2 - x**2 - y**2).clip(0)).astype(np.float32)
    flat = np.zeros_like(top_m)
    layout = Layout(np.hypot(x, y) < 0.07, flat, flat, (top_m > 0).astype(np.int32), flat > 0)
    snapshot = Snapshot(Surface(top_m, np.full((80, 80, 3), 200, np.float32)), layout, (), 0.001)
    world_from_dish = np.eye(4)
    world_from_dish[0, 3] = 0.02
    return DishState(1, world_from_dish, snapshot, {1: Shape(top_m, flat, 1.0, "symmetry")})


@pytest.fixture(scope="module")
def update(dish):
    return Update(MEAL.frame(0.0), Fix(POSE, 0, True), np.eye(4), (dish,))


def at(update, time_s):
    return replace(update, frame=replace(update.frame, time_s=time_s))


def open_viewer(tmp_path, say=pytest.fail, window=False, menu=None, full_colour=False):
    return viewer.Viewer(tmp_path / "view.rrd", window, "a meal", menu, full_colour, say)


def saved(tmp_path):
    """Each logged value, by entity and component."""
    values = {}
    for chunk in rr.chunk.RrdReader(tmp_path / "view.rrd").stream():
        batch = chunk.to_record_batch()
        for name in (each for each in batch.schema.names if ":" in each):
            rows = [row for row in batch[name].to_pylist() if row is not None]
            values.setdefault((chunk.entity_path, name.split(":")[-1]), []).extend(rows)
    return values


def saved_picture(tmp_path):
    jpeg = np.array(saved(tmp_path)["/picture", "blob"][0][0], np.uint8)
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB).astype(int)


def test_the_view_follows_the_ledger(tmp_path, update):
    (tmp_path / "menu.csv").write_text("name,density_g_ml,kcal_per_100g\npurée,1,100\n")
    said = []
    view = open_viewer(tmp_path, said.append, menu=read_menu(tmp_path / "menu.csv"))
    for time_s, event in enumerate([*EVENTS, Named(20.0, 2, "a|b ![x](y)", 1.0)]):
        view.show(at(update, time_s), SLAM)
        view.enter([event])
    view.advise(["Too far."])
    view.show(replace(at(update, 30.0), fix=None), SLAM)
    view.close()
    assert not said

    values = saved(tmp_path)
    hidden = {entity for entity, component in values if component == "visible_series"}
    bites = {entity for entity, _ in values if entity.startswith("/bites/")}
    bites.remove("/bites/zero")
    assert sorted(values[each, "scalars"][0][0] for each in bites - hidden) == [8.0, 12.0]
    assert values["/eaten/all", "values"][-1] == [20.0]
    assert values["/left/1", "values"][-1] == [108.0]
    table = values["/ledger", "text"][-1][0]
    assert "| purée | 120 ± 8 | 12 ± 1 | 108 ± 8 | 1 | 12 |" in table
    assert r"a\|b \!\[x\]\(y\)" in table and "Too far" in table
    assert values["/tracking", "state"] == [["tracking"], ["lost"]]
    assert len(values["/scene/loops", "strips"][0]) == 1
    assert len(values["/picture/outlines", "strips"][0]) == 1
    assert len(values["/scene/dishes/1/seen", "positions"]) == 1, "an unchanged map is sent once"
    assert ("/scene/lifted/1/1", "vertex_positions") in values
    completed_m = np.array(values["/scene/dishes/1/1", "positions"][0])
    assert len(completed_m) > 500 and not completed_m[:, 2].any(), "only the underside was unseen"


@pytest.mark.parametrize("full_colour", [False, True])
def test_a_face_is_saved_only_by_choice(tmp_path, update, full_colour):
    heads = {t: MEAL.picture(t).mask("head") for t in np.linspace(0, MEAL.duration_s, 6)}
    time_s = max(heads, key=lambda t: heads[t].sum())
    head = cv2.erode(heads[time_s].astype(np.uint8), np.ones((7, 7))) > 0
    assert head.sum() > 100
    view = open_viewer(tmp_path, full_colour=full_colour)
    fix = Fix(MEAL.world_from_camera(time_s), 0, True)
    view.show(replace(update, frame=MEAL.frame(time_s), fix=fix), SLAM)
    view.close()
    picture = saved_picture(tmp_path)
    assert (picture[head].mean() > 10) == full_colour
    assert picture[MEAL.picture(time_s).mask("dish")].mean() > 100


@pytest.mark.parametrize("unknown", ["fix", "world_from_table"])
def test_only_flat_things_show_while_the_table_is_unknown(tmp_path, update, unknown):
    view = open_viewer(tmp_path)
    view.show(replace(update, **{unknown: None}), SLAM)
    view.close()
    picture, truth = saved_picture(tmp_path), MEAL.picture(0.0)
    assert np.ptp(picture, axis=2).max() <= 1
    assert picture[truth.mask("head")].mean() < 8 < picture[truth.mask("table")].mean()
    assert ("/scene/keyframes/0/points", "positions") not in saved(tmp_path)


def test_slow_drawing_drops_pictures_and_no_event(tmp_path, update, monkeypatch):
    gate, drawn = threading.Event(), []
    monkeypatch.setattr(scene.Scene, "draw", lambda _, u, *__: (gate.wait(), drawn.append(u)))
    view = open_viewer(tmp_path)
    for time_s in range(100):
        view.show(at(update, time_s), SLAM)
        view.enter(EVENTS[time_s : time_s + 1])
    gate.set()
    view.close()
    assert len(drawn) == viewer.WAITING_PICTURES + 1 and drawn[-1].frame.time_s == 99
    assert len(saved(tmp_path)["/events", "text"]) == len(EVENTS) - 1  # all but Ended


@pytest.mark.parametrize("fate", ["frozen", "closed", "well"])
def test_the_file_is_whole_whatever_becomes_of_the_window(tmp_path, update, monkeypatch, fate):
    copy = tmp_path / "copy"
    script = {
        "frozen": "import time; time.sleep(600)",
        "closed": "",
        "well": f"import sys; open({str(copy)!r}, 'wb').write(sys.stdin.buffer.read())",
    }[fate]
    process = subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE)
    monkeypatch.setattr(window, "launch", lambda _: process)
    monkeypatch.setattr(viewer, "has_display", lambda: True)
    if fate == "frozen":
        monkeypatch.setattr(window, "PATIENCE_S", 0.1)
    said = []
    try:
        view = open_viewer(tmp_path, said.append, window=True)
        for time_s, event in enumerate(EVENTS):
            view.show(at(update, time_s), SLAM)
            view.enter([event])
        view.close()
        assert saved(tmp_path)["/eaten/all", "values"][-1] == [20.0]
        assert len(said) == (fate == "closed")
        if fate == "well":
            process.wait()
            assert copy.read_bytes() == (tmp_path / "view.rrd").read_bytes()
    finally:
        process.kill()
        process.wait()


@pytest.mark.skipif(sys.platform != "linux", reason="the folders are Linux's")
def test_the_window_is_started_private(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("FORCE_RERUN_ANALYTICS", "1")
    monkeypatch.setattr(subprocess, "Popen", popen := Mock())
    monkeypatch.setattr("os.setpriority", Mock())
    window.launch(["-"])
    command, environment = popen.call_args.args[0], popen.call_args.kwargs["env"]
    assert int(command[command.index("--threads") + 1]) > 1, "with one, the window never opens"
    assert command[command.index("--bind") + 1] == "127.0.0.1"
    assert environment["CI"] and "FORCE_RERUN_ANALYTICS" not in environment
    settings = json.loads(Path(environment["XDG_DATA_HOME"], "rerun", "app.ron").read_text())
    assert "check_for_updates_on_startup:false" in settings["app"]


def test_ply_files_hold_the_map_and_closed_foods_in_the_world(tmp_path, dish):
    write_ply(tmp_path, {1: dish}, [dish])
    cloud = o3d.io.read_point_cloud(tmp_path / "map.ply")
    assert len(cloud.points) == dish.snapshot.layout.inside.sum()
    assert cloud.get_center()[0] == pytest.approx(0.02, abs=1e-6)
    for name in ("food-1-served.ply", "food-1-left.ply"):
        mesh = o3d.io.read_triangle_mesh(tmp_path / name)
        corners = np.asarray(mesh.vertices)[np.asarray(mesh.triangles)]
        assert mesh.is_edge_manifold(allow_boundary_edges=False)
        volume_ml = np.linalg.det(corners).sum() / 6 * 1e6
        assert volume_ml == pytest.approx(dish.shapes[1].volume_ml, rel=0.03)
