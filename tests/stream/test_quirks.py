"""What real cameras, drivers and disks do to a recording."""

import errno
import gc
import struct
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from mealscope.app.cli.failures import explain
from mealscope.files.errors import InputError
from mealscope.stream.calibration import Calibration, Lens, quarter_turns, rigid
from mealscope.stream.frame import Pinhole
from mealscope.stream.recording import open_recording
from mealscope.stream.ros import containers
from scipy.spatial.transform import Rotation

TINY = Lens(Pinhole(16, 16, 20.0, 20.0, 8.0, 8.0))
DEPTH, COLOUR = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
UNIT = "/device_0/sensor_0/option/Depth Units/value"


def record(new_bag, count, colour_from=0, colour_ahead=0, finer_from=None, per_frame=True):
    """A table at 0.5 m. Colour picture `i` has red `i`, and its stamp is frames ahead."""
    with new_bag() as bag:
        bag.write(UNIT, "std_msgs/Float32", 0.001)
        for stream in (DEPTH, COLOUR):
            bag.info(f"{stream}/info/camera_info", TINY)
        units = 500
        for i in range(count):
            bag.log_ns = round(i / 30 * 1e9) + 10**6
            if i == finer_from:
                units = 5000
                if not per_frame:
                    bag.write(UNIT, "std_msgs/Float32", 0.0001)
            unit = ("1", struct.pack("<f", 0.5 / units)) if per_frame else ()
            bag.image(f"{DEPTH}/image/data", i, np.full((16, 16), units, "u2"), "mono16", *unit)
            if i >= colour_from:
                bag.log_ns += 10**6 * (i % 5)
                pixels = np.full((16, 16, 3), (i % 256, 99, 99), np.uint8)
                bag.image(f"{COLOUR}/image/data", i + colour_ahead, pixels, "rgb8")
            for stream in [DEPTH] * (i == 0) + [COLOUR] * (i == colour_from):
                bag.write(f"{stream}/tf/0", "geometry_msgs/Transform", *bag.transform(np.eye(4)))
    return bag.writer.path


@pytest.mark.parametrize("per_frame", [True, False])
def test_a_depth_unit_that_changes(new_bag, per_frame):
    frames = open_recording(record(new_bag, 8, finer_from=3, per_frame=per_frame))
    assert [frame.depth_m[8, 8] for frame in frames] == pytest.approx([0.5] * 8)


@pytest.mark.parametrize("late", [330, 1000])
def test_colour_that_starts_late(new_bag, late):
    opened = open_recording(record(new_bag, late + 5, colour_from=late))
    frames = list(opened)
    assert len(frames) == late + 5 and frames[-1].colour[8, 8, 0] == (late + 4) % 256
    assert "missing or damaged colour" in " ".join(opened.notes)


@pytest.mark.parametrize("ahead_s", [-900, 1.7e9])
def test_streams_on_two_clocks_are_paired_by_arrival(new_bag, ahead_s):
    opened = open_recording(record(new_bag, 12, colour_ahead=30 * ahead_s))
    assert [frame.colour[8, 8, 0] for frame in opened] == list(range(12))
    assert "different clocks" in " ".join(opened.notes)


def d400(baseline_m):
    turn = Rotation.from_rotvec((0.004, -0.008, 0.003)).as_matrix()
    depth, colour = Pinhole(424, 240, 215, 215, 214, 117), Pinhole(424, 240, 305, 305, 207, 124)
    return Calibration(Lens(depth), Lens(colour), 0.001, rigid(turn, np.array([baseline_m, 0, 0])))


def publish(new_bag, stated, pictures, colour_topic="image_raw"):
    with new_bag() as bag:
        pose = stated.colour_from_depth
        link = bag.header(), pose[:3, :3].ravel("F"), pose[:3, 3].copy()
        bag.write("/camera/extrinsics/depth_to_color", "realsense2_camera/Extrinsics", *link)
        bag.info("/camera/depth/camera_info", stated.depth)
        bag.info("/camera/color/camera_info", stated.colour)
        bag.image("/camera/depth/image_rect_raw", 0, pictures[0].copy(), "16UC1")
        bag.image(f"/camera/color/{colour_topic}", 0, pictures[1].copy(), "rgb8")
    return bag.writer.path


@pytest.mark.parametrize("baseline_m", [0.015, -0.059])
@pytest.mark.parametrize("fault", ["none", "inverted", 1, 2, 3, "2, with the lenses unturned"])
def test_a_drivers_extrinsics_are_made_to_fit_its_pictures(new_bag, shoot, baseline_m, fault):
    true = stated = d400(baseline_m)
    pictures = shoot(true)
    if fault == "inverted":
        stated = replace(true, colour_from_depth=np.linalg.inv(true.colour_from_depth))
    elif fault != "none":
        quarters = fault if isinstance(fault, int) else 2
        lenses = [Lens(lens.pinhole.turned(quarters)) for lens in (true.depth, true.colour)]
        pictures, turn = [np.rot90(each, quarters) for each in pictures], quarter_turns(quarters)
        if fault == quarters:
            stated = Calibration(*lenses, 0.001, true.colour_from_depth)
        true = Calibration(*lenses, 0.001, turn @ true.colour_from_depth @ turn.T)
    opened = open_recording(publish(new_bag, stated, pictures))
    found = opened.calibration
    np.testing.assert_allclose(found.colour_from_depth, true.colour_from_depth, atol=1e-6)
    assert (found.depth, found.colour) == (true.depth, true.colour)
    assert bool(opened.notes) == (fault != "none")


def test_sideways_pictures_that_show_no_edge_are_refused(new_bag):
    lens = Lens(Pinhole(48, 64, 60, 60, 24, 32))
    stated = replace(d400(0.015), depth=lens, colour=lens)
    blank = np.full((64, 48), 500, np.uint16), np.full((64, 48, 3), 99, np.uint8)
    with pytest.raises(InputError, match="rotation_filter"):
        open_recording(publish(new_bag, stated, blank))


def test_rectified_colour_is_not_undistorted_again(new_bag, rig):
    pictures = np.full((48, 64), 500, np.uint16), np.full((60, 80, 3), 99, np.uint8)
    opened = open_recording(publish(new_bag, rig, pictures, "image_rect_color"))
    assert opened.calibration.colour == Lens(rig.colour.pinhole)
    assert next(iter(opened)).colour[24, 32].tolist() == [99] * 3


def test_an_unpacked_copy_is_not_left_behind(sample, tmp_path, monkeypatch):
    packed = sample("driver zstd")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    opened = open_recording(packed)
    assert len(list(opened)) == 20 and any(tmp_path.iterdir())
    del opened
    gc.collect()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["own", "sdk bag", "tum"])
@pytest.mark.parametrize(
    ("failure", "cause"),
    [(OSError(errno.EIO, "Input/output error"), "Input/output"), (MemoryError(), "out of memory")],
)
def test_a_failing_computer_is_not_a_file_that_ends(sample, name, failure, cause, monkeypatch):
    opened, reads = open_recording(sample(name)), iter(range(12))

    def failing(read):
        def fail_later(*arguments, **options):
            if next(reads, None) is None:
                raise failure
            return read(*arguments, **options)

        return fail_later

    monkeypatch.setattr(containers._Bounded, "read", failing(containers._Bounded.read))
    if name == "tum":
        monkeypatch.setattr(Path, "open", failing(Path.open))
    with pytest.raises((InputError, MemoryError)) as caught:
        list(opened)
    assert cause in explain(caught.value) and opened.notes == []
