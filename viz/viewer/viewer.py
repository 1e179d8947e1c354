"""The live view. The analysis only queues things; a thread of its own draws them."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import rerun as rr

from ...foods.menu import Menu
from ...intake.events import Event
from ...intake.update import Update
from ...slam.mono.system import MonoSlam
from ...slam.system import Slam
from .blueprint import TIMELINE, blueprint
from .charts import Charts
from .scene import Scene
from .window import Window, has_display

PICTURE_PERIOD_S = 0.25  # enough to follow a hand
WAITING_PICTURES = 8  # beyond these, pictures are dropped


class Viewer:
    """Saves an .rrd file, and shows it in a window as it grows."""

    def __init__(
        self,
        rrd: Path,
        window: bool,
        title: str,
        menu: Menu | None,
        full_colour: bool,
        say: Callable[[str], None],
    ) -> None:
        self._say = say
        self._stream = rr.RecordingStream("mealscope")
        self._stream.save(rrd)
        self._stream.set_log_time_enabled(False)
        self._stream.send_blueprint(blueprint(title))
        self._stream.send_recording_name(title)
        self._charts = Charts(self._stream, menu)
        self._scene = Scene(self._stream, self._charts.ledger, full_colour)
        self._window = Window(rrd, say) if window and has_display() else None
        if window and not self._window:
            say(f"There is no display, so no viewer. To see it later: mealscope view {rrd.parent}")

        self._jobs: queue.SimpleQueue[tuple[float, Callable[[], None]] | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(WAITING_PICTURES)
        self._time_s = self._picture_due_s = 0.0
        self._state = ""
        self._undrawn: tuple[Update, Slam | MonoSlam] | None = None
        self._painter = threading.Thread(target=self._paint, name="viewer", daemon=True)
        self._painter.start()

    def show(self, update: Update, slam: Slam | MonoSlam) -> None:
        self._time_s = update.frame.time_s
        state = "tracking" if update.fix else "lost"
        if state != self._state:
            self._state = state
            self._queue(partial(self._charts.track, state))
        self._undrawn = update, slam
        if self._time_s >= self._picture_due_s and self._room.acquire(blocking=False):
            self._picture_due_s = (self._time_s // PICTURE_PERIOD_S + 1) * PICTURE_PERIOD_S
            self._queue_picture()
            self._queue(self._room.release)

    def enter(self, events: list[Event]) -> None:
        self._queue(partial(self._charts.enter, list(events), self._time_s))

    def advise(self, findings: list[str]) -> None:
        self._queue(partial(self._charts.advise, findings))

    def close(self) -> None:
        self._queue_picture()  # the view ends on the last frame, due or not
        self._queue(self._stream.flush)
        self._jobs.put(None)
        self._painter.join()
        self._stream.disconnect()
        if self._window:
            self._window.close()

    def _queue(self, job: Callable[[], None]) -> None:
        self._jobs.put((self._time_s, job))

    def _queue_picture(self) -> None:
        if self._undrawn:
            (update, slam), self._undrawn = self._undrawn, None
            self._queue(partial(self._scene.draw, update, dict(slam.keyframes), list(slam.loops)))
            self._queue(partial(self._charts.advance, self._time_s))

    def _paint(self) -> None:
        failed = False
        for time_s, job in iter(self._jobs.get, None):
            try:
                self._stream.set_time(TIMELINE, duration=time_s)
                job()
            except Exception as error:  # no fault in a picture may cost the meal
                if not failed:
                    self._say(f"The view is incomplete ({error}). The results are not affected.")
                failed = True
