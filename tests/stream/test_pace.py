"""The beat, and a replay that decodes only what is on it."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope import Tracker, open_recording, run
from mealscope.app.runner import Outputs
from mealscope.sim.meal import simulate
from mealscope.stream.frame import Frame
from mealscope.stream.pace import BEAT_S, is_beat
from mealscope.stream.tum import write_tum


@pytest.mark.parametrize("fps", [4, 6, 10, 15, 30, 60])
def test_any_camera_gives_eight_beats_a_second_or_all_that_it_has(fps):
    times_s = np.arange(20 * fps) / fps + np.random.default_rng(0).uniform(0, 0.004, 20 * fps)
    beats_s = times_s[1:][list(map(is_beat, times_s, times_s[1:]))]
    assert len(beats_s) == pytest.approx(20 * min(fps, 8), abs=1)
    assert np.diff(beats_s).max() < BEAT_S + 1 / fps


def test_damage_between_the_beats_is_noted_too(tmp_path):
    first = simulate("empty", size=(64, 48)).frame(0)
    write_tum((replace(first, time_s=n / 30, stamp_s=n / 30) for n in range(30)), tmp_path)
    cut, lost = sorted(tmp_path.glob("depth/*"))[4], sorted(tmp_path.glob("rgb/*"))[8]
    cut.write_bytes(cut.read_bytes()[:-30])
    lost.unlink()
    whole, skimmed = open_recording(tmp_path), open_recording(tmp_path)
    found = list(skimmed.skim(at_rest=lambda: True))
    assert [each.time_s for each in found] == [each.time_s for each in whole]
    assert sum(isinstance(each, Frame) for each in found) == 8
    assert skimmed.notes == whole.notes and len(whole.notes) == 2


def test_a_replay_gives_the_events_and_the_path_that_every_frame_would(tmp_path):
    write_tum(simulate("quick", seed=1, size=(240, 180), fps=15).frames(), tmp_path / "meal")
    session = run(open_recording(tmp_path / "meal"), tmp_path / "out", outputs=Outputs(quiet=True))
    with Tracker() as tracker:
        for frame in (frames := open_recording(tmp_path / "meal")):
            tracker.step(frame)
        tracker.finish()
    assert session.ledger.bites == tracker.ledger.bites != []
    stamps_s = np.loadtxt(tmp_path / "out" / "trajectory.txt")[:, 0]
    assert stamps_s == pytest.approx(tracker.slam.trajectory()[0]) and len(stamps_s) == len(frames)
