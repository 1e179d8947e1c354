from dataclasses import replace

import numpy as np
import pytest
from mealscope.completion.evidence import _carve, _hidden_span, gather
from mealscope.scene.grid.surface import CELL_M, cell_centres_m
from mealscope.sim.shapes import ellipsoid
from mealscope.stream.frame import transform

WHOLE = np.s_[:, :]
BALL = ellipsoid((0.03, 0.03, 0.03), points=48)


def test_carving_matches_its_numpy_twin(plate, see):
    plate.drop(BALL, 1)
    snapshot = see(plate)
    view, floor_m, (x, y) = snapshot.views[0], snapshot.layout.floor_m, cell_centres_m(72)
    lens, camera_from_dish = view.pinhole, np.linalg.inv(view.dish_from_camera)
    clearance_m = np.full((72, 72, 30), -np.inf, np.float32)
    camera = (*lens.parameters, view.dish_from_camera[2, 3])
    _carve(clearance_m, x, y, floor_m, 1.0, view.depth_m, camera, camera_from_dish)

    z = floor_m[..., None] + (np.arange(30) + 0.5) * CELL_M
    voxels = np.stack(np.broadcast_arrays(x[..., None], y[..., None], z), axis=-1)
    points = transform(camera_from_dish, voxels)
    u, v = np.moveaxis(np.floor(lens.project(points) + 0.5).astype(int), -1, 0)
    depth_m = np.pad(view.depth_m, 200)[v + 200, u + 200]
    expected_m = np.where(depth_m > 0, depth_m - points[..., 2], -np.inf)
    assert np.isclose(clearance_m, expected_m, atol=1e-6).mean() > 0.9999


def test_the_hidden_span_matches_its_numpy_twin():
    clearance_m = np.random.default_rng(0).normal(size=(9, 9, 6)).astype(np.float32)
    clearance_m[clearance_m < -1.2] = -np.inf
    deepest = np.where(np.isinf(clearance_m), 0, clearance_m.clip(max=0)).argmin(axis=2)[..., None]
    levels, free = np.arange(6), clearance_m > 0
    above = np.fmin.reduce(np.where(free & (levels >= deepest), levels, np.nan), axis=2)
    below = np.where(free & (levels < deepest), levels + 1, 0).max(axis=2)
    assert np.allclose(_hidden_span(clearance_m), CELL_M * np.array([above, below]), equal_nan=True)


def test_empty_space_hugs_a_ball_seen_from_all_round(plate, see):
    plate.drop(BALL, 1)
    snapshot = see(plate, views=6, tilt_deg=55)
    evidence, floor_m = gather(snapshot, WHOLE), snapshot.layout.floor_m
    out_m = np.hypot(*cell_centres_m(72))
    top, overhang = out_m < 0.02, (out_m > 0.025) & (out_m < 0.028)
    for found_m, true_m, cells in (
        (evidence.ceiling_m, plate.top_m, top),
        (evidence.gap_m, plate.bottom_m, overhang),
    ):
        assert np.mean((found_m + floor_m - plate.patch(true_m))[cells]) == pytest.approx(
            0, abs=0.003
        )


def test_a_hand_in_the_view_hides_nothing_and_frees_nothing(plate, see):
    plate.drop(BALL, 1)
    snapshot = see(plate)
    covered = replace(snapshot.views[0], depth_m=np.full_like(snapshot.views[0].depth_m, 0.3))
    evidence = gather(replace(snapshot, views=(covered,)), WHOLE)
    assert np.isnan(evidence.ceiling_m).all()
    assert not evidence.floor_hidden.any()


def test_a_speck_high_above_a_food_is_not_taken_for_its_top(plate, see):
    plate.drop(BALL, 1)
    snapshot = see(plate)
    height_m = snapshot.surface.height_m.copy()
    height_m[36, 36:38] = 0.16
    specked = replace(snapshot, surface=replace(snapshot.surface, height_m=height_m))
    clean_m, found_m = (gather(each, WHOLE).height_m for each in (snapshot, specked))
    assert np.allclose(found_m, clean_m, atol=0.004)
