"""Damaged and mistaken input gives the right frames with a note, or one clear refusal."""

import json
import os
import shutil
import struct
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mealscope.files.errors import InputError
from mealscope.stream.recording import open_recording
from mealscope.stream.tum import write_tum

EXAMPLES = int(os.environ.get("MEALSCOPE_FUZZ", "40"))
fuzz = settings(
    max_examples=EXAMPLES,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture
def folder(sample, tmp_path):
    return shutil.copytree(sample("tum"), tmp_path / "meal")


def read(path):
    """Which depth pictures came, which colour each had (or None), and the notes."""
    opened = open_recording(path)
    frames = list(opened)
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()
    depths = [round(frame.depth_m[24, 32] * 1000) - 500 for frame in frames]
    colours = [round(f.colour[24, 32, 0] / 10) if f.colour.any() else None for f in frames]
    return depths, colours, " ".join(opened.notes)


def refusal(path):
    with pytest.raises(InputError) as caught:
        open_recording(path)
    assert "\n" not in str(caught.value) and str(path) in str(caught.value)
    return str(caught.value)


def edit_lines(path, change):
    path.write_text("\n".join(change(path.read_text().splitlines()[1:])) + "\n")


def edit_intrinsics(folder, **changes):
    stated = json.loads((folder / "intrinsic.json").read_text()) | changes
    kept = {key: value for key, value in stated.items() if value is not None}
    (folder / "intrinsic.json").write_text(json.dumps(kept))


def pictures(folder, kind):
    return sorted((folder / kind).iterdir())


ALL = list(range(20))


def test_a_cut_last_picture_and_a_cut_last_line(folder, capfd):
    last = pictures(folder, "depth")[-1]
    last.write_bytes(last.read_bytes()[:-30])
    with (folder / "depth.txt").open("a") as file:
        file.write("1000.6")
    depths, _, notes = read(folder)
    assert depths == ALL[:-1] and "damaged depth were left out: 1 in all" in notes
    assert capfd.readouterr().err == ""


def test_missing_files(folder):
    pictures(folder, "depth")[0].unlink()
    pictures(folder, "rgb")[5].unlink()
    depths, colours, notes = read(folder)
    assert depths == ALL[1:] and colours == [*ALL[1:5], None, *ALL[6:]]
    assert "damaged colour" in notes and "damaged depth" in notes


def test_repeated_frames_are_read_once(folder):
    edit_lines(folder / "depth.txt", lambda lines: lines[:8] + lines[5:])
    depths, colours, notes = read(folder)
    assert depths == colours == ALL and "Repeated frames were read once: 3" in notes


def test_streams_that_drop_frames_separately(folder):
    edit_lines(folder / "depth.txt", lambda lines: lines[:4] + lines[6:])
    edit_lines(folder / "rgb.txt", lambda lines: lines[:10] + lines[12:])
    depths, colours, notes = read(folder)
    assert depths == ALL[:4] + ALL[6:] and "Frames are missing: 1" in notes
    assert colours == [{10: 9, 11: 12}.get(i, i) for i in depths]


def test_blank_first_frames(folder):
    for path in pictures(folder, "depth")[:3]:
        cv2.imwrite(str(path), np.zeros((48, 64), np.uint16))
    depths, _, notes = read(folder)
    assert depths[3:] == ALL[3:] and "Frames are blank: 3" in notes


def test_lists_as_windows_saves_them(folder):
    (folder / "depth").rename(folder / "tiefe ä 1")
    for name in ("depth.txt", "rgb.txt", "intrinsic.json"):
        text = (folder / name).read_text().replace(" depth/", "\ttiefe ä 1\\")
        (folder / name).write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    assert read(folder) == (ALL, ALL, "")


def test_a_shuffled_list(folder):
    edit_lines(folder / "depth.txt", lambda lines: np.random.default_rng(0).permutation(lines))
    assert read(folder) == (ALL, ALL, "")


@pytest.mark.parametrize("jump_s", [-1000.0, -5.0, 1.6e9])
def test_a_clock_that_wraps_or_jumps(frames, jump_s, tmp_path):
    write_tum(frames[:9] + [replace(f, stamp_s=f.stamp_s + jump_s) for f in frames[9:]], tmp_path)
    depths, colours, notes = read(tmp_path)
    assert depths == colours == ALL and "clock wrapped or jumped" in notes
    assert list(open_recording(tmp_path))[-1].time_s == pytest.approx(19 / 30, abs=1e-3)


def test_a_pause_keeps_its_length(frames, tmp_path):
    write_tum(frames[:9] + [replace(f, stamp_s=f.stamp_s + 60) for f in frames[9:]], tmp_path)
    assert "Nothing was recorded" in read(tmp_path)[2]
    assert list(open_recording(tmp_path))[-1].time_s == pytest.approx(60 + 19 / 30, abs=1e-3)


@pytest.mark.parametrize("name", ["own", "sdk bag", "sdk bag lz4", "sdk db3", "sdk db3 png"])
@pytest.mark.parametrize("padding", [0, 5000], ids=["killed", "power cut"])
def test_a_file_left_by_a_crash_is_read_and_not_changed(sample, name, padding, tmp_path):
    data = sample(name).read_bytes()
    data = data[: len(data) * 7 // 10] + bytes(padding)
    if "bag" in name:  # the index's place is filled in on closing
        at = data.index(b"index_pos=") + 10
        data = data[:at] + bytes(8) + data[at + 8 :]
    (path := tmp_path / "cut").write_bytes(data)
    depths, _, notes = read(path)
    assert depths[:8] == ALL[:8] and "ends early" in notes
    assert [round(frame.time_s * 30) for frame in open_recording(path)] == depths
    assert path.read_bytes() == data and list(tmp_path.iterdir()) == [path]


def test_a_damaged_block_in_the_middle_costs_only_its_frames(sample, tmp_path):
    data = bytearray(sample("own").read_bytes())
    data[data.index(b"IDAT", len(data) // 2) + 10] ^= 0xFF
    (path := tmp_path / "a.mcap").write_bytes(data)
    depths, _, notes = read(path)
    assert len(depths) == 19 and depths[-1] == 19 and "damaged block" in notes


@pytest.mark.parametrize(("depth_scale", "seen"), [(100, "5.1 m"), (10_000, "0.051 m")])
def test_a_depth_unit_ten_times_off_is_refused(folder, depth_scale, seen):
    edit_intrinsics(folder, depth_scale=depth_scale)
    assert f"{seen} from the camera, so the depth unit" in refusal(folder)


def test_so_is_a_bags(write_sdk_bag):
    assert "depth unit" in refusal(write_sdk_bag(unit_m=0.01))


@pytest.mark.parametrize(
    ("spans_m", "note"),
    [
        ([(1, 4)], ""),  # an office
        ([(0.13, 0.17)], ""),  # a D405
        ([(3, 5)] * 8 + [(0.4, 0.7)] * 12, ""),  # a worn camera that starts across the room
        ([(1.7, 2.0)], "nothing is nearer than 1.7 m"),
    ],
)
def test_real_distances_are_not(frames, spans_m, note, tmp_path):
    def scene(i, frame):
        ramp_m = np.linspace(*spans_m[i % len(spans_m)], 48 * 64, dtype=np.float32)
        return replace(frame, stamp_s=i / 6, depth_m=ramp_m.reshape(48, 64))

    write_tum([scene(i, frame) for i, frame in enumerate(frames)], tmp_path)
    opened = open_recording(tmp_path)
    assert len(list(opened)) == 20
    assert note in " ".join(opened.notes) and bool(note) == bool(opened.notes)


RAMP = np.tile(np.arange(64, dtype=np.uint8), (48, 1)) + 1


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (RAMP, "8-bit"),
        (cv2.applyColorMap(RAMP, cv2.COLORMAP_JET), "colourised"),
        (RAMP.astype(np.uint16) * 257, "8-bit"),
        (np.full((24, 32), 500, np.uint16), "are 32x24, but the intrinsics are for 64x48"),
        (np.zeros((48, 64), np.uint16), "Every depth picture is blank"),
    ],
)
def test_pictures_that_are_not_this_cameras_depth(folder, pixels, cause):
    for path in pictures(folder, "depth"):
        cv2.imwrite(str(path), pixels)
    assert cause in refusal(folder)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"depth_scale": None}, "depth_scale"),
        ({"depth_scale": 0.001}, "units a metre"),
        ({"intrinsic_matrix": [60, 0, 31, 0, 60, 24, 0, 0, 1]}, "by rows"),
        ({"intrinsic_matrix": [60, 0, 0, 0, 60, 0, 42.4, 24, 1]}, "another picture size"),
        ({"intrinsic_matrix": [0.9, 0, 0, 0, 0.9, 0, 31, 24, 1]}, "in pixels"),
        ({"width": 50_000, "height": 50_000}, "past the limits"),
    ],
)
def test_mistaken_intrinsics(folder, changes, cause):
    edit_intrinsics(folder, **changes)
    assert cause in refusal(folder)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("depth.txt", lambda line: line.replace(".", ",", 1), "Line 1 of depth.txt"),
        ("depth.txt", lambda line: line.replace(".", "", 1), "Give them in seconds"),
        ("depth.txt", lambda line: line + ".gone", "is missing"),
        ("depth.txt", lambda line: "", "lists no pictures"),
        ("rgb.txt", lambda line: "9" + line, "clocks differ"),
    ],
)
def test_mistaken_lists(folder, name, change, cause):
    edit_lines(folder / name, lambda lines: map(change, lines))
    assert cause in refusal(folder)


