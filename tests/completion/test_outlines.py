"""Volumes from outlines that are given."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.completion.outlines import volumes
from mealscope.completion.outlines.silhouette import silhouette_of
from mealscope.completion.training.thickness import Example, fit, rendered_helpings
from mealscope.scene.photos.scale import Scale
from mealscope.scene.photos.shot import locate
from mealscope.scene.photos.viewpoint import Optics
from mealscope.scene.segment.photo import Outlines
from mealscope.sim.families import doughnut
from mealscope.sim.materials import Material
from mealscope.sim.photos import photograph, served
from mealscope.sim.render import lens
from mealscope.sim.shapes import BOWL, PLATE, ellipsoid, place, revolve

RED, GREEN = Material((200, 70, 40), (150, 50, 30)), Material((90, 150, 60), (60, 110, 40))
SHAPES = {
    "ball": ellipsoid((0.035, 0.035, 0.035)),
    "slab": ellipsoid((0.05, 0.035, 0.008), 8, 48).moved(place(yaw=0.6)),
    "sausage": ellipsoid((0.06, 0.015, 0.015), 2.5).moved(place(yaw=1)),
    "cone": revolve([0.002, 0.05, 0.002], [0, 0, 0.045]),
    "ring": doughnut(np.random.default_rng(0)),
}


def shoot(bodies, elevation_deg, bearing_deg=-90, dish=PLATE):
    picture = photograph(bodies, elevation_deg, bearing_deg)
    labels = (picture.mask("food 1") + 2 * picture.mask("food 2")).astype(np.uint16)
    outlines = Outlines(labels, (labels > 0) | picture.mask("dish"))
    scale = Scale("plate", 2000 * dish.radius_m)
    return locate(picture.colour, outlines, Optics.of(800, 600, 28), scale)


def measure(top, side, number=1):
    beside = volumes.matched_labels(top, side)
    return volumes.from_two_views(top, top.outlines.labels == number, side, beside == number)


def holds(estimate, ml):
    return estimate.low_ml < ml < estimate.high_ml


@settings(max_examples=10)
@given(st.floats(-0.4, 0.4), st.floats(-0.3, 0.3), st.floats(0.05, 0.12))
def test_a_ball_inflates_to_its_volume_anywhere_in_the_picture(x, y, radius):
    pinhole, centre = lens(480, 360, 65), np.array([x, y, 1]) / np.linalg.norm([x, y, 1])
    rays = pinhole.unproject(np.ones((360, 480)))
    mask = np.linalg.norm(np.cross(rays, centre), axis=2) < radius * np.linalg.norm(rays, axis=2)
    found = silhouette_of(mask, pinhole, np.array([0, 0, -1.0])).inflated_volume
    assert found == pytest.approx(4 / 3 * np.pi * radius**3, rel=0.05)


@pytest.mark.parametrize(("shape", "top_deg"), [*((name, 87) for name in SHAPES), ("ball", 55)])
def test_two_views_give_the_volume(shape, top_deg):
    bodies = served([(SHAPES[shape], RED)])
    found = measure(shoot(bodies, top_deg), shoot(bodies, 14, -60))
    assert found.method == "two views" and holds(found, SHAPES[shape].volume_ml)
    assert found.ml == pytest.approx(SHAPES[shape].volume_ml, rel=0.15)


def test_a_food_that_is_partly_behind_another_is_still_measured():
    front = ellipsoid((0.03, 0.025, 0.015)).moved(place(0.015, -0.035))
    back = ellipsoid((0.03, 0.03, 0.03)).moved(place(0, 0.035))
    bodies = served([(front, RED), (back, GREEN)])
    top, side = shoot(bodies, 87), shoot(bodies, 12)
    for number, mesh in enumerate((front, back), 1):
        assert measure(top, side, number).ml == pytest.approx(mesh.volume_ml, rel=0.15)


def test_a_side_view_that_does_not_help_leaves_one_view_and_says_why():
    in_bowl = served([(SHAPES["ball"], RED)], BOWL)
    found = measure(shoot(in_bowl, 87, dish=BOWL), shoot(in_bowl, 15, dish=BOWL))
    assert (found.method, found.note) == ("one view", volumes.IN_A_BOWL)

    small, other = (served([(ellipsoid(r), RED)]) for r in ((0.02,) * 3, (0.07, 0.07, 0.02)))
    found = measure(shoot(small, 87), shoot(other, 15))
    assert (found.method, found.note) == ("one view", volumes.UNLIKE)


@pytest.mark.parametrize("shape", ["ball", "slab", "sausage"])
def test_one_view_holds_the_truth_in_its_interval(shape):
    top = shoot(served([(SHAPES[shape], RED)]), 80)
    found = volumes.from_one_view(top, top.outlines.labels == 1)
    assert holds(found, SHAPES[shape].volume_ml)
    assert found.ml == pytest.approx(SHAPES[shape].volume_ml, rel=0.5)


def test_training_learns_a_rule_and_states_the_error_that_is_left():
    rng = np.random.default_rng(0)
    cues = rng.normal(size=(4000, 9)) * (1, 1, 1, 0, 0, 0, 0, 0, 0)
    truth = 0.3 * cues[:, 0] - 0.5 + rng.normal(0, 0.1, 4000)
    head = fit([Example(*each, n) for n, each in enumerate(zip(cues, truth, strict=True))])
    found = head.neighbours(np.eye(9)[0] / 2)
    assert (np.median(found), found.std()) == pytest.approx((-0.35, 0.1), abs=0.03)


def test_training_pictures_follow_from_the_seed():
    a, b = (next(rendered_helpings(np.random.default_rng(3), close=True)) for _ in range(2))
    assert np.array_equal(a.rgb, b.rgb) and a.ml == b.ml > 0
