"""Meals through the SDK's own pipeline, with faults put in.

Each frame is sent when the last has been taken, so a busy machine changes nothing.
"""

import contextlib
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli, main
from mealscope.app.live import meal as live
from mealscope.app.live import recorder as live_recorder
from mealscope.app.runner import Outputs, Runner, run
from mealscope.app.session import About, load_session
from mealscope.app.settings import Settings
from mealscope.app.tracker import Tracker
from mealscope.intake.events import Ended, Gap, Marker
from mealscope.intake.update import Update
from mealscope.sim.meal import simulate
from mealscope.sim.software_camera import D435, SoftwareCamera
from mealscope.slam.fix import Fix
from mealscope.stream.calibration import Calibration, Lens
from mealscope.stream.frame import Frame
from mealscope.stream.realsense import camera as camera_module
from mealscope.stream.realsense.camera import Camera
from mealscope.stream.recording import open_recording
from mealscope.stream.ros.recorder import Recorder
from mealscope.stream.tum import write_tum
from mealscope.stream.worker import Worker

rs = pytest.importorskip("pyrealsense2")

FPS = 10
SETTINGS = Settings(completion="symmetry")


def punctual(worker, delay_s, waits=True, init=Worker.__init__):
    """Frames come faster here than from a camera, so the model is given its time."""
    init(worker, delay_s)


@cache
def meal(name="quick"):
    return simulate(name, size=(320, 240), fps=FPS)


@cache
def frames(name="quick", count=None):
    return [meal(name).frame(i / FPS) for i in range(count or len(meal(name)))]


def device_for(frame):
    lens = Lens(frame.pinhole)
    return SoftwareCamera(Calibration(lens, lens, 0.001), FPS)


def until(condition, meanwhile=lambda: None):
    deadline_s = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline_s
        meanwhile()
        time.sleep(0.02)


