"""`mealscope view`."""

import shlex
from pathlib import Path

import click

from ..options import PATH


@click.command()
@click.argument("session", type=PATH)
def view(session: Path) -> None:
    """Watch a measured meal again, in the viewer."""
    from ....files.errors import InputError
    from ....viz.viewer.window import has_display, launch
    from ...session import VIEW

    if not session.exists():
        raise InputError(f"There is no {session}. Give a session's folder.")
    rrd = (session / VIEW if session.is_dir() else session).resolve()
    if rrd.suffix != ".rrd" or not rrd.is_file():
        raise InputError(f"{session} has no saved view. Replay its recording with --rrd.")
    if not has_display():
        raise InputError("There is no display. Copy the session to a computer that has one.")
    viewer = launch([str(rrd)])
    try:
        failed = viewer.wait()
    except KeyboardInterrupt:
        return
    if failed:
        raise InputError(f"The viewer failed. To see why, run: rerun {shlex.quote(str(rrd))}")
