"""How long a study takes to summarise finished sessions, and one session to get its report.

python benchmarks/study.py [SESSIONS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from mealscope.app.session import EVENTS, About, start_session
from mealscope.intake.events import Account, Ended, Served, Transfer, Volume
from mealscope.intake.log import LogWriter

FOODS, BITES = 4, 60  # a lunch


def write_session(folder, rng):
    folder.mkdir()
    start_session(folder, About(simulated=True))
    events = [Served(0.0, n + 1, 1, (0, 0, 0), Volume.around(250, 8)) for n in range(FOODS)]
    times_s = np.cumsum(rng.gamma(3, np.linspace(2, 6, BITES))).tolist()
    for n, time_s in enumerate(times_s):
        food_id, volume = int(rng.integers(FOODS)) + 1, Volume.around(float(rng.gamma(6, 1.4)), 0.5)
        events.append(Transfer(time_s, n, food_id, 1, Account.DISH, Account.EATEN, volume, True))
    with LogWriter(folder / EVENTS) as log:
        log.append([*events, Ended(times_s[-1] + 10, 20_000, 20_000)])


def timed(label, *words):
    command = [
        sys.executable,
        "-c",
        "from mealscope.app.cli.main import main; main()",
        *map(str, words),
    ]
    start_s, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{label}: {time.perf_counter() - start_s:.1f} s, {cpu_s:.1f} s of CPU")


def main(count=1000):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as temporary:
        folder, lines = Path(temporary), ["participant,condition,recording,eaten_g"]
        for n in range(count):
            write_session(folder / f"meal{n}", rng)
            lines.append(f"P{n // 3},c{n % 3},meal{n},{rng.uniform(400, 500):.0f}")
        (folder / "manifest.csv").write_text("\n".join(lines))
        timed("Tables and report of one session", "report", folder / "meal0")
        timed(f"Study of {count} weighed sessions", "study", folder / "manifest.csv")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