class Sitting:
    """A session, with the camera fed from another thread by `script`."""

    def __init__(self, out, shown, full_colour=False):
        self.out, self.shown, self.device = out, shown, device_for(shown[0])
        self.camera = Camera(D435.serial, self.device.context)
        self.runner = Runner(out, SETTINGS, About(), Outputs(full_colour=full_colour))
        self.captured = self.analysed = 0
        self.advice = set()
        capture, step = self.camera.frames, self.runner.step

        def counted_capture(stop):
            for item in capture(stop):
                yield item
                self.captured += isinstance(item, Frame)

        def counted_step(frame):
            try:
                return step(frame)
            finally:
                self.analysed += 1

        self.camera.frames, self.runner.step = counted_capture, counted_step
        self.runner.advise = self.advice.update

    def send(self, count=None, clock_s=500.0, in_step=True):
        for frame in self.shown[self.captured :][:count]:
            had = self.captured
            until(
                lambda had=had: self.captured > had,
                lambda frame=frame: self.device.send(frame, clock_s + frame.time_s),
            )
            until(lambda: not in_step or self.analysed == self.captured)

    def play(self, script=send):
        def feed():
            try:
                script(self)
            finally:
                self.runner.stop.set()

        feeder = threading.Thread(target=feed, daemon=True)
        feeder.start()
        with self.runner:
            live.watch_camera(self.camera, self.runner)
        return self.runner.session

    def recorded(self):
        return list(open_recording(self.out))


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine is not a stall."""
    for name in ("STALL_S", "RESTART_S"):
        monkeypatch.setattr(camera_module, name, 300)
    monkeypatch.setattr(live, "SILENCE_S", 300)
    monkeypatch.setattr(Worker, "__init__", punctual)


def of(kind, session):
    return [event for event in session.events if isinstance(event, kind)]


def test_a_meal_is_measured_and_recorded_and_its_replay_agrees(tmp_path):
    sitting = Sitting(tmp_path / "live", frames())
    session = sitting.play()
    recorded = sitting.recorded()
    assert len(recorded) == len(frames())
    for saved, shown in zip(recorded, frames(), strict=True):
        kept = saved.colour.min(axis=2) > 60  # away from the table, depth is coarsened
        assert kept.mean() > 0.3
        assert np.array_equal(*(np.rint(each.depth_m[kept] * 1000) for each in (saved, shown)))
        assert saved.time_s == pytest.approx(shown.time_s, abs=1e-5)
    assert np.median(recorded[0].colour[100:140, 140:180]) > 30  # the table is known at once

    again = run(open_recording(sitting.out), tmp_path / "replay", SETTINGS)
    bites, bites_again = session.ledger.bites, again.ledger.bites
    assert len(bites) == len(bites_again) == len(meal().truth.bites)
    assert [b.time_s for b in bites_again] == pytest.approx([b.time_s for b in bites], abs=0.3)
    eaten_ml = sum(bite.volume.ml for bite in bites)
    assert sum(bite.volume.ml for bite in bites_again) == pytest.approx(eaten_ml, rel=0.02)
    assert of(Ended, session)[0].skipped_frames == 0


@pytest.mark.parametrize("full_colour", [False, True])
def test_a_face_is_saved_only_by_choice(tmp_path, full_colour):
    sitting = Sitting(tmp_path, frames("face", 6), full_colour)
    sitting.play()
    picture = meal("face").picture(0.0)
    for frame in sitting.recorded():
        assert (frame.colour[picture.mask("head")].mean() > 1) == full_colour
    assert frame.colour[picture.mask("dish")].mean() > 100


def test_the_veil_follows_a_moving_camera_however_far_the_analysis_lags():
    worn = simulate("worn", size=(160, 120), fps=30)
    veil = live_recorder.Veil()
    veil.tell(Update(worn.frame(0.0), Fix(worn.world_from_camera(0.0), 0, False), np.eye(4)))
    times_s = np.arange(0, worn.duration_s, 1 / 30)
    tilts = [worn.world_from_camera(time_s)[2, 2] for time_s in times_s]
    away, kept = int(np.argmax(tilts)), []
    for time_s in times_s[max(away - 60, 0) : away + 60]:
        picture = worn.picture(time_s)
        colour = veil.cover(worn.frame(time_s)).colour
        assert not colour[picture.mask("room") | picture.mask("head")].any()
        kept.append(colour[picture.mask("table")].any(axis=1).sum() / colour[..., 0].size)
    assert min(kept) < 0.1 and kept[0] > 0.3 and kept[-1] > 0.3


def test_a_slow_analysis_skips_frames_and_the_recorder_none(tmp_path, monkeypatch):
    go_on, step = threading.Event(), Tracker.step
    monkeypatch.setattr(Tracker, "step", lambda *a: go_on.wait() and step(*a))
    sitting = Sitting(tmp_path, frames()[:30])
    session = sitting.play(lambda s: (s.send(in_step=False), go_on.set()))
    (end,) = of(Ended, session)
    assert end.frames == 1 + live.BACKLOG_FRAMES and end.frames + end.skipped_frames == 30
    assert len(sitting.recorded()) == 30


def test_a_failed_analysis_does_not_stop_the_recording(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Tracker, "step", lambda *_: 1 / 0)
    sitting = Sitting(tmp_path, frames()[:10])
    with pytest.raises(ZeroDivisionError):
        sitting.play(lambda s: s.send(in_step=False))
    assert len(sitting.recorded()) == 10 and "The recording goes on" in capsys.readouterr().out


def test_an_unplugged_camera_is_reported_and_the_session_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "SILENCE_S", 0.5)
    for name in ("STALL_S", "RESTART_S"):
        monkeypatch.setattr(camera_module, name, 1.0)

    def script(sitting):
        sitting.send(5, in_step=False)
        sitting.device.unplug()
        until(lambda: not sitting.device.plugged_in and live.SILENT in sitting.advice)
        sitting.device.plug_in()
        sitting.send(5, clock_s=0, in_step=False)
        sitting.advice.clear()
        until(lambda: live.SILENT in sitting.advice and not sitting.device.streaming)

    sitting = Sitting(tmp_path, frames()[:10])
    session = sitting.play(script)
    times_s = [frame.time_s for frame in sitting.recorded()]
    assert len(times_s) == 10 and times_s[5] - times_s[4] > 1.5
    *gaps, last = of(Gap, session)
    assert sum(gap.time_s < times_s[5] - 0.5 < gap.end_s for gap in gaps) == 1
    assert last.time_s == pytest.approx(times_s[-1], abs=0.01) and "unplugged" in last.reason
    assert "unplugged" in " ".join(session.info.notes)


def test_a_clock_that_wraps_is_marked_and_the_recording_runs_on(tmp_path):
    sitting = Sitting(tmp_path, frames()[:10])
    session = sitting.play(lambda s: (s.send(5, clock_s=4294.5), s.send(5, clock_s=-0.5)))
    assert ["clock" in gap.reason for gap in of(Gap, session)] == [True]
    assert [f.time_s for f in sitting.recorded()] == pytest.approx(np.arange(10) / FPS, abs=1e-4)


def test_a_full_disk_pauses_the_recording_and_not_the_analysis(tmp_path, monkeypatch):
    disk, recorders = SimpleNamespace(free=10**12), []
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    made = lambda *a: recorders.append(live_recorder.LiveRecorder(*a)) or recorders[0]  # noqa: E731
    monkeypatch.setattr(live, "LiveRecorder", made)

    def script(sitting):
        for free in (10**6, 10**12):
            sitting.send(5)
            until(lambda: recorders[0]._queue.empty())
            disk.free = free
            until(lambda: bool(recorders[0].trouble) == (disk.free < 10**9))
        sitting.send(5)

    sitting = Sitting(tmp_path, frames()[:15])
    session = sitting.play(script)
    assert [round(f.time_s * FPS) for f in sitting.recorded()] == [*range(5), *range(10, 15)]
    assert of(Ended, session)[0].frames == 15
    assert any("Not recording: the disk is full" in line for line in sitting.advice)
    assert "gap from 0:00 to 0:01: the disk is full" in " ".join(session.info.notes)


def test_a_write_that_fails_halfway_leaves_no_hole_in_the_file(tmp_path):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Recorder(tmp_path / "a.mcap", 0.001) as recorder:
        for frame in frames()[:6]:
            recorder.add(frame)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))
        try:
            with pytest.raises(OSError):
                recorder.save()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        recorder.add(frames()[6])
    opened = open_recording(tmp_path)
    assert len(list(opened)) == 7 and not opened.notes


def test_a_closed_viewer_does_not_stop_the_meal(tmp_path, monkeypatch, capsys):
    from mealscope.viz.viewer import window

    closed = subprocess.Popen([sys.executable, "-c", ""], stdin=subprocess.PIPE)
    closed.wait()
    monkeypatch.setenv("DISPLAY", "none")
    monkeypatch.setattr(window, "launch", lambda *_: closed)
    sitting = Sitting(tmp_path, frames()[:10])
    sitting.runner.outputs = replace(sitting.runner.outputs, view=True)
    assert of(Ended, sitting.play())[0].frames == len(sitting.recorded()) == 10
    assert "viewer was closed" in capsys.readouterr().out


def test_realtime_replay_keeps_the_recordings_pace(tmp_path):
    write_tum(frames()[:12], tmp_path / "tum")
    waits_s = []

    class Hurried(threading.Event):
        def wait(self, timeout=None):
            waits_s.append(timeout)
            return False

    recording = open_recording(tmp_path / "tum")
    assert len(list(live.paced(recording, Hurried(), now_s=lambda: 7.0))) == 12
    assert waits_s == pytest.approx(np.arange(12) / FPS, abs=1e-5)
    arguments = "replay", tmp_path / "tum", "--out", tmp_path / "out", "--realtime", "--no-view"
    assert CliRunner().invoke(cli, list(map(str, arguments))).exit_code == 0
    (end,) = of(Ended, load_session(tmp_path / "out"))
    assert end.frames + end.skipped_frames == 12


def test_convert_is_private_and_leaves_the_original_and_other_files_alone(tmp_path):
    write_tum(frames("face", 6), tmp_path / "meal", 1000)
    before = {path: path.read_bytes() for path in (tmp_path / "meal").rglob("*.*")}
    command = ["convert", str(tmp_path / "meal")]
    assert CliRunner().invoke(cli, command).exit_code == 0
    picture = meal("face").picture(0.0)
    for old, new in zip(*map(open_recording, (command[1], tmp_path / "meal.mcap")), strict=True):
        dish = picture.mask("dish")
        assert np.array_equal(old.depth_m[dish], new.depth_m[dish])
        assert old.stamp_s == pytest.approx(new.stamp_s)
        assert new.colour[picture.mask("head")].mean() < 1
    assert new.colour[picture.mask("dish")].mean() > 100
    assert "exists already" in str(CliRunner().invoke(cli, command).exception)
    assert before == {path: path.read_bytes() for path in (tmp_path / "meal").rglob("*.*")}


@pytest.fixture
def plugged_in(monkeypatch):
    device = device_for(frames()[0])
    monkeypatch.setattr(rs, "context", lambda: device.context)
    return device


def test_cameras_lists_them(plugged_in):
    listed = CliRunner().invoke(cli, ["cameras"]).output
    assert listed.splitlines()[1].split()[-4:] == ["D435", D435.serial, D435.usb, D435.firmware]


@pytest.mark.parametrize("command", ["cameras", "live"])
def test_with_no_camera_nothing_is_made(command, monkeypatch, tmp_path):
    empty = rs.context({"device-mask": int(rs.product_line.sw_only)})
    monkeypatch.setattr(rs, "context", lambda: empty)
    monkeypatch.chdir(tmp_path)
    assert "No RealSense camera" in str(CliRunner().invoke(cli, [command]).exception)
    assert not list(tmp_path.iterdir())


def live_on(device, frame, *options):
    """`mealscope live`, with the camera showing one frame over and over."""
    done = threading.Event()

    def feed():
        for count in range(10**6):
            if done.wait(0.02):
                return
            device.send(frame, count / FPS)

    feeder = threading.Thread(target=feed)
    feeder.start()
    result = CliRunner().invoke(cli, ["live", "--no-view", *map(str, options)])
    done.set()
    feeder.join()
    return result


def test_without_the_backbone_a_meal_is_still_recorded(plugged_in, monkeypatch, tmp_path):
    monkeypatch.setenv("MEALSCOPE_BACKBONE", str(tmp_path))
    result = live_on(plugged_in, frames()[0], "--seconds", 2, "--out", tmp_path / "out")
    assert result.exit_code == 0, result
    assert "recorded and not measured" in " ".join(result.output.split())
    assert not load_session(tmp_path / "out").ledger.foods
    *_, last = open_recording(tmp_path / "out")
    assert last.colour[meal().picture(0).mask("dish")].mean() > 100, "it cannot be replayed"


def test_without_the_backbone_or_a_recording_there_is_no_meal(plugged_in, monkeypatch, tmp_path):
    monkeypatch.setenv("MEALSCOPE_BACKBONE", str(tmp_path))
    result = live_on(
        plugged_in, frames()[0], "--seconds", 2, "--no-record", "--out", tmp_path / "o"
    )
    assert "holds no model.safetensors" in str(result.exception) and not list(tmp_path.iterdir())


def test_the_check_gives_its_verdict_and_keeps_nothing(plugged_in, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(live, "BACKLOG_FRAMES", 1000)
    dark = replace(frames()[0], colour=frames()[0].colour // 16)
    result = live_on(plugged_in, dark, "--check", "--seconds", 5)
    assert "too dark" in result.output.partition("Still to put right")[2], result
    assert "report.html" not in result.output and not list(tmp_path.iterdir())


@contextlib.contextmanager
def at_a_terminal(out, count):
    """`mealscope live` as a process of its own, once it has been sent `count` frames."""
    keyboard, terminal = pty.openpty()
    command = [sys.executable, __file__, str(count), "live", "--out", out, "--no-view"]
    command += ["--participant", "P07", "--completion", "symmetry"]
    process = subprocess.Popen(
        command, stdin=terminal, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    try:
        said = list(iter(lambda: process.stdout.readline() or "SENT\n", "SENT\n"))
        yield process, keyboard, said
    finally:
        process.kill()
        process.communicate()
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_key_marks_and_a_signal_finishes_cleanly(tmp_path, stop):
    with at_a_terminal(tmp_path, 8) as (process, keyboard, _):
        os.write(keyboard, b"m")
        until(lambda: of(Marker, load_session(tmp_path)))
        process.send_signal(stop)
        assert process.wait() == 0
    session = load_session(tmp_path)
    (marker,) = of(Marker, session)
    assert marker.text == "key m" and marker.time_s >= 0.7
    assert isinstance(session.events[-1], Ended) and session.info.about.participant == "P07"
    opened = open_recording(tmp_path)
    assert len(list(opened)) == 8 and not opened.notes and (tmp_path / "report.html").exists()


def test_after_a_kill_the_recording_replays_and_the_report_has_every_bite(tmp_path):
    count = round((meal().truth.bites[0].end_s + 3) * FPS)
    with at_a_terminal(tmp_path, count) as (process, _, said):
        until(lambda: len(list(open_recording(tmp_path))) == count, lambda: time.sleep(0.5))
        process.kill()
    opened = open_recording(tmp_path)
    assert len(list(opened)) == count and "ends early" in opened.notes[0]
    assert CliRunner().invoke(cli, ["report", str(tmp_path)]).exit_code == 0
    announced = sum(" mL" in line and "bite" in line.lower() for line in said)
    assert len((tmp_path / "bites.csv").read_text().splitlines()) - 1 == announced > 0


if __name__ == "__main__":  # the process in `at_a_terminal`
    import fcntl
    import termios

    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    shown = frames(count=int(sys.argv.pop(1)))
    device, stepped, step = device_for(shown[0]), [], Runner.step
    rs.context = lambda: device.context
    camera_module.STALL_S = camera_module.RESTART_S = live.SILENCE_S = 300
    Worker.__init__ = punctual
    Runner.step = lambda *a: stepped.append(step(*a)) or stepped[-1]

    def feed():
        for i, frame in enumerate(shown):
            until(lambda i=i: len(stepped) > i, lambda f=frame: device.send(f, f.time_s))
        print("SENT", flush=True)

    threading.Thread(target=feed, daemon=True).start()
    main()
