"""The beat at which a table is watched, whatever the camera's own rate."""

from dataclasses import dataclass

BEAT_S = 0.125  # a fork stays in the food for several
EARLY_S = 0.02  # a frame this early is on the beat, so that jitter drops none of a slow camera's


@dataclass(frozen=True)
class Moment:
    """The times of a frame that nobody will look at."""

    time_s: float
    stamp_s: float


def is_beat(before_s: float, time_s: float) -> bool:
    """Whether a frame is the first of its beat, given the time of the frame before it."""
    slow = time_s - before_s > BEAT_S - EARLY_S
    return slow or (time_s + EARLY_S) // BEAT_S > (before_s + EARLY_S) // BEAT_S
