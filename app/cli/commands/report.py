"""`mealscope report`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ....files.errors import InputError
from ....files.words import counted
from ..options import PATH
from ..stills import announce_tray

if TYPE_CHECKING:
    from ....analysis.coding import Choice


def finite(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    """click's ranges let NaN through."""
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("give a number.")
    return value


SECONDS = {"type": click.FloatRange(0, 3600, min_open=True), "metavar": "S", "callback": finite}
bout_option = click.option("--bout-gap", help="Closer bites are one bout.  [default: 5]", **SECONDS)
pause_option = click.option("--pause", help="The shortest pause.  [default: 30]", **SECONDS)

offset_option = click.option(
    "--offset",
    default=0.0,
    metavar="S",
    callback=finite,
    help="The session's time at which the other clock reads 0.",
)


def choice_options(command: Callable[..., None]) -> Callable[..., None]:
    """Which of a coder's events are the meal's bites."""
    for option in (
        click.option("--log", default="", help="Whose event log, if several people coded it."),
        click.option("--observation", default="", help="Which one, if the file holds several."),
        click.option("--subject", default="", help="Whose bites, if several people were coded."),
        click.option(
            "--behaviour", "--behavior", multiple=True, help="The code or tier of a bite."
        ),
    ):
        command = option(command)
    return command


def read_choice(options: dict[str, Any]) -> "Choice":
    from ....analysis.coding import Choice

    return Choice(*(options[name] for name in ("behaviour", "subject", "observation", "log")))


@click.command()
@click.argument("source", type=PATH, metavar="SESSION|TABLE")
@click.option("--out", type=PATH, metavar="DIR", help="A new folder for a table's results.")
@click.option("--weights", type=PATH, metavar="CSV", help="Weights before and after, or densities.")
@click.option("--menu", type=PATH, metavar="CSV", help="The foods on offer: gives g and kcal.")
@click.option("--diner", multiple=True, metavar="DISH=NAME", help="Whose a dish is. Repeat it.")
@click.option("--events", type=PATH, metavar="FILE", help="A coder's chews, swallows and sips.")
@offset_option
@click.option("--drink", multiple=True, metavar="NAME=G", help="Grams drunk. Repeat it.")
@click.option("--ratings", type=PATH, metavar="CSV", help="Of appetite, such as time_min,hunger.")
@bout_option
@pause_option
@choice_options
def report(source: Path, out: Path | None, diner: tuple[str, ...], **options: Any) -> None:
    """Write the tables and report of a session or a bite table.

    A session's are written again from its event log, and it remembers these options. TABLE is CSV
    or xlsx with a row for each bite, such as start_s,end_s,grams, a coder's export, or the
    readings of a scale.
    """
    timing = read_timing(options)
    if not source.exists():
        raise InputError(f"There is no {source}. Give a session's folder or a table of bites.")
    if options["offset"] and not options["events"]:
        raise InputError("--offset is the clock of --events. Give both, or neither.")
    observed = _observed(options)
    if source.is_dir():
        if out and out.resolve() != source.resolve():
            raise InputError("A session's results stay in its folder. Leave out --out.")
        chosen = any(options[name] for name in ("behaviour", "subject", "observation", "log"))
        if chosen and not options["events"]:
            raise InputError("There are no coded events to choose among. Give --events too.")
        from ...results.revision import revise_session

        diners = dict(map(_seat, diner))
        summary = revise_session(
            source, timing, diners, options["weights"], options["menu"], observed
        )
    else:
        if out is None or diner:
            raise InputError("A table takes --out, a new folder for its results, and no --diner.")
        from ....analysis.measures import Timing
        from ...output import claim_folder
        from ...results.derived import write_table_results
        from ...results.table import summarise_table

        found = summarise_table(
            source,
            Timing(**timing),
            options["weights"],
            options["menu"],
            read_choice(options),
            observed,
        )
        summary = write_table_results(claim_folder(out), found)
    announce(summary, out or source, expect_grams=bool(options["weights"] or options["menu"]))


def read_timing(options: dict[str, Any]) -> dict[str, float]:
    given = {"bout_gap_s": options["bout_gap"], "pause_s": options["pause"]}
    return {name: value for name, value in given.items() if value is not None}


def announce(summary: dict[str, Any], folder: Path, expect_grams: bool = False) -> None:
    from ....viz.words import weight_and_energy
    from ...terminal import Terminal

    if "pictures" in summary:
        announce_tray(summary, folder)
        return
    say, parts = Terminal().say, [counted(summary["bites"], "bite")]
    for name, unit in {"eaten_ml": "mL", "eaten_g": "g", "eaten_kcal": "kcal"}.items():
        if summary[name] is not None:
            parts.append(f"{round(summary[name], 1):g} {unit}")
    if summary["duration_s"]:
        parts.append(f"in {summary['duration_s']:.0f} s")
    say(", ".join(parts) + (" (corrected)" if summary["corrected"] else ""))
    if expect_grams and summary["eaten_g"] is None and (lacking := weight_and_energy(summary)):
        say(f"{lacking} A row in --weights will do too.")
    for sentence in summary["review"]:
        say(sentence)
    say(f"See {folder / 'report.html'}")


def _observed(options: dict[str, Any]) -> dict[str, Any]:
    from ....analysis.drinks import parse_drinks
    from ....analysis.oral import read_coding
    from ....analysis.ratings import read_ratings

    observed: dict[str, Any] = {}
    if options["events"]:
        observed["coding"] = read_coding(options["events"], read_choice(options), options["offset"])
    if options["ratings"]:
        observed["ratings"] = read_ratings(options["ratings"])
    if options["drink"]:
        try:
            observed["drinks"] = parse_drinks(";".join(options["drink"]).strip("; "))
        except ValueError as error:
            raise InputError(f"--drink: {error}") from None
    return observed


def _seat(text: str) -> tuple[int, str]:
    dish, equals, name = text.partition("=")
    if not equals or not dish.strip().isdecimal():
        raise InputError(f"--diner {text!r} is unclear. Give a dish's id and a name, as in 1=P07.")
    return int(dish), name.strip()
