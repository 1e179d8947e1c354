"""A study of the written-out meal in lunch/, and the server that reviews it."""

import csv
import json
import re
import shutil
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import mealscope
import pytest
from mealscope.analysis.measures import Timing
from mealscope.app.review.blind import veil
from mealscope.app.review.server import serving
from mealscope.app.settings import Settings
from mealscope.app.study import run as study
from mealscope.app.study.manifest import read_manifest
from mealscope.app.study.meal import process
from mealscope.app.study.plan import Plan, naming_choices
from mealscope.files.errors import InputError
from mealscope.foods.menu import read_menu

HERE = Path(__file__).parent
MANIFEST = """participant,condition,recording,menu,foods,weights,eaten_g,events,drinks,exclude
Ann,crunchy,Ann crunchy,a.csv,rice; brie; =1+1,w.csv,,,,
Ann,mushy,Ann mushy,b.csv,,,,Ann mushy.tsv,water=150,
Bo,crunchy,bites.csv,a.csv,rice,,30,,,
Bo,mushy,Bo mushy.bag
Cy,mushy,more.csv,,,,,,,felt ill
"""
FILES = {
    "a.csv": "name,density,kcal\nrice,0.8,100\nbrie,1,300\n=1+1,1,50\nbroccoli,1,30\n",
    "b.csv": "name,density,kcal\nrice,1,200\n<b>Käse</b>,1,200\n=1+1,1,200\n",
    "w.csv": "food,eaten_g\nrice,44\nbrie,15\n",
    "bites.csv": "time_s\n5\n20\n35\n",
    "more.csv": "time_s\n5\n20\n",
    "manifest.csv": MANIFEST,
}
OWN_SERVER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def out(tmp_path, monkeypatch):
    def measure(entries, plan, *_):
        return [(each, process([each], plan)[0]) for each in entries]

    monkeypatch.setattr(study, "_measure", measure)  # without Dask
    for name in ("Ann crunchy", "Ann mushy"):
        shutil.copytree(HERE / "lunch", tmp_path / name)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, "utf-8")
    tables = mealscope.study(tmp_path / "manifest.csv", tmp_path / "out")
    assert tables["meals"].status.tolist() == ["review", "review", "ok", "failed", "ok"]
    return tmp_path / "out"


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@contextmanager
def reviewing(source, blind=False):
    """Gives a function that asks this very server for a page, or posts corrections to it."""
    with serving(source, "Di", blind) as (server, address):

        def ask(path, edits=None, based_on=(), secret=True, **headers):
            file = {"format_version": 1, "edits": edits, "based_on": based_on}
            headers = {"Content_Type": "application/json"} | headers
            request = urllib.request.Request(
                (address if secret else address.rsplit("/", 2)[0] + "/") + path,
                None if edits is None else json.dumps(file).encode(),
                {name.replace("_", "-"): value for name, value in headers.items()},
            )
            try:
                with OWN_SERVER.open(request) as answer:
                    return answer.status, answer.read().decode()
            except urllib.error.HTTPError as refusal:
                with refusal:
                    return refusal.code, refusal.read().decode()

        assert server.socket.getsockname()[0] == "127.0.0.1"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield ask
        finally:
            server.shutdown()


def test_each_row_has_its_own_menu_foods_and_report(out):
    meals = rows(out / "meals.csv")
    assert [each["eaten_kcal"] for each in meals] == ["94.0", "160.0", "30.0", "", ""]
    assert (meals[2]["g_per_min"], meals[1]["drunk_g"], meals[0]["menu"]) == (
        "60.0",
        "150.0",
        "a.csv",
    )
    pages = [(out / each["report_file"]).read_text("utf-8") for each in meals]
    assert "Ann · crunchy" in pages[0] and "is taken to be brie" in pages[0]
    assert "events are not joined" in pages[1]
    assert "Bo · crunchy" in pages[2] and "could not be measured" in pages[3]


def test_a_replay_names_foods_among_those_served_alone(out):
    first, second, *_ = read_manifest(out.parent / "manifest.csv")
    plan = Plan(out, Settings(), Timing(), None)
    names = [
        [f.name for f in read_menu(naming_choices([e], plan)[0].menu).foods]
        for e in (first, second)
    ]
    assert names == [["=1+1", "brie", "rice"], ["rice", "<b>Käse</b>", "=1+1"]]


