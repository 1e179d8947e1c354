"""A meal as it happens. Capture, recording and analysis each have a thread, and none waits."""

import math
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial

from ...files.errors import InputError
from ...intake.events import Event, Gap, Marker
from ...intake.gaps import SHORTEST_GAP_S
from ...stream.frame import Frame
from ...stream.realsense.camera import STALL_S, STALLED, Camera, Lapse
from ...stream.recording import Recording
from ...stream.video import Video
from ...stream.webcam import Webcam
from ...viz.words import clock
from ..runner import Runner
from ..setup_check import SetupCheck
from .keys import on_keys
from .recorder import LiveRecorder, Veil

RECORDING = "recording.mcap"
BACKLOG_FRAMES = 8  # rides out a slow step, and delays a bite's announcement by 0.3 s at most
SILENCE_S = 2 * STALL_S  # a camera takes over a second to start
WAKE_S = 0.1
# The recorder asks for the interpreter some fifty times a frame. At Python's usual 5 ms a turn, a
# stretch of plain Python in the analysis would hold it to a few frames a second.
TURN_S = 0.0002
SILENT = (
    "The camera sends no depth or no colour, and is being restarted. If this lasts, check its "
    "cable: the session resumes when it is back."
)
HOW_TO_END = "Any key adds a marker, and Ctrl-C finishes."
STILL_RECORDING = "The recording goes on: finish the meal, and replay it later."
USB2 = "The camera is on USB 2, so it runs slower. Use a USB 3 port and cable if you can."

Feed = Callable[[threading.Event], Iterable[Frame | Lapse]]  # runs until the event is set


class Capture:
    """Draws on a feed as fast as it comes. The analysis takes what it has time for."""

    def __init__(self, feed: Feed, recorder: LiveRecorder | None, duration_s: float) -> None:
        self.frames = 0
        self.time_s = 0.0  # of the newest frame
        self.notes: list[str] = []
        self.error: Exception | None = None
        self._heard_s = time.monotonic()
        self._backlog: deque[Frame] = deque(maxlen=BACKLOG_FRAMES)
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._arrived, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(feed, recorder, duration_s), name="capture", daemon=True
        )
        self._thread.start()

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard_s

    @property
    def finished(self) -> bool:
        return (self._stop.is_set() or not self._thread.is_alive()) and not self._backlog

    def waiting(self) -> int:
        return len(self._backlog)

    def next_frame(self) -> Frame | None:
        self._arrived.clear()
        if not self._backlog:
            self._arrived.wait(WAKE_S)
        return self._backlog.popleft() if self._backlog else None

    def mark(self, key: str) -> None:
        text = f"key {key}" if key.isalnum() else "key"
        self._events.put(Marker(round(self.time_s + self.silent_s, 3), text))

    def events(self) -> list[Event]:
        return [self._events.get() for _ in range(self._events.qsize())]

    def close(self) -> None:
        if self._stop.is_set():
            return
        silent_s = self.silent_s
        if self.frames and silent_s > SILENCE_S and self._thread.is_alive():
            end_s = round(self.time_s + silent_s, 3)
            self._lapse(Lapse(self.time_s, end_s, STALLED), noticed=False)
        self._stop.set()
        self._thread.join(timeout=10 * STALL_S)  # the SDK can hang on a camera that has gone

    def _lapse(self, lapse: Lapse, noticed: bool) -> None:
        """The tracker logs the gaps that it notices between frames, but cannot know their cause."""
        self.notes.append(f"From {clock(lapse.start_s)} to {clock(lapse.end_s)}, {lapse.reason}.")
        if not noticed:
            self._events.put(Gap(lapse.start_s, lapse.end_s, lapse.reason))

    def _run(self, feed: Feed, recorder: LiveRecorder | None, duration_s: float) -> None:
        try:
            for item in feed(self._stop):
                if isinstance(item, Lapse):
                    self._lapse(item, noticed=item.end_s - item.start_s > SHORTEST_GAP_S)
                    continue
                if item.time_s >= duration_s:
                    return
                if recorder:
                    recorder.put(item)
                self._backlog.append(item)
                self.frames, self.time_s = self.frames + 1, item.time_s
                self._heard_s = time.monotonic()
                self._arrived.set()
        except Exception as error:
            self.error = error


