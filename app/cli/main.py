"""The `mealscope` command."""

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


class Commands(click.Group):
    """Each module in `commands` holds the command of the same name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)


@click.group(cls=Commands)
@click.version_option(package_name="mealscope")
def cli() -> None:
    """Measure a meal, bite by bite, with a RealSense depth camera."""


def main() -> None:
    # Our matrices are small, and the second core is the decoder's: spinning BLAS threads take it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("RUST_LOG", "off")  # Rerun's; we say what matters in our own words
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
