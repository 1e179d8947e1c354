"""Where arms have been over a dish, and what looks otherwise since. It is told by colour.

Whatever no arm has been near is taken as it comes, so light and viewpoint may drift freely. Only
colours that the model has vouched for are ever shown: a face could creep into the others.
"""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from ..grid import layers
from .relief import STEP_M, grown, wider_than, window_of

HUE_STEP = 0.1  # between two channels' logarithms: a shadow leaves them alike
SHADE_STEP, DEEPEST_SHADE = 0.12, 0.8  # of the logarithm of the brightness
GRAIN, KEPT = 0.01, 0.45  # fainter texture is noise; of a food that has not changed, this stays
DARK = 35  # levels that are added to every channel, since the hue of black is noise
SETTLE_S, FAMILIAR_S, REMEMBERED_S = 0.35, 1.5, 8.0
NARROWEST_M, SMALLEST_CELLS = 0.005, 70  # of a change
BRIDGE_M = 0.025  # an arm goes on over so much that cannot be compared
LINK_M = 0.004  # bridges the parts of a fork that look like its dish


@dataclass(frozen=True, eq=False)
class Look:
    time_s: float
    log_rgb: np.ndarray
    exposure: np.ndarray  # of each channel, as a logarithm, since the first look
    visible: np.ndarray


@dataclass(frozen=True, eq=False)
class Altered:
    cells: np.ndarray
    intact_s: float  # when they were last seen as they had been
    shown_s: float  # and first as they are
    watched: bool  # the dish was in the picture all the while between


