"""Names for the foods of a still and, from a menu, their weight and energy."""

from dataclasses import replace

import cv2

from ...foods.crops import crops_of_outline
from ...foods.learned import load_model
from ...foods.menu import read_menu
from ...foods.namer import Namer
from ...intake.events import Volume
from ..settings import Settings
from .result import Still


def name_foods(still: Still, settings: Settings) -> Still:
    menu = read_menu(settings.menu) if settings.menu else None
    if not still.foods:
        return still
    namer, foods = Namer(menu, load_model(settings.model) if settings.model else None), []
    labels = cv2.resize(
        still.labels, still.colour.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    for food in still.foods:
        crops = crops_of_outline(still.colour, labels, food.food_id)
        food = replace(food, name=namer.name(*zip(*crops, strict=True)).name if crops else "")
        if menu and food.volume and (listed := menu.find(food.name)):
            portion = listed.portion(food.volume.ml, food.volume.sd_ml, food.solid)
            if portion.grams is not None:
                grams = Volume.around(portion.grams, portion.grams_sd or 0.0)
                food = replace(food, grams=grams, kcal=portion.kcal)
        foods.append(food)
    return replace(still, foods=foods)
