"""A small film of the meal, for its review: a few pictures a second, under the privacy rule.

The pictures lie end to end in one file, which a video player opens, and a list says where each is.
Both are only appended to, so that a crash costs the last second.
"""

import re
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..intake.update import Update
from ..stream.privacy.rule import conceal_colour
from .session import PICTURES

FILM, INDEX = "film.mjpeg", "film.txt"
PERIOD_S = 0.25  # a fork takes about a second from the dish to the mouth
LONGEST_PX, JPEG_QUALITY = 400, 60
STALE_S = 2.0  # a small or slow change shows by then
STIR_LEVELS, STIR_SHARE = 20, 0.002  # far above a camera's noise, over as much as a fingertip
MOST_WAITING = 4  # each holds a whole frame
PICTURES_A_WRITE = 4
LINE = re.compile(r"(\d+\.\d+) (\d{1,12}) (\d{1,7}) \.")  # a time, a start, a size and a full stop


@dataclass(frozen=True)
class _Shot:
    time_s: float
    sample: np.ndarray
    jpeg: Future[bytes]


class FilmWriter:
    """Pictures are concealed and encoded on a thread. `save` writes those that are ready."""

    def __init__(self, session: Path) -> None:
        self._folder = session / PICTURES
        self._thread = ThreadPoolExecutor(1, "film")
        self._pictures: deque[tuple[float, Future[bytes]]] = deque()
        self._last_period = -1
        self._newest: _Shot | None = None
        self._written: tuple[Future[bytes], int] | None = None  # the last, and where it starts

    def add(self, update: Update) -> None:
        if (period := int(update.frame.time_s / PERIOD_S)) > self._last_period:
            self._last_period = period
            if len(self._pictures) >= MOST_WAITING:
                wait([self._pictures[-MOST_WAITING][1]])
            self._pictures.append((update.frame.time_s, self._picture(update)))

    def save(self, least: int = PICTURES_A_WRITE) -> None:
        if len(self._pictures) < least or not self._pictures[least - 1][1].done():
            return
        self._folder.mkdir(exist_ok=True)
        with (self._folder / FILM).open("ab") as film, (self._folder / INDEX).open("a") as index:
            while self._pictures and self._pictures[0][1].done():
                time_s, picture = self._pictures[0]
                if not self._written or self._written[0] is not picture:
                    start = film.tell()
                    film.write(picture.result())
                    film.flush()
                    self._written = picture, start
                # The line break comes first: a line that a full disk cut short spoils no other.
                index.write(f"\n{time_s:.3f} {self._written[1]} {len(picture.result())} .")
                self._pictures.popleft()

    def close(self, keep: bool = True) -> None:
        self._thread.shutdown(cancel_futures=not keep)
        if keep:
            self.save(least=1)

    def _picture(self, update: Update) -> Future[bytes]:
        """The last one will do for a while, if nothing has stirred."""
        time_s, sample = update.frame.time_s, update.frame.colour[::8, ::8, 1].copy()
        last = self._newest
        if last and time_s - last.time_s < STALE_S and not _has_stirred(last.sample, sample):
            return last.jpeg
        self._newest = _Shot(time_s, sample, self._thread.submit(_encode, update))
        return self._newest.jpeg


@dataclass(frozen=True)
class Film:
    path: Path
    times_s: list[float]
    places: list[tuple[int, int]]  # where each picture starts, and its size

    @classmethod
    def of(cls, session: Path) -> "Film":
        """Empty for a session that has none."""
        path, index = session / PICTURES / FILM, session / PICTURES / INDEX
        text = index.read_text("ascii", "replace") if path.is_file() and index.is_file() else ""
        lines = [each.groups() for each in map(LINE.fullmatch, text.splitlines()) if each]
        return cls(path, [float(t) for t, _, _ in lines], [(int(a), int(n)) for _, a, n in lines])

    def picture(self, index: int) -> bytes:
        """As a JPEG file."""
        start, size = self.places[index]
        with self.path.open("rb") as film:
            film.seek(start)
            return film.read(size)


def _has_stirred(before: np.ndarray, now: np.ndarray) -> bool:
    return bool(np.mean(cv2.absdiff(before, now) > STIR_LEVELS) > STIR_SHARE)


def _encode(update: Update) -> bytes:
    pose = None
    if update.fix and update.world_from_table is not None:
        pose = np.linalg.inv(update.world_from_table) @ update.fix.world_from_camera
    colour = conceal_colour(update.frame, pose)
    if (scale := LONGEST_PX / max(colour.shape)) < 1:
        way = cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA  # which costs far more
        colour = cv2.resize(colour, None, fx=scale, fy=scale, interpolation=way)
    bgr = cv2.cvtColor(colour, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
