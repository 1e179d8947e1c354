"""`mealscope replay`."""

from pathlib import Path
from typing import Any

import click

from ..options import PATH, meal_options, read_options


@click.command()
@click.argument("recording", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for results.")
@click.option("--realtime", is_flag=True, help="Play it at its own pace, as a camera would.")
@meal_options
def replay(recording: Path, out: Path, realtime: bool, **options: Any) -> None:
    """Measure the meal in a recording.

    RECORDING is a .bag, .db3 or .mcap file, a folder in the TUM layout, the export of an iPhone's
    LiDAR from 3D Scanner App, Stray Scanner or Record3D, or a plain video such as an .mp4 or .mov.

    A plain video gives volumes only with --plate-mm, --coin-mm, --card or a scanned dish.
    """
    from ....stream.recording import Recording, open_recording

    frames = open_recording(recording)
    if isinstance(frames, Recording):
        import cv2

        cv2.setNumThreads(1)  # its pool spins, on the core that the decoder needs

    from ...runner import Runner, run

    settings, about, outputs = read_options(click.format_filename(recording.resolve()), options)
    if not realtime:
        run(frames, out, settings, about, outputs)
        return

    from ...live.meal import replay_realtime

    with Runner(out, settings, about, outputs, len(frames), live=True) as runner:
        runner.warm_up()
        replay_realtime(frames, runner)
