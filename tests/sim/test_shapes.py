from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.sim import menu
from mealscope.sim.portions import X_M, Y_M, Pile, mesh_of
from mealscope.sim.shapes import BOWL, PLATE, box, ellipsoid, look_at, place, tube

angles = st.floats(-3.1, 3.1)
seeds = st.integers(0, 1000)
few = settings(max_examples=12, deadline=None, derandomize=True)


def is_closed(mesh):
    """Every edge is run once in each direction, with vertices at one place taken as one."""
    _, same = np.unique(mesh.vertices_m.round(9), axis=0, return_inverse=True)
    faces = same[mesh.faces].tolist()
    edges = Counter((face[i], face[i - 1]) for face in faces for i in range(3))
    return all(edges[b, a] == count for (a, b), count in edges.items())


@pytest.mark.parametrize(
    ("mesh", "volume_ml"),
    [
        (box((0.02, 0.03, 0.05)), 30),
        (ellipsoid((0.01, 0.02, 0.03), points=96), 4 / 3 * np.pi * 6),
        (tube([(0, 0, 0), (0.1, 0, 0)], 0.01, flatness=0.5, points=96), np.pi * 5),
    ],
)
def test_volumes_are_the_textbook_ones(mesh, volume_ml):
    assert is_closed(mesh)
    assert mesh.volume_ml == pytest.approx(volume_ml, rel=0.003)


@few
@given(angles, angles)
def test_a_move_keeps_the_volume_and_carries_the_centre(yaw, pitch):
    mesh = ellipsoid((0.01, 0.02, 0.03)).with_volume(20).moved(place(0.1, -0.2, 0.3, yaw, pitch))
    assert mesh.volume_ml == pytest.approx(20)
    assert mesh.centre_m == pytest.approx([0.1, -0.2, 0.3])


@pytest.mark.parametrize("eye_m", [(0, 0, 0.5), (0.3, -0.2, 0.4)])
def test_a_camera_is_rigid_upright_and_faces_its_target(eye_m):
    pose = look_at(eye_m, (0, 0, 0))
    assert pose[:3, :3] @ pose[:3, :3].T == pytest.approx(np.eye(3))
    assert np.linalg.det(pose) == pytest.approx(1)
    assert np.linalg.inv(pose)[:3, 3] == pytest.approx([0, 0, np.linalg.norm(eye_m)])
    assert pose[2, 1] <= 0


@few
@given(seeds, st.floats(0.3, 30))
def test_a_scoop_takes_what_it_is_asked_for_and_the_mesh_agrees(seed, ml):
    rng = np.random.default_rng(seed)
    whole = Pile.mound(PLATE, 100, (0.04, 0.02), 0.001, rng)
    rest = whole.scooped(whole.spot(rng), ml)
    assert (rest.thickness_m <= whole.thickness_m).all()
    assert mesh_of(rest).volume_ml == pytest.approx(100 - ml, abs=1e-3)
    assert is_closed(mesh_of(rest))


def test_stirring_moves_food_and_loses_none():
    rng = np.random.default_rng(1)
    whole = Pile.mound(PLATE, 100, (0, 0), 0.001, rng)
    stirred = whole.stirred(whole.spot(rng), rng)
    assert stirred.volume_ml == pytest.approx(100)
    assert np.abs(stirred.thickness_m - whole.thickness_m).max() > 0.003


def test_a_liquid_lies_level():
    soup = Pile.liquid(BOWL, 250)
    assert soup.volume_ml == pytest.approx(250, abs=1e-3)
    assert np.ptp((BOWL.floor_m(X_M, Y_M) + soup.thickness_m)[soup.thickness_m > 0]) < 1e-6


@few
@given(seeds, st.sampled_from([menu.SAUSAGE, menu.BROCCOLI, menu.BANANA]))
def test_a_cut_loses_nothing(seed, food):
    rest, end = food.piece(50, np.random.default_rng(seed)).cut(12)
    assert rest.volume_ml + end.volume_ml == pytest.approx(50, abs=1e-3)
    assert end.volume_ml == pytest.approx(12, abs=2.5)
    assert is_closed(mesh_of(end))
