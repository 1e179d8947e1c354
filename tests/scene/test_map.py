"""The per-frame kernels against plain NumPy, and the registration against known motions."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope.scene.dishes.survey import survey
from mealscope.scene.grid import sightlines
from mealscope.scene.grid.layers import shrink
from mealscope.scene.grid.surface import CELL_M, cell_centres_m, look
from mealscope.scene.scales import CLEAR_M
from mealscope.scene.segment.masks import Segmenter
from mealscope.scene.track.changes import difference
from mealscope.scene.track.dish import warm_up
from mealscope.scene.track.dishmap import DishMap
from mealscope.scene.track.registration import Placement, refine, search, target_of
from mealscope.scene.track.views import Views
from mealscope.sim.meal import simulate
from mealscope.sim.shapes import place
from mealscope.stream.frame import Frame, transform
from mealscope.stream.worker import Worker


@pytest.fixture(scope="module")
def scene():
    meal = simulate("quick", seed=3, size=(400, 300))
    frame = meal.frame(0.0)
    (sighting,) = survey(frame, meal.world_from_camera(0.0), Segmenter()).dishes
    return meal.frame(0.1), sighting.snapshot, sighting.snapshot.views[0].dish_from_camera


def apart_m(a, b):
    """How far two poses of the camera put a point on the dish's food."""
    point = np.array([0.05, 0.0, 0.02])
    return np.linalg.norm(transform(a @ np.linalg.inv(b), point) - point)


def test_look_is_the_mean_of_each_cells_highest_points(scene):
    frame, _, pose = scene
    cells = 120
    points = transform(pose, frame.pinhole.unproject(frame.depth_m))[frame.depth_m > 0]
    column, row = np.floor(points[:, :2] / CELL_M + cells / 2).astype(int).T
    kept = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < cells)
    cell, z = (row * cells + column)[kept], points[kept, 2]
    highest = np.full(cells**2, -np.inf)
    np.maximum.at(highest, cell, z)
    top = z > highest[cell] - CLEAR_M
    with np.errstate(invalid="ignore"):
        twin = np.bincount(cell[top], z[top], cells**2) / np.bincount(cell[top], None, cells**2)
    found = look(frame, pose, cells).height_m.ravel()
    assert np.isclose(found, twin, atol=1e-5)[np.isfinite(twin)].mean() > 0.999
    gaps = np.isnan(twin) & np.isfinite(found)
    beside = np.isfinite(np.roll(twin, -1)) | np.isfinite(np.roll(twin, -cells))
    assert beside[gaps].all()


@pytest.mark.parametrize(
    ("lift_m", "code"), [(0.0, sightlines.IN_SIGHT), (0.03, sightlines.SEEN_THROUGH)]
)
def test_trace_compares_each_point_with_the_depth_at_its_pixel(scene, lift_m, code):
    frame, first, pose = scene
    height_m = (first.layout.floor_m + lift_m)[40:-40, 40:-40].copy()
    points = transform(np.linalg.inv(pose), np.dstack([*cell_centres_m(len(height_m)), height_m]))
    u, v = np.rint(frame.pinhole.project(points)).astype(int).transpose(2, 0, 1)
    beyond_m = np.where(frame.depth_m[v, u] > 0, frame.depth_m[v, u] - points[..., 2], np.nan)
    twin = beyond_m > sightlines.CLEAR_M if lift_m else np.abs(beyond_m) < sightlines.CLEAR_M
    assert twin.any()
    assert ((sightlines.trace(frame, pose, height_m) == code) == twin).mean() > 0.999


def test_what_food_hides_is_in_its_own_shadow_only_if_that_food_is_mapped(scene):
    frame, first, pose = scene
    floor_m, top_m = first.layout.floor_m, first.surface.height_m
    behind = np.isnan(top_m) & (sightlines.trace(frame, pose, floor_m) >= 0)
    found = sightlines.trace(frame, pose, np.where(np.isnan(top_m), floor_m, top_m))
    assert behind.sum() > 50
    assert (found[behind] == sightlines.IN_OWN_SHADOW).mean() > 0.9


def watched(first, frame, pose, seen):
    layers = DishMap(first, 0.0)
    for time_s in np.arange(0.1, 2, 0.1):
        layers.fuse(replace(frame, time_s=time_s), pose, seen.height_m, first.layout.inside & False)
        layers.look_closely(seen.height_m, lambda _: seen.colour)
    return layers


def test_a_change_over_most_of_a_dish_is_not_taken_for_noise(scene):
    frame, first, pose = scene
    rise_m = np.random.default_rng(0).uniform(0.01, 0.04, first.layout.inside.shape)
    poured = np.hypot(*cell_centres_m(len(rise_m))) < 0.11
    seen = replace(first.surface, height_m=np.float32(first.surface.height_m + rise_m * poured))
    assert difference(watched(first, frame, pose, seen)).gained[poured].mean() > 0.7


def test_food_that_was_never_seen_does_not_vanish_where_the_floor_is_guessed_too_high(scene):
    frame, first, pose = scene
    food = first.layout.food > 0
    seen = replace(first.surface, height_m=np.where(food, np.nan, first.surface.height_m))
    layout = replace(first.layout, floor_m=np.float32(first.layout.floor_m + 0.07 * food))
    layers = watched(replace(first, surface=seen, layout=layout), frame, pose, seen)
    assert not layers.vanished.any()


