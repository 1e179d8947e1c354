"""The whole of `mealscope replay --no-view`, beside Open3D's odometry on the same frames.

    python benchmarks/speed.py RECORDING...

Replay is timed from outside, start-up and report included. Open3D is timed from its first frame to
its last, reading from the same decoder. Each runs in a fresh process. Use an idle machine.
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click


def replay(recording):
    """Seconds, and peak memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("mealscope"), "replay", recording, "--no-view"]
        start_s = time.perf_counter()
        process = subprocess.Popen([*command, "--out", out], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The replay of {recording} failed.")
        return time.perf_counter() - start_s, usage.ru_maxrss / 1024


def decode(recording):
    from mealscope import open_recording

    start_s = time.perf_counter()
    frames = sum(1 for _ in open_recording(recording))
    return frames, time.perf_counter() - start_s


def open3d_odometry(recording, method):
    """Frame to frame, with Open3D's defaults."""
    import open3d as o3d
    from mealscope import open_recording

    geometry, odometry = o3d.t.geometry, o3d.t.pipelines.odometry
    start_s, previous, failures = time.perf_counter(), None, 0
    for frame in open_recording(recording):
        layers = (geometry.Image(o3d.core.Tensor(each)) for each in (frame.colour, frame.depth_m))
        current = geometry.RGBDImage(*layers)
        if previous is not None:
            try:
                odometry.rgbd_odometry_multi_scale(
                    current,
                    previous,
                    o3d.core.Tensor(frame.pinhole.matrix),
                    depth_scale=1.0,
                    method=getattr(odometry.Method, method),
                )
            except RuntimeError:  # a singular system
                failures += 1
        previous = current
    return time.perf_counter() - start_s, failures


def stages(recording):
    """Seconds of the main thread in each stage, and the 99th percentile of a frame's time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
    spent, last_s = Counter(), time.perf_counter()

    def lap(stage):
        nonlocal last_s
        before_s, last_s = last_s, time.perf_counter()
        spent[stage] += last_s - before_s
        return last_s

    def watch(owner, name, stage, caller):
        function = getattr(owner, name)

        def watched(*arguments):
            lap(caller)
            result = function(*arguments)
            lap(stage)
            return result

        setattr(owner, name, watched)

    from mealscope import Settings, open_recording
    from mealscope.app.runner import Outputs, Runner
    from mealscope.app.session import About

    frames, frame_s = open_recording(recording), []
    output, books = "log, pictures and terminal", "ledger, and waiting for completion"
    with (
        tempfile.TemporaryDirectory() as out,
        Runner(Path(out), Settings(), About(), Outputs(quiet=True)) as runner,
    ):
        lap("imports and set-up")
        watch(runner.tracker, "step", books, output)
        watch(runner.tracker.slam, "locate", "SLAM", books)
        watch(runner.tracker.table, "observe", "dishes and their maps", books)
        for frame in frames:
            start_s = lap("waiting for the decoder")
            runner.step(frame)
            frame_s.append(lap(output) - start_s)
    lap("last changes, tables and report")
    return spent, statistics.quantiles(frame_s, n=100, method="inclusive")[-1]


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@click.command(help=__doc__)
@click.argument("recordings", nargs=-1, required=True)
@click.option(
    "--repeats", default=3, show_default=True, help="Replays, of which the median counts."
)
@click.option("--hybrid/--no-hybrid", default=True, help="Time Open3D's hybrid odometry too.")
def main(recordings, repeats, hybrid):
    for recording in recordings:
        replay(recording)  # fills numba's cache and the disk's
        runs = [replay(recording) for _ in range(repeats)]
        replay_s = statistics.median(seconds for seconds, _ in runs)
        frames, decode_s = fresh(decode, recording)
        rows = {"Decoding alone": decode_s, "mealscope replay --no-view": replay_s}
        for method in ["PointToPlane", "Hybrid"] if hybrid else ["PointToPlane"]:
            seconds, failures = fresh(open3d_odometry, recording, method)
            rows[f"Open3D {method}" + (f" ({failures} failed)" if failures else "")] = seconds

        print(f"\n{recording}: {frames} frames, {os.cpu_count()} cores")
        print(f"Replays took {', '.join(f'{seconds:.1f}' for seconds, _ in runs)} s", end=", ")
        print(f"in at most {max(mb for _, mb in runs):.0f} MB.\n")
        print("| | s | Frames a second | Time, against replay |\n|---|--:|--:|--:|")
        for name, seconds in rows.items():
            print(f"| {name} | {seconds:.1f} | {frames / seconds:.0f} | {seconds / replay_s:.2f} |")
        spent, slow_s = fresh(stages, recording)
        print("\n| Stage, on the main thread | s | ms a frame |\n|---|--:|--:|")
        for stage, seconds in spent.items():
            print(f"| {stage} | {seconds:.2f} | {seconds / frames * 1e3:.2f} |")
        print(f"\n99% of frames take under {slow_s * 1e3:.1f} ms, once decoded.")


if __name__ == "__main__":
    main()
