"""A study's worker, with a replay that writes out the meal in lunch/."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from mealscope.analysis.measures import Timing
from mealscope.app import method, runner, session
from mealscope.app.results.derived import write_results
from mealscope.app.results.revision import correct_session
from mealscope.app.settings import Settings
from mealscope.app.study import meal, replay, rows, tables
from mealscope.app.study import run as study
from mealscope.app.study.manifest import read_manifest
from mealscope.files.errors import InputError
from mealscope.files.lock import exclusive
from mealscope.stream import recording

HERE = Path(__file__).parent


class Killed(BaseException):
    pass


def kill(*_):
    raise Killed


@pytest.fixture
def work(tmp_path, monkeypatch):
    def run(_frames, out, settings, about, _outputs):
        out.mkdir(parents=True)
        session.start_session(out, about, settings)
        shutil.copy(HERE / "lunch/events.jsonl", out)
        write_results(out)

    monkeypatch.setattr(runner, "run", run)
    monkeypatch.setattr(recording, "open_recording", lambda _: [])
    (tmp_path / "a.bag").write_text("frames")
    (tmp_path / "m.csv").write_text("participant,recording\nP1,a.bag\n")
    plan = meal.Plan(tmp_path / "out", Settings(), Timing(), None)
    return lambda: meal.process(read_manifest(tmp_path / "m.csv"), plan)[0]


def upgrade(monkeypatch):
    for module in (session, replay):
        monkeypatch.setattr(module, "method_digest", lambda: "newer")


def test_other_code_under_the_same_version_measures_again(work, monkeypatch):
    assert [work().replayed, work().replayed] == [True, False]
    upgrade(monkeypatch)
    assert [work().replayed, work().replayed] == [True, False]


def test_the_digest_follows_code_and_weights_and_not_line_ends(tmp_path):
    def digest(**changes):
        files = dict.fromkeys([*method.FILES, "viz/a.py", "scene/a.py", "scene/a.npz"], b"1\n")
        for name, content in (files | changes).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return method.method_digest.__wrapped__(tmp_path)

    assert digest() == digest(**{"scene/a.py": b"1\r\n", "viz/a.py": b"2"})
    assert len({digest(), digest(**{"scene/a.py": b"2\n"}), digest(**{"scene/a.npz": b"2"})}) == 3


def test_an_old_session_whose_recording_is_gone_stands_and_says_so(work, tmp_path):
    folder = work().session
    shutil.copy(HERE / "lunch/session.json", folder)  # it has no digest
    (folder / "fingerprint.txt").write_text("of 0.1.0")
    (tmp_path / "a.bag").unlink()
    figures = work().figures
    assert (figures["bites"], figures["notes"]) == (8, [rows.GONE])


def test_finished_sessions_measured_by_other_code_are_listed(work, tmp_path):
    (tmp_path / "n.csv").write_text(f"participant,recording\nP1,a.bag\nP2,{HERE / 'lunch'}\n")
    new, old = read_manifest(tmp_path / "n.csv")
    plan = meal.Plan(tmp_path / "out", Settings(), Timing(), None)
    plan = replace(plan, method=rows.usual_method([new, old], plan))
    results = [(each, meal.process([each], plan)[0]) for each in (new, old)]
    meals = tables.write_study(tmp_path, "n", results)["meals"]
    assert "measured alike" in (plan.out / meals[1]["report_file"]).read_text("utf-8")
    assert ["measured alike" in each["review"] for each in meals] == [False, True]


def test_no_report_names_a_draft_after_a_kill(work, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(meal, "write_analysis", kill)
        work()
    folder = work().session
    assert f"mealscope correct {folder.name} " in (folder / "report.html").read_text("utf-8")


def test_corrections_outlive_a_kill_while_a_session_is_replaced(work, monkeypatch, tmp_path):
    folder, supersede = work().session, replay._supersede
    edits = {"format_version": 1, "edits": [{"edit": "delete", "bite_id": 1}]}
    (tmp_path / "c.json").write_text(json.dumps(edits))
    correct_session(folder, tmp_path / "c.json")
    upgrade(monkeypatch)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(replay, "_recover", lambda _: None)  # a kill runs no `finally`
        patch.setattr(replay, "_supersede", lambda *folders: kill(supersede(*folders)))
        work()
    assert work().figures["bites"] == 7
    assert list(folder.parent.iterdir()) == [folder]


def test_a_second_study_in_the_same_folder_is_refused(work, tmp_path):
    with exclusive(tmp_path / "out"), pytest.raises(InputError, match="Another mealscope"):
        study.run_study(tmp_path / "m.csv", tmp_path / "out")
