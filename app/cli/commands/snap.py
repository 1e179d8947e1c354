"""`mealscope snap`."""

import sys
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

import click

from ....files.errors import InputError
from ..options import PATH


@click.command()
@click.argument("manifest", type=PATH)
@click.option("--before/--after", default=None, help="The trays are going out, or coming back.")
@click.option("--meal", required=True, help="Such as lunch.")
@click.option("--day", type=click.DateTime(["%Y-%m-%d"]), help="[default: today]")
@click.option("--serial", help="Which camera, if there are several.")
def snap(
    manifest: Path, before: bool | None, meal: str, day: datetime | None, serial: str | None
) -> None:
    """Photograph trays with a RealSense, and list them for `mealscope study`.

    Put a tray under the camera, type or scan the patient's code, and press Enter. Ctrl-C finishes.
    MANIFEST is a CSV file, new or not. The pictures go in a folder beside it.
    """
    if before is None:
        raise InputError("Say whether the trays are going out or coming back: --before or --after.")
    from ....stream.realsense.devices import list_devices
    from ...trays.register import Register

    register = Register(manifest)
    list_devices()  # with no camera, say so before anything slow is loaded

    from ....stream.realsense.camera import Camera
    from ...trays.snap import Round, snap_trays

    job = Round("before" if before else "after", meal, str(day.date() if day else date.today()))
    with suppress(KeyboardInterrupt):
        snap_trays(Camera(serial), register, job, sys.stdin, click.echo)
    click.echo(f"When the trays are back: mealscope study {manifest} --menu MENU")
