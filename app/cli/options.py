"""The options that every command which measures a meal has in common."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ..runner import Outputs
    from ..session import About
    from ..settings import Settings

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
PATH = click.Path(path_type=Path)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


analysis_options = _together(
    click.option(
        "--completion",
        type=click.Choice(["symmetry", "network", "auto"]),
        default="auto",
        show_default=True,
        help="How to work out each food's hidden side.",
    ),
    click.option("--network", type=PATH, metavar="DIR", help="A folder from `mealscope train`."),
    click.option("--head", type=PATH, metavar="DIR", help="A folder from `mealscope outlines`."),
    click.option("--dishes", type=PATH, metavar="DIR", help="From `mealscope dishes scan`."),
    click.option("--menu", type=PATH, metavar="CSV", help="The foods on offer: gives g and kcal."),
    click.option("--model", type=PATH, metavar="DIR", help="A model from `mealscope foods learn`."),
)

output_options = _together(
    click.option("--no-view", is_flag=True, help="Open no viewer, and save no view.rrd."),
    click.option("--rrd", is_flag=True, help="Save view.rrd even with --no-view."),
    click.option("--full-colour", is_flag=True, help="Keep all colour and depth, faces too."),
    click.option("--name-foods", is_flag=True, help="Name foods, even with no menu or model."),
    click.option("--ply", is_flag=True, help="Save the dishes and foods as 3D shapes."),
)

scale_options = _together(
    click.option(
        "--plate-mm", type=float, help="With no depth: the largest round dish's diameter."
    ),
    click.option("--coin-mm", type=float, help="With no depth: the diameter of a coin beside it."),
    click.option("--card", is_flag=True, help="With no depth: a bank card lies beside it."),
)

meal_options = _together(
    output_options,
    analysis_options,
    scale_options,
    click.option("--participant", default="", help="Who is eating. Use a code, not a name."),
    click.option("--meal", default="", help="Which meal it is."),
    click.option("--condition", default="", help="The study's condition."),
)


def read_settings(options: dict[str, Any]) -> "Settings":
    from ..settings import Settings

    def absolute(name: str) -> str | None:
        return str(options[name].resolve()) if options.get(name) else None

    return Settings(
        completion=options["completion"],
        weights=absolute("network"),
        profiles=absolute("dishes"),
        menu=absolute("menu"),
        model=absolute("model"),
        head=absolute("head"),
    )


def read_outputs(options: dict[str, Any]) -> "Outputs":
    from ..runner import Outputs

    return Outputs(
        view=not options["no_view"],
        rrd=options["rrd"],
        full_colour=options["full_colour"],
        ply=options["ply"],
        name_foods=options["name_foods"],
    )


def read_options(source: str, options: dict[str, Any]) -> tuple["Settings", "About", "Outputs"]:
    from msgspec.structs import replace

    from ..session import About

    about = About(source, options["participant"], options["meal"], options["condition"])
    scale = {name: options[name] for name in ("plate_mm", "coin_mm", "card")}
    return replace(read_settings(options), **scale), about, read_outputs(options)
