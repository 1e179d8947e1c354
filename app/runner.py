"""Everything round the tracker: the session's files, the terminal, the viewer and stopping."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numba.core.event

from ..files.errors import InputError
from ..intake.events import Ended, Event, Named
from ..intake.ledger import Ledger
from ..intake.update import Update
from ..scene.segment.backbone import MissingBackbone
from ..slam.fix import Fix
from ..stream.frame import Frame
from ..stream.pace import Moment
from ..stream.recording import Recording
from ..viz.words import clock, weight_and_energy
from .archive import Archive
from .results import derived as results
from .session import MENU, MESHES, VIEW, About, Session, load_session, wall_clock
from .settings import Settings
from .setup_check import SetupCheck
from .terminal import Terminal
from .tracker import Tracker

if TYPE_CHECKING:
    from ..viz.viewer.viewer import Viewer
    from .naming import MealNaming

REPLAY_LATER = "This meal is recorded and not measured: replay it then."
FALSE_START_S = 5.0  # a run that fails this early, with no food seen, has nothing worth keeping


@dataclass(frozen=True)
class Outputs:
    """What to show and save beside the results. None of it changes a measurement."""

    view: bool = False  # open the viewer, and save view.rrd
    rrd: bool = False  # save view.rrd, with or without the viewer
    full_colour: bool = False
    ply: bool = False
    name_foods: bool = False  # from the built-in list; a menu or a model names them anyway
    quiet: bool = False


class Runner:
    """One session. Leaving the `with` block writes the results, after an error too."""

    def __init__(
        self,
        out: Path,
        settings: Settings,
        about: About,
        outputs: Outputs,
        total_frames: int | None = None,
        live: bool = False,
        recording: bool = False,
    ) -> None:
        """`live` frames do not wait for the model. While `recording`, they go on without one."""
        self._live, self._recording = live, recording
        self.out, self.settings, self.about, self.outputs = out, settings, about, outputs
        self.stop = threading.Event()
        self.skipped_frames = 0
        self.terminal = Terminal(total_frames or None, outputs.quiet)
        self._frames = self._tracked_frames = 0
        self._time_s = 0.0
        self._viewer: Viewer | None = None
        self._naming: MealNaming | None = None
        self._findings: list[str] = []
        self._notes: set[str] = set()
        self._disk_failed = self._abandoned = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_stop_on_signals(self.stop))
            notice = _CompilationNotice(self.say)
            stack.enter_context(numba.core.event.install_listener("numba:compile", notice))
            try:
                self.tracker, unmeasured = Tracker(self.settings, waits=not self._live), ""
            except MissingBackbone as error:
                if not self._recording:
                    raise
                self.tracker = Tracker(self.settings, blind=True)
                unmeasured = f"{error} {REPLAY_LATER}"
            stack.enter_context(self.tracker)
            stack.callback(self.terminal.close)
            self._archive = Archive(self.out, self.about, self.settings)
            try:
                self._open_outputs(stack)
            except BaseException:
                self._archive.discard()
                raise
            if unmeasured:
                self.note(unmeasured)
            # The report's libraries load while the tracker's kernels run.
            threading.Thread(target=results.warm_up, name="imports").start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with self._cleanup:
            false_start = error and not self.ledger.foods and self._time_s < FALSE_START_S
            if false_start or self._abandoned:
                self._close_viewer()
                self._archive.discard()
                return
            try:
                self._end(error)
                self.terminal.close()
                self.terminal.summarise(self.ledger)  # first, as the disk may still be full
            finally:
                self._close_viewer()
                self.tracker.slam.close()  # the loops in hand still move the path
                self._archive.close(zip(*self.tracker.slam.trajectory(), strict=True))
            self._write_results()

    @property
    def ledger(self) -> Ledger:
        return self.tracker.ledger

    @property
    def session(self) -> Session:
        return load_session(self.out)

    def warm_up(self) -> None:
        """Compile and load now whatever would hold up the first frames."""
        self.tracker.warm_up()

    def step(self, frame: Frame) -> Update:
        update = self.tracker.step(frame)
        self._count(frame, update.fix)
        self._take(update)
        return update

    def pass_over(self, moment: Moment) -> None:
        """In place of a frame that the tracker has no need to look at."""
        self._count(moment, self.tracker.pass_over(moment).fix)

    def enter(self, events: list[Event]) -> None:
        """Add events that the tracker did not find."""
        self.tracker.enter(events)
        self._publish(events)

    def advise(self, findings: list[str]) -> None:
        """Show what is wrong with the set-up now."""
        if findings == self._findings:
            return
        for finding in findings:
            if finding not in self._findings:
                self.terminal.say(finding, "yellow")
        self._findings = list(findings)
        if self._viewer:
            self._viewer.advise(self._findings)

    def start_clock(self) -> None:
        """Make this moment the session's wall-clock start."""
        self._archive.revise(started=wall_clock())

    def abandon(self) -> None:
        """Keep nothing of this session."""
        self._abandoned = True

    def note(self, text: str) -> None:
        """Say something once, and keep it with the session."""
        if text not in self._notes:
            self._notes.add(text)
            self._archive.add_note(text)
            self._save()
            self.terminal.say(text, "yellow")

    def say(self, text: str) -> None:
        self.terminal.say(text)

    def _open_outputs(self, stack: ExitStack) -> None:
        menu = None
        if self.settings.menu:
            from ..foods.menu import read_menu, write_menu

            menu = read_menu(self.settings.menu)
            write_menu(menu, self.out / MENU)
        if menu or self.settings.model or self.outputs.name_foods:
            from .naming import MealNaming

            self._naming = MealNaming(self.out, self.settings.menu, self.settings.model)
            stack.callback(self._naming.close)
        if self.outputs.view or self.outputs.rrd:
            from ..viz.viewer.viewer import Viewer

            self._viewer = Viewer(
                self.out / VIEW,
                window=self.outputs.view,
                title="Simulated meal" if self.about.simulated else self.out.resolve().name,
                menu=menu,
                full_colour=self.outputs.full_colour,
                say=self.say,
            )

    def _count(self, moment: Frame | Moment, fix: Fix | None) -> None:
        self._frames += 1
        self._time_s = moment.time_s
        if fix:
            self._tracked_frames += 1
            self._archive.add_pose(moment.stamp_s, fix.world_from_camera)
        self.terminal.advance(self._frames + self.skipped_frames, moment.time_s, bool(fix))

    def _take(self, update: Update) -> None:
        self._archive.add_pictures(update)
        self._publish(update.events)
        if self._naming:
            self._name(self._naming.step(update), self._naming.notes)
        if self._viewer:
            self._viewer.show(update, self.tracker.slam)

    def _publish(self, events: list[Event]) -> None:
        """Events are on the disk before they are announced."""
        self._archive.add_events(events)
        self._save()
        self.terminal.announce(events)
        if self._viewer and events:
            self._viewer.enter(events)

    def _name(self, names: list[Named], notes: list[str]) -> None:
        self.enter([*names])
        for note in notes:
            self.note(note)

    def _save(self) -> None:
        try:
            self._archive.save()
        except OSError as error:
            if not self._disk_failed:
                self.terminal.say(
                    f"Cannot write to {self.out}: {error.strerror}. The measuring goes on, in "
                    "memory: free some space before it ends.",
                    "bold red",
                )
            self._disk_failed = True

    def _end(self, error: BaseException | None) -> None:
        # After any other error, the tracker may have stopped in the middle of a step.
        if (error is None or isinstance(error, InputError)) and (update := self.tracker.finish()):
            self._take(update)
        if self._naming:
            self._name(self._naming.finish(), self._naming.notes)
        if error:
            self._archive.add_note(f"Ended early, at {clock(self._time_s)}: {error!s:.500}")
        else:
            frames = self._frames, self._tracked_frames, self.skipped_frames
            self.enter([Ended(self._time_s, *frames)])

    def _close_viewer(self) -> None:
        if self._viewer:
            self._viewer.close()

    def _write_results(self) -> None:
        results.write_served_pictures(self._archive.session, self._archive.first_seen)
        summary = results.write_results(self.out)
        if self.settings.menu and (text := weight_and_energy(summary)):
            self.terminal.say(text, "bold")
        if self.outputs.ply:
            from ..viz.ply import write_ply

            write_ply(self.out / MESHES, self._archive.first_seen, self._archive.dishes.values())
        for line in summary["review"]:
            if line not in self._notes:
                self.terminal.say(line, "yellow")
        self.say(f"Results are in {self.out}. Start with report.html.")


