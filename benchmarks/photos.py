"""Volumes of rendered helpings of one to three foods, from one photo and from two.

python benchmarks/photos.py [HELPINGS]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from mealscope.app.settings import Settings
from mealscope.app.stills.photo import measure_photos
from mealscope.scene.photos.scale import read_scale
from mealscope.sim import photos
from mealscope.sim.families import mound, settle
from mealscope.sim.portions import X_M, Y_M
from mealscope.sim.shapes import PLATE, heap, place
from mealscope.sim.tableau import FAMILIES, food_material
from PIL import Image

YARDSTICKS = [
    ([], read_scale(2000 * PLATE.radius_m, None, False)),
    ([photos.COIN], read_scale(None, photos.COIN_MM, False)),
    ([photos.CARD], read_scale(None, None, True)),
]


def foods_of(rng):
    count, start = rng.integers(1, 4), rng.uniform(0, 7)
    for index in range(count):
        at = 0.052 * (count > 1) * np.exp(1j * (start + 2 * np.pi * index / count))
        if rng.random() < 0.4:
            thickness_m = mound(rng, X_M - at.real, Y_M - at.imag, rng.uniform(0.03, 0.045))
            mesh = heap(X_M, Y_M, PLATE.floor_m(X_M, Y_M), thickness_m)
        else:
            piece = FAMILIES[rng.integers(len(FAMILIES))](rng).with_volume(rng.uniform(30, 110))
            mesh = settle(piece, rng).moved(place(at.real, at.imag, yaw=np.angle(at) + np.pi / 2))
        yield mesh, food_material(rng)


def measure(seed, folder):
    """For one photo and two: each food's error, whether its interval holds, and its method."""
    rng, (beside, scale) = np.random.default_rng([1, seed]), YARDSTICKS[seed % 3]
    bodies, field_deg = photos.served(list(foods_of(rng))), rng.uniform(56, 70)
    views = [(rng.uniform(60, 89), -90, 0.42), (rng.uniform(8, 25), rng.uniform(-130, -50), 0.36)]
    pictures = [photos.photograph(bodies + beside, *view, field_deg) for view in views]
    paths = [folder / "top.jpg", folder / "side.jpg"]
    for picture, path in zip(pictures, paths, strict=True):
        Image.fromarray(picture.colour).save(path, quality=90)
    for count in (1, 2):
        start = time.process_time()
        still = measure_photos(paths[:count], Settings(), scale)
        seconds, true_ml = time.process_time() - start, np.zeros(len(still.foods) + 1)
        for body in bodies[:-1]:  # foods that look alike are found as one
            true_ml[np.bincount(still.labels[pictures[0].mask(body.label)]).argmax()] += (
                body.mesh.volume_ml
            )
        for food in still.foods:
            ml, found = true_ml[food.food_id], food.volume
            if ml and found:
                yield (
                    count,
                    abs(found.ml / ml - 1),
                    found.low_ml <= ml <= found.high_ml,
                    food.method == "two views",
                    seconds,
                )
            elif ml:
                print(f"helping {seed}: {food.note}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        helpings = range(int(sys.argv[1]) if sys.argv[1:] else 24)
        rows = np.array([row for seed in helpings for row in measure(seed, Path(folder))])
    for count in (1, 2):
        _, errors, inside, fitted, seconds = rows[rows[:, 0] == count].T
        print(
            f"{count} photo(s), {len(errors)} foods: median error {np.median(errors):.0%}, "
            f"{inside.mean():.0%} in the interval, {fitted.mean():.0%} by two views, "
            f"{np.median(seconds):.1f} s of CPU"
        )
