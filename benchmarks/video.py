"""Plain video: how right it is on rendered meals, and how fast on any file.

python benchmarks/video.py accuracy --first-seed 100 --meals 3
python benchmarks/video.py speed VIDEO.mp4 --plate-mm 260
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from mealscope import Settings, Tracker
from mealscope.intake.ledger import total_of
from mealscope.sim.video import PLATE_MM, film
from mealscope.stream.video import Video, write_video

WAYS = {
    "carried round throughout": {"sweep_s": 12, "circling": True},
    "round, then on a stand": {"sweep_s": 12},
    "on a stand": {"sweep_s": 0},
}
COLMAP_EVERY = 8  # frames, as all of them would take it minutes


def trial(seed, way, folder):
    """Errors of served and eaten in %, whether each is in its interval, and the bites' counts."""
    filmed, path = film(seed, bites=4, fps=10, **way), folder / "meal.mp4"
    write_video(filmed, path, filmed.meal.fps)
    with Tracker(Settings(plate_mm=PLATE_MM)) as tracker:
        for frame in Video(path):
            tracker.step(frame)
        tracker.finish()
    ledger, truth = tracker.ledger, filmed.meal.truth
    served = np.sum(
        [(f.volume.ml, f.volume.low_ml, f.volume.high_ml) for f in ledger.foods.values()], axis=0
    )
    eaten = total_of((1, each) for each in ledger.eaten)
    spans = [(bite.start_s - 1, bite.end_s + 1) for bite in truth.bites]
    found = sum(any(start <= bite.time_s <= end for bite in ledger.bites) for start, end in spans)
    return (
        100 * abs(served[0] / truth.served_ml - 1),
        100 * abs(eaten.ml / truth.eaten_ml - 1),
        served[1] <= truth.served_ml <= served[2],
        eaten.low_ml <= truth.eaten_ml <= eaten.high_ml,
        2 * found / (len(spans) + len(ledger.bites)),
    )


def accuracy(args):
    print("| Rendered video | Served % | Eaten % | Served covered | Eaten covered | Bites F1 |")
    with tempfile.TemporaryDirectory() as folder:
        for index, (name, way) in enumerate(WAYS.items()):
            seeds = args.first_seed + index * args.meals + np.arange(args.meals)
            figures = np.mean([trial(int(seed), way, Path(folder)) for seed in seeds], axis=0)
            print(
                "| {} | {:.1f} | {:.1f} | {:.0%} | {:.0%} | {:.2f} |".format(name, *figures),
                flush=True,
            )


def speed(args):
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("mealscope"), "replay", args.video, "--no-view"]
        command += ["--out", f"{folder}/out", "--plate-mm", str(args.plate_mm)]
        started_s = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started_s
        peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        frames = len(Video(args.video))
        print(
            f"mealscope replay, all told: {frames / seconds:.1f} frames a second, {peak_mb:.0f} MB"
        )
        if args.colmap:
            seconds, placed = colmap(args.video, Path(folder))
            print(
                f"pycolmap, poses alone, of {placed} frames: {frames / seconds:.1f} frames a second"
            )


def colmap(video, folder):
    import pycolmap

    pycolmap.logging.minloglevel = 3
    (pictures := folder / "pictures").mkdir()
    for index, frame in enumerate(Video(video)):
        if index % COLMAP_EVERY == 0:
            cv2.imwrite(pictures / f"{index:06}.png", frame.colour[..., ::-1])
    database, started_s = folder / "database.db", time.perf_counter()
    pycolmap.extract_features(database, pictures, camera_mode=pycolmap.CameraMode.SINGLE)
    pycolmap.match_sequential(database)
    maps = pycolmap.incremental_mapping(database, pictures, folder / "maps")
    return time.perf_counter() - started_s, max(
        (m.num_reg_images() for m in maps.values()), default=0
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    (one := commands.add_parser("accuracy")).set_defaults(run=accuracy)
    one.add_argument("--first-seed", type=int, default=100)
    one.add_argument("--meals", type=int, default=3, help="of each way to film")
    (other := commands.add_parser("speed")).set_defaults(run=speed)
    other.add_argument("video", type=Path)
    other.add_argument("--plate-mm", type=float, default=PLATE_MM)
    other.add_argument("--colmap", action="store_true", help="time pycolmap's own pipeline too")
    arguments = parser.parse_args()
    arguments.run(arguments)
