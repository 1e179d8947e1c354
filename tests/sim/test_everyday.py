from collections import Counter

import pytest
from mealscope.sim.everyday import DISHES, MOUNTS, draw

SMALL = (80, 60)


@pytest.fixture(scope="module")
def draws():
    return [draw(seed, SMALL) for seed in range(45)]


def test_each_meal_is_short_and_its_truth_balances(draws):
    for meal in (each.meal for each in draws):
        assert 8 < meal.duration_s < 22 and len(meal.truth.bites) >= 2
        for food in meal.truth.foods:
            assert food.served_ml + food.added_ml == pytest.approx(
                food.eaten_ml + food.left_ml, abs=1e-3
            )
        assert meal.truth.eaten_ml == pytest.approx(sum(f.eaten_ml for f in meal.truth.foods))


def test_every_dish_and_mount_is_drawn_and_the_plate_most(draws):
    dishes = Counter(each.dish for each in draws)
    assert dishes.keys() == DISHES.keys() and dishes.most_common(1)[0][0] == "plate"
    assert {each.mount for each in draws} == MOUNTS.keys()


def test_only_a_dish_that_is_cut_off_meets_the_side_of_the_picture(draws):
    for each in draws:
        assert each.meal.picture(0).mask("dish")[:, [0, -1]].any() == (each.dish == "cut off")


def test_the_seed_alone_sets_what_happens(draws):
    again = draw(3, (40, 30), fps=2).meal
    assert (again.truth, again.sensor) == (draws[3].meal.truth, draws[3].meal.sensor)
