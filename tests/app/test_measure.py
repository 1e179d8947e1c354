"""The command `measure`."""

import csv
import json
from pathlib import Path

import cv2
import mealscope
import numpy as np
import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.app.settings import Settings
from mealscope.app.stills.depth import measure_frame
from mealscope.files.errors import InputError
from mealscope.sim import menu
from mealscope.sim.meal import Meal
from mealscope.sim.render import lens
from mealscope.sim.script import Script
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE
from mealscope.sim.situations import BLUE_GLAZE
from mealscope.stream.stills import read_still

LENS = lens(480, 360)
REAL = Path(__file__).parents[3] / "shared" / "real"


def run(*words):
    return CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False)


def meal_of(dish, food=None, ml=0):
    script = Script(np.random.default_rng(1))
    place = script.lay(dish, glaze=BLUE_GLAZE)
    if food:
        script.serve(place, food, ml)
    return Meal(script, LENS, 6, Sensor(seed=1, drift_m=0))


def photograph(meal, folder):
    """The arguments that `measure` needs."""
    frame = meal.frame(0)
    cv2.imwrite(str(folder / "rgb.png"), frame.colour[..., ::-1])
    cv2.imwrite(str(folder / "depth.png"), np.rint(frame.depth_m * 1000).astype(np.uint16))
    return [folder / "rgb.png", folder / "depth.png", "--focal-px", LENS.fx]


def measure(meal, folder, *options):
    run("measure", *photograph(meal, folder), "--out", folder / "out", *options)
    return list(csv.DictReader((folder / "out" / "foods.csv").read_text().splitlines()))


def test_measure_writes_a_volume_with_its_interval_labels_and_an_overlay(tmp_path):
    meal = meal_of(PLATE, menu.MASH, 150)
    (row,) = measure(meal, tmp_path)
    assert float(row["served_low_ml"]) < meal.truth.served_ml < float(row["served_high_ml"])
    assert float(row["served_ml"]) == pytest.approx(meal.truth.served_ml, rel=0.05)
    labels = cv2.imread(str(tmp_path / "out" / "labels.png"), cv2.IMREAD_UNCHANGED)
    assert labels[180, 240] == 1 and labels[10, 10] == 0
    assert cv2.imread(str(tmp_path / "out" / "overlay.jpg")).shape == (360, 480, 3)
    with pytest.raises(InputError, match="already holds"):
        measure(meal, tmp_path)


def test_a_still_is_a_session_that_takes_names_a_menu_and_weights(tmp_path):
    *pair, _, focal_px = photograph(meal_of(PLATE, menu.MASH, 150), tmp_path)
    session = mealscope.measure(pair, out := tmp_path / "out", focal_px=focal_px)
    (tmp_path / "menu.csv").write_text("name,density_g_per_ml,kcal_per_100g\nmash,1.1,100\n")
    assert "Food 1 has no name" in run("report", out, "--menu", tmp_path / "menu.csv").output
    edits = [{"edit": "rename", "food_id": 1, "name": "Mash"}]
    (tmp_path / "edits.json").write_text(json.dumps({"format_version": 1, "edits": edits}))
    assert "no name" not in run("correct", out, tmp_path / "edits.json").output
    food = session.tables()["foods"].iloc[0]
    assert food.served_kcal == pytest.approx(1.1 * food.served_ml, rel=1e-3)
    assert np.isnan([food.eaten_ml, food.left_ml, food.eaten_share]).all()

    (weights := tmp_path / "weights.csv").write_text("food,before_g,after_g\nmash,160,0\n")
    pairs = mealscope.validate(out, tmp_path / "agreement", weights=weights)["pairs"]
    assert np.isclose(pairs.select_dtypes("number"), food.served_g, rtol=1e-3).any()
    run("report", out, "--weights", weights)
    assert session.tables()["foods"].served_g[0] == pytest.approx(160)
    again = mealscope.compare(out, out, tmp_path / "again").tables()["foods"].iloc[0]
    assert (again["name"], again.eaten_kcal) == ("Mash", 0)


def test_measure_says_when_there_is_no_dish(tmp_path):
    meal = Meal(Script(np.random.default_rng(1)), LENS, 6, Sensor())
    assert "No dish" in run("measure", *photograph(meal, tmp_path), "--out", tmp_path / "o").output


def test_measure_refuses_bad_input_before_it_writes(tmp_path):
    rgb, depth, *focal = photograph(meal_of(PLATE), tmp_path)
    small, text = tmp_path / "small.png", tmp_path / "text.png"
    cv2.imwrite(str(small), np.zeros((240, 320, 3), np.uint8))
    text.write_text("not a picture")
    for cause, words in {
        "no such file": (rgb, tmp_path / "absent.png", *focal),
        "not a picture": (text, depth, *focal),
        "colourised": (depth, rgb, *focal),
        "aligned": (small, depth, *focal),
        "focal length in pixels": (rgb, depth, "--focal-px", 1.93),
        "units a metre": (rgb, depth, *focal, "--depth-scale", 0.001),
        "must be wrong": (rgb, depth, *focal, "--depth-scale", 10000),
    }.items():
        with pytest.raises(InputError, match=cause):
            run("measure", *words, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(not REAL.exists(), reason="the real stills are not part of the project")
def test_food_is_found_in_real_stills():
    found, left_out = [], []
    for still in json.loads((REAL / "stills.json").read_text()).values():
        if "depth" not in still:
            continue
        paths = REAL / still["rgb"], REAL / still["depth"]
        frame = read_still(*paths, still["focal_px"], still["depth_scale"])
        labels = measure_frame(frame, Settings(completion="symmetry")).labels
        found += [labels[y, x] > 0 for x, y in still["food"]]
        left_out += [labels[y, x] == 0 for x, y in still["not_food"]]
    assert np.mean(found) >= 0.9 and np.mean(left_out) >= 0.97
