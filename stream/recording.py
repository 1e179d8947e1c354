"""Any recording, as frames."""

import errno
import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..files.errors import InputError
from .frame import Frame
from .pace import Moment, is_beat
from .phones.reader import read_phone
from .pictures import PAIRING_WINDOW, Damaged, Picture, Source, pair
from .plausible import ALL_BLANK, check_depth
from .register import Registration
from .timeline import Timeline
from .tum import read_tum
from .video import Video, is_video

SUFFIXES = (".bag", ".db3", ".mcap")
DECODERS, FRAMES_AHEAD = 2, 24
BURST = 12  # frames that are decoded in one go: each waking of a thread holds up the tracker
OPENING_SAMPLES, OPENING_SAMPLE_S = 40, 0.5  # the depth unit is judged on the first 20 s
BLANK_SHARE = 0.02  # a picture with less depth than this says nothing
HOPELESS_FRAMES = 300  # if this many fail before one reads, so will the rest
GAP_S = 1.0  # long enough to hide a bite
SKIPPED_PERIODS = 1.7  # a longer step means that a frame is missing
REMEDIES = {
    errno.EACCES: "Check the path and its permissions.",
    errno.ENOSPC: "Unpack it with zstd, or set TMPDIR to a disk with room for it.",
}

Job = tuple[Moment, Callable[[], Frame | None], Future[Frame | None] | None]
"""A frame's times, what decodes it, and that work if it has been started."""


class Recording:
    """Frames, decoded ahead on other threads. Each pass over it starts from the beginning."""

    def __init__(self, path: Path, source: Source) -> None:
        self.path, self.calibration = path, source.calibration
        self._source, self._registration = source, Registration(source.calibration, source.errors)
        self._warnings = list(source.notes)
        self._damage = _Damage()
        self._check_first_pair()
        if not source.unit_is_sure:
            check_depth(self._opening(), self.calibration.depth_unit_m, self._warnings.append)
        elif next(self._opening(), None) is None:
            raise InputError(ALL_BLANK)

    @property
    def notes(self) -> list[str]:
        """The damage that was carried past, so far."""
        return self._warnings + self._damage.notes()

    def __len__(self) -> int:
        """The depth pictures listed, sound or not; 0 where a crash left no index."""
        return self._source.depth_frames

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Generator[Frame]:
        with closing(self.skim(at_rest=lambda: False)) as frames:
            yield from (frame for frame in frames if isinstance(frame, Frame))

    def skim(self, at_rest: Callable[[], bool]) -> Generator[Frame | Moment]:
        """While the camera is `at_rest`, only the frames that are on the beat are decoded."""
        self._damage = damage = _Damage()
        with (
            _reading(self.path),
            ThreadPoolExecutor(DECODERS, "decode") as pool,
            closing(_ahead(self._jobs(pool, damage, at_rest))) as jobs,
        ):
            before_s = -math.inf
            for moment, decode, job in jobs:
                # What was decoded ahead went by a guess. What is handed on must not.
                idle = at_rest() and not is_beat(before_s, moment.time_s)
                if found := job.result() if job else moment if idle else decode():
                    before_s = moment.time_s
                    yield moment if idle else found

    def _jobs(
        self, pool: ThreadPoolExecutor, damage: "_Damage", at_rest: Callable[[], bool]
    ) -> Iterator[Job]:
        timeline = Timeline()
        for depth, colour in pair(self._source.pictures(damage.note)):
            last_s, period_s = timeline.time_s, timeline.period_s
            time_s = timeline.advance(depth.stamp_s)
            if time_s is None:
                damage.count("Repeated frames were read once", last_s)
                continue
            if timeline.jumped:
                damage.count("The clock wrapped or jumped, and was taken to run on", last_s)
            elif time_s - last_s > GAP_S + period_s:
                damage.count(f"Nothing was recorded for over {GAP_S:g} s", last_s)
            elif time_s - last_s > SKIPPED_PERIODS * max(period_s, timeline.period_s):
                damage.count("Frames are missing", last_s)
            decode = partial(self._frame, time_s, depth, colour, damage)
            idle = at_rest() and not is_beat(last_s, time_s)
            sound = idle and colour and depth.seems_whole() and colour.seems_whole()
            yield Moment(time_s, depth.stamp_s), decode, None if sound else pool.submit(decode)

    def _frame(
        self, time_s: float, depth: Picture, colour: Picture | None, damage: "_Damage"
    ) -> Frame | None:
        frame = None
        if colour:
            with suppress(Damaged, InputError):
                frame = self._registration.frame(time_s, depth, colour)
        try:
            if frame is None:
                frame = self._registration.frame(time_s, depth, None)
                damage.count("Frames have missing or damaged colour, and were used without", time_s)
        except (Damaged, InputError):
            damage.count("Frames with missing or damaged depth were left out", time_s)
            return None
        if not frame.depth_m[::8, ::8].any():
            damage.count("Frames are blank", time_s)
        return frame

    def _check_first_pair(self) -> None:
        """A mistake in the first frame that can be read is a mistake in them all."""
        trouble = "its depth pictures are damaged"
        pairs = pair(_once_both_run(self._source.pictures(_ignore)))
        for depth, colour in islice(pairs, HOPELESS_FRAMES):
            try:
                self._registration.depth_m(depth)
                if colour:
                    self._registration.colour(colour)
                    return
                trouble = "no depth picture has colour of the same time, so their clocks differ"
            except Damaged as error:
                trouble = str(error)
        raise InputError(f"No frame can be read: {trouble}. Check the recording, or copy it again.")

    def _opening(self) -> Iterator[np.ndarray]:
        """Samples of the depth, from the first picture that is not blank."""
        timeline, next_s, samples = Timeline(), 0.0, 0
        for depth in (picture for picture in self._source.pictures(_ignore) if picture.is_depth):
            time_s = timeline.advance(depth.stamp_s)
            if time_s is None or time_s < next_s:
                continue
            with suppress(Damaged, InputError):
                depth_m = self._registration.depth_m(depth)
                if (depth_m > 0).mean() > BLANK_SHARE:
                    yield depth_m
                    next_s, samples = time_s + OPENING_SAMPLE_S, samples + 1
                elif time_s > OPENING_SAMPLE_S:
                    next_s = time_s + OPENING_SAMPLE_S
            if samples >= OPENING_SAMPLES:
                return


