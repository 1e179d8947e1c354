"""The `mealscope` command."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from . import commands
from .failures import explain

USES = {  # for --help. A command may serve more than one
    "A camera at a table": {
        "demo": "Measure a simulated meal, and compare it with its truth.",
        "cameras": "List the cameras that are plugged in.",
        "live": "Measure a meal with a RealSense or a webcam.",
        "replay": "Measure the meal in a recording.",
        "review": "Check and correct bites in the browser.",
        "view": "Watch a measured meal again, in the viewer.",
    },
    "A phone": {
        "measure": "Measure one helping, from photos, a video or LiDAR.",
        "replay": "Measure the meal in a video or a LiDAR export.",
    },
    "Trays": {
        "compare": "Say what was eaten, from pictures before and after.",
        "snap": "Photograph a ward's trays with a RealSense.",
    },
    "A study": {
        "study": "Measure every meal of a study, and write tidy tables.",
        "validate": "Compare meals with a coder's events and a scale's weights.",
        "report": "Add weights or chews to a meal, or read a table of bites.",
        "correct": "Apply the corrections saved from a report.",
        "export": "Write a meal's bites for BORIS, ELAN or bitemodelr.",
    },
    "Reference and training": {
        "foods": "Name foods, draft a menu, learn new foods, survey posts.",
        "dishes": "Scan empty dishes, to measure soup and full bowls better.",
        "rig": "Check your camera and table against a known volume.",
        "convert": "Make a small, private copy of a recording.",
        "outlines": "Retrain the model that outlines foods and dishes.",
        "train": "Retrain the network that guesses a food's hidden side.",
    },
}


class Commands(click.Group):
    """Each module in `commands` holds the command of the same name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for use, lines in USES.items():
            with formatter.section(use):
                formatter.write_dl([(name.ljust(8), line) for name, line in lines.items()])


@click.group(cls=Commands)
@click.version_option(package_name="mealscope")
def cli() -> None:
    """Measure a meal, bite by bite, with a RealSense depth camera or a phone.

    Try `mealscope demo` first. A meal's folder of results is called a SESSION.
    """


def main() -> None:
    # Our matrices are small, and the second core is the decoder's: spinning BLAS threads take it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("RUST_LOG", "off")  # Rerun's; we say what matters in our own words
    # numba and SciPy make half a million objects that stay. Searching them for cycles, as they
    # load and again at the end, takes half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # no name may stop a meal
    try:
        with _somewhere_for_kernels():
            cli()
    except Exception as error:
        if (line := explain(error)) is None:
            raise
        sys.exit(f"mealscope: {' '.join(line.splitlines())}")


@contextmanager
def _somewhere_for_kernels() -> Iterator[None]:
    """numba caches beside the source, or else under the home. It fails if both are read-only."""
    places = (Path(__file__).parents[1], Path.home())
    if "NUMBA_CACHE_DIR" in os.environ or any(os.access(each, os.W_OK) for each in places):
        yield
        return
    with tempfile.TemporaryDirectory(prefix="mealscope-") as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder
        click.echo("Your home is read-only: set NUMBA_CACHE_DIR to keep compiled code.", err=True)
        yield
