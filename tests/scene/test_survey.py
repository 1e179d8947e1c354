"""One simulated frame in, dishes and foods out."""

from dataclasses import replace

import numpy as np
import pytest
from mealscope.scene.dishes.sites import Claim
from mealscope.scene.dishes.survey import survey
from mealscope.scene.dishes.table_plane import find_table
from mealscope.scene.grid import layers
from mealscope.scene.grid.surface import CELL_ML_PER_M, cell_centres_m
from mealscope.scene.segment.masks import Segmenter
from mealscope.scene.segment.pixels import label_pixels
from mealscope.sim import menu
from mealscope.sim.camera import Camera
from mealscope.sim.everyday import draw
from mealscope.sim.materials import CHINA, Material
from mealscope.sim.meal import Meal, simulate
from mealscope.sim.props import KNIFE
from mealscope.sim.render import lens
from mealscope.sim.script import Script
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import BOWL, OVAL_PLATE, PLATE, SIDE_PLATE, SQUARE_PLATE, Dish
from mealscope.sim.situations import BLUE_GLAZE, GINGHAM, SLATE
from mealscope.stream.frame import transform

MILK = menu.Liquid("milk", Material((240, 238, 230)))
BOX = Dish(0.11, 0.04, 0.8, 1.0, 0.003, aspect=0.7, squareness=8)


@pytest.fixture
def s():
    return Script(np.random.default_rng(1))


def film(script):
    return Meal(script, lens(640, 480), 15, Sensor(seed=1, noise_m=0.001, drift_m=0))


def surveyed(meal, time_s=0.0, known=()):
    frame = meal.frame(time_s)
    return survey(frame, find_table(frame), Segmenter(), known)


def sight(meal, time_s=0.0, known=()):
    return surveyed(meal, time_s, known).dishes


def volumes_ml(dish):
    height_m, layout = dish.snapshot.surface.height_m, dish.snapshot.layout
    thickness_m = layers.fill(height_m - layout.floor_m, np.isfinite(height_m) & layout.inside)
    return np.bincount(layout.food.ravel(), thickness_m.ravel())[1:] * CELL_ML_PER_M


def test_the_table_is_placed_to_a_fraction_of_a_millimetre():
    meal = simulate("quick")
    table_from_world = find_table(meal.frame(0)) @ np.linalg.inv(meal.world_from_camera(0))
    around_the_dish_m = np.array([(x, y, 0) for x in (-0.15, 0.15) for y in (-0.15, 0.15)])
    assert np.abs(transform(table_from_world, around_the_dish_m)[:, 2]).max() < 0.0004


def test_no_depth_and_a_far_wall_are_no_table():
    frame = simulate("empty", size=(320, 240)).frame(0)
    for depth_m in (0, 3):
        assert find_table(replace(frame, depth_m=np.full_like(frame.depth_m, depth_m))) is None


def test_a_table_is_preferred_to_a_larger_floor():
    frame = simulate("empty", size=(320, 240)).frame(0)
    depth_m = np.full_like(frame.depth_m, 1.2)
    depth_m[:, :100] = 0.5
    assert find_table(replace(frame, depth_m=depth_m))[2, 3] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("dish", "glaze", "elevation_deg"),
    [
        (PLATE, CHINA, 48),
        (SIDE_PLATE, BLUE_GLAZE, 62),
        (OVAL_PLATE, SLATE, 85),
        (SQUARE_PLATE, CHINA, 62),
        (BOX, BLUE_GLAZE, 75),
    ],
)
def test_two_heaps_and_the_floor_under_them(s, dish, glaze, elevation_deg):
    s.camera, s.table = Camera(s.rng, 30, elevation_deg), GINGHAM
    place, size = s.lay(dish, glaze=glaze), dish.radius_m * dish.aspect / 0.125
    s.serve(place, menu.MASH, 130 * size**3, (-0.04 * size, 0))
    s.serve(place, menu.PEAS, 70 * size**3, (0.04 * size, 0))
    meal = film(s)
    (seen,) = sight(meal)

    assert seen.in_view == 1 and seen.hidden < 0.02 and not seen.liquids
    assert volumes_ml(seen) == pytest.approx([f.served_ml for f in meal.truth.foods], rel=0.08)
    layout, view = seen.snapshot.layout, seen.snapshot.views[0]
    world_from_dish = meal.world_from_camera(0) @ np.linalg.inv(view.dish_from_camera)
    assert np.linalg.norm(world_from_dish[:3, 3]) < 0.003
    floor = np.dstack([*cell_centres_m(len(layout.food)), layout.floor_m])[layout.food > 0]
    x, y, z = transform(world_from_dish, floor).T
    error_m = abs(np.mean(z - dish.floor_m(x, y)))
    assert error_m < min(0.0005, 2.5 * layout.floor_sd_m[layout.food > 0].mean())


