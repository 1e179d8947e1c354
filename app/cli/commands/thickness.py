"""`mealscope thickness`."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(hidden=True)
@click.option("--out", required=True, type=Path, metavar="DIR", help="A new folder for the head.")
@click.option("--public", type=FOLDER, help="The folder that holds ada-plates and nutrition5k.")
@click.option("--tables", type=click.IntRange(20, 20_000), default=800, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
def thickness(out: Path, public: Path | None, tables: int, seed: int) -> None:
    """Retrain the head that guesses a food's thickness from one photo."""
    import numpy as np
    from rich.progress import track

    from ....completion.training import thickness as training
    from ...output import claim_folder
    from ...stills.helpings import measured_helpings, public_frames

    frames = public_frames(public) if public else []
    claim_folder(out)
    examples = [
        helping.example(scene, quarters)
        for scene, frame in enumerate(track(frames, "Measuring stills"))
        for helping in measured_helpings(frame)
        for quarters in range(4)
    ]
    examples += [
        helping.example(scene)
        for scene in track(range(3 * tables), "Rendering")  # and two close views for each
        for helping in training.rendered_helpings(
            np.random.default_rng([seed, scene]), scene >= tables
        )
    ]
    training.save(training.fit(examples), out)
    click.echo(
        f"Learned from {len(examples)} views. Copy the head in {out} to completion/outlines."
    )
