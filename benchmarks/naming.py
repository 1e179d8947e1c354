"""Names and grams for two real plates, and how often photos are named rightly, wrongly or not.

python benchmarks/naming.py NUTRITION5K FOOD_101 ABBREV.txt
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from mealscope.app.naming import name_still
from mealscope.app.settings import Settings
from mealscope.app.still import measure_still, read_frame
from mealscope.foods.menu import Menu, MenuFood, write_menu
from mealscope.foods.namer import Namer
from mealscope.foods.photos import read_photo
from mealscope.foods.usda import matches, read_usda

MENU = ["olives", "potatoes", "mandarin", "strawberries", "grapes", "apple", "banana", "tomato"]
MENU += ["broccoli", "carrots", "rice", "bread", "chicken", "sausage", "peas", "beans", "almonds"]
MENU += ["pasta", "egg", "cheese"]
LOOKALIKES = ["lasagna", "quiche", "pork chop", "meatballs", "salmon", "rice"]
FOCAL_PX = 617
PLATES = {  # depth units a metre; for each food a pixel on it, and Nutrition5k's weighed grams
    "dish_1556572657": (1000, {"olives": ((400, 140), 36)}),
    "dish_1559845399": (
        10000,
        {
            "potatoes": ((460, 140), 86),
            "mandarin": ((340, 105), 53),
            "strawberries": ((470, 370), 39),
        },
    ),
}


def plates(folder, usda, scratch):
    entries = read_usda(usda)
    menu = Menu(tuple(matches(name, entries)[0].as_food(name) for name in MENU))
    write_menu(menu, scratch / "menu.csv")
    print("| Food | Named | Score | With it off the menu | mL | As | g (95%) | Weighed g |")
    print("|---|---|---|---|---|---|---|---|")
    for plate, (scale, truths) in PLATES.items():
        frame = read_frame(
            folder / plate / "rgb.png", folder / plate / "depth_raw.png", FOCAL_PX, scale
        )
        still = measure_still(frame, Settings())

        def named(food, menu_path, still=still):
            snapshot = still.dishes[food.dish_id - 1].snapshot
            pose = snapshot.views[0].dish_from_camera
            return name_still(still.frame, pose, snapshot, menu_path)[food.id_on_dish]

        rows = defaultdict(list)  # a food that was split in two counts once, if named alike
        for food in still.foods:
            rows[named(food, scratch / "menu.csv").name].append(food)
        for truth, ((column, row), weighed_g) in truths.items():
            food = next(each for each in still.foods if each.food_id == still.labels[row, column])
            verdict = named(food, scratch / "menu.csv")
            without = scratch / f"no-{truth}.csv"
            write_menu(Menu(tuple(each for each in menu.foods if each.name != truth)), without)
            parts = [each.volume for each in (rows[verdict.name] if verdict.name else [food])]
            ml, sd_ml = sum(each.ml for each in parts), sum(each.sd_ml for each in parts)
            portion = menu.find(truth).portion(ml, sd_ml, verdict.solid)
            reach_g = 1.96 * portion.grams_sd
            print(
                f"| {truth} | {verdict.name or 'unnamed'} | {verdict.score:.2f} "
                f"| {named(food, without).name or 'unnamed'} | {ml:.0f} "
                f"| {'pieces' if verdict.solid else 'heap'} | {portion.grams:.0f} "
                f"({portion.grams - reach_g:.0f} to {portion.grams + reach_g:.0f}) | {weighed_g} |"
            )


def photos(folder):
    paths = sorted(folder.glob("*/*.jpg"))
    labels = np.array([path.parent.name for path in paths])
    menus = {
        "the built-in list": [],
        "a menu of 20 that has them": [*sorted(set(labels)), *MENU][:20],
        "a menu of 20 that lacks them": MENU,
        "a menu of look-alikes that lacks them": LOOKALIKES,
    }
    namers = [Namer(Menu(tuple(map(MenuFood, each))) if each else None) for each in menus.values()]
    names = [[namer.name([rgb]).name for namer in namers] for rgb in map(read_photo, paths)]
    print(f"\n| {len(paths)} photos, against | Right | Unnamed | Wrong |\n|---|---|---|---|")
    for title, given in zip(menus, np.transpose(names), strict=True):
        right, unnamed = np.mean(given == labels), np.mean(given == "")
        print(f"| {title} | {right:.0%} | {unnamed:.0%} | {abs(1 - right - unnamed):.0%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("nutrition5k", "food_101", "usda"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        plates(arguments.nutrition5k, arguments.usda, Path(scratch))
    photos(arguments.food_101)
