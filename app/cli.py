"""The `mealscope` command."""

import importlib
import os
import pkgutil
import sys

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
    try:
        cli()
    except Exception as error:
        if (line := explain(error)) is None:
            raise
        sys.exit(f"mealscope: {' '.join(line.splitlines())}")
