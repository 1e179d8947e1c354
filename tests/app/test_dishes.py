"""The commands about dishes: dishes and rig."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.app.rig import RigCheck
from mealscope.files.errors import InputError
from mealscope.intake.events import Volume
from mealscope.scene.dishes.profiles import load_profiles
from mealscope.sim import menu
from mealscope.sim.meal import Meal
from mealscope.sim.render import lens
from mealscope.sim.script import Script
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import BOWL, PLATE, SQUARE_PLATE
from mealscope.sim.situations import BLUE_GLAZE
from mealscope.stream.tum import write_tum

LENS = lens(480, 360)


def run(*words):
    return CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False)


def meal_of(dish, food=None, ml=0, seed=1, bite_ml=0, yaw=0.0):
    script = Script(np.random.default_rng(seed))
    place = script.lay(dish, glaze=BLUE_GLAZE)
    place.path.go(-2, -1, (0, 0, 0, yaw, 0))
    if food:
        serving = script.serve(place, food, ml)
        if bite_ml:
            script.bite(serving, bite_ml)
    return Meal(script, LENS, 6, Sensor(seed=seed, drift_m=0))


def record(meal, folder):
    write_tum(meal.frames(), folder)
    return folder


def photograph(meal, folder):
    """The arguments that `measure` needs."""
    frame = meal.frame(0)
    cv2.imwrite(str(folder / "rgb.png"), frame.colour[..., ::-1])
    cv2.imwrite(str(folder / "depth.png"), np.rint(frame.depth_m * 1000).astype(np.uint16))
    return [folder / "rgb.png", folder / "depth.png", "--focal-px", LENS.fx]


def measure(meal, folder, *options):
    run("measure", *photograph(meal, folder), "--out", folder / "out", *options)
    return list(csv.DictReader((folder / "out" / "foods.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for name, dish in (("bowl", BOWL), ("square plate", SQUARE_PLATE)):
        run(
            "dishes", "scan", name, record(meal_of(dish), folder / name), "--dishes", folder / "own"
        )
    return folder / "own"


def test_a_scanned_bowl_gives_soup_a_narrow_interval(scanned, tmp_path):
    meal = meal_of(BOWL, menu.SOUP, 280, seed=2)
    (row,) = measure(meal, tmp_path, "--dishes", scanned)
    low_ml, high_ml = float(row["served_low_ml"]), float(row["served_high_ml"])
    assert row["dish"] == "bowl"
    assert low_ml < meal.truth.served_ml < high_ml < 1.2 * low_ml


@pytest.mark.parametrize(("dish", "name"), [(SQUARE_PLATE, "square plate"), (PLATE, "")])
def test_a_dish_is_recognised_when_turned_and_another_is_not(scanned, tmp_path, dish, name):
    meal = meal_of(dish, menu.MASH, 200, seed=2, yaw=0.6)
    (row,) = measure(meal, tmp_path, "--dishes", scanned)
    assert row["dish"] == name
    assert float(row["served_ml"]) == pytest.approx(meal.truth.served_ml, rel=0.05)


def test_scans_are_listed_and_never_overwritten(scanned):
    assert [
        line.split(":")[0]
        for line in run("dishes", "list", "--dishes", scanned).output.splitlines()
    ] == ["bowl", "square plate"]
    for name, cause in (("bowl", "exists"), ("../bowl", "cannot name")):
        with pytest.raises(InputError, match=cause):
            run("dishes", "scan", name, scanned.parent / "bowl", "--dishes", scanned)


def test_a_dish_with_food_is_not_scanned(tmp_path):
    write_tum([meal_of(PLATE, menu.MASH, 100).frame(0)], tmp_path / "full")
    with pytest.raises(InputError, match="not empty"):
        run("dishes", "scan", "plate", tmp_path / "full", "--dishes", tmp_path)


def test_a_version_1_profile_opens():
    (profile,) = load_profiles(Path(__file__).parent / "dishes-v1")
    assert (profile.name, profile.floor_m.min()) == ("ramekin", pytest.approx(0.006, abs=0.001))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "not a dish"), ("[1]", "not a dish"), ('{"version": 2}', "newer"), (None, "holds no")],
)
def test_a_bad_profile_gets_one_line(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "bowl.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_profiles(tmp_path)


def test_the_rig_check_does_not_blame_the_camera_for_other_foods():
    check = RigCheck(150, Volume.around(193, 3), 0.5, 20, 0.001, 0.0, 0.0, objects=3)
    assert check.advice == ["3 foods were seen, and added up. Leave only the object."]


def test_the_rig_check_passes_a_true_amount_and_advises_on_a_false_one(tmp_path):
    meal = meal_of(PLATE, menu.MASH, 150, bite_ml=25)
    recording = record(meal, tmp_path / "recording")
    passed = run("rig", recording, "--removed-ml", meal.truth.eaten_ml)
    assert passed.exit_code == 0 and "The rig passes" in passed.output
    failed = run("rig", recording, "--object-ml", 0.8 * meal.truth.served_ml)
    assert failed.exit_code == 1 and "tape measure" in failed.output
    assert run("rig", recording).exit_code == 2