def watch_camera(
    camera: Camera, runner: Runner, record: bool = True, duration_s: float = math.inf
) -> list[str]:
    """Measure and record until `runner.stop` is set. Returns the last set-up findings."""
    runner.say(f"Getting ready: {camera}. Do not start the meal yet.")
    runner.warm_up()
    camera.warm_up()
    if camera.device.on_usb2:
        runner.note(USB2)
    recorder = None
    if record:
        veil = None if runner.outputs.full_colour else Veil()
        recorder = LiveRecorder(runner.out / RECORDING, camera.calibration.depth_unit_m, veil)
    check = SetupCheck(camera.device.model, camera.fps, runner.out)
    return _watch(camera.frames, runner, check, recorder, duration_s, lambda: camera.temperature_c)


def check_setup(camera: Camera, runner: Runner, duration_s: float = math.inf) -> None:
    """Show the findings while the camera warms up, and keep nothing."""
    with runner:
        runner.say("Checking the set-up. Nothing is kept. Ten minutes of this warms the camera up.")
        findings = watch_camera(camera, runner, record=False, duration_s=duration_s)
        runner.say(
            f"Still to put right: {' '.join(findings)}" if findings else "The set-up is good."
        )
        runner.abandon()


def watch_webcam(webcam: Webcam, runner: Runner, duration_s: float = math.inf) -> None:
    """No recording is kept: with no depth, a face cannot be told from the table that SLAM needs."""
    runner.say(f"Getting ready: {webcam}. Do not start the meal yet.")
    runner.warm_up()
    _watch(webcam.frames, runner, SetupCheck(), None, duration_s, lambda: None)


def replay_realtime(recording: Recording | Video, runner: Runner) -> None:
    """Play a recording at its own pace, skipping frames as a live meal would."""
    try:
        _watch(partial(paced, recording), runner, SetupCheck(), None, math.inf, lambda: None)
    finally:
        for note in recording.notes:
            runner.note(note)


def paced(
    recording: Recording | Video, stop: threading.Event, now_s: Callable[[], float] = time.monotonic
) -> Iterator[Frame]:
    started_s = None
    with closing(iter(recording)) as frames:
        for frame in frames:
            started_s = started_s or now_s() - frame.time_s
            if stop.wait(max(started_s + frame.time_s - now_s(), 0)):
                return
            yield frame


def _watch(
    feed: Feed,
    runner: Runner,
    check: SetupCheck,
    recorder: LiveRecorder | None,
    duration_s: float,
    temperature_c: Callable[[], float | None],
) -> list[str]:
    analysed, findings, failure = 0, [], None

    def report() -> None:
        if events := capture.events():
            runner.enter(events)
        for note in capture.notes + (recorder.notes if recorder else []):
            runner.note(note)

    def analyse(frame: Frame) -> list[str]:
        update = runner.step(frame)
        if recorder and recorder.veil:
            recorder.veil.tell(update)
        return check.findings(update, capture.frames, temperature_c())

    with ExitStack() as stack:
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(TURN_S)
        stack.callback(report)
        if recorder:
            stack.callback(recorder.close)
        capture = stack.enter_context(closing(Capture(feed, recorder, duration_s)))
        stack.enter_context(on_keys(capture.mark))
        while not capture.finished:
            if runner.stop.is_set():
                capture.close()
            if (frame := capture.next_frame()) and not failure:
                if not analysed:
                    runner.start_clock()
                    runner.say(f"{'Recording' if recorder else 'Running'}. {HOW_TO_END}")
                analysed += 1
                runner.skipped_frames = max(capture.frames - capture.waiting() - analysed, 0)
                try:
                    findings = analyse(frame)
                except Exception as error:
                    if not recorder:
                        raise
                    failure = error
                    runner.note(f"The analysis failed with {error!r}. {STILL_RECORDING}")
            report()
            runner.advise(_faults(capture, recorder) + findings)
    runner.skipped_frames = capture.frames - analysed
    runner.enter(check.doubts())
    if error := capture.error or failure:
        raise error
    if not capture.frames:
        raise InputError("It was stopped before the first frame came, so nothing was saved.")
    return findings


def _faults(capture: Capture, recorder: LiveRecorder | None) -> list[str]:
    faults = [SILENT] if capture.silent_s > SILENCE_S else []
    if recorder and recorder.trouble:
        faults.append(f"Not recording: {recorder.trouble}. The analysis goes on.")
    return faults
