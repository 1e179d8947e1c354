"""Finding the camera from a plate, a coin or a card, with the outlines given."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope.files.errors import InputError
from mealscope.scene.photos.scale import Scale, read_scale
from mealscope.scene.photos.shot import locate, middle_of
from mealscope.scene.photos.viewpoint import Optics
from mealscope.scene.segment.photo import Outlines
from mealscope.sim.materials import Material
from mealscope.sim.photos import CARD, CHINA, COIN, photograph, served
from mealscope.sim.render import Body
from mealscope.sim.shapes import OVAL_PLATE, PLATE, SIDE_PLATE, SQUARE_PLATE, ellipsoid, place

BALL = [(ellipsoid((0.03, 0.03, 0.03)), Material((200, 70, 40)))]
BY_PLATE, BY_COIN, BY_CARD = Scale("plate", 250), Scale("coin", 25), Scale("card", 85.6)


def shoot(picture, scale, focal_mm=None, also=""):
    """`also` is mistaken for a second food."""
    labels = (picture.mask("food 1") + 2 * picture.mask(also or "nothing")).astype(np.uint16)
    outlines = Outlines(labels, (labels > 0) | picture.mask("dish"))
    return locate(picture.colour, outlines, Optics.of(800, 600, focal_mm), scale)


def distance_error(picture, shot):
    """Of the ball's centre, as a share, and the deviation that is claimed for it."""
    true_m = np.linalg.norm(picture.world_from_camera[:3, 3] - (0, 0, PLATE.base_m + 0.03))
    found_m, sd = shot.view.distance_m(middle_of(picture.mask("food 1")), 0.03)
    return abs(np.log(found_m / shot.view.pinhole.fx / (true_m / picture.pinhole.fx))), sd


@pytest.mark.parametrize("elevation_deg", [88, 55])
@pytest.mark.parametrize(
    ("scale", "beside"), [(BY_PLATE, []), (BY_COIN, [COIN]), (BY_CARD, [CARD])]
)
def test_each_yardstick_gives_the_distance_and_the_tilt(scale, beside, elevation_deg):
    picture = photograph(served(BALL) + beside, elevation_deg)
    shot = shoot(picture, scale)
    error, sd = distance_error(picture, shot)
    assert error < min(0.035, 2 * sd) and sd < 0.06
    assert np.degrees(np.arccos(shot.view.up @ picture.world_from_camera[2, :3])) < 4
    assert shot.is_from_above and shot.dish_of(picture.mask("food 1")) == 1


def test_a_silver_coin_may_lie_on_the_plate_and_a_biscuit_is_none():
    coin = replace(COIN, world_from_body=place(0.06, 0, PLATE.base_m))
    picture = photograph([*served(BALL), coin], 85)
    assert distance_error(picture, shoot(picture, BY_COIN, also=COIN.label))[0] < 0.025
    for colour in (190, 140, 70), (35, 30, 40):
        picture = photograph([*served(BALL), replace(coin, material=Material(colour))], 85)
        assert shoot(picture, BY_COIN, also=COIN.label).yardstick is None


def test_plates_that_touch_each_have_their_rim():
    side = Body(SIDE_PLATE.mesh, CHINA, place(-PLATE.radius_m - 0.9 * SIDE_PLATE.radius_m), "dish")
    picture = photograph([*served(BALL), side], 85, distance_m=0.5)
    shot = shoot(picture, BY_PLATE)
    assert len(shot.rims) == 2 and distance_error(picture, shot)[0] < 0.02


def test_a_stated_focal_length_corrects_a_zoomed_photo():
    picture = photograph(served(BALL), 50, distance_m=0.9, field_deg=25.4)
    stated, unstated = (distance_error(picture, shoot(picture, BY_PLATE, mm)) for mm in (77, None))
    assert stated[0] < 0.01 < unstated[0]


@pytest.mark.parametrize("elevation_deg", [10, 20, 28])
def test_a_low_view_is_told_by_its_rim(elevation_deg):
    picture = photograph([*served(BALL), COIN], elevation_deg)
    shot = shoot(picture, BY_COIN)
    assert shot.is_from_the_side and not shot.is_from_above
    x, y, z = picture.world_from_camera[:3, 3] - (0, 0, PLATE.base_m + 0.03)
    assert np.degrees(shot.elevation_rad - np.arctan2(z, np.hypot(x, y))) == pytest.approx(
        0, abs=2.5
    )


@pytest.mark.parametrize("dish", [SQUARE_PLATE, replace(OVAL_PLATE, radius_m=0.13)])
def test_a_coin_serves_for_a_dish_that_is_not_round(dish):
    picture = photograph([*served(BALL, dish), COIN], 88)
    error, sd = distance_error(picture, shoot(picture, BY_COIN))
    assert error < min(0.06, 2 * sd)


@pytest.mark.parametrize(
    ("scale", "dish", "beside", "reason"),
    [
        (None, PLATE, [COIN], "give --plate-mm"),
        (BY_PLATE, SQUARE_PLATE, [], "no round dish"),
        (BY_COIN, PLATE, [CARD], "no coin"),
        (BY_CARD, PLATE, [COIN], "no card"),
        (Scale("coin", 60), SQUARE_PLATE, [replace(COIN, mesh=COIN.mesh.scaled(0.6))], "no coin"),
        (BY_CARD, PLATE, [replace(CARD, mesh=CARD.mesh.scaled((1.4, 1, 1)))], "no card"),
        (
            BY_COIN,
            PLATE,
            [COIN, replace(COIN, mesh=COIN.mesh.scaled(1.4).moved(place(y=0.07)))],
            "several",
        ),
    ],
)
def test_there_is_no_scale_without_one_clear_yardstick(scale, dish, beside, reason):
    shot = shoot(photograph(served(BALL, dish) + beside, 85), scale)
    assert shot.yardstick is None and reason in shot.reason


@pytest.mark.parametrize(("scale", "thing"), [(BY_COIN, COIN), (BY_CARD, CARD)])
def test_a_yardstick_is_no_food_and_a_card_is_not_shown(scale, thing):
    picture = photograph([*served(BALL), thing], 85)
    outlines = shoot(picture, scale, also=thing.label).outlines
    assert np.array_equal(outlines.labels, picture.mask("food 1"))
    assert not outlines.tableware[picture.mask("card")].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((26, None, False), "millimetres"),
        ((None, 2.5, False), "millimetres"),
        ((np.nan, None, False), "millimetres"),
        ((260, None, True), "only one"),
    ],
)
def test_a_scale_that_cannot_be_right_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        read_scale(*options)
