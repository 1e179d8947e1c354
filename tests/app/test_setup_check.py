"""Each fault in a set-up is found, and a good set-up gets no advice."""

import shutil
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from mealscope.app.setup_check import GOOD_RANGE_M, SetupCheck, look_over
from mealscope.intake.update import DishState, Update
from mealscope.scene.grid.surface import Layout, cell_centres_m
from mealscope.sim.materials import CHINA
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, look_at
from mealscope.slam.fix import Fix

INSIDE = np.hypot(*cell_centres_m(140)) < 0.12
LAYOUT = Layout(INSIDE, INSIDE * np.float32(0.01), *[np.zeros_like(INSIDE)] * 3)
DISH = DishState(1, np.eye(4), SimpleNamespace(layout=LAYOUT), {})


@cache
def seen(eye=(0, -0.15, 0.48), target=(0, 0, 0)):
    pose = look_at(eye, target)
    picture = render([Body(PLATE.mesh, CHINA), table()], pose, lens(320, 240))
    return Update(Sensor(seed=1).capture(picture, 0.0), Fix(pose, 0, True), np.eye(4), (DISH,))


def spoiled(**changes):
    frame = seen().frame
    changes = {name: change(getattr(frame, name)) for name, change in changes.items()}
    return replace(seen(), frame=replace(frame, **changes))


RNG = np.random.default_rng(0)
FAULTS = {
    "far": lambda: seen((0, -0.1, 0.75)),
    "tilt": lambda: seen((0, -0.48, 0.3)),
    "cut": lambda: seen(target=(0.2, 0, 0)),
    "table": lambda: replace(seen(), world_from_table=None),
    "dish": lambda: replace(seen(), dishes=()),
    "holes": lambda: spoiled(depth_m=lambda d: d * (RNG.random(d.shape) > 0.5)),
    "noise": lambda: spoiled(depth_m=lambda d: d + (d > 0) * RNG.normal(0, 0.004, d.shape)),
    "dark": lambda: spoiled(colour=lambda c: c // 10 + 1),
    "glare": lambda: spoiled(colour=lambda c: np.full_like(c, 255)),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_in_the_picture(kind):
    found = list(look_over(FAULTS[kind](), GOOD_RANGE_M["D435"]))
    assert found == (["far", "noise"] if kind == "far" else [kind])


def advice(check, updates, captured_fps=30, analysed_fps=30, temperature_c=lambda _: 40):
    """After a second of each update."""
    for count in range(len(updates) * analysed_fps + 1):
        time_s = count / analysed_fps
        update = updates[min(int(time_s), len(updates) - 1)]
        update = replace(update, frame=replace(update.frame, time_s=time_s))
        findings = check.findings(update, round(time_s * captured_fps), temperature_c(time_s))
    return " ".join(findings)


def test_distance_is_judged_by_the_model():
    assert advice(SetupCheck("Intel RealSense D435I", 30), [seen()] * 4) == ""
    assert "too near, at 50 cm" in advice(SetupCheck("Intel RealSense D455", 30), [seen()] * 4)


@pytest.mark.parametrize(
    ("model", "span"),
    [("D436", "35 to 70"), ("D456", "55 to 90"), ("D457", "55 to 90"), ("D555", "55 to 90")],
)
def test_newer_models_have_the_range_of_their_optics(model, span):
    no_table = [FAULTS["table"]()] * 4
    assert f"{span} cm" in advice(SetupCheck(f"RealSense {model}", 30), no_table)


def test_a_finding_must_last_before_it_comes_or_goes():
    good, bad = seen(), FAULTS["dark"]()
    assert advice(SetupCheck(), [good, good, bad, bad]) != ""
    assert advice(SetupCheck(), [good, good, bad, bad, good]) == ""
    assert advice(SetupCheck(), [bad] * 4 + [good]) != ""
    assert advice(SetupCheck(), [bad] * 4 + [good] * 3) == ""


def test_only_what_was_wrong_for_most_of_the_meal_is_a_doubt():
    good, bad = seen(), FAULTS["dark"]()
    mostly, briefly = SetupCheck(), SetupCheck()
    advice(mostly, [good] * 3 + [bad] * 7)
    advice(briefly, [bad] * 5 + [good] * 7)
    (doubt,) = mostly.doubts()
    assert "too dark" in doubt.text and doubt.time_s == 3 and not briefly.doubts()


def test_frame_rate_warm_up_and_disk(tmp_path, monkeypatch):
    updates = [seen()] * 8
    assert "gives 15 of 30" in advice(SetupCheck(fps=30), updates, 15, 15)
    assert "Only 2 frames" in advice(SetupCheck(fps=30), updates, 30, 2)
    assert "warming up" in advice(SetupCheck(), updates, temperature_c=lambda time_s: 30 + time_s)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4e9))
    assert "about 10 minutes" in advice(SetupCheck(recording_to=tmp_path), updates)
