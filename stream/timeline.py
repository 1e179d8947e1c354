"""A time that always rises, from a camera's clock that may not."""

from collections import deque

LONGEST_PAUSE_S = 1800.0  # a longer step in a file is the clock being set, not a break in the meal
LATE_S = 0.2  # a picture up to this much older than the last is a straggler, not a jump back
CLOCKS_AGREE_S = 1.5  # how far a camera's clock may get ahead of the computer's in one step


class Timeline:
    def __init__(self) -> None:
        self.time_s = 0.0
        self.period_s = 1 / 30  # the usual step
        self.jumped = False  # whether the clock wrapped or jumped just before the last stamp
        self._stamps: deque[float] = deque(maxlen=8)
        self._steps: deque[float] = deque(maxlen=15)
        self._origin_s = 0.0

    def advance(
        self, stamp_s: float, waited_s: float | None = None, idle: bool = False
    ) -> float | None:
        """The time of the next picture, or None if it is a repeat.

        Live, `waited_s` is the time since the last one by the computer's clock, and `idle` says
        that nothing was queueing meanwhile, so that no less time can have passed.
        """
        if not self._stamps:
            self._origin_s = stamp_s
        else:
            step_s = stamp_s - self._stamps[-1]
            if not idle and (stamp_s in self._stamps or -LATE_S < step_s < 1e-5):
                return None
            least_s = (waited_s or 0) / 2 if idle else 0
            most_s = LONGEST_PAUSE_S if waited_s is None else waited_s + CLOCKS_AGREE_S
            self.jumped = not least_s < step_s < most_s
            if self.jumped:
                step_s = max(waited_s or 0, self.period_s) if idle else self.period_s
                self._origin_s = stamp_s - self.time_s - step_s
                self._stamps.clear()
            elif not idle:
                self._steps.append(step_s)
                self.period_s = sorted(self._steps)[len(self._steps) // 2]
        self._stamps.append(stamp_s)
        self.time_s = round(stamp_s - self._origin_s, 6)
        return self.time_s
