"""The `mealscope` command."""

import importlib
import pkgutil
import sys

import click

from ..stream.errors import InputError
from . import commands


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
    try:
        cli()
    except InputError as error:
        sys.exit(f"mealscope: {error}")
