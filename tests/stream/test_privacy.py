"""People lose their colour, and the meal keeps it."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope.sim.materials import CHINA, SKIN, Material
from mealscope.sim.meal import simulate
from mealscope.sim.render import Body, lens, render
from mealscope.sim.room import table
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import PLATE, ellipsoid, look_at, place
from mealscope.stream.privacy.colour import conceal
from mealscope.stream.privacy.plane import refit_table

HEAD = ellipsoid((0.08, 0.1, 0.11))
MEAL = [
    Body(
        ellipsoid((0.04, 0.04, 0.04)), Material((200, 60, 40)), place(0, 0.02, 0.046), label="apple"
    ),
    Body(PLATE.mesh, CHINA, label="plate"),
    table(),
]
ABOVE, ACROSS = look_at((0, 0.2, 0.6), (0, -0.03, 0)), look_at((0, 0.55, 0.3), (0, -0.1, 0.05))


def shoot(pose, head_at=None):
    head = [Body(HEAD, SKIN, place(*head_at), label="head")] if head_at else []
    picture = render(MEAL + head, pose, lens(320, 240))
    frame = Sensor(seed=1).capture(picture, 0.0)
    return picture, replace(frame, colour=np.maximum(frame.colour, 1))


def kept(frame, pose):
    return conceal(frame, pose).any(axis=2)


def test_a_diner_and_the_room_go_and_the_meal_stays():
    meal = simulate("face", size=(320, 240))
    for time_s in np.linspace(0, meal.duration_s - 0.1, 5):
        picture, frame = meal.picture(time_s), meal.frame(time_s)
        private = conceal(frame, meal.world_from_camera(time_s))
        assert picture.mask("head").sum() > 1000
        assert not private[picture.mask("head") | picture.mask("room")].any()
        assert private[picture.mask("torso")].any(axis=1).mean() < 0.02
        assert (private == frame.colour).all(axis=2)[picture.mask("dish")].mean() > 0.85


def test_with_no_table_there_is_no_colour():
    _, frame = shoot(ABOVE)
    assert not conceal(frame, None).any()
    assert not conceal(replace(frame, depth_m=frame.depth_m * 0), ABOVE).any()


@pytest.mark.parametrize("pose", [ABOVE, ACROSS], ids=["from above", "from across"])
@pytest.mark.parametrize("head_at", [(0, -0.17, 0.16), (0.17, -0.12, 0.2)])
def test_a_face_bent_low_over_the_plate_goes(pose, head_at):
    picture, frame = shoot(pose, head_at)
    keep = kept(frame, pose)
    assert picture.mask("head").sum() > 1000 and not keep[picture.mask("head")].any()
    assert keep[picture.mask("apple")].mean() > 0.9


def test_a_childs_face_at_the_height_of_the_table_goes():
    edge_m = table().mesh.moved(table().world_from_body).vertices_m[:, 1].min()
    picture, frame = shoot(ACROSS, (0.1, edge_m - 0.17, 0.02))
    assert picture.mask("head").sum() > 500
    assert not kept(frame, ACROSS)[picture.mask("head")].any()


def test_a_face_too_close_for_depth_goes_but_a_glint_on_the_plate_stays():
    picture, frame = shoot(ABOVE, (0, -0.15, 0.25))
    frame.depth_m[picture.mask("head")] = 0
    glint = picture.mask("apple")
    frame.depth_m[glint] = 0
    keep = kept(frame, ABOVE)
    assert not keep[picture.mask("head")].any() and keep[glint].all()


def test_a_face_that_moved_between_depth_and_colour_goes():
    _, frame = shoot(ABOVE, (0, -0.2, 0.2))
    later, _ = shoot(ABOVE, (-0.02, -0.18, 0.2))
    assert kept(frame, ABOVE)[later.mask("head")].any()
    assert not kept(replace(frame, colour_lag_s=0.033), ABOVE)[later.mask("head")].any()


def test_any_picture_size_works():
    picture = render(MEAL, ABOVE, lens(643, 361))
    assert kept(Sensor(seed=1).capture(picture, 0.0), ABOVE)[picture.mask("apple")].all()


def test_a_stale_table_is_refitted_or_given_up():
    moved = look_at((0.02, 0.21, 0.58), (0, -0.07, 0))
    _, frame = shoot(moved, (0, -0.2, 0.2))
    np.testing.assert_allclose(refit_table(frame, ABOVE)[2], moved[2], atol=0.006)
    assert refit_table(frame, ACROSS) is None
