"""Makes viewer.png from a session's saved view. It needs no display, only a Vulkan driver.

mealscope demo --no-view --rrd --out SESSION
python docs/screenshot.py SESSION docs/viewer.png --at 31.4
"""

import io
import socket
import time
from pathlib import Path

import click
import rerun as rr
from mealscope.viz.viewer.blueprint import TIMELINE
from mealscope.viz.viewer.window import launch
from PIL import Image

SETTLE_S = 8  # a software renderer is slow to start and to load


@click.command(help=__doc__)
@click.argument("session", type=Path)
@click.argument("png", type=Path)
@click.option("--at", "time_s", type=float, required=True, help="The meal's time, in seconds.")
def main(session: Path, png: Path, time_s: float) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = launch(["--headless", "--window-size", "1600x900", "-"], port)
    assert process.stdin
    process.stdin.write((session / "view.rrd").read_bytes())
    process.stdin.close()
    time.sleep(SETTLE_S)
    viewer = rr.Viewer.connect(f"rerun+http://127.0.0.1:{port}/relay")
    try:
        viewer.set_time(TIMELINE, duration=time_s, play_state="paused")
        time.sleep(SETTLE_S)
        picture = Image.open(io.BytesIO(viewer.take_screenshot())).convert("RGB")
        for view in viewer.get_state().views:
            for report in view.reports:
                print(f"{view.name}: {report.summary}")
    finally:
        viewer.run_command("ui.quit")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(png, optimize=True)


if __name__ == "__main__":
    main()