@pytest.mark.parametrize("dish", [PLATE, SQUARE_PLATE, BOWL, BOX])
def test_an_empty_dish_holds_nothing(s, dish):
    s.lay(dish, glaze=Material((170, 30, 50), gloss=0.9))
    (seen,) = sight(film(s))
    assert not seen.snapshot.layout.food.any()


def test_white_rice_on_white_china_is_food(s):
    rice = s.serve(s.lay(), menu.WHITE_RICE, 120)
    assert volumes_ml(*sight(film(s))) == pytest.approx([rice.served_ml], rel=0.07)


def test_pieces_of_one_food_share_an_id(s):
    plate = s.lay()
    s.serve(plate, menu.POTATO, 75, (-0.05, 0.03), (0, 0.05), (0.05, 0.02))
    s.serve(plate, menu.TOMATO, 20, (0, -0.04))
    food = sight(film(s))[0].snapshot.layout.food
    assert [len(layers.islands(food == each)) for each in (1, 2, 3)] == [3, 1, 0]


@pytest.mark.parametrize(("food", "ml"), [(menu.SOUP, 280), (MILK, 280), (menu.PEAS, 420)])
def test_a_bowls_hidden_floor_has_a_wide_interval_that_holds_the_truth(s, food, ml):
    serving = s.serve(s.lay(BOWL), food, ml)
    (seen,) = sight(film(s))
    layout = seen.snapshot.layout
    sd_ml = float(layout.floor_sd_m[layout.food > 0].sum()) * CELL_ML_PER_M
    assert sd_ml > 0.05 * ml
    assert volumes_ml(seen) == pytest.approx([serving.served_ml], abs=2 * sd_ml)
    assert seen.liquids == {1} or not isinstance(food, menu.Liquid)


def test_cups_and_cutlery_are_neither_dishes_nor_food(s):
    plate = s.lay()
    rice = s.serve(plate, menu.RICE, 80, (-0.045, 0.02))
    s.cup((0.04, 0.035))
    s.cup((0.2, 0.05))
    s.lay_down(KNIFE, plate, (-0.02, -0.055), yaw_deg=172)
    (seen,) = sight(film(s), s.now_s + 0.5)
    assert volumes_ml(seen) == pytest.approx([rice.served_ml], rel=0.1)
    assert seen.snapshot.layout.clutter.any()


def test_a_napkin_is_clutter(s):
    plate = s.lay()
    s.serve(plate, menu.RICE, 60, (-0.05, 0))
    s.drop_napkin(plate, (0.045, 0))
    (seen,) = sight(film(s), s.now_s + 0.5)
    assert len(volumes_ml(seen)) == 1 and seen.snapshot.layout.clutter.sum() > 500


def test_a_hand_on_the_dish_hides_it_and_is_not_food(s):
    plate = s.lay()
    rice = s.serve(plate, menu.RICE, 80, (0, 0.04))
    s.rest_hand(plate, (0, -0.04), seconds=4)
    (seen,) = sight(film(s), s.now_s - 3)
    assert seen.hidden > 0.05 and volumes_ml(seen).sum() < 1.15 * rice.served_ml


def test_touching_dishes_are_told_apart_and_known_ones_skipped(s):
    s.camera = Camera(s.rng, distance_m=0.62)
    s.lay(at_m=(0.08, 0))
    s.lay(SIDE_PLATE, (-0.131, 0))
    plate, side = sight(meal := film(s))
    assert [plate.radius_m, side.radius_m] == pytest.approx([0.125, 0.085], abs=0.003)
    (new,) = sight(meal, known=[Claim(*plate.table_from_dish[:2, 3], plate.radius_m, True)])
    assert new.table_from_dish == pytest.approx(side.table_from_dish, abs=0.002)


def test_food_on_the_bare_table_is_a_dish_with_no_rim(s):
    bread = s.serve(s.bare_table(), menu.BREAD, 90)
    (seen,) = sight(film(s))
    assert seen.outline is None
    assert volumes_ml(seen) == pytest.approx([bread.served_ml], rel=0.25)  # with the air under it


def test_foods_that_lie_near_each_other_on_the_table_are_each_counted_once():
    assert [len(volumes_ml(each)) for each in sight(draw(18051).meal, 0.4)] == [1, 1]


def test_a_bare_table_has_no_dish(s):
    s.cup((0, 0))
    assert sight(film(s)) == []


def test_pixels_get_the_id_of_the_food_they_see(s):
    s.serve(s.lay(), menu.PEAS, 100)
    meal = film(s)
    found = surveyed(meal)
    labelled = label_pixels(found.dishes[0].snapshot, found.masks) == 1
    red, green, _ = np.moveaxis(meal.picture(0).colour.astype(int), 2, 0)
    peas = (green > 1.2 * red + 5) & (meal.picture(0).depth_m < 0.6)  # not the room
    assert (labelled & peas).sum() / (labelled | peas).sum() > 0.9
