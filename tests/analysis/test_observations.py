"""What people note beside the bites: the mouth, drinks, ratings, the foods, a scale's trace."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.analysis.coding import Choice
from mealscope.analysis.drinks import Drink, parse_drinks
from mealscope.analysis.meal import Food, Meal, Portion
from mealscope.analysis.measures import Empty
from mealscope.analysis.oral import Coding, Mouthful, mouthfuls, oral_measures, read_coding
from mealscope.analysis.ratings import read_ratings
from mealscope.analysis.served import name_as_served
from mealscope.analysis.trace import find_bites, is_trace
from mealscope.files.errors import InputError


def filmed(*times_s, names=("",)):
    foods = {n: Food(n, name, frozenset(), balance=object()) for n, name in enumerate(names, 1)}
    return Meal(foods, [Portion(n, each, 1, {}) for n, each in enumerate(times_s, 1)])


def test_a_chew_while_the_next_forkful_is_on_its_way_is_of_the_last():
    coded = Coding("a", 0, {"": [11, 22.5]}, chews_s=[12, 21.5, 23], swallows_s=[22, 25])
    assert mouthfuls(filmed(10, 20), coded) == {1: Mouthful(2, 1, 11), 2: Mouthful(1, 1, 2.5)}


def test_food_that_is_not_yet_swallowed_is_in_the_mouth_and_a_drink_is_not():
    coded = Coding("a", 0, {}, chews_s=[12, 14, 22], swallows_s=[13, 24, 28], sips_s=[27])
    assert mouthfuls(filmed(10, 20), coded) == {1: Mouthful(2, 1, 10), 2: Mouthful(1, 1, 3)}


def test_a_meal_that_was_coded_in_part_has_means_and_no_totals():
    meal, coded = filmed(10, 20, 60), Coding("a", chews_s=[12, 13, 22, 23])
    found = oral_measures(meal, mouthfuls(meal, coded), coded)
    assert (found["chews_per_bite"], found["chews"]) == (2, Empty("not coded for every bite"))


def test_only_the_chosen_persons_single_chews_are_counted(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "start,stop,behavior,subject,Modifier #1\n5,6,bite,A,rice\n6,14,Chewing,A,\n"
        "5,6,bite,B,\n7,7,chew,B,\n9,9,swallow,B,\n"
    )
    one, other = (read_coding(path, Choice(subject=each), 2.0) for each in "AB")
    assert (one.bites_s, one.swallows_s, one.chews_are_spells) == ({"rice": [7]}, [], True)
    assert (other.chews_s, other.swallows_s, other.chews_are_spells) == ([9], [11], False)


@pytest.mark.parametrize(
    "text", ["tea=90,5;7 up=20", "tea: 90.5 g, 7 up 20g", " tea 90.50; 7 up = 20;"]
)
def test_drinks_are_read_as_they_are_typed(text):
    assert parse_drinks(text) == [Drink("tea", 90.5), Drink("7 up", 20)]


@pytest.mark.parametrize("text", ["tea", "180", "tea=1,250", "tea=200 ml", "tea=-5", "tea 2 cups"])
def test_a_drink_that_is_not_in_grams_is_refused(text):
    with pytest.raises(ValueError, match="grams drunk"):
        parse_drinks(text)


def test_ratings_are_read_long_or_wide_and_their_unit_of_time_is_not_guessed(tmp_path):
    def read(text):
        (path := tmp_path / "r.csv").write_text(text)
        return read_ratings(path)

    wide = read("participant,time,hunger,note\nP1,Pre,80,late\nP1,2:00,40,\n")
    assert wide == read("time_min,question,score\nbefore meal,hunger,80\n2,hunger,40 mm\n")
    with pytest.raises(InputError, match="may be minutes"):
        read("time,hunger\n0,80\n5,40\n")
    with pytest.raises(InputError, match="one meal's"):
        read("participant,time_s,hunger\nP1,0,80\nP2,0,40\n")


@pytest.mark.parametrize(
    ("seen", "served", "names", "note"),
    [
        (["rice", "broccoli"], ["Rice", "peas"], ["rice", "peas"], "Food 2 is taken to be peas"),
        (["broccoli", ""], ["rice", "peas"], ["", ""], "looks like broccoli, which was not served"),
        (["rice"], ["rice", "peas"], ["rice"], "no food has the name: peas"),
        ([""], ["rice"], ["rice"], None),
    ],
)
def test_no_food_is_named_as_one_that_was_not_served(seen, served, names, note):
    meal = name_as_served(filmed(names=seen), served)
    assert [food.name for food in meal.foods.values()] == names
    assert note in " ".join(meal.notes) if note else not meal.notes


def trace(*levels_g):
    """Four seconds at each level, at 5 Hz, with a fork's press between them."""
    readings_g = np.concatenate([[each + 80, each + 35, *[each] * 18] for each in levels_g])
    noisy_g = readings_g + np.random.default_rng(0).normal(0, 0.1, len(readings_g))
    return list(np.arange(len(noisy_g)) / 5), list(noisy_g.round(1))


@settings(max_examples=30)
@given(st.lists(st.integers(2, 40), min_size=1, max_size=20))
def test_a_trace_gives_back_its_bites(grams):
    readings = trace(*(900 - np.cumsum([0, *grams])))
    bites, notes = find_bites(*readings)
    assert [each.grams for each in bites] == pytest.approx(grams, abs=0.3)
    assert [each.start_s for each in bites] == pytest.approx(
        [4 * n + 3.8 for n in range(len(grams))]
    )
    assert is_trace(*readings) and not notes


@pytest.mark.parametrize(
    ("levels_g", "notes"),
    [
        ([500, 490, 520, 490, 478], 0),  # a fork is laid down, and lifted
        ([500, 490, 520, 478], 0),  # and lifted with food on it
        ([500, 350, 490, 340, 478], 0),  # a sandwich is put back, twice
        ([500, 490, 0, 490, 478], 0),  # the plate is lifted
        ([500, 490, 600, 588], 1),  # a second helping
        ([500, 490, 478, 0], 1),  # the plate is cleared
    ],
)
def test_what_else_moves_a_scale_is_no_bite(levels_g, notes):
    bites, said = find_bites(*trace(*levels_g))
    assert ([round(each.grams) for each in bites], len(said)) == ([10, 12], notes)