def test_the_methods_say_what_was_done(out):
    said = (out / "methods-draft.txt").read_text("utf-8")
    for words in (
        "3 meals of 2 participants (crunchy: 2; mushy: 1)",
        "left out 2 (could not be measured: 1; felt ill: 1)",
        "mealscope 0.1.0 from rendered simulations",
        "shared evenly between the bites (1 meal)",
        "No measurement was corrected",
        "2 meals with a warning",
        "paired 95% t intervals",
    ):
        assert words in said


def test_a_correction_is_in_the_studys_tables_at_once_and_after_the_next_run(out):
    before, edits = rows(out / "meals.csv"), [{"edit": "delete", "bite_id": 1, "by": "Di"}]
    with reviewing(out) as ask:
        assert ask("meals/2/corrections", edits)[0] == 200
        assert ask("meals/2/corrections", [{"edit": "delete", "bite_id": 99}], edits)[0] == 409
        with pytest.raises(InputError, match="Another mealscope"):
            mealscope.study(out.parent / "manifest.csv", out)
    after = rows(out / "meals.csv")
    assert (after[1]["bites"], after[:1] + after[2:]) == ("7", before[:1] + before[2:])
    assert rows(out / "review_log.csv")[0]["what"] == "Deleted the bite of rice at 10.0 s"
    assert "by 1 reviewer. We corrected 1 meal: 1 bite deleted" in (out / "study.html").read_text(
        "utf-8"
    )
    mealscope.study(out.parent / "manifest.csv", out)
    assert rows(out / "meals.csv") == after


def test_a_meal_whose_weights_name_no_food_still_opens(out):
    with reviewing(out) as ask:
        status, page = ask("meals/1/corrections", [{"edit": "rename", "food_id": 1, "name": "x"}])
    assert status == 200 and "weights are not used until" in page


def test_a_blind_review_names_nobody_and_its_ticks_hold_outside_it(out):
    with reviewing(out, blind=True) as ask:
        pages = [ask(path)[1] for path in ("", *(f"meals/{n}/" for n in range(1, 6)))]
        assert not re.search(r"Ann\b|Bo\b|P01|crunchy|mushy|\bsoft|lunch", "".join(pages))
        number = next(n for n, page in enumerate(pages) if n and "not joined" in page)
        (text,) = re.findall(r'data-text="(The coder[^"]*)"', pages[number])
        tick = {"edit": "tick", "text": text.replace("&#39;", "'")}
        assert "mushy" not in ask(f"meals/{number}/corrections", [tick])[1]
        assert (
            ask(f"meals/{number}/corrections", [tick, {"edit": "accept", "bite_id": 4}], [tick])[0]
            == 200
        )
    meal = rows(out / "meals.csv")[1]
    assert "not joined" not in meal["review"]
    assert (meal["corrected"], meal["flagged_bites"]) == ("0", "0")


def test_a_veil_hides_files_and_nothing_else():
    assert veil(r"C:\My study\P1 hard.bag ends early: p1.db3 is cut.") == "a file: a file is cut."
    assert veil("1.5 g/mL of 3 mL/min. Mixed.") == "1.5 g/mL of 3 mL/min. Mixed."


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"secret": False}, 404),
        ({"Host": "other.example"}, 400),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_another_sites_requests_are_refused(tmp_path, options, status):
    lunch = shutil.copytree(HERE / "lunch", tmp_path / "lunch")
    with reviewing(lunch) as ask:
        assert ask("meals/1/", **options)[0] == status
        assert (
            ask("meals/1/corrections", [{"edit": "delete", "bite_id": 1}], **options)[0] == status
        )
    assert len(list(lunch.iterdir())) == 2


def test_a_session_with_no_film_opens_and_serves_nothing_but_its_pictures(tmp_path):
    with reviewing(shutil.copytree(HERE / "session-v1", tmp_path / "old")) as ask:
        assert "This session has no film" in ask("")[1]
        for path in ("meals/1/film/0.jpg", "meals/1/pictures/..%2Fsession.json", "meals/2/"):
            assert ask(path)[0] == 404
        assert ask("meals/1/corrections", [], Content_Type="text/plain")[0] == 415
