"""Feed recordings through the RealSense SDK at 30 frames a second, as a camera would.

python benchmarks/live.py RECORDING [RECORDING ...] [--seconds S] [--out DIR]

Each runs at its own size, with the recorder and the viewer's logging on. A slower recording keeps
its pace, and repeats frames. The feeder decodes on the same cores, which a camera would not need.
"""

import argparse
import math
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from mealscope.app.live.meal import RECORDING, watch_camera
from mealscope.app.runner import Outputs, Runner, run
from mealscope.app.session import About
from mealscope.app.settings import Settings
from mealscope.intake.events import Transfer
from mealscope.sim.software_camera import D435, SoftwareCamera
from mealscope.stream.calibration import Calibration, Lens, rigid
from mealscope.stream.realsense.camera import Camera
from mealscope.stream.recording import open_recording

FPS = 30
# Too little to move a pixel, but colour is then looked up at a real camera's full cost.
COLOUR_FROM_DEPTH = rigid(np.eye(3), np.array([1e-7, 0, 0]))


class TimedRunner(Runner):
    def __init__(self, out):
        super().__init__(out, Settings(), About(), Outputs(rrd=True, quiet=True), live=True)
        self.steps_s, self.announced_s = [], {}

    def step(self, frame):
        started_s = time.perf_counter()
        update = super().step(frame)
        self.steps_s.append(time.perf_counter() - started_s)
        for event in update.events:
            if isinstance(event, Transfer) and event.bite:
                self.announced_s.setdefault(event.id, time.perf_counter())
        return update


class Feeder(threading.Thread):
    def __init__(self, recording, device, seconds, stop):
        super().__init__(daemon=True)
        self.recording, self.device, self.seconds, self.stop = recording, device, seconds, stop
        self.sent, self.started_s, self.cpu_s = 0, 0.0, 0.0

    def run(self):
        frames = iter(self.recording)
        shown = next(frames)
        while not self.device.streaming:
            time.sleep(0.05)
        time.sleep(0.5)
        self.started_s, cpu_s = time.perf_counter(), time.process_time()
        for following in frames:
            while (tick_s := self.sent / FPS) < min(following.time_s - 0.5 / FPS, self.seconds):
                time.sleep(max(self.started_s + tick_s - time.perf_counter(), 0))
                self.device.send(shown, 1000 + tick_s)
                self.sent += 1
            if following.time_s > self.seconds:
                break
            shown = following
        self.cpu_s = time.process_time() - cpu_s
        time.sleep(0.3)
        self.stop.set()


def measure(path, out, seconds):
    recording = open_recording(path)
    lens = Lens(recording.calibration.depth.pinhole)
    calibration = Calibration(lens, lens, recording.calibration.depth_unit_m)
    device = SoftwareCamera(replace(calibration, colour_from_depth=COLOUR_FROM_DEPTH), FPS)
    with TimedRunner(out / "live") as runner:
        feeder = Feeder(recording, device, seconds, runner.stop)
        feeder.start()
        watch_camera(Camera(D435.serial, device.context), runner)
    saved = open_recording(out / "live")
    live = runner.session.ledger.bites
    again = run(saved, out / "replay", outputs=Outputs(quiet=True)).ledger.bites

    minutes = feeder.sent / FPS / 60
    steps_ms = np.percentile(runner.steps_s, [50, 99, 100]) * 1000
    delays_s = [runner.announced_s.get(b.id, math.inf) - feeder.started_s - b.time_s for b in live]
    live_ml, again_ml = (sum(bite.volume.ml for bite in bites) for bites in (live, again))
    change = again_ml / (live_ml or math.nan) - 1
    same = len(live) == len(again) and all(
        abs(a.time_s - b.time_s) < 0.5 for a, b in zip(live, again, strict=True)
    )
    print(f"{path}: {lens.pinhole.width}x{lens.pinhole.height}, {minutes * 60:.0f} s")
    for name, value in {
        "frames sent, recorded, skipped": f"{feeder.sent}, {len(saved)}, {runner.skipped_frames}",
        "MB a minute": f"{(out / 'live' / RECORDING).stat().st_size / 1e6 / minutes:.0f}",
        "ms a step: median, 99%, most": ", ".join(f"{each:.1f}" for each in steps_ms),
        "cores in use, feeder included": f"{feeder.cpu_s / 60 / minutes:.2f}",
        "s from leaving the dish to announced": " ".join(f"{each:.1f}" for each in delays_s),
        "bites: live, replay": f"{len(live)}, {len(again)} ({'the same' if same else 'DIFFERENT'})",
        "mL: live, replay": f"{live_ml:.1f}, {again_ml:.1f} ({change:+.1%})",
    }.items():
        print(f"  {name:38}{value}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop each early")
    parser.add_argument("--out", type=Path, help="keep the sessions, in N/live and N/replay")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for number, each in enumerate(args.recordings, 1):
            measure(each, (args.out or Path(scratch)) / str(number), args.seconds)
