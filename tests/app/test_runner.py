"""The runner round a tracker that follows a script, so that each fault can be placed."""

import errno
import signal
from pathlib import Path

import numpy as np
import pytest
from mealscope import InputError, Settings, load_session, run
from mealscope.app import archive, runner
from mealscope.app.runner import Outputs, Runner
from mealscope.app.session import About
from mealscope.intake.events import Ended, Marker, Named
from mealscope.intake.ledger import Ledger
from mealscope.intake.log import LogWriter, read_log
from mealscope.intake.update import Evidence, Update
from mealscope.slam.fix import Fix
from mealscope.stream.frame import Frame, Pinhole
from scipy.spatial.transform import Rotation

*EVENTS, _ = read_log(Path(__file__).with_name("session-v1") / "events.jsonl")
FRAMES = [
    Frame(
        t,
        1e9 + t,
        np.ones((6, 8), np.float32),
        np.zeros((6, 8, 3), np.uint8),
        Pinhole(8, 6, 9, 9, 4, 3),
    )
    for t in np.arange(40.0).tolist()
]
POSES = np.tile(np.eye(4), (len(FRAMES), 1, 1))
POSES[1:, :3, :3] = Rotation.random(len(FRAMES) - 1, random_state=1).as_matrix()
POSES[1, :3, :3] = np.diag([1, -1, -1])
POSES[:, 0, 3] = np.arange(len(FRAMES)) / 100
OPTIMISED_SHIFT_M = 0.5


class ScriptedTracker:
    """One event for each frame, while they last."""

    def __init__(self, settings, waits):
        self.slam, self.count, self.ledger = self, 0, Ledger()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def enter(self, events):
        for event in events:
            self.ledger.enter(event)

    def step(self, frame):
        index, self.count = self.count, self.count + 1
        picture = np.zeros((16, 16, 3), np.uint8)
        evidence = [Evidence(1, picture, picture)] if index == 4 else []
        fix = Fix(POSES[index], 0, False)
        self.enter(EVENTS[index : index + 1])
        return Update(frame, fix, events=EVENTS[index : index + 1], evidence=evidence)

    def finish(self):
        return None

    def trajectory(self):
        poses = POSES[: self.count].copy()
        poses[:, 1, 3] += OPTIMISED_SHIFT_M
        return [frame.stamp_s for frame in FRAMES[: self.count]], poses

    def close(self):
        pass


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "Tracker", ScriptedTracker)
    return tmp_path / "a meal é"


def failing(count, error):
    yield from FRAMES[:count]
    raise error


def test_a_session_holds_the_log_the_path_the_pictures_and_the_results(out, capsys):
    session = run(FRAMES, out, Settings(completion="symmetry"), About(participant="P07"))
    assert session.events == [*EVENTS, Ended(39.0, 40, 40)]
    assert session.info.about.participant == "P07"
    assert session.info.settings["completion"] == "symmetry"
    assert session.transfer_picture(1, "after").is_file()
    assert (out / "bites.csv").is_file() and not (out / "view.rrd").exists()

    path = np.loadtxt(out / "trajectory.txt")
    assert path[:, 0].tolist() == [frame.stamp_s for frame in FRAMES]
    assert np.allclose(path[:, 1:4], POSES[:, :3, 3] + (0, OPTIMISED_SHIFT_M, 0))
    assert np.allclose(Rotation.from_quat(path[:, 4:]).as_matrix(), POSES[:, :3, :3], atol=1e-5)

    shown = capsys.readouterr().out
    assert "0:04  bite of purée: 10.0 mL (9.0 to 11.0)" in shown
    assert "revised: bite of purée: 12.0 mL" in shown
    assert "withdrawn: bite of food 2 at 0:08" in shown
    assert "unobserved between 0:11 and 0:15" in shown
    assert "interval: 20.0 mL" in shown


def test_the_log_and_the_path_are_on_disk_before_the_end(out):
    with Runner(out, Settings(), About(), Outputs()) as meal:
        for frame in FRAMES:
            meal.step(frame)
        assert load_session(out).events == EVENTS
        assert len(np.loadtxt(out / "trajectory.txt")) >= 30


def test_a_refusal_leaves_nothing_in_the_way(out):
    with pytest.raises(InputError):
        run(failing(1, InputError("The depth unit is wrong.")), out)
    assert not out.exists()


def test_a_false_start_spares_files_that_are_not_the_runners(out):
    with pytest.raises(InputError), Runner(out, Settings(), About(), Outputs()):
        (out / "recording.mcap").touch()
        raise InputError("No frames.")
    assert [path.name for path in out.iterdir()] == ["recording.mcap"]


def test_an_abandoned_session_leaves_nothing(out):
    with Runner(out, Settings(), About(), Outputs()) as meal:
        for frame in FRAMES:
            meal.step(frame)
        meal.abandon()
    assert not out.exists()


def test_a_bad_menu_is_refused_before_the_first_frame(out, tmp_path):
    with pytest.raises(InputError, match="absent"):
        run(failing(0, AssertionError()), out, Settings(menu=str(tmp_path / "absent.csv")))
    assert not out.exists()


@pytest.mark.parametrize("error", [InputError("The file is damaged."), ZeroDivisionError("ours")])
def test_an_error_midway_keeps_what_was_measured(out, error):
    with pytest.raises(type(error)):
        run(failing(6, error), out)
    session = load_session(out)
    assert session.events == EVENTS[:6]
    assert session.info.notes == [f"Ended early, at 0:05: {error}"]
    assert len((out / "bites.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_session_cleanly(out, number):
    def frames():
        yield from FRAMES[:5]
        signal.raise_signal(number)
        yield from FRAMES[5:]

    usual = signal.getsignal(number)
    with pytest.raises(KeyboardInterrupt):
        run(frames(), out)
    session = load_session(out)
    assert session.ledger.ended.frames == 6
    assert "Stopped at 0:05" in session.info.notes[0]
    assert signal.getsignal(number) is usual


def test_a_disk_that_is_full_for_a_while_loses_nothing(out, monkeypatch, capsys):
    class FullDisk:
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    logs = []
    monkeypatch.setattr(archive, "LogWriter", lambda path: logs.append(LogWriter(path)) or logs[0])

    def frames():
        file, logs[0]._file = logs[0]._file, FullDisk()
        yield from FRAMES[:20]
        logs[0]._file = file
        yield FRAMES[20]
        assert load_session(out).events == EVENTS

    session = run(frames(), out)
    assert session.transfer_picture(1, "before").is_file()
    assert capsys.readouterr().out.count("No space left on device") == 1


def test_users_text_stays_text(out, capsys):
    text = "[/bold] [red]:pizza:\x1b[2J"
    with Runner(out, Settings(), About(), Outputs()) as meal:
        meal.enter([*EVENTS[:2], Named(1.0, 1, text, 1.0), Marker(1.0, text)])
    shown = capsys.readouterr().out
    assert shown.count("[/bold] [red]:pizza:") == 3 and "\x1b" not in shown


def test_advice_and_notes_are_given_once(out, capsys):
    class Damaged(list):
        notes = ("A frame was cut.", "A frame was cut.")

    assert run(Damaged(FRAMES[:1]), out / "a").info.notes == ["A frame was cut."]
    with Runner(out / "b", Settings(), About(), Outputs()) as meal:
        for findings in (["Too far."], ["Too far."], ["Too far.", "Too dark."]):
            meal.advise(findings)
    shown = capsys.readouterr().out
    assert [shown.count(each) for each in ("was cut", "Too far", "Too dark")] == [1, 1, 1]