def test_the_floor_seen_through_a_hole_in_the_depth_is_no_loss(scene):
    frame, first, pose = scene
    top = shrink(first.layout.food > 0, 0.01)
    seen = replace(
        first.surface, height_m=np.where(top, first.layout.floor_m, first.surface.height_m)
    )
    holed = replace(frame, depth_m=np.zeros_like(frame.depth_m))
    assert not difference(watched(first, holed, pose, seen)).lost.any()
    emptied = replace(frame, depth_m=frame.depth_m + np.float32(0.03))
    assert difference(watched(first, emptied, pose, seen)).lost[top].mean() > 0.7


def test_what_a_moving_camera_no_longer_sees_of_unchanged_food_stays_as_it_was(scene):
    frame, first, pose = scene
    food, height_m = first.layout.food > 0, first.surface.height_m
    shadow = shrink(food, 0.012) & np.isfinite(height_m)
    seen = replace(first.surface, height_m=np.where(shadow, np.nan, height_m))
    after = watched(first, frame, pose, seen).after_change(food, frame, pose)
    assert np.isclose(after.height_m, height_m, atol=0.001)[shadow].mean() > 0.95


@pytest.mark.parametrize("rise_m", [-0.01, 0.01])
def test_a_view_outlasts_a_change_but_for_where_food_has_risen(scene, rise_m):
    frame, first, pose = scene
    layers, views, (old,) = DishMap(first, 0.0), Views(first.views[0]), first.views
    was_m, food = layers.expected_m, shrink(first.layout.food > 0, 0.01)
    surface = replace(first.surface, height_m=first.surface.height_m + np.float32(rise_m) * food)
    layers.book(food, surface, first.layout)
    views.restart(frame, Placement(np.diag([-1, -1, 1, 1]) @ pose), layers, was_m)
    (kept,) = views.earlier
    points_m = np.dstack([*cell_centres_m(len(food)), was_m])[food]
    u, v = old.pinhole.project(transform(np.linalg.inv(pose), points_m)).round().astype(int).T
    assert (kept.depth_m[v, u] > 0).mean() == pytest.approx(float(rise_m < 0), abs=0.05)
    assert (kept.depth_m == old.depth_m).mean() > 0.8
    assert views.offer(frame, Placement(pose), len(food)) and not views.earlier


@pytest.mark.parametrize("unbooked", [False, True])
def test_a_view_that_had_to_be_blanked_does_not_replace_a_whole_one(scene, unbooked):
    frame, first, pose = scene
    layers, views = DishMap(first, 0.0), Views(first.views[0])
    now = replace(frame, depth_m=frame.depth_m + np.float32(0.03 * unbooked))
    views.restart(now, Placement(pose), layers, layers.expected_m)
    assert len(views.earlier) == unbooked
    assert not views.offer(frame, Placement(pose), len(layers.expected_m)) and not views.earlier


def test_refine_recovers_a_small_error_in_the_pose(scene):
    frame, first, pose = scene
    target, guess = target_of(first.surface.height_m, first.layout), place(0.003, -0.002, 0.002)
    placement = Placement(guess @ pose)
    for _ in range(2):
        placement = refine(target, frame, placement, False, 0.005)
    assert apart_m(placement.dish_from_camera, pose) < 0.0007


def test_a_still_cameras_drift_is_put_down_to_its_depth_scale(scene):
    frame, first, pose = scene
    target, placement = target_of(first.surface.height_m, first.layout), Placement(pose)
    for step in range(1, 61):
        depth_m = frame.depth_m * np.float32(1 + 1e-4 * min(step, 50))
        drifted = Frame(0.0, 0.0, depth_m, frame.colour, frame.pinhole)
        placement = refine(target, drifted, placement, True, 0.005)
    assert placement.depth_scale == pytest.approx(1 / 1.005, abs=0.0007)


def test_search_finds_a_dish_that_was_slid_and_turned(scene):
    frame, first, pose = scene
    moved = place(0.04, -0.03, 0.0)
    moved[:2, :2] = [[np.cos(2.0), -np.sin(2.0)], [np.sin(2.0), np.cos(2.0)]]
    seen = look(frame, moved @ pose, len(first.layout.food) + 80)
    assert apart_m(search(first.surface, first.layout, seen, 0.08), moved) < 0.004


def test_search_refuses_the_same_plate_with_other_food(scene):
    _, first, _ = scene
    empty = simulate("empty", seed=3, size=(400, 300))
    seen = look(empty.frame(0.0), empty.world_from_camera(0.0), len(first.layout.food) + 80)
    assert search(first.surface, first.layout, seen, 0.08) is None


def test_a_worker_hands_results_back_by_the_frames_clock():
    worker = Worker(delay_s=0.3)
    worker.start(1.0, pow, 2, 3)
    worker.start(1.2, pow, 2, 4)
    assert [list(worker.due(time_s)) for time_s in (1.29, 1.4, 9.0)] == [[], [8], [16]]
    assert worker.idle


def test_warming_up_compiles_what_the_frames_need(scene):
    warm_up()
    compiled = len(sightlines._trace.signatures)
    frame, first, pose = scene
    sightlines.trace(frame, pose, first.layout.floor_m)
    assert len(sightlines._trace.signatures) == compiled
