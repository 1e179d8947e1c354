"""`mealscope review`."""

import getpass
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from ..options import PATH


@click.command()
@click.argument("source", type=PATH, metavar="SESSION|STUDY")
@click.option("--blind", is_flag=True, help="Hide the participant and the condition.")
@click.option("--by", metavar="NAME", help="Who is reviewing.  [default: your login]")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def review(source: Path, blind: bool, by: str | None, port: int, no_browser: bool) -> None:
    """Check and correct bites in the browser.

    Each correction is saved at once, and the tables follow. Only this computer can open the page.
    """
    from ...review.server import serving

    if by is None:
        with suppress(OSError, KeyError):  # a container's user may have no name
            by = getpass.getuser()
    with serving(source, (by or "")[:200], blind, port) as (server, address):
        click.echo(f"Review at {address}\nPress Ctrl-C when you are done.")
        if not no_browser:  # some browsers return only once they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
