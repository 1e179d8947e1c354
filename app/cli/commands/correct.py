"""`mealscope correct`."""

from pathlib import Path

import click

from ..options import PATH
from .report import announce


@click.command()
@click.argument("session", type=PATH)
@click.argument("corrections", type=PATH)
@click.option("--replace", is_flag=True, help="Even if it was applied before, or drops later ones.")
def correct(session: Path, corrections: Path, replace: bool) -> None:
    """Apply the corrections saved from a session's report.

    They are kept beside the event log, which never changes.
    """
    from ...results.revision import correct_session

    announce(correct_session(session, corrections, replace), session)
