from fractions import Fraction

import av
import numpy as np
import pytest
from mealscope import InputError, open_recording
from mealscope.stream.frame import Frame
from mealscope.stream.privacy.rule import conceal
from mealscope.stream.recording import open_depth
from mealscope.stream.video import spread_over


def marked(width, height):
    """Grey, with a red top left corner."""
    rgb = np.full((height, width, 3), 120, np.uint8)
    rgb[: height // 4, : width // 4] = 230, 20, 20
    return rgb


def save(path, times_ms, size=(128, 64), codec="h264", turn=0):
    with av.open(path, "w") as container:
        options = {"x265-params": "log-level=none"} if codec == "hevc" else {}
        stream = container.add_stream(codec, 30, options)
        stream.codec_context.width, stream.codec_context.height = size
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(turn)
        for time_ms in times_ms:
            picture = av.VideoFrame.from_ndarray(marked(*size), "rgb24")
            picture.pts, picture.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("A.MOV", "hevc")])
def test_frames_keep_their_own_uneven_times(tmp_path, name, codec):
    frames = list(open_recording(save(tmp_path / name, [0, 33, 100, 140, 400], codec=codec)))
    assert [each.time_s for each in frames] == pytest.approx([0, 0.033, 0.1, 0.14, 0.4], abs=1e-3)
    assert not any(each.has_depth or each.depth_m.any() for each in frames)


@pytest.mark.parametrize("turn", [0, 90, 180, -90])
def test_a_turned_phone_gives_upright_frames(tmp_path, turn):
    frame = next(iter(open_recording(save(tmp_path / "a.mp4", [0, 40], turn=turn))))
    upright = np.rot90(marked(128, 64), turn // 90)
    assert frame.colour.shape == upright.shape == (frame.pinhole.height, frame.pinhole.width, 3)
    assert np.abs(frame.colour.astype(int) - upright).mean() < 5


def test_4k_at_60_frames_a_second_is_reduced(tmp_path):
    frames = list(open_recording(save(tmp_path / "a.mp4", [0, 17, 33, 50], (3840, 2160))))
    assert [each.colour.shape for each in frames] == [(720, 1280, 3)] * 2


def test_a_video_that_is_cut_short_is_read_up_to_there_and_says_so(tmp_path):
    path = save(tmp_path / "a.mkv", range(0, 20_000, 40))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = open_recording(path)
    assert 50 < len(list(video)) < 450
    assert "damaged after" in video.notes[0]


@pytest.mark.parametrize("content", [b"", b"not a video", b"#EXTM3U\n#EXTINF:1,\nother.ts\n"])
def test_what_is_no_video_is_refused(tmp_path, content):
    (path := tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match="no video"):
        open_recording(path)


def test_what_needs_depth_says_so(tmp_path):
    with pytest.raises(InputError, match="needs depth"):
        open_depth(save(tmp_path / "a.mp4", [0]))


def test_nothing_of_a_frame_may_be_saved_until_a_dish_is_known_in_it():
    assert not conceal(Frame.plain(0, 0, marked(64, 64)), np.eye(4)).colour.any()


def test_frames_are_spread_evenly_over_the_start():
    frames = (Frame.plain(n / 10, 0, marked(8, 8)) for n in range(1000))
    times_s = [each.time_s for each in spread_over(frames, 24, 30)]
    assert 12 <= len(times_s) <= 24 and 28 < times_s[-1] < 30
    assert np.ptp(np.diff(times_s)) < 1e-6