def open_recording(path: Path | str) -> Recording | Video:
    """A plain video, or whatever `open_depth` reads."""
    return Video(Path(path)) if is_video(Path(path)) else open_depth(path)


def open_depth(path: Path | str) -> Recording:
    """A .bag, .db3 or .mcap, or its folder; a LiDAR app's export; or a TUM-style folder."""
    if is_video(path := Path(path)):
        raise InputError(f"{path} is plain video, and this needs depth. Give it to `replay`.")
    with _reading(path):
        if any((path / name).exists() for name in ("depth.txt", "rgb.txt", "intrinsic.json")):
            return Recording(path, read_tum(path))
        if not _ros_files(path) and (source := read_phone(path)):
            return Recording(path, source)
        parts = _parts(path)
        from .ros.reader import read_ros

        return Recording(path, read_ros(parts))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """A disk that fails is not a recording that ends: the rest of the meal is still there."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        remedy = REMEDIES.get(error.errno or 0, "Check its disk or network, and try again.")
        raise InputError(f"{path} could not be read: {error.strerror}. {remedy}") from error


def _parts(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError("There is no such file or folder. Check the path.")
    parts = _ros_files(path)
    if not parts:
        raise InputError(
            "The folder holds no recording. Give a .bag, .db3 or .mcap file, a LiDAR app's "
            "export, or a folder with depth.txt, rgb.txt and intrinsic.json."
        )
    if len(parts) > 1 and not (path / "metadata.yaml").exists():  # which marks a split ROS 2 bag
        raise InputError(f"The folder holds {len(parts)} recordings. Give one of them.")
    return sorted(
        parts, key=lambda part: (len(part.name.removesuffix(".zstd")), part.name)
    )  # _2 before _10


def _ros_files(folder: Path) -> list[Path]:
    """Of a part that is there both packed and unpacked, only the unpacked one."""
    files = {part.name.removesuffix(".zstd"): part for part in sorted(folder.glob("*"))[::-1]}
    return [part for name, part in files.items() if name.endswith(SUFFIXES) and part.is_file()]


def _once_both_run(pictures: Iterator[Picture]) -> Iterator[Picture]:
    """From just before the later stream starts."""
    early: deque[Picture] = deque(maxlen=PAIRING_WINDOW)
    for picture in pictures:
        early.append(picture)
        if picture.is_depth != early[0].is_depth:
            break
    return chain(early, pictures)


def _ignore(_note: str) -> None:
    pass


class _Damage:
    """One line for each kind of damage, however often it happens."""

    def __init__(self) -> None:
        self._times_s: dict[str, list[float]] = {}

    def note(self, text: str) -> None:
        self._times_s.setdefault(text, [])

    def count(self, text: str, time_s: float) -> None:
        self._times_s.setdefault(text, []).append(time_s)

    def notes(self) -> list[str]:
        return [
            f"{text}: {len(times_s)} in all, the first at {min(times_s):.1f} s."
            if times_s
            else text
            for text, times_s in sorted(self._times_s.copy().items())
        ]


def _ahead(jobs: Iterator[Job]) -> Generator[Job]:
    """Draws on `jobs` from another thread, no more than `FRAMES_AHEAD` ahead."""
    ready: queue.SimpleQueue[Job | BaseException | None] = queue.SimpleQueue()
    room, abandoned = threading.Semaphore(FRAMES_AHEAD), threading.Event()

    def read() -> None:
        try:
            for job in jobs:
                ready.put(job)
                room.acquire()
                if abandoned.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    reader = threading.Thread(target=read, name="read", daemon=True)
    reader.start()
    try:
        for taken, job in enumerate(iter(ready.get, None), 1):
            if isinstance(job, BaseException):
                raise job
            if taken % BURST == 0:
                room.release(BURST)
            yield job
    finally:
        abandoned.set()
        room.release()
