"""Saving a meal's frames: privately, on a thread of their own, and through a full disk."""

import queue
import threading
import time
from pathlib import Path

import numpy as np

from ...intake.update import Update
from ...scene.dishes.table_plane import find_table
from ...stream.frame import Frame, Pose
from ...stream.privacy.plane import refit_table
from ...stream.privacy.rule import conceal
from ...stream.ros.recorder import Recorder
from ...viz.words import clock

BACKLOG_FRAMES = 150  # five seconds of a slow disk, in 430 MB
SAVE_EVERY_S = 0.5  # a crash loses this much, and whatever is queueing
SEARCH_EVERY_S = 0.5
MOST_BLANK = 1 / 3  # of the frames: a worn camera looks away for less
TOO_SLOW = "the disk or the computer was too slow"


class Veil:
    """Conceals each frame by where the table is in that very frame, however far analysis lags."""

    def __init__(self) -> None:
        self._told: Pose | None = None  # by the analysis; its only word here, from its own thread
        self._heard: Pose | None = None
        self._table: Pose | None = None
        self._next_search_s = 0.0
        self.blank_frames = 0  # those of which it kept nothing, for want of a table

    def tell(self, update: Update) -> None:
        if update.fix and update.world_from_table is not None:
            self._told = np.linalg.inv(update.world_from_table) @ update.fix.world_from_camera

    def cover(self, frame: Frame) -> Frame:
        told = self._told
        # Once the analysis knows the table, no other plane will do: it might be someone's back.
        guesses = [told, self._table] if told is not self._heard else [self._table, told]
        if told is None and self._table is None and frame.time_s >= self._next_search_s:
            guesses, self._next_search_s = [find_table(frame)], frame.time_s + SEARCH_EVERY_S
        fits = (refit_table(frame, guess) for guess in guesses if guess is not None)
        self._heard, self._table = told, next((fit for fit in fits if fit is not None), None)
        private = conceal(frame, self._table)
        self.blank_frames += bool(frame.colour[::8, ::8].any() > private.colour[::8, ::8].any())
        return private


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
