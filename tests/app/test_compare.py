"""A tray before and after: `compare`, its session, and a ward of them."""

import csv
import json
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import mealscope
import numpy as np
import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.app.stills.depth import measure_frame
from mealscope.app.stills.result import Still, StillFood
from mealscope.app.stills.stored import load_still, save_still
from mealscope.app.trays import sessions
from mealscope.app.trays.compare import COVERED, GONE, REFUSE, STRANGER, TAKEN, compare_stills
from mealscope.app.trays.crowded import with_rough_rims
from mealscope.sim.trays import tray_pair

REAL = Path(__file__).parents[3] / "shared" / "real" / "outlined"
SEED = 3  # potatoes, beans and bread are partly eaten, and the broccoli is finished
MENU = """name,density_g_per_ml,kcal_per_100g,protein_g_per_100g,portion_g
potato,1,80,2,100
beans,1,100,5,100
broccoli,1,30,3,100
bread,0.25,250,9,20
"""


def run(*words):
    return CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False).output


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@cache
def pair(seed=SEED, touched=True):
    return tray_pair(seed, touched)


@cache
def still(side, seed=SEED, touched=True):
    """With its true names, so that no test waits for the model that gives them."""
    tray = pair(seed, touched)
    found = measure_frame(getattr(tray, side), mealscope.Settings())
    picture = tray.pictures[side == "after"]

    def name(food):
        own = found.labels == food.food_id
        return max(tray.served_ml, key=lambda each: picture.mask(each)[own].sum())

    return replace(found, foods=[replace(food, name=name(food)) for food in found.foods])


def truth(name):
    return 1 - pair().left_ml[name] / pair().served_ml[name]


def ids():
    return {food.name: food.food_id for food in still("before").foods}


def as_photo(found):
    foods = [replace(food, volume=None, centre_m=None) for food in found.foods]
    return replace(found, foods=foods, reliefs=[])


def without_dish_2(found):
    foods = [food for food in found.foods if food.dish_id == 1]
    labels = found.labels * np.isin(found.labels, [food.food_id for food in foods])
    return Still(found.colour, labels, foods, found.rims_px[:1], found.reliefs[:1])


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    before, after = still("before"), still("after")
    stills = {"before": before, "after": after, "gone": without_dish_2(after)}
    for name, each in (stills | {"photo1": as_photo(before), "photo2": as_photo(after)}).items():
        (folder / name).mkdir()
        save_still(each, folder / name)
    (folder / "menu.csv").write_text(MENU)
    return folder


@pytest.fixture(scope="module")
def compared(stored):
    mealscope.compare(stored / "before", stored / "after", stored / "tray")
    return stored / "tray"


@pytest.fixture
def session(compared, tmp_path):
    return shutil.copytree(compared, tmp_path / "tray")


def foods_of(folder):
    return mealscope.load_session(folder).tables()["foods"].set_index("name")


def correct(folder, *edits):
    (path := folder.parent / "edits.json").write_text(
        json.dumps({"format_version": 1, "edits": edits})
    )
    return run("correct", folder, path, "--replace")


def test_each_food_has_its_share_and_the_accounts_balance(compared):
    foods = foods_of(compared)
    for name, food in foods.iterrows():
        assert food.food_id == ids()[name]
        assert food.eaten_share == pytest.approx(truth(name), abs=0.07)
        assert food.eaten_low_share <= truth(name) <= food.eaten_high_share
        assert food.left_low_ml <= pair().left_ml[name] <= food.left_high_ml
    accounts = foods.eaten_ml + foods.left_ml + foods.unexplained_ml
    assert list(accounts) == pytest.approx(list(foods.served_ml), abs=0.01)
    summary = json.loads((compared / "summary.json").read_text())
    assert summary["review"] == [] and summary["bites"] is None
    assert (compared / "report.html").read_text().count("data:image/jpeg") == 2


def test_an_untouched_tray_that_was_turned_reads_as_nothing_eaten():
    found = compare_stills(still("before"), still("after", touched=False))
    assert [fate.eaten for fate in found.fates.values()] == [0] * 4


def test_food_whose_dish_is_gone_is_not_eaten():
    found = compare_stills(still("before"), without_dish_2(still("after")))
    bread = found.fates[ids()["bread"]]
    assert found.reasons(ids()["bread"]) == [GONE]
    assert (bread.share.value, bread.share.high) == (0, 1)


def test_food_that_lay_on_no_dish_and_has_gone_may_have_been_kept():
    before = replace(still("before"), rims_px=still("before").rims_px[:1])
    found, bread = compare_stills(before, without_dish_2(still("after"))), ids()["bread"]
    assert found.reasons(bread) == [TAKEN]
    share = found.fates[bread].share
    assert (share.low, share.high) == (0, 1) and share.value > 0.95


