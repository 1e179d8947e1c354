"""`mealscope measure`."""

from pathlib import Path
from typing import Any

import click

from ..options import PATH, analysis_options, read_settings
from ..stills import announce_tray, capture_options, read_capture_options


@click.command()
@click.argument("sources", type=PATH, nargs=-1, required=True, metavar="SOURCE...")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@capture_options
@analysis_options
def measure(sources: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Measure the food in one helping.

    Give a photo from above and one from the side or, better, five or more photos or a video from
    all round. These need --plate-mm, --coin-mm or --card.

    Or give depth: a recording, a RealSense Viewer snapshot, or a colour picture and a 16-bit PNG
    aligned to it.

    Look at overlay.jpg, then read foods.csv or report.html.
    """
    from ...results.analysis import analyse
    from ...trays import api

    session = api.measure(sources, out, read_settings(options), **read_capture_options(options))
    figures = analyse(session).summary.figures
    if not figures["foods"] and not session.ledger.dishes:
        click.echo(
            "No dish or food was seen. With depth, it must be on a table within 1.3 m. "
            "If it is, check --depth-scale and --focal-px."
        )
    announce_tray(figures, out)
