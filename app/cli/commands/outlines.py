"""`mealscope outlines`."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--out", required=True, type=Path, metavar="DIR", help="A new folder for the head.")
@click.option("--public", type=FOLDER, help="The public photos that the shipped head learned from.")
@click.option(
    "--photos", type=FOLDER, help="Your own: each NAME.jpg, and its outlines as NAME.png."
)
@click.option(
    "--pictures",
    type=click.IntRange(8, 8000),
    default=1600,
    show_default=True,
    help="How many to make from the photos and the simulator. Each thousand takes 2 GB of memory.",
)
@click.option("--steps", type=click.IntRange(20), default=2000, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
def outlines(
    out: Path, public: Path | None, photos: Path | None, pictures: int, steps: int, seed: int
) -> None:
    """Retrain the part of the model that outlines foods and dishes."""
    from rich.progress import track

    from ....scene.segment.backbone import load_backbone
    from ....scene.segment.training import train
    from ....scene.segment.training.photos import own_photos, public_photos
    from ...output import claim_folder

    if not (public or photos):
        raise click.UsageError("Give --public, --photos or both: the head needs real food too.")
    known, own = public_photos(public) if public else [], own_photos(photos) if photos else []
    own *= max(len(known) // max(len(own), 1) // 2, 1)  # so that a few count for about a third
    backbone = load_backbone()
    claim_folder(out)
    train.save(train.train(backbone, known + own, pictures, steps, seed, track), out)
    click.echo(f"Saved the head in {out}. Use it with --head {out}")
