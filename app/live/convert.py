"""Any recording, rewritten as `live` would have saved it."""

import secrets
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...files.errors import InputError
from ...stream.recording import Recording
from ...stream.ros.recorder import Recorder
from ..terminal import Terminal
from ..tracker import Tracker
from .veil import Veil, say_lost

LATEST_STAMP_S = 2**31 - 86_400  # a ROS time ends in 2038
SAVE_EVERY_FRAMES = 60


def convert_recording(recording: Recording, out: Path, full_colour: bool) -> list[str]:
    """Returns what the user should know. The file has its name only once it is whole."""
    _refuse_to_overwrite(out)
    if out.suffix != ".mcap":
        raise InputError(f"{out} is not the name of an MCAP file. End it with .mcap.")
    out.parent.mkdir(parents=True, exist_ok=True)
    # Not hidden: a kill leaves it behind, and it may be gigabytes.
    draft = out.with_name(f"{out.name}.{secrets.token_hex(3)}.partial")
    veil = None if full_colour else Veil()
    try:
        with Recorder(draft, recording.calibration.depth_unit_m, rounded=bool(veil)) as recorder:
            _copy(recording, recorder, veil)
        _refuse_to_overwrite(out)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    losses = [say_lost(veil.lost_foods)] if veil and veil.lost_foods else []
    if veil and veil.blank_frames:
        losses.append(
            f"{veil.blank_frames} of {recorder.frames} frames show no table, so they keep no "
            "colour and only coarse depth."
        )
    advice = "Replay the new file before you delete the original, or use --full-colour."
    return [*recording.notes, *losses, advice] if losses else recording.notes


def _refuse_to_overwrite(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Give --out a new file.")


def _copy(recording: Recording, recorder: Recorder, veil: Veil | None) -> None:
    tracker, start_s = Tracker(), None
    with closing(Terminal(len(recording) or None)) as terminal, closing(tracker.slam):
        for frame in recording:
            if start_s is None:
                start_s = frame.stamp_s - frame.time_s if 0 <= frame.stamp_s < LATEST_STAMP_S else 0
            saved = replace(frame, stamp_s=max(start_s, 0) + frame.time_s)
            if veil:
                veil.tell(tracker.step(frame))
                saved = veil.cover(saved)
            recorder.add(saved)
            terminal.advance(recorder.frames, frame.time_s, tracked=True)
            if recorder.frames % SAVE_EVERY_FRAMES == 0:
                recorder.save()
