import pytest
from mealscope.analysis.grams import with_grams
from mealscope.analysis.meal import Amount, Food, Meal, Portion
from mealscope.analysis.weights import read_weights
from mealscope.files.errors import InputError
from mealscope.foods.menu import Menu, MenuFood

MEAL = Meal(
    {n: Food(n, name, frozenset({"ml"})) for n, name in [(1, "rice"), (2, "peas")]},
    [Portion(n, 10.0 * n, n % 2 + 1, {"ml": Amount(10, 1, 1)}) for n in range(10)],
)
MENU = Menu((MenuFood("rice", 0.8, kcal_per_100g=125), MenuFood("peas", 0.8, kcal_per_100g=62.5)))


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "w.csv").write_text(text)
        return read_weights(tmp_path / "w.csv", MEAL)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "food,before_g,after_g,second_helping_g\nrice,412,380,20\n",
        "Component,Weight before (g),Weight after (g),Weight added (g)\nrice,412,380,20\n",
        "food,before,after\n,kg,kg\nrice,0.432,0.38\n",
        "food,before,after\nrice,432,380\nTotal,432,380\n",
        "food,before,after,note on weight\nrice,432,380,2\nTotal,432,,\n",
    ],
)
def test_weights_as_people_type_them(read, text):
    (weight,) = read(text)
    assert (weight.food_ids, weight.eaten_g) == ((1,), pytest.approx(52))


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("food,before,after,Top-up (g)\nrice,412,380,20\n", "Top-up"),
        ("before,after,spilled\n412,380,5\n", "spilled"),
        ("before,after,water_g\n412,380,5\n", "water_g"),
        ("Speise,before,after\nrice,412,380\n", "Speise"),
    ],
)
def test_a_column_that_could_change_the_grams_is_refused(read, text, heading):
    with pytest.raises(InputError, match=f"{heading}.* is not understood"):
        read(text)


def test_any_other_column_is_named(read, caplog):
    read("food,before,after,Nachschlag\nrice,412,380,20\n")
    assert "not used: 'Nachschlag'" in caplog.text


def test_water_on_the_tray_is_no_energy(read):
    meal = with_grams(MEAL, read("before,after\n620,500\n"), MENU)
    assert meal.eaten("kcal").value == pytest.approx(75)
    assert meal.eaten("kcal").high > 112.5  # the rest may have been food after all
    assert meal.eaten("g").value == pytest.approx(120)
    assert {bite.amounts["g"].value for bite in meal.bites} == {8}
    assert "may be a drink" in meal.notes[0]


@pytest.mark.parametrize(
    ("text", "kcal", "doubts"),
    [
        ("before,after,drink_g\n620,500,40\n", 75, 0),
        ("before,after\n588,500\n", 82.5, 0),
        ("before,after,drink_g\n620,500,0\n", 112.5, 1),
        ("before,after\n540,500\n", 37.5, 1),
    ],
)
def test_otherwise_the_scale_is_believed(read, text, kcal, doubts):
    meal = with_grams(MEAL, read(text), MENU)
    assert (meal.eaten("kcal").value, len(meal.notes)) == (pytest.approx(kcal), doubts)
