from pathlib import Path

import pytest
from click.testing import CliRunner
from mealscope.app.cli.commands.foods import foods
from mealscope.files.errors import InputError
from mealscope.foods.menu import read_menu
from mealscope.foods.usda import Entry, is_close, matches, read_usda

REAL = Path(__file__).parents[3] / "shared" / "real" / "usda-sr" / "ABBREV.txt"


@pytest.fixture
def usda(tmp_path):
    rows = [
        ("11901", "TURNIPS,RAW", 28, 130, "1 cup, cubes"),
        ("11902", "TURNIPS,CKD,BLD,DRND", 22, 78, ".5 cup, cubes"),
        ("11903", "TURNIPS,CKD,MSHD", 25, 213, "1 cup"),
        ("18901", "MUFFINS,PLN", 296, 57, "1 muffin"),
        ("06901", "SOUP,LEEK,CND", 40, 245, "1 cup"),
    ]
    line = "~{}~^~{}~^80^{}^1^2^^3" + "^" * 41 + "{}^~{}~^^~~^0\r\n"
    (tmp_path / "ABBREV.txt").write_text("".join(line.format(*row) for row in rows) + "\x1a")
    return tmp_path / "ABBREV.txt"


def draft(usda, *arguments, answers=None):
    out = usda.with_name("menu.csv")
    command = ["menu", str(usda), *arguments, "--out", str(out)]
    result = CliRunner().invoke(foods, command, input=answers, catch_exceptions=False)
    return read_menu(out), result.output


def test_a_draft_shows_its_matches_and_invents_nothing(usda):
    menu, output = draft(usda, "turnip", "mashed turnips", "muffin", "leek", "Rübe=11901")
    turnip, mashed, muffin, leek, pinned = menu.foods
    assert (turnip.density_g_per_ml, turnip.density_of, turnip.kcal_per_100g) == (0.659, "cup", 22)
    assert (mashed.density_g_per_ml, mashed.density_of) == (0.9, "any")
    assert (muffin.density_g_per_ml, muffin.kcal_per_100g) == (None, 296)
    assert leek.kcal_per_100g is None and "SOUP,LEEK" in output
    assert pinned.kcal_per_100g == 28
    assert "unconfirmed" in turnip.source and "unconfirmed" not in pinned.source
    with pytest.raises(InputError, match="already exists"):
        draft(usda, "turnip")


def test_the_user_chooses_searches_again_or_declines(usda):
    menu, _ = draft(usda, "swede", "muffin", "--ask", answers="raw turnip\n1\n0\n")
    assert [food.kcal_per_100g for food in menu.foods] == [28, None]


def test_filling_keeps_the_users_own_figures(usda):
    usda.with_name("own.csv").write_text("name,density\nturnips,0.8")
    (food,) = draft(usda, "--fill", str(usda.with_name("own.csv")))[0].foods
    assert (food.density_g_per_ml, food.density_of, food.kcal_per_100g) == (0.8, "any", 22)


@pytest.mark.parametrize(
    ("grams", "measure", "density"),
    [
        (66, "1 serving,  1/2 cup", 0.558),
        (30.5, "1 fl oz", 1.031),
        (28.35, "1 oz", None),
        (40, "1 cupcake", None),
        (46, "1 cup, in shell, edible yield", None),
        (39, "1 portion, amount to make 1/2 cup", None),
    ],
)
def test_only_a_volume_of_the_food_itself_gives_a_density(grams, measure, density):
    entry = Entry("19001", "SOMETHING", (1, 1, 1, 1), ((grams, measure),))
    assert entry.as_food("something").density_g_per_ml == density


def test_another_file_is_refused(tmp_path):
    (tmp_path / "menu.csv").write_text("name,density")
    with pytest.raises(InputError, match="not a USDA food"):
        read_usda(tmp_path / "menu.csv")


@pytest.mark.skipif(not REAL.exists(), reason="USDA's ABBREV.txt is not at hand")
def test_everyday_names_find_the_food_as_it_is_served():
    entries = read_usda(REAL)
    for name, words in {
        "mashed potato": "POTATOES,MSHD,HOME",
        "mandarin": "TANGERINES",
        "brown rice": "RICE,BROWN,LONG-GRAIN,CKD",
        "strawberries": "STRAWBERRIES,RAW",
        "water": "WATER,TAP",
        "coffee": "COFFEE,BREWED",
        "apple juice": "APPLE JUC",
    }.items():
        best = matches(name, entries)[0]
        assert best.description.startswith(words) and is_close(best, name)
    assert not is_close(matches("meatballs", entries)[0], "meatballs")


def test_a_food_with_something_sweet_added_is_another_food():
    sweet = Entry("14901", "KEFIR W/ ADDED VITAMINS,SWTND", (90, 1, 1, 1), ((240, "1 cup"),))
    plain = Entry("14902", "KEFIR,CULTURED,FARM STYLE,WO/ SUGAR", (40, 1, 1, 1), ())
    assert matches("kefir", [sweet, plain])[0] == plain
    assert is_close(plain, "kefir") and not is_close(sweet, "kefir")
