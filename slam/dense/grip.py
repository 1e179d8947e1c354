"""How firmly a view pins the camera, in the direction that it pins least.

On a blank table, only its food says how a round plate is turned, and the food is being eaten.
"""

import numpy as np

from .align import Alignment

FADED = 0.25  # of the firmest grip that the view has had
ROUND_S = 5.0  # within this, an arm comes and goes


class Grip:
    def __init__(self) -> None:
        self._firmest = self._lately = 0.0
        self._last_round, self._round_s = np.inf, -np.inf

    def has_faded(self, time_s: float, found: Alignment) -> bool:
        """True only at a moment when nothing is in the way, which is the time for a new view."""
        firmness = float(np.linalg.eigvalsh(found.information)[0])
        if time_s - self._round_s > ROUND_S:
            self._last_round, self._lately, self._round_s = self._lately or np.inf, 0.0, time_s
        self._lately, self._firmest = max(self._lately, firmness), max(self._firmest, firmness)
        best = max(self._last_round, self._lately)
        return best < FADED * self._firmest and firmness > (1 - FADED) * best
