"""Plain video, as phones save it: any codec, rotation, size and frame rate."""

from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ..files.errors import InputError
from .calibration import MAX_PHOTO_PIXELS, check_size
from .frame import Frame

SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".mpg", ".wmv", ".3gp")
# A playlist could name other files or the network, whatever its own name ends in.
CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpegts,mpeg,asf"}
LONGEST_PX = 1280  # a plate then has pixels of half a millimetre
SHORTEST_STEP_S = 1 / 35  # faster video is thinned to about 30 frames a second
TRAILING_S = 1.0  # sound may run on after the last picture
UNREADABLE = "It is cut short, or is no video. Copy it again, or save it as .mp4."


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


class Video:
    """Upright frames with no depth. None of the file's tags, such as its place, is read."""

    def __init__(self, path: Path) -> None:
        self.path, self._count = path, 0
        self.notes: list[str] = []
        with closing(iter(self)) as frames:
            if not path.stat().st_size or next(frames, None) is None:
                raise InputError(f"{path}: {UNREADABLE}")

    def __len__(self) -> int:
        """About how many frames it has; 0 if it does not say."""
        return self._count

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Generator[Frame]:
        first_s, last_s, self.notes = None, -np.inf, []
        for picture in self._pictures():
            if picture.time is not None and picture.time - last_s >= SHORTEST_STEP_S:
                first_s, last_s = picture.time if first_s is None else first_s, picture.time
                time_s = round(last_s - first_s, 6)
                yield Frame.plain(time_s, time_s, _upright(picture))

    def _pictures(self) -> Generator[Any]:
        import av
        from av.error import FFmpegError

        time_s = 0.0
        try:
            with self.path.open("rb") as file, av.open(file, "r", options=CONTAINERS) as container:
                for stream in container.streams.video[:1]:
                    stream.codec_context.thread_type = "AUTO"
                    skip = np.ceil(float(stream.average_rate or 1) * SHORTEST_STEP_S)
                    self._count = int(stream.frames / skip)
                    for picture in container.decode(stream):
                        time_s = picture.time or time_s
                        yield picture
                    if (container.duration or 0) / av.time_base > time_s + TRAILING_S:
                        self._note_end(time_s)
        except FFmpegError:
            self._note_end(time_s)

    def _note_end(self, time_s: float) -> None:
        self.notes.append(f"The video is damaged after {time_s:.1f} s, and the rest was left out.")


def _upright(picture: Any) -> np.ndarray:
    check_size(picture.width, picture.height, MAX_PHOTO_PIXELS)
    scale = min(LONGEST_PX / max(picture.width, picture.height), 1)
    size = {"width": round(picture.width * scale), "height": round(picture.height * scale)}
    rgb = picture.to_ndarray(format="rgb24", interpolation="AREA", **size)
    return np.ascontiguousarray(np.rot90(rgb, round(picture.rotation / 90)))


def spread_over(frames: Iterable[Frame], most: int, span_s: float) -> list[Frame]:
    """Evenly from the first seconds: at least half of `most`, if there are so many."""
    kept, every = [], 1
    for index, frame in enumerate(takewhile(lambda each: each.time_s < span_s, frames)):
        kept += [frame] * (index % every == 0)
        if len(kept) > most:
            kept, every = kept[::2], 2 * every
    return kept


def write_video(frames: Iterable[Frame], path: Path, fps: float) -> None:
    """Their colour alone, as H.264."""
    import av

    with av.open(path, "w") as container:
        stream = container.add_stream("h264", round(fps), {"crf": "18", "threads": "1"})
        for count, frame in enumerate(frames):
            if count == 0:
                stream.codec_context.height, stream.codec_context.width, _ = frame.colour.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.colour, "rgb24")))
        container.mux(stream.encode())