@pytest.mark.parametrize(("box_px", "reasons"), [(0, [TAKEN]), (30, [])])
def test_in_a_photo_a_box_is_a_dish_and_the_table_is_none(box_px, reasons):
    colour, labels = np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), np.uint8)
    colour[:40, :40] = 200  # an empty box
    empty = Still(colour.copy(), labels.copy(), [])
    colour[100 - box_px : 160 + box_px, 130 - box_px : 220 + box_px] = 200
    colour[100:160, 130:220], labels[100:160, 130:220] = (190, 140, 70), 1
    assert compare_stills(Still(colour, labels, [StillFood(1)]), empty).reasons(1) == reasons


def test_what_looks_like_bones_may_all_have_been_eaten():
    bones = [food.food_id for food in still("after").foods if food.name == "potato"]
    found = compare_stills(still("before"), still("after"), refuse=bones)
    share = found.fates[ids()["potato"]].share
    assert share.low <= truth("potato") < share.high == 1
    assert [found.reasons(n) for n in found.fates if found.reasons(n)] == [[REFUSE]]


@pytest.mark.skipif(not REAL.exists(), reason="the real pictures are not here")
def test_the_bones_of_a_real_joint_go_to_review(tmp_path):
    mealscope.compare(REAL / "tray-3-0.jpg", REAL / "tray-3-3.jpg", tmp_path / "tray")
    review = json.loads((tmp_path / "tray" / "summary.json").read_text())["review"]
    assert sum(REFUSE in each for each in review) == 1


def test_a_napkin_is_laid_to_the_food_that_was_in_its_place():
    tray, before = pair(1027), still("before", 1027)  # a napkin and a lid lie on untouched mash
    found = compare_stills(before, still("after", 1027))
    fates = {food.name: found.fates[food.food_id] for food in before.foods}
    assert tray.left_ml["mash"] == pytest.approx(tray.served_ml["mash"], rel=0.01)
    assert fates["mash"].share.low == 0 and fates["mash"].held > 0.3 * tray.served_ml["mash"]
    assert fates["sausage"].held < 1 and fates["broccoli"].share.low > 0.3


def test_peel_and_what_a_lid_hides_go_to_review():
    tray, before = pair(19), still("before", 19)
    found = compare_stills(before, still("after", 19))
    assert {STRANGER, COVERED} <= {why for n in found.fates for why in found.reasons(n)}
    for food in before.foods:
        share = found.fates[food.food_id].share
        assert share.low <= 1 - tray.left_ml[food.name] / tray.served_ml[food.name] <= share.high


def test_pictures_in_the_wrong_order_are_pointed_out():
    assert "right order" in " ".join(compare_stills(still("after"), still("before")).notes)


def test_areas_allow_for_a_nearer_camera():
    before = as_photo(still("before"))
    colour, labels = (
        cv2.resize(each, None, fx=1.3, fy=1.3, interpolation=cv2.INTER_NEAREST)
        for each in (before.colour, before.labels)
    )
    near = replace(before, colour=colour, labels=labels, rims_px=[1.3 * r for r in before.rims_px])
    for fate in compare_stills(before, near).fates.values():
        assert fate.left == pytest.approx(fate.served.value, rel=0.05)


