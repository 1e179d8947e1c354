"""What the commands say of a user's slips, on the written-out meal in lunch/."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.files.errors import InputError


@pytest.fixture(autouse=True)
def lunch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parent / "lunch", "lunch")


def run(line):
    return CliRunner().invoke(cli, line.split())


def test_a_menu_that_gives_the_meal_no_grams_says_which_foods_lack_them():
    Path("menu.csv").write_text("name,density\nrice,0.8\n=1+1,\n")
    assert "No grams" not in run("report lunch").output
    assert "No grams for <b>Käse</b>, =1+1, so" in run("report lunch --menu menu.csv").output
    Path("weights.csv").write_text("food,eaten_g\n2,15\n3,5\n")
    assert "64 g" in (shown := run("report lunch --weights weights.csv").output)
    assert "No grams" not in shown


def test_a_name_sends_no_control_code_to_the_terminal():
    edit = {"edit": "rename", "food_id": 1, "name": "ri\x07ce"}
    Path("edits.json").write_text(json.dumps({"format_version": 1, "edits": [edit]}))
    assert "ri ce" in run("correct lunch edits.json").output


@pytest.mark.parametrize("option", ["--pause", "--bout-gap"])
def test_a_time_that_is_no_number_is_refused(option):
    result = run(f"report lunch {option} nan")
    assert result.exit_code == 2 and "give a number" in result.output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("study notes.txt", "no header with participant"),
        ("validate notes.txt --events lunch --out new", "notes.txt has no header with start_s"),
        ("view absent", "There is no absent"),
    ],
)
def test_a_slip_gets_its_cause_and_nothing_else(line, cause):
    Path("notes.txt").write_text("hello\n")
    result = run(line)
    assert isinstance(result.exception, InputError) and cause in str(result.exception)
    assert not result.output
    assert sorted(path.name for path in Path().iterdir()) == ["lunch", "notes.txt"]
