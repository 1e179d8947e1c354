"""Dishes, foods and floors from single simulated frames, over many dishes, views and sensors.

python benchmarks/dishes.py
"""

import time
from dataclasses import replace

import cv2
import numpy as np
from mealscope.scene.dishes.survey import survey
from mealscope.scene.dishes.table_plane import find_table
from mealscope.scene.grid.surface import cell_centres_m
from mealscope.scene.segment.masks import Segmenter
from mealscope.sim import menu
from mealscope.sim.camera import Camera
from mealscope.sim.materials import CHINA, WOOD, Material
from mealscope.sim.meal import Meal
from mealscope.sim.render import lens
from mealscope.sim.script import Script
from mealscope.sim.sensor import Sensor
from mealscope.sim.shapes import BOWL, OVAL_PLATE, PLATE, SIDE_PLATE, SQUARE_PLATE, Dish
from mealscope.sim.situations import BLUE_GLAZE, GINGHAM, SLATE
from mealscope.stream.frame import transform

SCENES = 80
DISHES = [PLATE, SIDE_PLATE, OVAL_PLATE, SQUARE_PLATE, BOWL, Dish(0.11, 0.025, 0.2, 1.0)]
DISHES += [Dish(0.115, 0.035, 0.5, 0.75), Dish(0.11, 0.04, 0.8, 1.0, 0.003, 0.7, 8)]
GLAZES = [CHINA, BLUE_GLAZE, SLATE, Material((170, 30, 50), gloss=0.8), Material((225, 205, 160))]
HEAPS = [menu.RICE, menu.MASH, menu.PEAS, menu.BEANS, menu.WHITE_RICE]


def scene(index):
    rng = np.random.default_rng([2, index])
    script, dish = Script(rng), DISHES[index % len(DISHES)]
    script.camera = Camera(rng, *rng.uniform((0, 45, 0.3), (360, 88, 0.7)))
    script.table = [WOOD, GINGHAM, Material((230, 230, 226))][rng.integers(3)]
    place = script.lay(dish, glaze=GLAZES[rng.integers(len(GLAZES))])
    size = dish.radius_m * dish.aspect / 0.125
    if dish is BOWL:
        script.serve(place, menu.SOUP, rng.uniform(150, 350))
    else:
        for food, side in zip(rng.choice(len(HEAPS), 2, replace=False), (-1, 1), strict=True):
            script.serve(
                place, HEAPS[food], rng.uniform(70, 140) * size**3, (0.04 * side * size, 0)
            )
    pinhole = replace(lens(848, 480), fx=425.0, fy=425.0) if index % 3 else lens(640, 480)
    sensor = Sensor(seed=index, noise_m=rng.uniform(0.0007, 0.0018), drift_m=0)
    return dish, Meal(script, pinhole, 15, sensor)


def main():
    cv2.setNumThreads(1)
    segmenter = Segmenter()
    segmenter.warm_up()
    counted, times_ms, floors = [], [], {"plates and boxes": [], "bowls of soup": []}
    for index in range(SCENES):
        dish, meal = scene(index)
        frame, start_s = meal.frame(0), time.process_time()
        table = find_table(frame)
        sightings = [] if table is None else survey(frame, table, segmenter).dishes
        times_ms.append(1000 * (time.process_time() - start_s))
        if len(sightings) != 1:
            continue
        layout, view = sightings[0].snapshot.layout, sightings[0].snapshot.views[0]
        counted.append(layout.food.max() == len(meal.truth.foods))
        if (food := layout.food > 0).any():
            floor = np.dstack([*cell_centres_m(len(food)), layout.floor_m])[food]
            world_from_dish = meal.world_from_camera(0) @ np.linalg.inv(view.dish_from_camera)
            x, y, z = transform(world_from_dish, floor).T
            kind = "bowls of soup" if dish is BOWL else "plates and boxes"
            floors[kind].append((np.mean(z - dish.floor_m(x, y)), layout.floor_sd_m[food].mean()))
    print(f"{len(counted)} of {SCENES} dishes found, {sum(counted)} with the right number of foods")
    for kind, rows in floors.items():
        error_mm, sd_mm = 1000 * np.abs(rows).T
        print(
            f"{kind}: floor off by {np.median(error_mm):.2f} mm (median), {error_mm.max():.2f} mm "
            f"(worst); within its 95% interval in {np.sum(error_mm < 1.96 * sd_mm)} of {len(rows)}"
        )
    print(f"{np.median(times_ms):.0f} ms of CPU a frame (median)")


if __name__ == "__main__":
    main()
