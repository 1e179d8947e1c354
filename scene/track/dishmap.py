"""A dish's two height fields: as the ledger knows it, and as it has just been seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numba import njit

from ...stream.frame import Frame, Pose
from ..grid.layers import blur, closed, fill, grow, nearest, spread, without_specks
from ..grid.sightlines import SEEN_THROUGH, UNKNOWN, trace
from ..grid.surface import CELL_M, CELL_ML_PER_M, Layout, Snapshot, Surface
from ..scales import BLUR_M, CLEAR_M, FEW, FINGER_M, OUTLIER_SD, PATCH_M2, SPOT_CELLS
from .registration import target_of

SETTLE_S = 0.35  # a cell that has kept its height for this long is at rest
MEMORY_S = 0.6  # the recent heights average over about this long
STEADY_S = MEMORY_S + SETTLE_S  # longer than they remember
LONGEST_AVERAGE = 20  # rounds; after that a settled cell is fixed, so that slow losses add up
STEADY_LOOKS = 2  # one look alone may be a glint
SHADOW_M = 0.024  # how far a food may go on unseen behind its seen part
CHANGE_SD = 3.5
BLOTCH_M = PATCH_M2**0.5 / 2
NEIGHBOURS = np.ones((3, 3), np.uint8)

ColourAt = Callable[[np.ndarray], np.ndarray]


class DishMap:
    """`settled` and `layout` are replaced, never changed in place, so snapshots may share them."""

    def __init__(self, first: Snapshot, time_s: float) -> None:
        shape, clutter = first.layout.food.shape, first.layout.clutter
        self.time_s = self._improved_s = time_s
        self.noise_m = self.frame_noise_m = first.noise_m
        self.recent = Surface(
            np.full(shape, np.nan, np.float32), np.nan_to_num(first.surface.colour)
        )
        self._unpainted: Callable[[], np.ndarray] | None = None
        self._looks = np.zeros(shape, np.float32)  # how many the recent height averages
        self._misses = np.zeros(shape, np.int32)  # looks in a row that passed through its top
        self._piercings = np.zeros(shape, np.float32)  # how often it has been seen well through
        self._weight = np.ones(shape, np.float32)  # how many the settled height averages
        # When each cell last jumped, was last hidden by an arm, was last seen as it is settled,
        # and was first seen otherwise since then.
        self._times_s = np.full((4, *shape), time_s)
        self.jumped_s, self.arm_s, self.intact_s, self.altered_s = self._times_s
        self.arm_s[:] = -np.inf
        self.booked_s = np.full(shape, time_s)
        spoilt = grow(clutter, BLUR_M)  # depth smears a spoon over the food that it leans on
        surface = replace(first.surface, height_m=np.where(spoilt, np.nan, first.surface.height_m))
        # Holes that a food has before any bite are in its depth only, and are no pits.
        food = first.layout.food > 0
        seen = food & np.isfinite(surface.height_m)
        self._glints = food & closed(seen, FINGER_M / 2)
        self.install(surface, replace(first.layout, clutter=np.zeros_like(clutter)))

    @property
    def jump_m(self) -> float:
        """A height that is this far off the map in one frame has changed."""
        return max(OUTLIER_SD * self.frame_noise_m, BLUR_M)

    @property
    def step_m(self) -> float:
        """So far, and no edge's flicker explains it."""
        return 2 * self.jump_m

    @property
    def change_m(self) -> float:
        """The same for a height that is at rest."""
        return max(CHANGE_SD * self.noise_m, CELL_M)

    @property
    def faint_m(self) -> float:
        """So far counts only beside a change."""
        return self.change_m / 2

    @property
    def current(self) -> np.ndarray:
        """The cells whose recent height still holds."""
        return self._looks >= 1

    @property
    def sunk(self) -> np.ndarray:
        """The cells that have gone out of sight: the camera sees through where their top was."""
        return (self._misses > 0) & ~self.current

    @property
    def vanished(self) -> np.ndarray:
        """Those that have sunk so steadily and so far that no edge's flicker explains it."""
        return (self._piercings >= STEADY_LOOKS) & ~self.current

    @property
    def rise_m(self) -> np.ndarray:
        """Roughly how much higher than the map each cell is now."""
        sunk_m = self.vanished * (self.layout.floor_m - self.expected_m) / 2
        return np.where(self.current, self.recent.height_m - self.expected_m, sunk_m)

    @property
    def at_rest(self) -> np.ndarray:
        return (self._looks >= STEADY_LOOKS) & self.unmoved

    @property
    def unmoved(self) -> np.ndarray:
        return self.jumped_s <= self.time_s - SETTLE_S

    def fuse(
        self, frame: Frame, dish_from_depth: Pose, seen_m: np.ndarray, hiding: np.ndarray
    ) -> None:
        elapsed_s, self.time_s = frame.time_s - self.time_s, frame.time_s
        if elapsed_s > MEMORY_S:
            self.forget(np.ones_like(hiding))
        under_m = self.lowest_m - np.float32(self.jump_m)
        # Only a top that was seen can vanish.
        missing = ~(seen_m > under_m) & (self.layout.food > 0) & np.isfinite(self.settled.height_m)
        at_top, under = (
            trace(frame, dish_from_depth, np.where(missing, each, np.float32(np.nan)))
            for each in (self.settled.height_m, under_m)
        )
        self._misses = (self._misses + 1) * ((at_top == SEEN_THROUGH) & np.isnan(seen_m))
        self._looks[self._misses > STEADY_LOOKS] = 0
        pierced = (under == SEEN_THROUGH) & np.isnan(seen_m)
        # Where a piece's top has no depth, the floor under its overhang is all that shows.
        seen_m = np.where(missing & (at_top == UNKNOWN), np.float32(np.nan), seen_m)
        jumped = _jumps(seen_m, self.recent.height_m, self._looks, self.jump_m)
        _fuse(
            (seen_m, hiding, pierced, jumped),
            (self.recent.height_m, self._looks, self._piercings),
            (self.lowest_m, self.highest_m, self.jump_m / 2),
            self._times_s,
            self.time_s,
            max(MEMORY_S / max(elapsed_s, 1e-3), STEADY_LOOKS + 1.0),
        )

    def forget(self, cells: np.ndarray) -> None:
        """Start the recent heights afresh."""
        self._looks[cells], self._piercings[cells], self.jumped_s[cells] = 0, 0, self.time_s

    def look_closely(self, seen_m: np.ndarray, colour_at: ColourAt) -> None:
        """Measure the noise: how the last frame, and the unchanged cells, differ from the map."""
        self._unpainted = partial(colour_at, np.where(self.current, seen_m, np.float32(np.nan)))
        cells = self.at_rest & self.layout.inside & (self.intact_s > self.time_s - MEMORY_S)
        some = np.flatnonzero(cells & np.isfinite(self.settled.height_m))[::9]
        frame_m, recent_m = (
            each.take(some) - self.settled.height_m.take(some)
            for each in (seen_m, self.recent.height_m)
        )
        frame_m = frame_m[np.isfinite(frame_m)]
        if len(frame_m) > SPOT_CELLS:
            self.noise_m += (spread(recent_m) - self.noise_m) / 2
            self.frame_noise_m += (spread(frame_m) - self.frame_noise_m) / 2

    def noise_ml(self, region: np.ndarray) -> float:
        """The standard deviation of a change in a region's volume, from the cells outside it."""
        rise_m = self.recent.height_m - self.settled.height_m
        quiet = self.at_rest & (np.abs(rise_m) < self.change_m) & ~region
        blotch_m = spread(blur(rise_m, quiet, BLOTCH_M)[quiet]) or self.noise_m
        blotch_cells = 4 * np.pi * (BLOTCH_M / CELL_M) ** 2
        return blotch_m * float(np.sqrt(region.sum() * blotch_cells)) * CELL_ML_PER_M

    def improve(self, cells: np.ndarray, levels: set[int]) -> None:
        """Average these unchanged cells into the map, unless an arm may have taken a little.

        The liquids in `levels` are left as booked, so that spoonfuls add up to their whole fall.
        """
        if self.time_s - self._improved_s < MEMORY_S:
            return
        old, layout, self._improved_s = self.settled, self.layout, self.time_s
        unseen = np.isnan(old.height_m)
        gone = ~layout.inside & (self.recent.height_m < self.lowest_m - self.jump_m)
        fresh = cells & (unseen | gone) & (self._looks > STEADY_LOOKS)
        if fresh.any():  # a fork's tip in a shadow is not found as an arm
            fresh &= ~grow(self.time_s - self.arm_s < STEADY_S, SHADOW_M)
        touched = self.arm_s >= self.booked_s  # and with one cell, the whole of its food
        touched |= np.isin(layout.food, [*{*layout.food[touched].tolist(), *levels} - {0}])
        better = cells & ~touched & (self._weight < LONGEST_AVERAGE)
        if not (fresh | better).any():
            return
        self._weight[better] += 1
        self._weight[fresh] = 1
        share = (fresh | better) / self._weight
        height_m = _blend(old.height_m, self.recent.height_m, share)
        colour = _blend(old.colour, self._recent_colour(), share)
        food = layout.food
        if (fresh & layout.inside).any():
            is_food = (height_m - layout.floor_m > self.jump_m) & grow(food > 0, SHADOW_M)
            food = np.where(fresh & layout.inside & is_food, nearest(food, food > 0), food)
        self.install(Surface(height_m, colour), replace(layout, food=food))

    def with_recent(self, cells: np.ndarray) -> Surface:
        """The settled surface, but with these cells as they are now."""
        now = np.where(self.current, 0, np.nan).astype(np.float32)
        return Surface(
            np.where(cells, self.recent.height_m + now, self.settled.height_m),
            np.where(cells[..., None], self._recent_colour() + now[..., None], self.settled.colour),
        )

    def after_change(self, region: np.ndarray, frame: Frame, dish_from_depth: Pose) -> Surface:
        """As `with_recent`, but a hole in the depth is taken to have changed as its edges have.

        Wet food has holes that come and go, and a hole is no sign of a pit. Nor is the shadow that
        a moving camera sweeps over the dish, unless the change runs into it.
        """
        now, old = self.with_recent(region), self.settled
        rise_m = now.height_m - old.height_m
        rise_m = fill(rise_m, np.isfinite(rise_m))
        guess_m = np.maximum(old.height_m + rise_m, np.minimum(old.height_m, self.layout.floor_m))
        lost = region & (self.layout.food > 0) & ~self.current & ~self.vanished
        sight = trace(frame, dish_from_depth, np.where(lost, guess_m, np.float32(np.nan)))
        as_it_was = (sight != SEEN_THROUGH) & (np.abs(rise_m) < self.change_m)
        return now.patched(lost & ((sight == UNKNOWN) | as_it_was), Surface(guess_m, old.colour))

    def book(self, cells: np.ndarray, surface: Surface, layout: Layout) -> None:
        """The ledger now knows of what happened to these cells."""
        self._weight[cells], self._glints[cells] = 2, False
        self._piercings[cells] = self._misses[cells] = 0
        self.booked_s[cells] = self.intact_s[cells] = self.time_s
        self.install(surface, layout)

    def install(self, surface: Surface, layout: Layout) -> None:
        """Take a new settled state, and work out which heights would agree with it.

        A cell may take on the height of any neighbour, since edges flicker from cell to cell.
        An unseen one may be as high as the food beside it, and as low as the floor unless a glint.
        """
        self.settled, self.layout = surface, layout
        unseen = np.isnan(surface.height_m)
        self.expected_m = np.where(unseen, layout.floor_m, surface.height_m).astype(np.float32)
        speck = unseen & ~without_specks(unseen)
        least_m = np.where(speck, np.inf, self.expected_m)
        self._glints &= unseen
        if self._glints.any():
            tops = (layout.food > 0) & (self.expected_m > layout.floor_m + CLEAR_M)
            least_m = np.where(self._glints, nearest(self.expected_m, tops), least_m)
        self.lowest_m = cv2.erode(least_m, NEIGHBOURS)
        np.copyto(self.lowest_m, layout.floor_m, where=np.isinf(self.lowest_m))
        across = 2 * round(SHADOW_M / CELL_M) + 1
        nearby_m = cv2.dilate(self.expected_m, np.ones((across, across), np.uint8))
        self.highest_m = cv2.dilate(
            np.where(unseen & ~speck, nearby_m, self.expected_m), NEIGHBOURS
        )
        self.target = target_of(surface.height_m, layout)

    def _recent_colour(self) -> np.ndarray:
        """Few close looks need their colours, so those are worked out when asked for."""
        if self._unpainted:
            colour, self._unpainted = self._unpainted(), None
            cv2.copyTo(colour, np.isfinite(colour[..., 0]).view(np.uint8), self.recent.colour)
        return self.recent.colour


