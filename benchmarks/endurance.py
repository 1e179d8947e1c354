"""A simulated hour beside five minutes: time a frame, memory, and intake that never happened.

    python benchmarks/endurance.py

Each runs in a fresh process, through the runner that replay and live use. Rendering is not counted
in a frame's time. The table is Markdown.
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
from mealscope import Settings
from mealscope.app.runner import Outputs, Runner
from mealscope.app.session import About
from mealscope.sim.meal import simulate

START_S = 10.0  # left out of the timing: loading kernels would flatter the longer meal


def endure(minutes, seed, size, fps, rrd):
    meal = simulate("endless", seed, size, fps, duration_s=minutes * 60)
    frame_ms, rendering_s, cpu_s = [], 0.0, 0.0
    with (
        tempfile.TemporaryDirectory() as out,
        Runner(Path(out), Settings(), About(), Outputs(rrd=rrd, quiet=True)) as runner,
    ):
        for index in range(len(meal)):
            if not frame_ms:
                rendering_s, cpu_s = 0.0, time.process_time()
            before_s = time.thread_time()
            frame = meal.frame(index / fps)
            rendering_s += time.thread_time() - before_s
            start_s = time.perf_counter()
            runner.step(frame)
            if frame.time_s >= START_S:
                frame_ms.append((time.perf_counter() - start_s) * 1e3)
        cpu_s = time.process_time() - cpu_s - rendering_s
    ledger, truth = runner.ledger, meal.truth
    bites_s = np.array([bite.start_s for bite in truth.bites])
    invented = [each for each in ledger.eaten if not (abs(bites_s - each.time_s) < 3).any()]
    return {
        "ms a frame": np.mean(frame_ms),
        "ms a frame, 99th percentile": np.percentile(frame_ms, 99),
        "CPU ms a frame, all threads": cpu_s * 1e3 / len(frame_ms),
        "Peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "Keyframes": len(runner.tracker.slam.keyframes),
        "Bites": len(ledger.bites),
        "Bites, truth": len(truth.bites),
        "Eaten, mL": sum(each.volume.ml for each in ledger.eaten),
        "Eaten, truth, mL": truth.eaten_ml,
        "Eaten over 3 s from any true bite, mL": sum(each.volume.ml for each in invented),
        "Unexplained, mL": sum(ledger.balance(each).unexplained.ml for each in ledger.foods),
    }


@click.command(help=__doc__)
@click.option("--minutes", nargs=2, type=float, default=(5, 60), show_default=True)
@click.option("--size", nargs=2, type=int, default=(320, 240), show_default=True)
@click.option("--fps", default=6.0, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--rrd", is_flag=True, help="With the viewer's logging on.")
def main(minutes, size, fps, seed, rrd):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        short, long = (pool.submit(endure, each, seed, size, fps, rrd).result() for each in minutes)
    print(f"Rendered at {size[0]}x{size[1]} and {fps:g} frames a second, seed {seed}.\n")
    print(f"| | {minutes[0]:g} minutes | {minutes[1]:g} minutes | Ratio |\n|---|--:|--:|--:|")
    for name in short:
        ratio = f"{long[name] / short[name]:.2f}" if short[name] else ""
        print(f"| {name} | {short[name]:.4g} | {long[name]:.4g} | {ratio} |")


if __name__ == "__main__":
    main()
