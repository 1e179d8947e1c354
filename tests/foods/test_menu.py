from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mealscope.analysis.grams import contents
from mealscope.files.errors import InputError
from mealscope.foods.menu import DENSITY_OF, MenuFood, read_menu, write_menu
from mealscope.intake.events import Volume

MENU = read_menu(Path(__file__).parent / "samples" / "menu.csv")


def test_a_volume_gives_grams_energy_and_nutrients():
    held = contents(MENU.find("Mashed  Potatoes"), Volume.around(84, 3), solid=True)
    assert [held[unit].value for unit in ("g", "kcal")] == pytest.approx([74.8, 84.5], abs=0.1)
    reach_g = 1.96 * ((3 * 0.89) ** 2 + (84 * 0.04) ** 2) ** 0.5
    assert held["g"].high - held["g"].value == pytest.approx(reach_g, rel=0.01)
    assert MENU.find("mashed potato").weighed(75).fat_g == pytest.approx(3.1, abs=0.1)


def test_a_figure_with_no_source_stays_empty():
    assert contents(MENU.find("bread"), Volume.around(50, 0), None).keys() == {"ml"}
    assert MENU.find("bread").weighed(50).kcal == 132.5
    assert MENU.find("käsespätzle").weighed(50).protein_g is None
    assert MENU.find("potato") is None


def test_a_completed_piece_is_denser_than_a_cup_of_them_and_less_sure():
    olives = MENU.find("olive")
    (cup, cup_sd), (heap, _), (piece, piece_sd) = map(olives.density, (None, False, True))
    assert cup == 0.57 and cup < heap < piece and 0.9 < piece < 1.05
    assert piece_sd / piece > cup_sd / cup
    assert MenuFood("rice", 0.67, density_of="grains").density(solid=True)[0] == 0.67


@given(st.floats(0.01, 2.5), st.sampled_from(list(DENSITY_OF)))
def test_a_heap_is_never_denser_than_its_pieces(density, kind):
    food = MenuFood("food", density, density_of=kind)
    assert 0 < food.density(solid=False)[0] <= food.density(solid=True)[0] + 1e-12


def test_a_menu_is_written_back_unchanged(tmp_path):
    write_menu(MENU, tmp_path / "menu.csv")
    assert read_menu(tmp_path / "menu.csv") == MENU


def test_menus_as_people_type_them(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Food;Density (g/mL);Energy (kJ/100 g);Carbs\npeas;0,68;351;15,6\nTotal;0,68;351;15,6"
    )
    book = openpyxl.Workbook()
    for row in (
        ["Lunch"],
        ["name", "density", "kcal", "carbohydrate (g)"],
        ["peas", 0.68, 83.9, 15.6],
    ):
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    peas = MenuFood("peas", 0.68, kcal_per_100g=83.9, carbohydrate_g_per_100g=15.6)
    assert read_menu(tmp_path / "a.csv").foods == read_menu(tmp_path / "b.xlsx").foods == (peas,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,density\npeas,680", "Give g/mL"),
        ("name,density\npeas,0.7\nPea,0.6", "also in row 2"),
        ("name,kcal per serving\npeas,60", "not understood"),
        ("name,energy,protein,fat,carbs\npeas,351,5,0,15", "may be kJ"),
        ("name,density,Energy\nmash,0.89,473\npeas,0.65,351", "473 may be kJ"),
        ("name,portion_g,kcal\npeas,200,168", "'portion_g' is not understood"),
        ("name,per,protein\npeas,1 cup,8", "'per' is not understood"),
        ("name,kcal\npeas,3510", "Check the unit"),
        ("name,density,density_of\npeas,0.7,loose", "unclear"),
        ("name,density\n,0.7", "empty"),
        ("name,density\n", "lists 0 foods"),
    ],
)
def test_a_doubtful_menu_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "menu.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_menu(tmp_path / "menu.csv")


@pytest.mark.parametrize(
    "text",
    [
        "name,Energy\n,kJ/100 g\nmash,473",
        "name,kcal/g\nmash,1.13",
        "name,Energy,protein,fat,carbs\nmash,113,1.9,4.2,16.8",
        "name,portion_g,kcal_per_100g\nmash,200,113\nMean,200,113",
    ],
)
def test_energy_is_read_in_the_unit_that_the_menu_shows(tmp_path, text):
    (tmp_path / "menu.csv").write_text(text)
    (mash,) = read_menu(tmp_path / "menu.csv").foods
    assert mash.kcal_per_100g == 113
