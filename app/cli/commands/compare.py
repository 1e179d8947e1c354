"""`mealscope compare`."""

from pathlib import Path
from typing import Any

import click

from ....files.errors import InputError
from ..options import PATH, analysis_options, read_settings
from ..stills import announce_tray, capture_options, read_capture_options


@click.command()
@click.argument("captures", type=PATH, nargs=-1, required=True, metavar="[BEFORE] AFTER")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@click.option(
    "--served",
    multiple=True,
    metavar="FOOD",
    help="In place of BEFORE: the menu's standard portion of this food. Repeat it.",
)
@click.option("--before-depth", type=PATH, metavar="PNG", help="Depth that is aligned to BEFORE.")
@click.option("--after-depth", type=PATH, metavar="PNG", help="Depth that is aligned to AFTER.")
@capture_options
@analysis_options
def compare(captures: tuple[Path, ...], out: Path, served: tuple[str, ...], **options: Any) -> None:
    """Say what was eaten from a tray, by its pictures before and after.

    Each is a photo, a picture from `mealscope snap`, a recording, a RealSense Viewer snapshot, or
    a folder that `mealscope measure` wrote.
    """
    if len(captures) != (1 if served else 2) or (served and options["before_depth"]):
        raise InputError(
            "Give BEFORE and AFTER, with any depth as --before-depth and --after-depth. "
            "Or give AFTER alone, with --menu and --served."
        )
    from ...results.analysis import analyse
    from ...trays import api

    before = None if served else [captures[0], *filter(None, [options["before_depth"]])]
    after = [captures[-1], *filter(None, [options["after_depth"]])]
    names = [name.strip() for each in served for name in each.split(";") if name.strip()]
    session = api.compare(
        before, after, out, read_settings(options), served=names, **read_capture_options(options)
    )
    announce_tray(analyse(session).summary.figures, out)
