"""Plate waste: how right `compare` is, and how long a ward takes.

python benchmarks/trays.py rendered [--first-seed 1000] [--trays 50]
python benchmarks/trays.py real FOLDER     # which holds outlined/ and nutrition5k-photos/
python benchmarks/trays.py ward [--pairs 200]
"""

import csv
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import click
import cv2
import numpy as np
from mealscope.app.settings import Settings
from mealscope.app.stills.depth import measure_frame
from mealscope.app.stills.names import refuse_in
from mealscope.app.stills.photo import measure_photos
from mealscope.app.stills.result import Still
from mealscope.app.trays.compare import Comparison, compare_stills
from mealscope.files.cache import CACHE_VARIABLE
from mealscope.scene.dishes.table_plane import find_table
from mealscope.sim.trays import GREENS, MAINS, STARCHES, tray_pair
from mealscope.stream.privacy.rule import conceal
from mealscope.stream.ros.recorder import Recorder

ROUNDING = 0.005  # of a share, as pages print it
SAME_PLATE_S = 400  # a Nutrition5k plate's id is the time of its photo


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--first-seed", default=1000)
@click.option("--trays", default=50)
def rendered(first_seed: int, trays: int) -> None:
    """The share eaten of each food, and one untouched tray for every five."""
    foods, untouched = [], []
    for seed in range(first_seed, first_seed + trays + trays // 5):
        pair = tray_pair(seed, touched := seed < first_seed + trays)
        before, after = (measure_frame(each, Settings()) for each in (pair.before, pair.after))
        found = compare_stills(before, after)
        if not touched:
            untouched.append(_whole_share(found))
            continue
        listed = bool(found.notes) or any(map(found.reasons, found.fates))
        for name, served_ml in pair.served_ml.items():
            value, low, high = _share_at(pair.pictures[0].mask(name), before, found)
            true = 1 - pair.left_ml[name] / served_ml
            foods.append(
                (value - true, low - ROUNDING <= true <= high + ROUNDING, high - low, listed, seed)
            )
            if not foods[-1][1]:
                print(
                    f"seed {seed}, {name}: {true:.2f} reads {value:.2f} ({low:.2f} to {high:.2f})"
                )
    errors, within, widths, listed, seeds = np.array(foods).T
    for title, rows in {
        "All": listed >= 0,
        "Trays that `compare` does not doubt": listed == 0,
    }.items():
        points, width = 100 * errors[rows], 100 * np.median(widths[rows])
        print(
            f"{title}: {len(set(seeds[rows]))} trays, {rows.sum()} foods; mean error "
            f"{np.abs(points).mean():.1f} points, bias {points.mean():+.1f}; "
            f"{within[rows].mean():.0%} in intervals of median width {width:.0f}"
        )
    print(f"{len(untouched)} untouched: mean {np.mean(untouched):.1%}, most {max(untouched):.1%}")


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def real(folder: Path) -> None:
    """Canteen trays against their published outlines, and plates against their weights."""
    errors = []
    for tray in (1, 2, 3):
        paths = [folder / "outlined" / f"tray-{tray}-{stage}.jpg" for stage in range(4)]
        stills = [measure_photos([path], Settings(), None) for path in paths]
        outlines = [np.asarray(cv2.imread(str(p.with_suffix(".png")), 0)) for p in paths]
        for stage in (1, 2, 3):
            found = compare_stills(stills[0], stills[stage], refuse_in(stills[stage]))
            for kind in np.unique(outlines[0])[1:]:
                true = max(1 - (outlines[stage] == kind).sum() / (outlines[0] == kind).sum(), 0)
                value, low, high = _share_at(outlines[0] == kind, stills[0], found)
                errors.append((value - true, low - ROUNDING <= true <= high + ROUNDING))
                print(
                    f"{tray}-{stage}, {kind}: {true:.2f} reads {value:.2f}, {low:.2f} to {high:.2f}"
                )
    error, within = np.abs(errors).mean(axis=0)
    print(
        f"Canteen: {len(errors)} shares, mean error {100 * error:.1f} points, {within:.0%} within"
    )

    grams, photos, errors = defaultdict(dict), folder / "nutrition5k-photos", []
    for row in csv.DictReader((photos / "dishes.csv").read_text().splitlines()):
        grams[row["dish"]][row["ingredient"]] = float(row["grams"])
    for less, more in pairwise(sorted(grams)):
        added = grams[more].keys() - grams[less].keys()
        soon = int(more[-10:]) - int(less[-10:]) < SAME_PLATE_S
        if soon and len(added) == 1 and grams[less].items() < grams[more].items():
            stills = [measure_photos([photos / f"{n}.jpg"], Settings(), None) for n in (more, less)]
            value = _whole_share(compare_stills(*stills))
            true = 1 - sum(grams[less].values()) / sum(grams[more].values())
            errors.append(value - true)
            print(f"{more} without its {added.pop()}: {true:.2f} by weight reads {value:.2f}")
    print(f"Nutrition5k: {len(errors)} plates, mean error {100 * np.abs(errors).mean():.1f} points")


@main.command()
@click.option("--pairs", default=200)
@click.option("--out", type=click.Path(path_type=Path), help="Keep the study in this new folder.")
def ward(pairs: int, out: Path | None) -> None:
    """Pictures as `snap` saves them, through `study` on two workers, with foods listed."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := out or Path(scratch, "ward")).mkdir()
        lines = ["participant,day,meal,before,after,need_kcal,need_protein_g,foods"]
        for seed in range(pairs):
            pair = tray_pair(2000 + seed)
            for side, frame in {"before": pair.before, "after": pair.after}.items():
                with Recorder(folder / f"{seed}-{side}.mcap", 0.001) as recorder:
                    recorder.add(conceal(frame, find_table(frame)))
            labels = f"P{seed // 2 + 1},1,{('lunch', 'supper')[seed % 2]}"
            served = ";".join(pair.served_ml)
            lines.append(f"{labels},{seed}-before.mcap,{seed}-after.mcap,1800,70,{served}")
        (folder / "ward.csv").write_text("\n".join(lines))
        names = ["soup", "bread", *(food.name for food in (*STARCHES, *MAINS, *GREENS))]
        menu = ["name,density_g_per_ml,kcal_per_100g,protein_g_per_100g"]
        (folder / "menu.csv").write_text("\n".join([*menu, *(f"{n},0.9,120,5" for n in names)]))

        started_s = time.monotonic()
        command = [Path(sys.executable).with_name("mealscope"), "study", "ward.csv"]
        cold = os.environ | {CACHE_VARIABLE: scratch}
        subprocess.run(
            [*command, "--menu=menu.csv", "--workers=2"], cwd=folder, env=cold, check=True
        )
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        print(
            f"{pairs} pairs: {(time.monotonic() - started_s) / 60:.1f} minutes, and "
            f"{cpu_s / pairs:.1f} s of CPU a pair, with start-up"
        )


def _share_at(pixels: np.ndarray, before: Still, found: Comparison) -> np.ndarray:
    """The share and its ends, of the outlines that lie on these pixels."""
    counts = np.bincount(before.labels[pixels], minlength=len(before.foods) + 1)
    shares = [(n, fate.share) for n, fate in found.fates.items() if counts[n]]
    if not shares:
        return np.zeros(3)
    ends = [(share.value, share.low, share.high) for _, share in shares]
    return np.average(ends, axis=0, weights=[counts[n] for n, _ in shares])


def _whole_share(found: Comparison) -> float:
    fates = found.fates.values()
    return sum(fate.eaten for fate in fates) / sum(fate.served.value for fate in fates)


if __name__ == "__main__":
    main()
