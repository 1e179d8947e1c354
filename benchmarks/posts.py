"""Time and memory of `mealscope foods posts` on made-up posts without photos, all over the world.

python benchmarks/posts.py [POSTS [OUT]]
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from mealscope.foods.posts.countries import countries
from mealscope.foods.vocabulary import common_foods

TAGS_A_POST, RARE_TAGS = 16, 400_000  # real food posts have about 16
BATCH = 10_000


def write_posts(path, count):
    """Tags follow Zipf's law. One is an emoji, which makes Python's text four times as large."""
    rng = np.random.default_rng(0)
    foods = [form.replace(" ", "") for form, _ in common_foods()]
    tags = np.array([f"foodtag{n}" for n in range(RARE_TAGS)], object)
    tags[5 : 5 + 3 * len(foods) : 3], tags[100] = rng.permutation(foods), "yum😋"
    centres = np.array([country.centre_deg[::-1] for country in countries()])
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["user", "date", "lat", "lng", "likes", "tags"])
        for start in range(0, count, BATCH):
            size = min(BATCH, count - start)
            drawn = tags[(RARE_TAGS ** rng.random((size, TAGS_A_POST))).astype(int) - 1]
            places = rng.choice(centres, size) + rng.normal(0, 0.5, (size, 2))
            users, likes = rng.integers(count // 4, size=size), rng.geometric(0.02, size)
            table.writerows(
                [f"user{user}", "2016-02-17 12:01", *place, liked, ", ".join(own)]
                for user, place, liked, own in zip(
                    users, places.round(7).tolist(), likes, drawn, strict=True
                )
            )


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 800_000
    with tempfile.TemporaryDirectory() as folder:
        write_posts(table := Path(folder, "posts.csv"), count)
        out = sys.argv[2] if sys.argv[2:] else Path(folder, "out")
        start_s = time.perf_counter()
        child = subprocess.Popen(["mealscope", "foods", "posts", table, "--out", out])
        _, status, used = os.wait4(child.pid, 0)
        peak_gb = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        print(
            f"{count:,} posts, {table.stat().st_size / 1e6:.0f} MB: "
            f"{time.perf_counter() - start_s:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU, "
            f"{peak_gb:.2f} GB at the peak"
        )
        sys.exit(status and "The command failed.")