@pytest.mark.parametrize("name", ["intrinsic.json", "depth.txt", "rgb.txt"])
def test_a_missing_or_unreadable_list(folder, name):
    (folder / name).write_text((folder / name).read_text(), encoding="utf-16")
    assert f"{name} is not UTF-8" in refusal(folder)
    (folder / name).unlink()
    assert f"{name} is missing" in refusal(folder)


@pytest.mark.parametrize("side_px", [5000, 60_000])
def test_a_huge_picture_is_refused_before_it_is_decoded(folder, side_px):
    path = pictures(folder, "depth")[0]
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side_px, side_px) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    assert "past the limit" in refusal(folder)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"without": "depth"}, "no depth"),
        ({"without": "colour"}, "no colour"),
        ({"without": "intrinsics"}, "no intrinsics"),
        ({"depth_encoding": "rgb8"}, "colourised"),
    ],
)
def test_a_bag_that_lacks_something(write_sdk_bag, options, cause):
    assert cause in refusal(write_sdk_bag(**options))


def test_what_is_not_a_recording(tmp_path):
    assert "no such file" in refusal(tmp_path / "a.bag")
    assert "holds no recording" in refusal(tmp_path)
    for data, cause in ((b"", "empty"), (b"hello", "not a recording"), (b"#ROSBAG V2.0\n?", "cut")):
        (tmp_path / "a.bag").write_bytes(data)
        assert cause in refusal(tmp_path / "a.bag")


