import base64
import errno
import os
import subprocess
import sys
from pathlib import Path

import mealscope
import pytest
from mealscope.app import session
from mealscope.app.cli import main as cli
from mealscope.sim.meal import simulate
from mealscope.stream.tum import write_tum


@pytest.fixture
def command(monkeypatch):
    """Runs the command line, and gives what it exits with."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["mealscope", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code

    return command


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a meal é") / "recording"
    meal = simulate("quick", seed=1, size=(320, 240), fps=10)
    write_tum(meal.frames(), folder)
    return folder, meal


def modules_after(*arguments):
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); "
    script += "from mealscope.app.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_nothing_heavy():
    assert not modules_after("--help") & {"numpy", "numba", "cv2", "rich", "msgspec"}


def test_replay_measures_a_meal_without_loading_the_viewer(recording, tmp_path):
    folder, meal = recording
    modules = modules_after("replay", folder, "--out", tmp_path, "--no-view", "--participant", "P1")
    assert not modules & {"rerun", "pyrealsense2", "mealscope.sim"}
    result = mealscope.load_session(tmp_path)
    assert result.info.about.participant == "P1"
    assert result.ledger.ended.frames == len(meal)
    report = (tmp_path / "report.html").read_bytes()
    pictures = {result.served_picture(food_id).read_bytes() for food_id in result.ledger.foods}
    assert len(pictures) == len(result.ledger.foods)
    assert all(base64.b64encode(picture) in report for picture in pictures)
    assert len(result.ledger.bites) == len(meal.truth.bites)
    assert (
        result.dish_picture(1, "first").read_bytes() != result.dish_picture(1, "last").read_bytes()
    )


def test_the_demo_says_it_is_simulated_and_saves_its_view(command, tmp_path, monkeypatch, capsys):
    from mealscope.app import demo

    meal = simulate("quick", seed=1, size=(320, 240), fps=10)
    monkeypatch.setattr(demo, "simulate", lambda *_, **__: meal)
    monkeypatch.setattr("mealscope.viz.viewer.viewer.has_display", lambda: False)
    assert command("demo", "--out", tmp_path, "--ply") == 0
    shown = capsys.readouterr().out
    assert "simulated" in shown and "no display" in shown and "incomplete" not in shown
    assert f"{meal.truth.eaten_ml:.1f}" in shown
    assert (tmp_path / "view.rrd").stat().st_size and (tmp_path / "ply" / "map.ply").is_file()
    for _, (*_, bites, true_bites) in demo.compare(meal, mealscope.load_session(tmp_path).ledger):
        assert bites == true_bites


def test_a_missing_recording_leaves_no_folder(command, tmp_path):
    assert "absent.bag" in command("replay", tmp_path / "absent.bag", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_offline_without_the_backbone_a_replay_gets_one_line(recording, tmp_path):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "cache")}
    environment.pop("MEALSCOPE_BACKBONE", None)
    script = "from mealscope.app.cli.main import main; main()"
    words = ["replay", recording[0], "--out", tmp_path / "out", "--no-view"]
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, *words],
        capture_output=True,
        text=True,
        env=environment,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode and "internet" in line and "MEALSCOPE_BACKBONE" in line
    assert not (tmp_path / "out").exists()


def test_a_result_is_never_overwritten(command, recording, tmp_path):
    (tmp_path / "events.jsonl").write_text("mine")
    assert "already holds" in command("replay", recording[0], "--out", tmp_path, "--no-view")
    assert (tmp_path / "events.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "Free some space"),
        (
            PermissionError(errno.EACCES, "Permission denied", "out"),
            "out: Permission denied. Check",
        ),
        (ImportError("libGL.so.1: cannot open shared object file: No such file"), "install libgl1"),
        (ModuleNotFoundError(name="pycolmap"), "replay the video on one of those"),
        (UnicodeEncodeError("utf-8", "caf\udce9.bag", 3, 4, "surrogates"), "caf\\udce9.bag"),
    ],
)
def test_a_fault_of_the_machine_is_one_line(
    command, recording, tmp_path, monkeypatch, error, remedy
):
    def fail(*_):
        raise error

    monkeypatch.setattr(session, "write_json", fail)
    line = command("replay", recording[0], "--out", tmp_path / "out", "--no-view")
    assert remedy in line and "\n" not in line
    assert not (tmp_path / "out").exists()


def test_training_without_its_extra_says_how_to_get_it(tmp_path):
    script = "import sys; sys.modules['torch'] = None; "
    script += "from mealscope.app.cli.main import main; main()"
    words = ["train", "--out", tmp_path / "out"]
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, *words], capture_output=True, text=True
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode and 'pip install ".[train]"' in line
    assert not (tmp_path / "out").exists()


def test_help_lists_every_command_under_what_it_is_for(command, capsys):
    assert command("--help") == 0
    shown = capsys.readouterr().out
    assert shown.index("A camera at a table") < shown.index("A phone") < shown.index("A study")
    for name in set(cli.cli.list_commands(None)) - {"thickness"}:
        assert f"\n  {name} " in shown


def test_kernels_have_somewhere_to_go_when_nothing_is_writable(monkeypatch):
    seen = []
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr(cli, "cli", lambda: seen.append(Path(os.environ["NUMBA_CACHE_DIR"]).stat()))
    cli.main()
    assert seen[0].st_mode & 0o777 == 0o700


def test_every_name_of_the_api_is_there():
    assert all(callable(getattr(mealscope, name)) for name in mealscope.__all__)
    assert not hasattr(mealscope, "absent")
