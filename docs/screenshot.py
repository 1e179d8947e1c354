"""Makes viewer.png and report.png. It needs no display, only a Vulkan driver and chromium.

mealscope demo --no-view --rrd --out SESSION
python docs/screenshot.py SESSION docs --at 31.4
"""

import io
import shutil
import socket
import time
from pathlib import Path

import click
import rerun as rr
from mealscope.viz.viewer.blueprint import TIMELINE
from mealscope.viz.viewer.window import launch
from PIL import Image
from playwright.sync_api import sync_playwright

SETTLE_S = 8  # a software renderer is slow to start and to load
TITLE_BAR_PX = 36  # Rerun's own, which tells of the machine and not of the meal


def of_viewer(session: Path, time_s: float) -> Image.Image:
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
        picture = Image.open(io.BytesIO(viewer.take_screenshot()))
        for view in viewer.get_state().views:
            for report in view.reports:
                print(f"{view.name}: {report.summary}")
    finally:
        viewer.run_command("ui.quit")
    return picture.crop((0, TITLE_BAR_PX, *picture.size))


def of_report(session: Path) -> Image.Image:
    """Down to the cumulative intake."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 1050})
        page.goto((session / "report.html").resolve().as_uri())
        page.wait_for_timeout(1000 * SETTLE_S)
        return Image.open(io.BytesIO(page.screenshot()))


@click.command(help=__doc__)
@click.argument("session", type=Path)
@click.argument("folder", type=Path)
@click.option("--at", "time_s", type=float, required=True, help="The meal's time, in seconds.")
def main(session: Path, folder: Path, time_s: float) -> None:
    pictures = {"viewer.png": of_viewer(session, time_s), "report.png": of_report(session)}
    for name, picture in pictures.items():
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
        small.save(folder / name, optimize=True)


if __name__ == "__main__":
    main()
