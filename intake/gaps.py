"""The stretches of a meal that nobody saw."""

from .events import Gap

SHORTEST_GAP_S = 0.5  # no bite fits in less


class Gaps:
    def __init__(self) -> None:
        self._seen_s, self._reason = 0.0, ""

    def note(self, time_s: float, why_blind: str) -> list[Gap]:
        """Call for every frame, with no reason if the meal is in sight. A gap comes as it ends."""
        if why_blind:
            self._reason = self._reason or why_blind
            return []
        gap = Gap(round(self._seen_s, 3), round(time_s, 3), self._reason or "frames are missing")
        self._seen_s, self._reason = time_s, ""
        return [gap] if gap.end_s - gap.time_s > SHORTEST_GAP_S else []
