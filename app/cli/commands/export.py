"""`mealscope export`."""

from pathlib import Path

import click

from ....files.errors import InputError
from ....files.words import counted
from ..options import PATH
from .report import offset_option

SUFFIXES = {"boris": ".xlsx", "elan": ".eaf", "bitemodelr": ".csv"}


@click.command()
@click.argument("sessions", type=PATH, nargs=-1, required=True, metavar="SESSION...")
@click.option("--to", type=click.Choice(list(SUFFIXES), case_sensitive=False), required=True)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="A new .xlsx, .eaf or .csv.")
@offset_option
def export(sessions: tuple[Path, ...], to: str, out: Path, offset: float) -> None:
    """Write a session's bites for BORIS, ELAN or bitemodelr.

    bitemodelr takes any number of sessions in one file.
    """
    from ....analysis import exports
    from ...results.analysis import analyse
    from ...session import load_session

    if out.suffix.lower() != SUFFIXES[to]:
        raise InputError(f"{to} reads {SUFFIXES[to]} files. End --out with that.")
    if out.exists():
        raise InputError(f"{out} exists. Give --out a new file.")
    if len(sessions) > 1 and to != "bitemodelr":
        raise InputError(f"A file for {to} holds one meal. Export the sessions one at a time.")
    summaries = [analyse(load_session(folder)).summary for folder in sessions]
    out.parent.mkdir(parents=True, exist_ok=True)
    if to == "bitemodelr":
        names = [folder.resolve().name for folder in sessions]
        names = names if len(set(names)) == len(names) else list(map(str, sessions))
        exports.write_bitemodelr(out, dict(zip(names, summaries, strict=True)))
    else:
        write = exports.write_boris if to == "boris" else exports.write_elan
        write(out, summaries[0], offset)
    corrected = ", as corrected" if any(each.figures["corrected"] for each in summaries) else ""
    bites = counted(sum(each.figures["bites"] for each in summaries), "bite")
    click.echo(f"Wrote {bites} to {out}{corrected}.")
