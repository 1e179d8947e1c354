"""A simulated hour beside six minutes: time a frame, memory, and intake that never happened.

    python benchmarks/endurance.py

Two minutes of eating are rendered once, and then replayed over and over on a clock that runs on, so
the plate is refilled at each cut. Each length runs in a fresh process, through the decoder and the
runner that replay uses. The table is Markdown.
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from mealscope import Settings, open_recording
from mealscope.app.runner import Outputs, Runner
from mealscope.app.session import About
from mealscope.sim.meal import simulate
from mealscope.stream.tum import write_tum

START_S = 10.0  # left out of the timing: finding the dish would flatter the longer meal
LAP_S = 120.0


def laps_of(recording, laps):
    for lap in range(laps):
        for frame in recording:
            later_s = lap * LAP_S
            yield replace(frame, time_s=frame.time_s + later_s, stamp_s=frame.stamp_s + later_s)


def endure(folder, minutes, lap_bites_s, lap_ml, rrd):
    laps, frame_ms, main_ms, cpu_s = max(round(minutes * 60 / LAP_S), 1), [], [], 0.0
    with (
        tempfile.TemporaryDirectory() as out,
        Runner(Path(out), Settings(), About(), Outputs(rrd=rrd, quiet=True)) as runner,
    ):
        runner.warm_up()
        for frame in laps_of(open_recording(folder), laps):
            cpu_s = cpu_s if frame_ms else time.process_time()
            start_s, main_s = time.perf_counter(), time.thread_time()
            runner.step(frame)
            if frame.time_s >= START_S:
                frame_ms.append((time.perf_counter() - start_s) * 1e3)
                main_ms.append((time.thread_time() - main_s) * 1e3)
        cpu_s = time.process_time() - cpu_s
    ledger, bites_s = runner.ledger, np.add.outer(np.arange(laps) * LAP_S, lap_bites_s)
    invented = [each for each in ledger.eaten if not (abs(bites_s - each.time_s) < 3).any()]
    return {
        "ms a frame": np.mean(frame_ms),
        "ms a frame, 99th percentile": np.percentile(frame_ms, 99),
        "CPU ms a frame, main thread": np.mean(main_ms),
        "CPU ms a frame, all threads": cpu_s * 1e3 / len(frame_ms),
        "Peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "Keyframes": len(runner.tracker.slam.keyframes),
        "Bites": len(ledger.bites),
        "Bites, truth": bites_s.size,
        "Eaten, mL": sum(each.volume.ml for each in ledger.eaten),
        "Eaten, truth, mL": laps * lap_ml,
        "Eaten over 3 s from any true bite, mL": sum(each.volume.ml for each in invented),
    }


@click.command(help=__doc__)
@click.option("--minutes", nargs=2, type=float, default=(6, 60), show_default=True)
@click.option("--size", nargs=2, type=int, default=(640, 480), show_default=True)
@click.option("--fps", default=6.0, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--rrd", is_flag=True, help="With the viewer's logging on.")
def main(minutes, size, fps, seed, rrd):
    spawn = multiprocessing.get_context("spawn")
    meal = simulate("endless", seed, size, fps, duration_s=LAP_S)
    truth = [bite.start_s for bite in meal.truth.bites], meal.truth.eaten_ml
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        write_tum(meal.frames(), Path(folder), depth_scale=1000)
        short, long = (pool.submit(endure, folder, each, *truth, rrd).result() for each in minutes)
    print(f"Rendered at {size[0]}x{size[1]} and {fps:g} frames a second, seed {seed}.\n")
    print(f"| | {minutes[0]:g} minutes | {minutes[1]:g} minutes | Ratio |\n|---|--:|--:|--:|")
    for name in short:
        ratio = f"{long[name] / short[name]:.2f}" if short[name] else ""
        print(f"| {name} | {short[name]:.4g} | {long[name]:.4g} | {ratio} |")


if __name__ == "__main__":
    main()
