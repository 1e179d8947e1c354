"""Steady stills from a running camera, each under the label that was just typed or scanned."""

import queue
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ...files.errors import InputError
from ...scene.dishes.table_plane import find_table
from ...stream.frame import Frame
from ...stream.privacy.rule import conceal
from ...stream.realsense.camera import Camera
from ...stream.ros.recorder import Recorder
from ...stream.stills import calmest
from .register import Register, Slot

PATIENCE_S = 4.0  # for the hand to leave and the tray to stand still
LONGEST_LABEL = 100
LEAST_SHOWN = 0.1  # of the picture: with less colour kept, the table was not made out


@dataclass(frozen=True)
class Round:
    """One pass along the trolley."""

    side: str  # "before" or "after"
    meal: str
    day: str


def snap_trays(
    camera: Camera,
    register: Register,
    job: Round,
    labels: Iterable[str],
    say: Callable[[str], None],
) -> None:
    """A picture for each label, until they end. One that fails is said, and the round goes on."""
    typed: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def listen() -> None:
        for label in labels:
            typed.put(" ".join(label.split()))
        typed.put(None)

    with closing(camera.frames(stop := threading.Event())) as stream:  # pyright: ignore[reportArgumentType]
        frames = (each for each in stream if isinstance(each, Frame))
        first = next(frames)
        conceal(first, find_table(first))  # compiled now, and not while a tray waits
        say(f"Ready for {job.meal}, {job.side}. Put a tray down, give its label, and press Enter.")
        threading.Thread(target=listen, daemon=True).start()
        warned = ""
        for frame in frames:
            if typed.empty():
                continue
            if (label := typed.get()) is None:
                break
            try:
                slot = Slot(_checked(label), job.day, job.meal)
                if register.holds(slot, job.side) and warned != label:
                    warned = label
                    raise InputError(
                        f"{label} has this picture. To replace it, give the label again."
                    )
                path = _save(calmest(frame, _soon(frames, frame)), camera, register, slot, job.side)
                say(f"{label}: saved.{register.enter(slot, job.side, path)}")
                warned = ""
            except (InputError, OSError) as error:
                say(f"\aNOT SAVED. {error}")
        stop.set()


def _checked(label: str) -> str:
    if not (0 < len(label) <= LONGEST_LABEL and label.isprintable()):
        raise InputError("That is no label. Type or scan the patient's code, then press Enter.")
    return label


def _soon(frames: Iterator[Frame], first: Frame) -> Iterator[Frame]:
    for frame in frames:
        if frame.time_s > first.time_s + PATIENCE_S:
            break
        yield frame
    raise InputError("Something kept moving. Take your hands away, and give the label again.")


def _save(frame: Frame, camera: Camera, register: Register, slot: Slot, side: str) -> Path:
    private = conceal(frame, find_table(frame))
    if private.colour.any(axis=2).mean() < LEAST_SHOWN:
        raise InputError("No table was seen. Point the camera down at the tray, from about 60 cm.")
    name = re.sub(r"[^\w-]+", "-", f"{slot.day}-{slot.meal}-{slot.participant}"[:60]).strip("-")
    path = register.pictures / f"{name}-{side}-{datetime.now():%H%M%S-%f}.mcap"
    path.parent.mkdir(parents=True, exist_ok=True)
    with Recorder(path, camera.calibration.depth_unit_m) as recorder:
        recorder.add(private)
        recorder.save()
    return path
