"""A private recording is small, whole, and measures as its original does."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from mealscope.app.live.convert import convert_recording
from mealscope.app.live.recorder import LiveRecorder
from mealscope.app.live.veil import Veil
from mealscope.app.runner import Outputs, run
from mealscope.completion.shape import Shape
from mealscope.files.errors import InputError
from mealscope.intake.update import DishState, Update
from mealscope.scene.grid.surface import Layout, Snapshot, cell_centres_m, look
from mealscope.sim.materials import CHINA
from mealscope.sim.meal import simulate
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import ellipsoid, look_at
from mealscope.slam.fix import Fix
from mealscope.stream.recording import open_recording
from mealscope.stream.ros.recorder import Recorder
from mealscope.stream.tum import write_tum


def record(frames, path, unit_m=0.001):
    recorder = LiveRecorder(path, unit_m, Veil())
    for frame in frames:
        recorder.put(frame)
    recorder.close()
    return recorder.notes


@pytest.fixture
def short(tmp_path):
    meal = simulate("quick", size=(160, 120))
    write_tum([meal.frame(index / 10) for index in range(3)], tmp_path / "meal", 1000)
    return tmp_path / "meal"


def test_a_worn_cameras_replay_gives_the_same_bites(tmp_path):
    meal = simulate("worn", size=(320, 240), fps=10)
    write_tum(meal.frames(), tmp_path / "meal", 1000)
    convert_recording(open_recording(tmp_path / "meal"), tmp_path / "meal.mcap", full_colour=False)
    whole, private = (
        run(open_recording(tmp_path / name), tmp_path / f"{name}-out", outputs=Outputs(quiet=True))
        for name in ("meal", "meal.mcap")
    )
    assert len(private.ledger.bites) == len(meal.truth.bites)
    for one, other in zip(whole.ledger.bites, private.ledger.bites, strict=True):
        assert other.food_id == one.food_id and other.time_s == pytest.approx(one.time_s, abs=0.3)
        assert other.volume.ml == pytest.approx(one.volume.ml, abs=0.7)


def test_fine_depth_takes_under_300_mb_a_minute_and_its_heights_stay(tmp_path):
    meal = simulate("quick", size=(848, 480), sensor=Sensor(depth_unit_m=0.0001))
    frames = [meal.frame(time_s) for time_s in (0.0, 1.0, 3.0)]
    assert not record(frames, tmp_path / "a.mcap", 0.0001)
    assert (tmp_path / "a.mcap").stat().st_size / len(frames) * 30 * 60 < 300e6

    dish = meal.picture(0.0).mask("dish") & (frames[0].depth_m > 0)
    error_m = (next(iter(open_recording(tmp_path / "a.mcap"))).depth_m - frames[0].depth_m)[dish]
    noise_m = (frames[0].depth_m - meal.picture(0.0).depth_m)[dish]
    assert abs(error_m.mean()) < 2e-5 and np.abs(error_m).max() < 0.00051
    assert (noise_m + error_m).std() < 1.03 * noise_m.std()


def test_a_recording_with_no_table_says_so(short, tmp_path):
    frames = [replace(frame, depth_m=frame.depth_m * 4) for frame in open_recording(short)]
    assert "no table in 3 of 3 frames" in record(frames, tmp_path / "a.mcap")[0]


@pytest.mark.parametrize(("height_m", "lost"), [(0.13, []), (0.18, [7])])
def test_a_food_that_the_recording_hides_is_named(height_m, lost):
    camera, radii_m = look_at((0, 0.2, 0.6), (0, 0, 0)), (0.05, 0.05, height_m)
    picture = render([Body(ellipsoid(radii_m), CHINA), table()], camera, lens(160, 120))
    frame = Sensor().capture(picture)
    top_m = height_m * np.sqrt((1 - (np.hypot(*cell_centres_m(60)) / 0.05) ** 2).clip(0))
    layout = Layout(top_m > 0, top_m * 0, top_m * 0, 7 * (top_m > 0), top_m < 0)
    snapshot = Snapshot(look(frame, camera, 60), layout, (), 0.001)
    dish = DishState(1, np.eye(4), snapshot, {7: Shape(top_m, top_m * 0, 1.0, "symmetry")})
    veil = Veil()
    veil.tell(Update(frame, Fix(camera, 0, True), np.eye(4), (dish,)))
    veil.cover(frame)
    assert veil.lost_foods == lost


def test_a_killed_convert_leaves_nothing_under_the_final_name(short, tmp_path):
    program = (
        "import os; from mealscope.stream.ros.recorder import Recorder;"
        "Recorder.close = lambda self: (self.save(), os._exit(9));"
        "from mealscope.app.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "convert", short, "--full-colour"]
    assert subprocess.run(command).returncode == 9
    assert [path.suffix for path in tmp_path.glob("meal.*")] == [".partial"]
    convert_recording(open_recording(short), tmp_path / "meal.mcap", full_colour=True)
    assert len(list(open_recording(tmp_path / "meal.mcap"))) == 3


def test_convert_spares_a_file_that_appears_meanwhile(short, tmp_path, monkeypatch):
    out, close = tmp_path / "meal.mcap", Recorder.close
    monkeypatch.setattr(Recorder, "close", lambda self: (close(self), out.write_text("theirs")))
    with pytest.raises(InputError, match="exists already"):
        convert_recording(open_recording(short), out, full_colour=True)
    assert out.read_text() == "theirs" and list(tmp_path.glob("meal.*")) == [out]
