"""The whole of `mealscope replay --no-view`, beside Open3D's odometry on the same frames.

    python benchmarks/speed.py RECORDING...

Replay is timed from outside, start-up and report included, and so is `measure` on one frame of the
recording. Open3D is timed on a sample of pairs of frames that are already decoded, and scaled to
all. Each runs in a fresh process. Use an idle machine, or else go by the CPU seconds.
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
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

import click

SAMPLED_PAIRS = 60


def command(*words):
    """Seconds, CPU seconds, and peak memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        words = [Path(sys.executable).with_name("mealscope"), *map(str, words), "--out", out]
        start_s = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(words, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit(f"This failed: {words}")
        cpu_s = usage.ru_utime + usage.ru_stime
        return time.perf_counter() - start_s, cpu_s, usage.ru_maxrss / 1024


def typical(repeats, *words):
    """The medians of both times, and the most memory."""
    command(*words)  # fills the caches: numba's, the model's and the disk's
    seconds, cpu_s, mb = zip(*(command(*words) for _ in range(repeats)), strict=True)
    return statistics.median(seconds), statistics.median(cpu_s), max(mb)


def timed(work):
    start_s, cpu_s = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - start_s, time.process_time() - cpu_s


def decode(recording):
    from mealscope import open_recording

    frames = open_recording(recording)
    return timed(lambda: sum(1 for _ in frames))


def save_still(recording, folder):
    """The words that measure the recording's first frame."""
    import cv2
    from mealscope import open_recording

    frame, paths = next(iter(open_recording(recording))), [folder / "rgb.png", folder / "depth.png"]
    cv2.imwrite(paths[0], frame.colour[..., ::-1])
    cv2.imwrite(paths[1], (frame.depth_m * 1000).round().astype("uint16"))
    return "measure", *paths, "--focal-px", frame.pinhole.fx, "--depth-scale", 1000


def open3d_odometry(recording, frames, method):
    """Seconds and CPU seconds for so many frames: frame to frame, with Open3D's defaults."""
    import open3d as o3d
    from mealscope import open_recording

    geometry, odometry = o3d.t.geometry, o3d.t.pipelines.odometry
    every = max(frames // SAMPLED_PAIRS, 1)
    pairs = list(islice(pairwise(open_recording(recording)), 0, None, every))
    lens = o3d.core.Tensor(pairs[0][0].pinhole.matrix)
    images = [
        [
            geometry.RGBDImage(*(geometry.Image(o3d.core.Tensor(x)) for x in (f.colour, f.depth_m)))
            for f in pair
        ]
        for pair in pairs
    ]

    def align(previous, current):
        with suppress(RuntimeError):  # a singular system
            odometry.rgbd_odometry_multi_scale(
                current, previous, lens, depth_scale=1.0, method=getattr(odometry.Method, method)
            )

    align(*images[0])
    _, *seconds = timed(lambda: [align(*pair) for pair in images])
    return [each * frames / len(images) for each in seconds]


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
@click.option("--hybrid", is_flag=True, help="Time Open3D's hybrid odometry too.")
@click.option("--stages", "by_stage", is_flag=True, help="Time each stage too.")
def main(recordings, repeats, hybrid, by_stage):
    for recording in recordings:
        *replay, replay_mb = typical(repeats, "replay", recording, "--no-view")
        frames, *decoding = fresh(decode, recording)
        rows = {"Decoding alone": decoding, "mealscope replay --no-view": replay}
        for method in ["PointToPlane", "Hybrid"] if hybrid else ["PointToPlane"]:
            rows[f"Open3D {method}"] = fresh(open3d_odometry, recording, frames, method)
        with tempfile.TemporaryDirectory() as folder:
            still = typical(repeats, *fresh(save_still, recording, Path(folder)))

        print(f"\n{recording}: {frames} frames, {os.cpu_count()} cores, {replay_mb:.0f} MB.")
        print("A still takes {:.1f} s, {:.1f} CPU s and {:.0f} MB.\n".format(*still))
        print("| | s | Frames a second | Against replay | CPU s | Against replay |")
        print("|---|--:|--:|--:|--:|--:|")
        for name, (seconds, cpu_s) in rows.items():
            print(
                f"| {name} | {seconds:.1f} | {frames / seconds:.0f} | {seconds / replay[0]:.2f}",
                end=" ",
            )
            print(f"| {cpu_s:.1f} | {cpu_s / replay[1]:.2f} |")
        if not by_stage:
            continue
        spent, slow_s = fresh(stages, recording)
        print("\n| Stage, on the main thread | s | ms a frame |\n|---|--:|--:|")
        for stage, seconds in spent.items():
            print(f"| {stage} | {seconds:.2f} | {seconds / frames * 1e3:.2f} |")
        print(f"\n99% of frames take under {slow_s * 1e3:.1f} ms, once decoded.")


if __name__ == "__main__":
    main()
