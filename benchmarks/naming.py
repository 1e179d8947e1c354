"""Names and grams for two real plates, and how often photos are named rightly, wrongly or not.

python benchmarks/naming.py NUTRITION5K FOOD_101 ABBREV.txt
"""

import argparse
from pathlib import Path

import numpy as np
from mealscope.analysis.grams import contents
from mealscope.app.settings import Settings
from mealscope.app.stills.depth import measure_frame
from mealscope.app.stills.names import name_foods
from mealscope.foods.menu import Menu, MenuFood
from mealscope.foods.namer import Namer
from mealscope.foods.photos import read_photo
from mealscope.foods.usda import matches, read_usda
from mealscope.intake.events import Volume
from mealscope.stream.stills import read_pair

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


def plates(folder, usda):
    entries = read_usda(usda)
    menu = Menu(tuple(matches(name, entries)[0].as_food(name) for name in MENU))
    print("| Food | Named | With it off the menu | mL | As | g (95%) | Weighed g |")
    print("|---|---|---|---|---|---|---|")
    for plate, (scale, truths) in PLATES.items():
        paths = folder / plate / "rgb.png", folder / plate / "depth_raw.png"
        still = measure_frame(read_pair(*paths, FOCAL_PX, scale), Settings())
        named = name_foods(still, Settings(), menu).foods
        for truth, ((column, row), weighed_g) in truths.items():
            if not (food_id := still.labels[row, column]):
                print(f"| {truth} | not found | | | | | {weighed_g} |")
                continue
            without = Menu(tuple(each for each in menu.foods if each.name != truth))
            food, off_menu = (
                each[food_id - 1] for each in (named, name_foods(still, Settings(), without).foods)
            )
            # A food that was split in two counts once, if named alike.
            parts = [each.volume for each in named if each is food or each.name == food.name != ""]
            ml, sd_ml = sum(each.ml for each in parts), sum(each.sd_ml for each in parts)
            grams = contents(menu.find(truth), Volume.around(ml, sd_ml), food.solid)["g"]
            print(
                f"| {truth} | {food.name or 'unnamed'} "
                f"| {off_menu.name or 'unnamed'} | {ml:.0f} "
                f"| {'pieces' if food.solid else 'heap'} | {grams.value:.0f} "
                f"({grams.low:.0f} to {grams.high:.0f}) | {weighed_g} |"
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
    plates(arguments.nutrition5k, arguments.usda)
    photos(arguments.food_101)
