import csv
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from distributed import Client
from mealscope.app.cli.main import cli
from mealscope.app.results.revision import correct_session
from mealscope.app.settings import Settings
from mealscope.app.study import replay
from mealscope.app.study import run as study
from mealscope.app.study.manifest import read_manifest
from mealscope.files.errors import InputError
from mealscope.sim.meal import simulate
from mealscope.stream.tum import write_tum

HERE = Path(__file__).parent
SETTINGS = Settings(completion="symmetry")
TABLES = ["meals.csv", "foods.csv", "bites.csv", "dictionary.csv"]
CORRUPT = 5


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Twelve simulated meals, of which one is corrupt."""
    folder, lines = tmp_path_factory.mktemp("study"), ["Participant;Condition;Recording;BMI"]
    for n in range(12):
        meal = simulate("quick", seed=n % 2 + 1, size=(256, 192), fps=6)
        frames = (meal.frame(k / 6) for k in range(2 if n == CORRUPT else len(meal) - n))
        write_tum(frames, folder / f"meal{n}")
        lines.append(f"P{n // 2};{['soft', 'hard'][n % 2]};meal{n};2{n},5")
    for picture in (folder / f"meal{CORRUPT}/depth").iterdir():
        picture.write_bytes(b"not a picture")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def local(manifest):
    """The study, run on local processes, and where those listened."""
    listening = set()

    def watch(*_):
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            listening.update(c.laddr.ip for c in process.net_connections() if c.status == "LISTEN")

    study.run_study(manifest, manifest.parent / "local", SETTINGS, workers=2, progress=watch)
    return manifest.parent / "local", listening


@contextmanager
def dask(*words):
    command = [sys.executable, "-m", "dask", *map(str, words), "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def in_process(monkeypatch):
    """Workers as threads, for tests that are not about Dask."""

    def client(*_):
        return Client(
            processes=False,
            n_workers=1,
            dashboard_address="127.0.0.1:0",
            host="127.0.0.1",
            protocol="tcp://",
        )

    monkeypatch.setattr(study, "_client", client)


def test_one_bad_recording_fails_alone(local):
    out, listening = local
    meals, bites = rows(out / "meals.csv"), rows(out / "bites.csv")
    assert [n for n, meal in enumerate(meals) if meal["status"] == "failed"] == [CORRUPT]
    assert (meals[CORRUPT]["bites"], meals[0]["BMI"]) == ("", "20.5")
    assert len(bites) == sum(int(meal["bites"] or 0) for meal in meals) >= 22
    assert len(list((out / "sessions").iterdir())) == 11
    defined = {(row["table"], row["column"]) for row in rows(out / "dictionary.csv")}
    written = [*TABLES[:3], "conditions.csv"]
    assert defined >= {(t[:-4], column) for t in written for column in rows(out / t)[0]}
    assert listening == {"127.0.0.1"}


def test_a_cluster_gives_the_same_tables_although_a_worker_is_killed(manifest, local, tmp_path):
    found, out = tmp_path / "scheduler.json", manifest.parent / "cluster"
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", 0, "--scheduler-file", found))
        worker = "worker", "--scheduler-file", found, "--nthreads", 1, "--no-nanny"
        workers = [stack.enter_context(dask(*worker)) for _ in range(2)]
        with Client(scheduler_file=str(found)) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address

        def kill(_entry, _outcome, done, _meals):
            if done == 3:
                workers[0].kill()

        study.run_study(manifest, out, SETTINGS, scheduler=address, progress=kill)
        assert [each.poll() for each in workers] == [-9, None]
    for table in TABLES:
        assert (out / table).read_text() == (local[0] / table).read_text()
    assert len(list((out / "sessions").iterdir())) == 11


def test_only_what_changed_is_done_again(manifest, local, in_process):
    out = shutil.copytree(local[0], manifest.parent / "resumed")
    sessions = [out / meal["session_folder"] for meal in rows(out / "meals.csv")]
    edits = {"format_version": 1, "edits": [{"edit": "rename", "food_id": 1, "name": "mine"}]}
    (file := out / "c.json").write_text(json.dumps(edits))
    for session in sessions[:3]:
        correct_session(session, file)
    for n in (1, 2):
        shutil.copytree(manifest.parent / f"meal{n}", manifest.parent / f"kept{n}")
    os.utime(manifest.parent / "meal1/depth.txt", (0, 0))  # copied, with the same frames
    depth = manifest.parent / "meal2/depth.txt"
    depth.write_text("".join(depth.read_text().splitlines(keepends=True)[:30]))
    renamed = manifest.with_name("renamed.csv")
    renamed.write_text(manifest.read_text().replace("P0", "P9"))

    replayed = []
    try:
        study.run_study(renamed, out, SETTINGS, progress=lambda e, o, *_: replayed.append((e, o)))
    finally:
        for n in (1, 2):
            shutil.copytree(
                manifest.parent / f"kept{n}", manifest.parent / f"meal{n}", dirs_exist_ok=True
            )
    assert sorted(entry.recording for entry, o in replayed if o.replayed) == ["meal1", "meal2"]
    meals = rows(out / "meals.csv")
    assert [meal["corrected"] for meal in meals[:3]] == ["1", "1", "0"]
    assert "superseded" in meals[2]["review"]
    assert len(list(out.glob("superseded/meal2-*/corrections.json"))) == 1
    assert json.loads((sessions[0] / "summary.json").read_text())["participant"] == "P9"


def test_the_walk_through_in_the_docs_runs(local, monkeypatch, tmp_path):
    pytest.importorskip("pandas")
    docs = (HERE.parents[1] / "docs/studies.md").read_text(encoding="utf-8")
    shutil.copytree(local[0], tmp_path / "results", ignore=shutil.ignore_patterns("sessions"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(re.search(r"```python\n(.*?)```", docs, re.DOTALL)[1], {})
    assert "<svg" in Path("eating-rate.svg").read_text()


def test_the_methods_claim_no_completion_for_plain_video(tmp_path, in_process):
    info = shutil.copytree(HERE / "lunch", tmp_path / "lunch") / "session.json"
    info.write_text(info.read_text().replace("lunch.bag", "lunch.MOV"))
    (tmp_path / "meals.csv").write_text("participant,recording\nP1,lunch\n")
    CliRunner().invoke(cli, ["study", str(tmp_path / "meals.csv")], catch_exceptions=False)
    said = (tmp_path / "meals-results/methods-draft.txt").read_text("utf-8")
    assert "With no depth (1 meal)" in said and "unseen side" not in said


def test_finished_sessions_and_tables_are_only_read(tmp_path, in_process):
    lunch = shutil.copytree(HERE / "lunch", tmp_path / "old/lunch")
    (tmp_path / "bites.csv").write_text("time_s,grams\n1,5\n9,6\n")
    (tmp_path / "coded.csv").write_text("time_s\n26\n70\n")
    (tmp_path / "manifest.csv").write_text(
        "participant,condition,recording,dish_id,before_g,after_g,events,session\n"
        "Ann,Soft,old\\lunch,1,300,265,,1\n=1+1,soft,old/lunch,2,,,coded.csv,1\nCy,hard,bites.csv\n"
    )
    out = shutil.copytree(HERE / "study-v1", tmp_path / "out")
    words = ["study", str(tmp_path / "manifest.csv"), "--out", str(out)]
    assert CliRunner().invoke(cli, words, catch_exceptions=False).exit_code == 0
    names = ["participant", "condition", "bites", "eaten_ml", "eaten_g"]
    assert [[meal[name] for name in names] for meal in rows(out / "meals.csv")] == [
        ["Ann", "Soft", "6", "70.0", "35.0"],
        ["'=1+1", "Soft", "2", "10.0", ""],
        ["Cy", "hard", "2", "", "11.0"],
    ]
    assert len(list(lunch.iterdir())) == 2

    words = ["validate", str(out), "--density", "0.6", "--out", str(tmp_path / "checked")]
    said = CliRunner().invoke(cli, words, catch_exceptions=False).output
    assert "within 1 s: F1 1.00" in said
    assert "by meal: bias +7.0" in said


def test_a_menu_given_to_one_session_outlives_a_replay_with_the_same_events(tmp_path):
    old, new = (shutil.copytree(HERE / "lunch", tmp_path / name) for name in ("old", "new"))
    (old / "menu.csv").write_text("name,density\nrice,0.8\n")
    replay._supersede(old, new, tmp_path)
    assert "rice" in (new / "menu.csv").read_text()


def test_a_recording_whose_name_starts_with_a_tilde_is_in_the_manifests_folder(tmp_path):
    (tmp_path / "m.csv").write_text("participant,recording\nP1,~lunch.bag\n")
    assert read_manifest(tmp_path / "m.csv")[0].path == tmp_path.resolve() / "~lunch.bag"


def test_a_folder_that_is_not_a_study_is_left_alone(tmp_path):
    (path := tmp_path / "meals.csv").write_text("participant,recording\nP1,a.bag\n")
    with pytest.raises(InputError, match="already holds"):
        study.run_study(path, tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            "participant,recording\nP1,a.bag\nP2,./a.bag\n",
            "row 3, column 'recording': row 2 has it",
        ),
        ("participant,recording\n,a.bag\n", "row 2, column 'participant': it is empty"),
        ("participant,recording,Bites\nP1,a.bag,3\n", "its own column 'Bites'"),
        ("participant,recording,added\nP1,a.bag,20\n", "'added' is not understood"),
        ("participant,recording,Weight added (g)\nP1,a.bag,20\n", "is not understood"),
        ("participant,recording,my menu\nP1,a.bag,soft.csv\n", "Head it menu"),
        ("participant,recording,foods\nP1,a.bag,3\n", "name what was served"),
        ("participant,recording,drinks\nP1,a.bag,2\n", "Write the grams drunk"),
        ("participant,condition\nP1,a\n", "no header with participant and recording"),
    ],
)
def test_a_manifest_that_is_unclear_is_refused(tmp_path, table, message):
    (tmp_path / "m.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / "m.csv")


def test_a_slip_in_a_label_is_no_condition_without_a_word(tmp_path, caplog):
    labels = ["soft", "soft.", "Soft ", "sotf", "low-fat", "low fat", "1.5", "15", "A+", "A-"]
    lines = [f"P1,{label},{n}.bag\n" for n, label in enumerate(labels)]
    (tmp_path / "m.csv").write_text("participant,condition,recording\n" + "".join(lines))
    found = [entry.condition for entry in read_manifest(tmp_path / "m.csv")]
    assert found == [*["soft"] * 3, "sotf", *["low-fat"] * 2, *labels[6:]]
    assert "'soft.' is taken to be 'soft'" in caplog.text
    assert "'soft' and 'sotf' count as two" in caplog.text


def test_a_studys_own_variables_are_copied_and_named(tmp_path, caplog):
    (tmp_path / "m.csv").write_text(
        "participant,recording,before_g,after_g,drink_g,weight_kg,hunger before,menu\n"
        ",,g,g,g,kg,mm,\nP1,a.bag,620,500,40,70,55,A\nTotal,,620,500,40,70,55,\n"
    )
    (entry,) = read_manifest(tmp_path / "m.csv")
    assert (entry.scale_g, entry.food_only) == (80, True)
    assert "only copied to meals.csv: 'weight_kg', 'hunger before', 'menu'." in caplog.text
