import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from mealscope.files.errors import InputError
from mealscope.sim import menu
from mealscope.sim.meal import simulate
from mealscope.sim.render import lens, render
from mealscope.sim.script import Script
from mealscope.sim.sensor import IDEAL
from mealscope.sim.shapes import SIDE_PLATE, look_at
from mealscope.sim.situations import SITUATIONS
from mealscope.stream.frame import transform

SMALL = (160, 120)


def written(name, seed):
    script = Script(np.random.default_rng(seed), length_s=120)
    SITUATIONS[name](script)
    return script


@pytest.mark.parametrize("name", SITUATIONS)
@pytest.mark.parametrize("seed", [1, 2])
def test_the_truth_balances_and_matches_what_is_drawn(name, seed):
    script = written(name, seed)
    truth = script.truth()
    for food in truth.foods:
        gone_ml = food.eaten_ml + food.left_ml + food.discarded_ml
        assert food.served_ml + food.added_ml == pytest.approx(gone_ml, abs=1e-3)
    assert truth.eaten_ml == pytest.approx(sum(food.eaten_ml for food in truth.foods))
    opening_s = 0 if name == "under_way" else 2
    assert all(opening_s < bite.start_s < bite.end_s < script.now_s for bite in truth.bites)

    cleared = {each.dish for each in truth.dish_changes if each.change == "cleared"}
    foods = {food.name: food for food in truth.foods if food.dish not in cleared}
    drawn = [body for body in script.bodies(script.now_s) if body.label in foods]
    left_ml = sum(food.left_ml + food.discarded_ml for food in foods.values())
    assert sum(body.mesh.volume_ml for body in drawn) == pytest.approx(left_ml, abs=1e-2)
    assert shared_ml(drawn) < 0.3


def shared_ml(bodies):
    """How much of the bodies lies in two of them at once, were each solid from top to bottom."""
    above, pinhole = look_at((0, 0, 10), (0, 0, 0)), lens(400, 200, field_deg=4.6)  # 2 mm pixels
    depths_m = [render([body], above, pinhole).depth_m for body in bodies]
    heights_m = np.sort([np.where(each > 0, 10 - each - 0.008, 0) for each in depths_m], axis=0)
    return np.maximum(heights_m[:-1], 0).sum() * 4


def test_the_depth_pictures_lose_what_the_truth_says_was_eaten():
    meal = simulate("hurried", sensor=IDEAL)

    def enclosed_ml(time_s):
        depth_m = meal.frame(time_s).depth_m[meal.picture(0).mask("rice")].astype(float)
        return (depth_m**3).sum() / 3 / meal.pinhole.fx**2 * 1e6

    lost_ml = enclosed_ml(meal.duration_s) - enclosed_ml(0)
    assert lost_ml == pytest.approx(meal.truth.eaten_ml, rel=0.03)


def test_each_food_is_seen_where_the_truth_puts_it():
    meal = simulate("courses", size=SMALL)
    for food in meal.truth.foods:
        picture = meal.picture(food.first_seen_s + 1.5)
        points_m = meal.pinhole.unproject(picture.depth_m)[picture.mask(food.name)]
        seen_m = transform(picture.world_from_camera, points_m).mean(0)
        assert seen_m == pytest.approx(food.centre_m, abs=0.015)


def test_a_seed_gives_the_same_frames_in_any_order_and_another_seed_other_ones():
    meal, again, other = (simulate("quick", seed, SMALL, fps=2) for seed in (1, 1, 2))
    frames = list(meal.frames())
    assert len(frames) == len(meal)
    for frame in frames[::-1]:
        assert (again.frame(frame.time_s).depth_m == frame.depth_m).all()
        assert (again.frame(frame.time_s).colour == frame.colour).all()
    assert meal.truth == simulate("quick", 1, (64, 48), fps=30, sensor=IDEAL).truth
    assert other.truth.bites[0].start_s != meal.truth.bites[0].start_s


def test_the_glance_hides_the_whole_of_its_bite():
    meal = simulate("glance", size=SMALL)
    bite = meal.truth.bites[0]
    for time_s in np.linspace(bite.start_s - 0.8, bite.end_s, 6):
        assert not meal.picture(time_s).mask("dish").any()


def test_a_covered_lens_gives_no_depth():
    frames = simulate("covered", size=SMALL, fps=2).frames()
    assert 2 <= sum(not frame.depth_m.any() for frame in frames) <= 4


def test_a_knock_moves_the_stand_once():
    meal = simulate("knocked", size=SMALL)
    poses = [meal.world_from_camera(time_s) for time_s in (0, 4, 10, meal.duration_s)]
    assert (poses[0] == poses[1]).all()
    assert (poses[2] == poses[3]).all()
    assert np.linalg.norm((poses[2] - poses[1])[:3, 3]) > 0.01


def test_the_face_and_torso_are_in_the_picture():
    picture = simulate("face", size=SMALL).picture(0)
    assert min(picture.mask(label).mean() for label in ("head", "torso", "dish")) > 0.01


def test_a_glossy_plate_has_holes():
    meal = simulate("glossy", size=(320, 240))
    assert 0.2 < (meal.frame(0).depth_m[meal.picture(0).mask("dish")] == 0).mean() < 0.5


def test_holes_in_wet_food_come_and_go():
    meal = simulate("wet", size=(320, 240))
    beans = meal.picture(0).mask("beans")
    holes = [meal.frame(time_s).depth_m[beans] == 0 for time_s in (0, 0.05, 0.8, 1.6)]
    assert np.mean(holes) == pytest.approx(0.25, abs=0.1)
    assert (holes[0] != holes[1]).mean() < (holes[0] != holes[3]).mean() / 2


def test_a_depth_scale_that_is_off_stretches_every_depth():
    true_m, read_m = (
        simulate("empty", size=SMALL, sensor=replace(IDEAL, depth_scale=each)).frame(0).depth_m
        for each in (1, 1.01)
    )
    assert read_m == pytest.approx(1.01 * true_m, abs=1e-5)


def test_the_hovering_hand_hides_most_of_the_rice_to_the_end():
    meal = simulate("hovering", size=SMALL)
    first, last = (meal.picture(time_s).mask("rice").sum() for time_s in (0, meal.duration_s))
    assert last < 0.3 * first


def test_part_of_a_heap_carried_to_another_dish_is_still_left():
    script = Script(np.random.default_rng(1))
    rice = script.serve(script.lay(), menu.RICE, 100)
    script.carry(rice, script.lay(SIDE_PLATE, (-0.22, 0)), (0, 0), ml=20)
    there = script.bodies(script.now_s)
    volumes_ml = sorted(body.mesh.volume_ml for body in there if body.label == "rice")
    assert volumes_ml == pytest.approx([20, rice.served_ml - 20], abs=1e-3)


def test_an_endless_meal_is_refilled_and_plays_in_flat_memory():
    meal = simulate("endless", size=(32, 24), duration_s=1800)
    assert meal.duration_s == 1800
    assert 1750 < meal.truth.bites[-1].end_s < 1800
    assert meal.truth.eaten_ml > 5 * meal.truth.served_ml
    tracemalloc.start()
    held = []
    for bite in meal.truth.bites:
        meal.frame(bite.start_s)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.2 * held[len(held) // 2]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"demo, .*quick"):
        simulate("brunch")
