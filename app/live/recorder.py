"""Saving a meal's frames: privately, on a thread of their own, and through a full disk."""

import queue
import threading
import time
from pathlib import Path

from ...stream.frame import Frame
from ...stream.ros.recorder import Recorder
from ...viz.words import clock
from .veil import Veil, say_lost

BACKLOG_FRAMES = 150  # five seconds of a slow disk, in 430 MB
SAVE_EVERY_S = 0.5  # a crash loses this much, and whatever is queueing
MOST_BLANK = 1 / 3  # of the frames: a worn camera looks away for less
TOO_SLOW = "the disk or the computer was too slow"


class LiveRecorder:
    """`put` never waits and never fails. What goes wrong shows in `trouble` and `notes`."""

    def __init__(self, path: Path, depth_unit_m: float, veil: Veil | None) -> None:
        self.veil = veil
        self.trouble = ""  # why frames are not being saved now
        self.notes: list[str] = []
        self._recorder = Recorder(path, depth_unit_m, rounded=veil is not None)
        self._queue: queue.SimpleQueue[tuple[Frame, bool] | None] = queue.SimpleQueue()
        self._saved_s = self._offered_s = 0.0
        self._overflowed = False
        self._lost_to = ""  # the cause of a gap that has not been noted yet
        self._thread = threading.Thread(target=self._run, name="record", daemon=True)
        self._thread.start()

    def put(self, frame: Frame) -> None:
        self._offered_s = frame.time_s
        has_room = self._queue.qsize() < BACKLOG_FRAMES
        if has_room:
            self._queue.put((frame, self._overflowed))
        self._overflowed = not has_room

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        self._lost_to = self._lost_to or (TOO_SLOW if self._overflowed else "")
        self._note_gap(self._offered_s)
        try:
            self._recorder.close()
        except OSError as error:
            self.notes.append(f"The recording lacks its last second: {error.strerror}.")
        if self.veil and self.veil.blank_frames > MOST_BLANK * self._recorder.frames:
            self.notes.append(
                f"The recording shows no table in {self.veil.blank_frames} of "
                f"{self._recorder.frames} frames, so nothing in those can be measured again. "
                "Keep more of the table in view."
            )
        elif self.veil and self.veil.lost_foods:
            self.notes.append(say_lost(self.veil.lost_foods))
        if not self._recorder.frames:
            self._recorder.path.unlink()

    def _run(self) -> None:
        try:
            self._record()
        except Exception as error:  # the analysis may yet save the meal
            self.trouble = self._lost_to = f"the recorder failed with {error!r}"

    def _record(self) -> None:
        save_at_s = 0.0
        while True:
            if time.monotonic() >= save_at_s:
                self._save()
                save_at_s = time.monotonic() + SAVE_EVERY_S
            try:
                item = self._queue.get(timeout=SAVE_EVERY_S)
            except queue.Empty:
                continue
            if item is None:
                return
            frame, after_overflow = item
            if self.trouble or after_overflow:
                self._lost_to = self.trouble or TOO_SLOW
            if self.trouble:
                continue
            self._recorder.add(self.veil.cover(frame) if self.veil else frame)
            self._note_gap(frame.time_s)
            self._saved_s = frame.time_s

    def _save(self) -> None:
        try:
            self._recorder.save()
            self.trouble = "" if self._recorder.has_room() else "the disk is full"
        except OSError as error:
            self.trouble = f"the disk refuses it ({error.strerror})"

    def _note_gap(self, end_s: float) -> None:
        if self._lost_to:
            span = f"from {clock(self._saved_s)} to {clock(end_s)}"
            self.notes.append(f"The recording has a gap {span}: {self._lost_to}.")
            self._lost_to = ""
