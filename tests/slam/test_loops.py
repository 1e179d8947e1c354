from dataclasses import replace

import numpy as np
import pytest
from mealscope.sim.shapes import look_at, place
from mealscope.slam import lie
from mealscope.slam.dense.pyramid import build_pyramid
from mealscope.slam.dense.shutter import Sweep
from mealscope.slam.dense.view import take_view
from mealscope.slam.mapping import keyframes as atlas_module
from mealscope.slam.mapping.graph import Edge, optimise, strain
from mealscope.slam.mapping.keyframes import Keyframes
from mealscope.slam.mapping.loops import Place, close_loops, recognise
from mealscope.slam.mapping.places import match, propose_poses
from numpy.testing import assert_allclose

FIRM = np.eye(6) / 0.004**2
ASIDE = look_at((0.08, -0.17, 0.42), (-0.02, 0.12, 0), roll=0.3)


def ring(count=12, drift=0.004):
    """True poses round a circle; the same with drifting odometry; its edges; the closing edge."""
    truth = [place(yaw=2 * np.pi * i / count) @ place(0.4, pitch=0.5) for i in range(count)]
    truth = [lie.inverse(truth[0]) @ pose for pose in truth]
    poses, edges = [np.eye(4)], []
    for i in range(1, count):
        step = lie.inverse(truth[i - 1]) @ truth[i] @ place(yaw=drift)
        edges.append(Edge(i - 1, i, step, FIRM))
        poses.append(poses[-1] @ step)
    return truth, poses, edges, Edge(count - 1, 0, lie.inverse(truth[-1]), FIRM)


def worst_m(poses, truth):
    return np.linalg.norm((np.array(poses) - truth)[:, :3, 3], axis=1).max()


def place_of(id, frame):
    return Place(id, take_view(build_pyramid(frame)[0], 1.0, Sweep()), np.eye(4))


@pytest.fixture(scope="module")
def home(studio):
    return place_of(0, studio.frame(0, studio.seat))


def test_consistent_edges_give_the_true_poses_from_a_poor_start():
    truth, _, edges, loop = ring(drift=0)
    assert_allclose(optimise(ring(drift=0.02)[1], [*edges, loop]), truth, atol=1e-6)


def test_a_loop_takes_out_drift_and_leaves_the_world_where_it_is():
    truth, poses, edges, loop = ring()
    closed, loops = close_loops(poses, edges, [loop], [])
    assert len(loops) == 1
    assert worst_m(closed, truth) < 0.5 * worst_m(poses, truth)
    assert strain(closed, [*edges, loop]) < 0.2 * strain(poses, [*edges, loop])
    assert (closed[0] == np.eye(4)).all()


def test_a_weak_edge_takes_the_whole_correction():
    truth, _, edges, loop = ring(drift=0)
    edges[5] = Edge(5, 6, edges[5].a_from_b @ place(0.05), FIRM * 1e-6)
    assert worst_m(optimise(truth, [*edges, loop]), truth) < 1e-4


def test_an_identical_place_setting_elsewhere_is_refused_by_the_graph():
    _, poses, edges, loop = ring()
    look_alike = replace(loop, a_from_b=loop.a_from_b @ place(0.6))
    closed, loops = close_loops(poses, edges, [look_alike], [])
    assert not loops
    assert_allclose(closed, poses)


def test_a_place_is_recognised_with_no_hint_of_the_pose(studio, home):
    edge = recognise(place_of(7, studio.frame(1, ASIDE)), [home])
    assert (edge.a, edge.b) == (7, 0)
    assert studio.error_mm(lie.inverse(edge.a_from_b), ASIDE) < 1


def test_the_same_plate_on_another_part_of_the_table_is_no_loop(studio, home):
    elsewhere = place(0.35, 0.2, yaw=0.8)
    frame = studio.frame(1, elsewhere @ studio.seat, plate=elsewhere @ studio.served)
    there = place_of(7, frame)
    features = there.view.features, home.view.features
    assert list(propose_poses(*features, match(*features))), "the features must be fooled"
    assert recognise(there, [home]) is None


def test_keyframes_made_during_an_optimisation_follow_their_parents(home):
    atlas = Keyframes()
    atlas.add(home.view, None, 0)
    for i in (1, 2):
        atlas.add(home.view, Edge(i - 1, i, place(0.1), FIRM), i)
    atlas.move([np.eye(4), place(0.1, 0.02)])
    assert_allclose(atlas.poses[2], place(0.2, 0.02))


def test_a_long_walk_keeps_every_pose_but_few_views_and_the_tables_among_them(home):
    atlas = Keyframes()
    atlas.add(home.view, None, 0).uses = 1000
    for i in range(1, 300):
        atlas.add(home.view, Edge(i - 1, i, place(0.1), FIRM), i)
    assert len(atlas.poses) == 300
    assert len(atlas.active) == atlas_module.MAX_VIEWS
    assert {0, 299} <= set(atlas.active)
