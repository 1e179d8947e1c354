"""`mealscope train`"""

from pathlib import Path

import click

UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@click.command()
@click.option(
    "--out", required=True, type=Path, metavar="DIR", help="A new folder for the weights."
)
@click.option(
    "--meshes",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of closed meshes of your own foods. They become a third of the pieces.",
)
@click.option("--mesh-unit", type=click.Choice(list(UNITS_M)), default="m", show_default=True)
@click.option(
    "--scenes",
    type=click.IntRange(10, 40_000),
    default=5500,
    show_default=True,
    help="How many to render. Each thousand takes 0.5 GB of memory.",
)
@click.option("--steps", type=click.IntRange(1), default=9000, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
def train(
    out: Path, meshes: Path | None, mesh_unit: str, scenes: int, steps: int, seed: int
) -> None:
    """Retrain the network that completes a food's hidden side."""
    from rich.progress import track

    from ....completion.training import train as training
    from ....completion.training.meshes import own_family
    from ....sim.families import TRAINED
    from ...output import claim_folder

    own = [own_family(meshes, UNITS_M[mesh_unit])] * (len(TRAINED) // 2) if meshes else []
    claim_folder(out)
    training.save(training.train(scenes, steps, seed, [*TRAINED, *own], track), out)
    click.echo(f"Saved the network in {out}. Use it with --network {out}")
