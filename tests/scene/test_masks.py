"""From the model's chances to pixels, and from pixels to cells."""

import numpy as np
import pytest
from mealscope.scene.grid.surface import cell_centres_m
from mealscope.scene.segment.head import DISH, FOOD, OTHER
from mealscope.scene.segment.masks import Masks, Segmenter, box_around, snap_to_edges
from mealscope.scene.segment.opinion import opinion_of
from mealscope.sim.meal import simulate
from mealscope.stream.frame import Frame, Pinhole

LENS = Pinhole(160, 120, 250, 250, 79.5, 59.5)  # at half a metre, a pixel is a cell
DISH_FROM_CAMERA = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.5], [0, 0, 0, 1]])


def test_a_step_in_the_values_moves_onto_the_step_in_colour():
    rgb, values = np.zeros((20, 60, 3), np.uint8), np.zeros((20, 60), np.float32)
    rgb[:, 30:], values[:, 32:] = 200, 1
    assert ((snap_to_edges(values, rgb, reach=6) > 0.5) == (rgb[..., 0] > 0)).all()


def test_a_box_has_a_margin_and_stays_within_the_picture():
    assert box_around(np.array([50, 150]), np.array([10, 90]), (100, 400, 3)) == (26, 0, 174, 100)


def masks():
    """Food at the top right of the picture, and another appearance on each side."""
    chances = np.tile(np.eye(3, dtype=np.float32)[DISH], (120, 160, 1))
    chances[:60, 80:] = np.eye(3)[FOOD]
    patches = np.tile(np.repeat(np.eye(2, dtype=np.float32), 8, axis=0), (12, 1, 1)) / 5
    return Masks(chances, patches, (0, 0, 160, 120))


def opinion(depth_m, height_m):
    frame = Frame(0, 0, depth_m.astype(np.float32), np.zeros((120, 160, 3), np.uint8), LENS)
    return opinion_of(masks(), frame, DISH_FROM_CAMERA, height_m.astype(np.float32))


def test_each_cell_has_the_chances_and_the_appearance_of_its_pixel():
    seen, (x_m, y_m) = opinion(np.full((120, 160), 0.5), np.zeros((100, 100))), cell_centres_m(100)
    assert (seen.food == (x_m > 0) & (y_m > 0)).all() and (seen.dish == 1 - seen.food).all()
    away = np.abs(x_m) > 0.012
    assert seen.appearance[away] == pytest.approx(np.eye(2)[1 * (x_m[away] > 0)])


def test_cells_beyond_the_picture_are_out_of_sight():
    seen, (_, y_m) = opinion(np.full((120, 160), 0.5), np.zeros((140, 140))), cell_centres_m(140)
    assert (seen.in_sight == (np.abs(y_m) < 0.12)).all()


@pytest.mark.parametrize(("read_m", "in_sight"), [(0.0, True), (0.4, False)])
def test_a_hole_in_the_depth_is_in_sight_and_what_a_hand_hides_is_not(read_m, in_sight):
    depth_m, height_m = np.full((120, 160), 0.5), np.zeros((100, 100))
    depth_m[50:70, 70:90], height_m[40:60, 40:60] = read_m, np.nan
    assert (opinion(depth_m, height_m).in_sight[40:60, 40:60] == in_sight).all()


def test_the_shipped_model_outlines_a_dinner_within_its_box_and_through_holes():
    meal, box = simulate("quick", size=(320, 240)), (70, 30, 250, 210)
    picture, rgb = meal.picture(0), meal.frame(0).colour
    rgb[118:124, 100:220] = 0  # as where a camera had no depth
    seen = Segmenter().look(rgb, box)
    food = np.any([picture.mask(each.name) for each in meal.truth.foods], axis=0)
    for kind, true in ((FOOD, food), (DISH, picture.mask("dish"))):
        found = seen.chances.argmax(axis=2) == kind
        assert (found & true).sum() > 0.85 * (found | true).sum()
    assert (seen.chances[:30, :, OTHER] == 1).all() and (seen.chances[:, 250:, OTHER] == 1).all()
