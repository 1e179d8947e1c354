"""Any recording, rewritten as `live` would have saved it."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...files.errors import InputError
from ...stream.recording import Recording
from ...stream.ros.recorder import Recorder
from ..terminal import Terminal
from ..tracker import Tracker
from .recorder import Veil

LATEST_STAMP_S = 2**31 - 86_400  # a ROS time ends in 2038
SAVE_EVERY_FRAMES = 60


def convert_recording(recording: Recording, out: Path, full_colour: bool) -> list[str]:
    """Returns what the user should know. A conversion that fails leaves no file."""
    if out.exists():
        raise InputError(f"{out} exists already. Give --out a new file.")
    if out.suffix != ".mcap":
        raise InputError(f"{out} is not the name of an MCAP file. End it with .mcap.")
    out.parent.mkdir(parents=True, exist_ok=True)
    recorder = Recorder(out, recording.calibration.depth_unit_m)
    try:
        with recorder:
            colourless = _copy(recording, recorder, full_colour)
    except BaseException:
        out.unlink()
        raise
    if not colourless:
        return recording.notes
    return [
        *recording.notes,
        f"{colourless} of {recorder.frames} frames show no table, so they keep no colour. "
        "Replay the new file before you delete the original, or use --full-colour.",
    ]


def _copy(recording: Recording, recorder: Recorder, full_colour: bool) -> int:
    """Returns how many frames lost all their colour."""
    veil, tracker, colourless, start_s = Veil(), Tracker(), 0, None
    with closing(Terminal(len(recording) or None)) as terminal, closing(tracker.slam):
        for frame in recording:
            if start_s is None:
                start_s = frame.stamp_s - frame.time_s if 0 <= frame.stamp_s < LATEST_STAMP_S else 0
            saved = replace(frame, stamp_s=max(start_s, 0) + frame.time_s)
            if not full_colour:
                veil.tell(tracker.step(frame))
                saved = veil.cover(saved)
                colourless += not saved.colour[::4, ::4].any()
            recorder.add(saved)
            terminal.advance(recorder.frames, frame.time_s, tracked=True)
            if recorder.frames % SAVE_EVERY_FRAMES == 0:
                recorder.save()
    return colourless