@njit(cache=True)
def _blend(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Each cell goes its share of the way to the new value. An unknown one goes all of it."""
    blend = old.copy()
    values, targets = blend.reshape(share.size, -1), new.reshape(share.size, -1)
    for cell, way in enumerate(share.ravel()):
        for k in range(values.shape[1] if way else 0):
            step = (targets[cell, k] - values[cell, k]) * way
            values[cell, k] = targets[cell, k] if np.isnan(step) else values[cell, k] + step
    return blend


@njit(cache=True, nogil=True, error_model="numpy")
def _fuse(
    seen: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    recent: tuple[np.ndarray, np.ndarray, np.ndarray],
    bounds: tuple[np.ndarray, np.ndarray, float],
    times_s: np.ndarray,
    now_s: float,
    longest: float,
) -> None:
    """Average a look into the recent layers, starting afresh where it jumps or an arm is."""
    height_m, hiding, pierced, jumped = seen
    recent_m, looks, piercings = recent
    lowest_m, highest_m, slack_m = bounds
    jumped_s, arm_s, intact_s, altered_s = times_s[0], times_s[1], times_s[2], times_s[3]
    for i in range(1, len(looks) - 1):
        for j in range(1, len(looks) - 1):
            h = height_m[i, j]
            if hiding[i, j]:
                looks[i, j], piercings[i, j], jumped_s[i, j], arm_s[i, j] = 0, 0, now_s, now_s
                continue
            piercings[i, j] = min(max(piercings[i, j] + (1 if pierced[i, j] else -1), 0), longest)
            if np.isnan(h):
                # A cell that shows only now and then is on the edge of a shadow, and misleads.
                looks[i, j] = max(looks[i, j] * (1 - FEW) - FEW, 0)
            else:
                if jumped[i, j] or looks[i, j] == 0:
                    looks[i, j], jumped_s[i, j], recent_m[i, j] = 0, now_s, h
                looks[i, j] = min(looks[i, j] + 1, longest)
                recent_m[i, j] += (h - recent_m[i, j]) / looks[i, j]
            if lowest_m[i, j] - slack_m < h < highest_m[i, j] + slack_m:
                intact_s[i, j] = now_s
            elif altered_s[i, j] <= intact_s[i, j] and (pierced[i, j] or not np.isnan(h)):
                altered_s[i, j] = now_s


@njit(cache=True, nogil=True, error_model="numpy")
def _jumps(
    height_m: np.ndarray, recent_m: np.ndarray, looks: np.ndarray, jump_m: float
) -> np.ndarray:
    """The cells that have moved. One that only flickers to a neighbour's height has not."""
    jumped = np.zeros(looks.shape, np.bool_)
    for i in range(1, len(looks) - 1):
        for j in range(1, len(looks) - 1):
            h = height_m[i, j]
            if not abs(h - recent_m[i, j]) > jump_m:
                continue
            above = below = False
            for m in range(i - 1, i + 2):
                for n in range(j - 1, j + 2):
                    above |= looks[m, n] > 0 and recent_m[m, n] > h - jump_m
                    below |= looks[m, n] > 0 and recent_m[m, n] < h + jump_m
            if above and below:
                continue
            for m in range(i - 1, i + 2):
                for n in range(j - 1, j + 2):
                    jumped[m, n] |= abs(height_m[m, n] - recent_m[m, n]) > jump_m
    return jumped