class Watch:
    def __init__(
        self, time_s: float, rgb: np.ndarray, visible: np.ndarray, inside: np.ndarray
    ) -> None:
        self._settled, self._seen, self._inside = _log(rgb), visible, inside
        nothing = np.zeros_like(inside)
        self._looks = deque([Look(time_s, self._settled.copy(), np.zeros(3, np.float32), visible)])
        self._jumped_s = np.full(inside.shape, -np.inf, np.float32)
        self._arm_s = self._jumped_s.copy()
        self._taken_s = np.full(inside.shape, time_s, np.float32)  # when each cell was settled
        self._exposure, self._vouched = self._looks[0].exposure, self._settled.copy()
        self.foreign = inside.copy()  # not yet known to show the dish or its food
        self.hidden = self.bared = self._altered = self._busy = nothing
        self.upset = 0.0  # the share of the dish that has come to rest looking otherwise

    @property
    def colour(self) -> np.ndarray:
        return (np.exp(self._vouched) - DARK).clip(0, 255)

    @property
    def known(self) -> np.ndarray:
        return self._inside & ~self.foreign

    @property
    def unsettled(self) -> np.ndarray:
        return self._altered | self._busy & self.hidden

    def observe(
        self, time_s: float, rgb: np.ndarray, visible: np.ndarray, food: np.ndarray
    ) -> None:
        last, compared = self._looks[-1], visible & self._seen
        now = self._expose_like(rgb, compared & ~self._busy)
        jumped = wider_than(_differs(*_steps(now, self._as_now(last))), 3 * STEP_M)
        self._jumped_s[jumped & last.visible] = time_s
        rested_s, steps = time_s - self._jumped_s, _steps(now, self._settled)
        differs = wider_than(_differs(*steps) & compared, 3 * STEP_M)
        self.bared = differs & self.foreign & (rested_s > SETTLE_S)
        other = _is_other(now, self._settled, steps, food) & compared & ~self.foreign
        differs = differs & ~self.foreign | other

        wide = wider_than(differs, 2 * LINK_M)
        linked = grown(differs, LINK_M) | grown(wide, BRIDGE_M) & (self.foreign | ~compared)
        arms = layers.reaching(linked, wide & ~self._inside, SMALLEST_CELLS)
        self._arm_s[arms] = time_s
        self._busy = arms | grown(wide & (rested_s < SETTLE_S), LINK_M)
        touched = time_s - self._arm_s < REMEMBERED_S
        self._altered = wider_than(other & self._inside & touched & ~arms, NARROWEST_M)
        self._hide(now)
        self.upset = float((other & (rested_s > FAMILIAR_S))[self._inside].mean())
        self._looks.append(Look(time_s, now, self._exposure, visible))
        while self._looks[0].time_s < time_s - REMEMBERED_S:
            self._looks.popleft()

        # A shadow comes to stay, and so does whatever is beside the dish.
        held = (time_s - self._arm_s < SETTLE_S) & (grown(other, LINK_M) | (rested_s < FAMILIAR_S))
        held &= self._inside | (time_s - self._taken_s < 2 * FAMILIAR_S)
        held |= grown(self._altered, 2 * LINK_M) | self._inside & other & grown(wide, LINK_M)
        kept = held & self._seen | self.foreign | ~visible
        self._settled = cv2.copyTo(now, (~kept).view(np.uint8), self._settled)
        self._seen, self._taken_s[~kept] = self._seen | ~kept, time_s

    def glance(self, rgb: np.ndarray, visible: np.ndarray) -> None:
        """Only tell what is hidden, from a camera that moves too fast for more."""
        self._hide(self._expose_like(rgb, visible & self.known))
        self._arm_s[:], self._altered = -np.inf, self._altered & False

    def alterations(self, food: np.ndarray) -> list[Altered]:
        """Those that are at rest, with no arm at them."""
        if not self._altered.any():
            return []
        parts = (area & self._altered for area in layers.islands(grown(self._altered, LINK_M)))
        settled = (each for each in parts if self._busy[each].mean() < 0.1)
        now, found = self._looks[-1].log_rgb, []
        for cells in (each for each in settled if each.sum() > SMALLEST_CELLS):
            if _is_other(now, self._vouched, _steps(now, self._vouched), food)[cells].mean() > 0.5:
                found.append(self._timed(cells, food))
            else:  # it is what was taken for settled that was not the dish
                self._settled[cells] = now[cells]
        return found

    def accept(self, cells: np.ndarray, rgb: np.ndarray) -> None:
        """These cells show the dish or its food, and look like this."""
        self._settled[cells] = self._vouched[cells] = _log(rgb)[cells]
        self.foreign, self._seen = self.foreign & ~cells, self._seen | cells
        self.hidden, self._altered = self.hidden & ~cells, self._altered & ~cells

    def _expose_like(self, rgb: np.ndarray, unchanged: np.ndarray) -> np.ndarray:
        """Give the settled colours this picture's exposure and balance. Returns its logarithm."""
        now, sample = _log(rgb), (unchanged & self._inside)[::6, ::6]
        if len(steps := (now[::6, ::6] - self._settled[::6, ::6])[sample]):
            gain = np.median(steps, axis=0)
            self._settled, self._vouched = (
                _brighter(a, gain) for a in (self._settled, self._vouched)
            )
            self._exposure = self._exposure + gain
        return now

    def _hide(self, now: np.ndarray) -> None:
        hue, shade = _steps(now, self._vouched)
        unlike = (hue > HUE_STEP) | (shade > DEEPEST_SHADE / 2)
        self.hidden = wider_than(unlike, 2 * STEP_M) | ~self.known

    def _as_now(self, look: Look, box: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
        return _brighter(look.log_rgb[box], self._exposure - look.exposure)

    def _timed(self, cells: np.ndarray, food: np.ndarray) -> Altered:
        box, now = window_of(cells, 3 * LINK_M), self._looks[-1]

        def matches(look: Look, log_rgb: np.ndarray) -> bool:
            pair = self._as_now(look, box), log_rgb[box]
            unlike = _is_other(*pair, _steps(*pair), food[box]) | ~look.visible[box]
            return bool(unlike[cells[box]].mean() < 0.5)

        intact_s, shown_s = -np.inf, now.time_s
        for look in reversed(self._looks):
            if matches(look, self._settled):
                intact_s = look.time_s
                break
            shown_s = look.time_s if matches(look, now.log_rgb) else shown_s
        times_s = [look.time_s for look in self._looks if look.time_s >= intact_s]
        watched = times_s[0] < shown_s and np.diff(times_s).max() < FAMILIAR_S
        return Altered(
            cells, max(intact_s, times_s[0] - FAMILIAR_S * (not watched)), shown_s, bool(watched)
        )


Steps = tuple[np.ndarray, np.ndarray]
"""In hue and in shade."""


def _is_other(now: np.ndarray, before: np.ndarray, steps: Steps, food: np.ndarray) -> np.ndarray:
    """Where no change of light explains it: the hue has changed, or a food's texture has."""
    other, box = (steps[0] > HUE_STEP) | (steps[1] > DEEPEST_SHADE), window_of(food, LINK_M)
    if food.any():
        greys = (np.ascontiguousarray(each[box][..., 1]) for each in (now, before))
        a, b = (_blur(grey, 0.7) - _blur(grey, 2.5) for grey in greys)
        least = cv2.min(_blur(a * a, 3), _blur(b * b, 3))
        other[box] |= food[box] & (least > GRAIN**2) & (_blur(a * b, 3) < KEPT * least)
    return other


def _differs(hue: np.ndarray, shade: np.ndarray) -> np.ndarray:
    return (hue > HUE_STEP) | (shade > SHADE_STEP)


def _steps(now: np.ndarray, before: np.ndarray) -> Steps:
    red, green, blue = cv2.split(_blur(now - before, 1.2))
    hue = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
    return hue, np.abs(red + green + blue) / 3


def _brighter(log_rgb: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.add(log_rgb, (*gain.tolist(), 0.0))  # pyright: ignore


def _log(rgb: np.ndarray) -> np.ndarray:
    return cv2.LUT(rgb, np.log(np.arange(256, dtype=np.float32) + DARK))


def _blur(layer: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(layer, (2 * round(2 * sigma) + 1,) * 2, sigma)
