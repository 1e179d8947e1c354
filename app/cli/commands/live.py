"""`mealscope live`."""

import math
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ....files.errors import InputError
from ..options import PATH, meal_options, read_options


@click.command()
@click.option(
    "--out", type=PATH, metavar="DIR", help="A new folder.  [default: recordings/DATE-TIME]"
)
@click.option("--serial", help="Which camera, if there are several.")
@click.option("--webcam", type=click.IntRange(0), metavar="N", help="Use a webcam: 0 is the first.")
@click.option("--check", is_flag=True, help="Only check the set-up and warm up. Nothing is kept.")
@click.option("--no-record", is_flag=True, help="Keep the results, but no recording.")
@click.option("--seconds", type=click.FloatRange(1), metavar="S", help="Finish after this long.")
@meal_options
def live(
    out: Path | None,
    serial: str | None,
    webcam: int | None,
    check: bool,
    no_record: bool,
    seconds: float | None,
    **options: Any,
) -> None:
    """Measure and record a meal with a camera. Ctrl-C finishes.

    A webcam is not recorded, and gives volumes only with --plate-mm, --coin-mm, --card or a
    scanned dish.
    """
    out = out or Path("recordings", datetime.now().strftime("%Y-%m-%d-%H%M%S"))
    if webcam is not None:
        _with_webcam(webcam, out, check, seconds or math.inf, options)
        return

    from ....stream.realsense.devices import list_devices

    list_devices()  # with no camera, say so before anything slow is loaded

    from ....stream.realsense.camera import Camera
    from ...live.meal import check_setup, watch_camera
    from ...runner import Runner

    camera = Camera(serial)
    settings, about, outputs = read_options(str(camera), options)
    if check:
        with tempfile.TemporaryDirectory(prefix="mealscope-") as scratch:
            runner = Runner(Path(scratch), settings, about, outputs, live=True)
            check_setup(camera, runner, seconds or math.inf)
        return
    with Runner(out, settings, about, outputs, live=True, recording=not no_record) as runner:
        watch_camera(camera, runner, not no_record, seconds or math.inf)


def _with_webcam(
    number: int, out: Path, check: bool, seconds: float, options: dict[str, Any]
) -> None:
    from ....stream.webcam import Webcam

    if check:
        raise InputError("--check is for a depth camera. Try a webcam with --seconds 10.")
    webcam = Webcam(number)

    from ...live.meal import watch_webcam
    from ...runner import Runner

    with Runner(out, *read_options(str(webcam), options), live=True) as runner:
        watch_webcam(webcam, runner, seconds)
