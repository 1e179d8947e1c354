"""Colour on the depth's clock, where the two sensors keep different ones."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from statistics import median

from .pictures import Picture

APART_S = 2.0  # no cable or recorder holds one stream back for this long
SKEWS_KEPT = 31  # enough to smooth the jitter of arrival, and too few for a clock to drift
SKEWS_TO_PART = 3  # clocks that wrap together do so a picture or two apart
TWO_CLOCKS = (
    "Depth and colour were stamped by different clocks, so they were paired by when they arrived. "
    "Turn Global Time on for both sensors."
)


def on_one_clock(pictures: Iterable[Picture], note: Callable[[str], None]) -> Iterator[Picture]:
    """Each clock is compared with the computer's, by when its pictures arrived."""
    depth_ahead_s, have_agreed = None, False
    skews_s: deque[float] = deque(maxlen=SKEWS_KEPT)
    for picture in pictures:
        if picture.arrival_s is None:
            pass
        elif picture.is_depth:
            depth_ahead_s = picture.stamp_s - picture.arrival_s
        elif depth_ahead_s is not None:
            skew_s = picture.stamp_s - picture.arrival_s - depth_ahead_s
            if skews_s and abs(skew_s - skews_s[-1]) > APART_S:
                skews_s.clear()
            skews_s.append(skew_s)
            if abs(skew_s) < APART_S:
                have_agreed = True
            elif not have_agreed or len(skews_s) >= SKEWS_TO_PART:
                note(TWO_CLOCKS)
                picture = replace(picture, stamp_s=picture.stamp_s - median(skews_s))
        yield picture
