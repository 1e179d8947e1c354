"""Served and eaten volumes of simulated meals, seen by a simulated iPhone LiDAR.

python benchmarks/lidar.py [SITUATION:SEED ...]
"""

import sys
import tempfile
from pathlib import Path

from mealscope.app.tracker import Tracker
from mealscope.sim.lidar import capture, write_scan
from mealscope.sim.meal import simulate
from mealscope.stream.recording import open_recording

SIZE, FPS = (768, 576), 10


def measure(situation: str, seed: int) -> str:
    meal, tracker = simulate(situation, seed, SIZE, FPS), Tracker()
    times_s = [index / FPS for index in range(len(meal))]
    with tempfile.TemporaryDirectory() as folder:
        write_scan((capture(meal.picture(t), t, seed) for t in times_s), Path(folder))
        for frame in open_recording(folder):
            tracker.step(frame)
    tracker.finish()
    tracker.slam.close()
    ledger, truth = tracker.ledger, meal.truth
    served_ml = sum(food.volume.ml for food in ledger.foods.values())
    eaten_ml = sum(each.volume.ml for each in ledger.eaten)
    return (
        f"{len(ledger.foods)} of {len(truth.foods)} foods; served {served_ml:.0f} of "
        f"{truth.served_ml:.0f} mL ({served_ml / truth.served_ml - 1:+.1%}); "
        f"{len(ledger.bites)} of {len(truth.bites)} bites; "
        f"eaten {eaten_ml:.0f} of {truth.eaten_ml:.0f} mL"
    )


if __name__ == "__main__":
    for case in sys.argv[1:] or ["quick:1", "quick:2", "quick:3", "orbit:1", "orbit:2"]:
        situation, seed = case.split(":")
        print(f"{case:10} {measure(situation, int(seed))}", flush=True)