def test_touching_plates_are_told_apart_in_a_photo_and_no_rim_runs_through_food():
    colour, labels = np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint8)
    for food_id, x, radius, grey in (1, 190, 140, 230), (2, 425, 100, 170):
        cv2.circle(colour, (x, 240), radius, (grey,) * 3, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(labels, (x, 240), 40, food_id, cv2.FILLED)
    found = with_rough_rims(Still(colour, labels, [StillFood(1), StillFood(2)]))
    widths = [np.ptp(found.rims_px[food.dish_id - 1][:, 0]) for food in found.foods]
    assert widths == pytest.approx([280, 200], rel=0.05)
    labels[120:360] = 1
    assert not with_rough_rims(Still(colour, labels, [StillFood(1)])).rims_px


def test_a_menu_and_weights_give_grams(session, stored, tmp_path):
    run("report", session, "--menu", stored / "menu.csv")
    bread = foods_of(session).loc["bread"]
    assert bread.eaten_kcal == pytest.approx(bread.eaten_ml * 0.25 * 2.5, rel=1e-3)
    assert bread.served_kcal == pytest.approx(bread.eaten_kcal + bread.left_kcal, rel=1e-3)
    (weights := tmp_path / "weights.csv").write_text("food,before_g,after_g\nbread,20,4\n")
    run("validate", session, "--weights", weights, "--out", tmp_path / "agreement")
    assert f"{bread.eaten_g:.2f}"[:-1] in (tmp_path / "agreement" / "pairs.csv").read_text()
    run("report", session, "--weights", weights)
    assert foods_of(session).eaten_g["bread"] == pytest.approx(16)


def test_a_person_judges_a_share_and_merges_foods(stored, tmp_path):
    out = tmp_path / "tray"
    assert "was not found" in run("compare", stored / "before", stored / "gone", "--out", out)
    run("report", out, "--menu", stored / "menu.csv")
    old = foods_of(out)
    assert old.eaten_kcal["bread"] == 0 and old.eaten_high_kcal["bread"] >= old.served_kcal["bread"]
    merge = {"edit": "merge", "food_id": ids()["beans"], "into_id": ids()["potato"]}
    assert "not found" not in correct(
        out, {"edit": "judge", "food_id": ids()["bread"], "share": 0.75}, merge
    )
    new, both = foods_of(out), old.loc[["beans", "potato"]]
    assert new.eaten_ml["bread"] == pytest.approx(0.75 * old.served_ml["bread"], rel=1e-3)
    assert new.left_ml["bread"] == pytest.approx(0.25 * old.served_ml["bread"], rel=1e-3)
    assert new.eaten_share["potato"] == pytest.approx(
        both.eaten_ml.sum() / both.served_ml.sum(), abs=1e-3
    )


def test_photos_with_no_scale_take_grams_from_standard_portions(stored, tmp_path):
    settings = mealscope.Settings(menu=str(stored / "menu.csv"))
    mealscope.compare(stored / "photo1", stored / "photo2", tmp_path / "o", settings)
    foods = foods_of(tmp_path / "o")
    assert foods.served_ml.isna().all() and foods.eaten_ml.isna().all()
    assert foods.eaten_share["broccoli"] == pytest.approx(1, abs=0.02)
    assert foods.eaten_g["bread"] == pytest.approx(20 * foods.eaten_share["bread"], rel=1e-3)


def test_standard_portions_stand_in_for_the_first_picture(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(sessions, "name_foods", lambda *_: still("after"))
    words = "compare", stored / "after", "--menu", stored / "menu.csv", "--out", tmp_path / "o"
    with pytest.raises(mealscope.InputError, match="'rice' is not on the menu"):
        run(*words, "--served", "rice")
    run(*words, "--served", "Potatoes; beans", "--served", "broccoli", "--served", "bread")
    foods = foods_of(tmp_path / "o")
    for name in ("potato", "beans", "broccoli"):
        assert foods.eaten_g[name] == pytest.approx(100 - pair().left_ml[name], abs=7)


def test_a_stored_still_comes_back_whole_or_is_refused(stored, tmp_path):
    loaded = load_still(stored / "before")
    assert loaded.foods == still("before").foods
    assert np.array_equal(loaded.reliefs[0].floor_m, still("before").reliefs[0].floor_m)
    (tmp_path / "capture.npz").write_bytes((stored / "before" / "capture.npz").read_bytes()[:999])
    with pytest.raises(mealscope.InputError, match="damaged"):
        mealscope.compare(tmp_path, stored / "after", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_ward_has_tables_by_tray_day_and_food_and_a_bad_pair_fails_alone(stored, compared):
    shutil.copytree(stored / "before", stored / "again")
    (manifest := stored / "ward.csv").write_text(
        "Patient;Date;Meal;Before;After;need_kcal\n"
        "P1;;;;;1600\n"
        "P1;2026-03-14;lunch;before;after;\n"
        "P1;14/03/2026;supper;before;again;\n"
        "P2;14 March 2026;lunch;before;absent.mcap;2000\n"
    )
    with pytest.raises(mealscope.InputError, match="1 of 3 meals failed"):
        run("study", manifest, "--menu", stored / "menu.csv", "--workers", 1)
    out = stored / "ward-results"
    lunch, supper, bad = rows(out / "trays.csv")
    assert [each["status"] for each in (lunch, supper, bad)] == ["ok", "ok", "failed"]
    first, second = rows(out / "days.csv")
    assert (first["day"], first["trays"], first["under_half"]) == ("2026-03-14", "2", "1")
    assert float(first["kcal_of_need"]) == pytest.approx(
        float(lunch["eaten_kcal"]) / 1600, abs=1e-3
    )
    assert (second["failed"], second["eaten_kcal"], second["under_half"]) == ("1", "", "")
    worst = rows(out / "waste.csv")[0]
    assert (worst["name"], worst["servings"], worst["untouched"]) == ("potato", "2", "1")
    assert "absent.mcap" in (out / "ward.html").read_text()
