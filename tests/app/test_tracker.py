"""What holds of the tracker whatever the meal."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope.app.tracker import Tracker
from mealscope.sim.meal import simulate
from mealscope.sim.shapes import place


@pytest.fixture(scope="module")
def frames():
    return list(simulate("quick", seed=2, size=(320, 240), fps=6).frames())


def track(frames, meddle=lambda tracker, frame: None):
    tracker, events = Tracker(), []
    for frame in frames:
        meddle(tracker, frame)
        update = tracker.step(frame)
        events += update.events
    return tracker, update, events + tracker.finish().events


@pytest.fixture(scope="module")
def plain(frames):
    return track(frames)


def test_a_replay_gives_the_same_events(frames, plain):
    assert len(plain[0].ledger.bites) == 3
    assert track(frames)[2] == plain[2]


def test_a_pose_graph_update_moves_the_dish_and_changes_no_volume(frames, plain):
    shift = place(0.03, -0.02, 0.01)

    def close_a_loop(tracker, frame):
        if frame is frames[len(frames) // 2]:
            poses = tracker.slam._atlas.poses
            poses[:] = [shift @ pose for pose in poses]

    tracker, update, _ = track(frames, close_a_loop)
    assert np.allclose(
        update.dishes[0].world_from_dish, shift @ plain[1].dishes[0].world_from_dish, atol=1e-3
    )
    for food_id in tracker.ledger.foods:
        moved, unmoved = tracker.ledger.balance(food_id), plain[0].ledger.balance(food_id)
        assert moved.served.ml == pytest.approx(unmoved.served.ml, abs=0.2)
        assert moved.eaten.ml == pytest.approx(unmoved.eaten.ml, abs=0.2)


def test_blank_frames_measure_nothing_and_are_a_gap(frames):
    blank = [replace(frame, depth_m=np.zeros_like(frame.depth_m)) for frame in frames[:12]]
    tracker, update, _ = track(blank)
    assert update.fix is None
    assert not tracker.ledger.foods
    assert [(gap.time_s, gap.end_s) for gap in tracker.ledger.gaps] == [
        (0, round(blank[-1].time_s, 3))
    ]


def test_a_camera_that_was_switched_on_elsewhere_still_measures_the_meal(frames):
    other = simulate("face", seed=5, size=(320, 240)).frame(0.0)
    wall = replace(other, depth_m=other.depth_m[::-1] * 3, colour=other.colour[::-1].copy())
    lead_in = [wall] * 3 + [frames[0]] * 21
    shown = [
        replace(f, time_s=index / 6, stamp_s=index / 6) for index, f in enumerate(lead_in + frames)
    ]
    tracker, _, _ = track(shown)
    assert tracker.ledger.gaps
    assert len(tracker.ledger.bites) == 3