def survives(path):
    try:
        frames = list(open_recording(path))
    except InputError as error:
        assert "\n" not in str(error)
        return
    assert frames and (np.diff([frame.time_s for frame in frames]) > 0).all()
    for frame in frames:
        assert frame.colour.shape == (frame.pinhole.height, frame.pinhole.width, 3)
        assert frame.depth_m.shape == frame.colour.shape[:2] and np.isfinite(frame.depth_m).all()


def corrupt(data, draw):
    """Most of a file is pixels, so the edits aim at its start and at text, which marks headers."""
    data = bytearray(data)
    marks = [0, *(at for word in (b"/", b"=", b"camera", b"0") if (at := data.find(word)) > 0)]
    near_text = st.sampled_from([*marks, *(data.rfind(word) % len(data) for word in (b"=", b"/"))])
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    for _ in range(draw(st.integers(1, 6))):
        spread = draw(st.sampled_from([200, 8000, len(data)]))
        at = (draw(near_text) + int(rng.integers(spread))) % len(data)
        junk = draw(st.binary(min_size=1, max_size=8) | st.sampled_from([b"\xff" * 4, b"nan"]))
        data[at : at + len(junk)] = junk
    return data[: draw(st.none() | st.integers(0, len(data)))]


@pytest.mark.parametrize(
    "name", ["own", "sdk bag", "sdk bag lz4", "sdk db3 png", "sdk db3 zstd", "driver bag tf"]
)
@fuzz
@given(st.data())
def test_no_damage_to_a_file_gives_a_traceback(sample, tmp_path, name, data):
    (tmp_path / "fuzzed").write_bytes(corrupt(sample(name).read_bytes(), data.draw))
    survives(tmp_path / "fuzzed")


@fuzz
@given(st.data())
def test_nor_does_any_damage_to_a_folder(folder, data):
    files = [*folder.glob("*.*"), pictures(folder, "depth")[0], pictures(folder, "rgb")[0]]
    path = data.draw(st.sampled_from(sorted(files)))
    sound = path.read_bytes()
    path.write_bytes(corrupt(sound, data.draw))
    try:
        survives(folder)
    finally:
        path.write_bytes(sound)