def run(
    frames: Iterable[Frame],
    out: Path | str,
    settings: Settings | None = None,
    about: About | None = None,
    outputs: Outputs | None = None,
    total_frames: int | None = None,
) -> Session:
    """Measure a meal into a new session folder."""
    total_frames = len(frames) if isinstance(frames, Sized) else total_frames
    with Runner(
        Path(out), settings or Settings(), about or About(), outputs or Outputs(), total_frames
    ) as runner:
        check = SetupCheck()
        skims = isinstance(frames, Recording)
        try:
            for frame in frames.skim(lambda: runner.tracker.at_rest) if skims else frames:
                if isinstance(frame, Moment):
                    runner.pass_over(frame)
                else:
                    runner.advise(check.findings(runner.step(frame)))
                if runner.stop.is_set():
                    runner.note(f"Stopped at {clock(frame.time_s)}: the rest was not analysed.")
                    break
        finally:
            runner.enter(check.doubts())
            for note in getattr(frames, "notes", ()):  # a recording's, on damage carried past
                runner.note(note)
    if runner.stop.is_set():
        raise KeyboardInterrupt  # the session is whole; now stop whatever called for it
    return runner.session


@contextmanager
def _stop_on_signals(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM asks for a clean stop. A second has its usual effect."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        restore()
        stop.set()

    usual = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        restore()


class _CompilationNotice(numba.core.event.Listener):
    """Hears of each kernel that was not in numba's cache."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._said = say, False

    def on_start(self, event: numba.core.event.Event) -> None:
        if not self._said:
            self._said = True
            self._say("Compiling for this computer. It takes a minute or so, the first time only.")

    def on_end(self, event: numba.core.event.Event) -> None:
        pass
