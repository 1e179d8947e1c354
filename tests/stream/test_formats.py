"""Every format gives the same frames."""

import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from mealscope.files.errors import InputError
from mealscope.stream import recording
from mealscope.stream.recording import open_recording
from mealscope.stream.ros import recorder
from mealscope.stream.ros.recorder import Recorder
from rosbags.highlevel import AnyReader

REAL = Path(__file__).parents[3] / "shared" / "real"


def test_every_frame_comes_once_with_its_own_colour(sample, any_format):
    opened = open_recording(sample(any_format))
    frames = list(opened)
    assert len(opened) == len(frames) == 20
    assert opened.notes == []
    for i, frame in enumerate(frames):
        assert frame.time_s == pytest.approx(i / 30, abs=2e-6)
        assert frame.stamp_s == pytest.approx(1000 + i / 30, abs=2e-6)
        assert frame.colour_lag_s == 0
        assert frame.depth_m[24, 32] == pytest.approx(0.5 + i / 1000)
        assert frame.colour[24, 32].tolist() == pytest.approx([10 * i, 99, 200], abs=3)
        for array, kind in ((frame.depth_m, np.float32), (frame.colour, np.uint8)):
            assert array.dtype == kind and array.flags.c_contiguous and array.flags.writeable


def test_the_calibration_is_the_recordings(sample, any_format, rig):
    found = open_recording(sample(any_format)).calibration
    if any_format in ("tum", "own", "driver aligned"):
        assert found.aligned
        assert found.depth == (rig.colour if "driver" in any_format else rig.depth)
    else:
        assert (found.depth, found.colour) == (rig.depth, rig.colour)
        np.testing.assert_allclose(found.colour_from_depth, rig.colour_from_depth, atol=1e-5)
    assert found.depth_unit_m == pytest.approx(0.001)


@pytest.mark.parametrize("name", ["sdk db3", "sdk bag", "own"])
def test_a_path_may_hold_anything(sample, name, tmp_path):
    copy = shutil.copy(sample(name), tmp_path / "déjeuner #1 100%25?.dat")
    assert len(list(open_recording(copy))) == 20


def test_a_split_bag_is_read_in_order(frames, tmp_path):
    for part, some in ((2, frames[:7]), (10, frames[7:])):
        with Recorder(tmp_path / f"meal_{part}.mcap", 0.001) as writer:
            for frame in some:
                writer.add(frame)
    with pytest.raises(InputError, match="holds 2 recordings"):
        open_recording(tmp_path)
    (tmp_path / "metadata.yaml").touch()
    times_s = [frame.time_s for frame in open_recording(tmp_path)]
    assert times_s == pytest.approx([frame.time_s for frame in frames], abs=2e-6)


@pytest.mark.parametrize("unit_m", [0.001, float(np.float32(0.0001))])
def test_our_recording_keeps_every_depth_exactly(frames, unit_m, tmp_path):
    units = np.random.default_rng(0).integers(0, 2**16, (48, 64)).astype(np.uint16)
    depth_m = units * np.float32(unit_m)
    with Recorder(tmp_path / "a.mcap", unit_m) as writer:
        writer.add(replace(frames[0], depth_m=np.full_like(depth_m, 0.5)))
        writer.add(replace(frames[1], depth_m=depth_m, colour_lag_s=0.004))
    _, frame = open_recording(tmp_path / "a.mcap")
    assert np.array_equal(frame.depth_m, depth_m)
    assert frame.colour_lag_s == pytest.approx(0.004)


def test_other_tools_read_our_recording_as_standard_messages(sample):
    with AnyReader([sample("own")]) as reader:
        parsed = [reader.deserialize(raw, link.msgtype) for link, _, raw in reader.messages()]
    assert {each.__msgtype__.split("/")[0] for each in parsed} == {"std_msgs", "sensor_msgs"}
    assert sum(getattr(each, "format", "") == "png" for each in parsed) == 20


def test_version_1_still_opens_and_a_later_one_is_refused(monkeypatch):
    path = Path(__file__).with_name("recording-v1.mcap")
    assert [round(f.depth_m[0, 0] * 1000) for f in open_recording(path)] == [500, 501, 502]
    monkeypatch.setattr(recorder, "VERSION", 0)
    with pytest.raises(InputError, match="format version 1"):
        open_recording(path)


def test_only_a_few_frames_are_read_ahead_and_leaving_early_ends_the_threads(sample, monkeypatch):
    opened, submitted = open_recording(sample("own")), []
    decode = opened._frame
    monkeypatch.setattr(opened, "_frame", lambda *job: submitted.append(job) or decode(*job))
    before = set(threading.enumerate())
    frames = iter(opened)
    next(frames)
    started = set(threading.enumerate()) - before
    frames.close()
    for thread in started:
        thread.join(30)
        assert not thread.is_alive()
    assert len(submitted) <= recording.FRAMES_AHEAD + 3


@pytest.mark.parametrize(
    ("name", "unwanted"), [("tum", "rosbags mcap scipy.spatial"), ("sdk db3", "torch open3d")]
)
def test_reading_imports_no_sdk_and_nothing_slow(sample, name, unwanted):
    code = (
        "import sys; from mealscope.stream.recording import open_recording; "
        "list(open_recording(sys.argv[1])); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, sample(name)], capture_output=True, check=True
    )
    assert not set(done.stdout.decode().split()) & {"pyrealsense2", *unwanted.split()}


@pytest.mark.skipif(not REAL.exists(), reason="the real recordings are not beside the project")
def test_real_recordings_open():
    frames = list(open_recording(REAL / "realsense" / "single_depth_color_640x480.bag"))
    assert len(frames) == 2 and frames[0].pinhole.fx == pytest.approx(390.43, abs=0.01)
    assert frames[0].colour[240, 320].any() and not frames[0].colour[:, :50].any()
    office = open_recording(REAL / "tum-fr1-rpy" / "recording")
    assert len(office) == 300 and 0.5 < np.median(next(iter(office)).depth_m) < 3
