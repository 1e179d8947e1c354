"""Spoils an ideal picture as an active-stereo camera does.

Such a camera measures disparity, which is proportional to inverse depth. So that is where its
errors are added, and they grow with the square of the distance.
"""

from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import cv2
import numpy as np
from numba import njit

from ..stream.frame import Frame
from .materials import smooth_noise
from .render import Picture

REFERENCE_M = 0.5  # the distance at which errors are stated
STEP_PER_M = 0.06  # in inverse depth, 15 mm at that distance: the matcher keeps larger steps sharp
MARGIN_PX = 192  # a frame's noise is a window that slides this far within a bank
HOLE_MRAD, HOLE_S = 10.0, 0.8  # the blur that shapes holes in wet food, and how long one lasts
EPOCH_S = 1000.0  # the first stamp; not 0, so that stamps and times cannot be confused unnoticed


@dataclass(frozen=True)
class Sensor:
    """Depth errors are stated at half a metre, and sizes in the picture in milliradians."""

    seed: int = 0
    noise_m: float = 0.0014  # the standard deviation of a pixel's depth
    fixed_share: float = 0.25  # of that variance, the part that is the same in every frame
    grain_mrad: float = 3.0  # the blur that makes neighbouring pixels err together
    window_mrad: float = 2.0  # the blur of the matching window
    fattening_mrad: float = 0.7  # how far, on average, a near edge spreads over what is behind it
    baseline_m: float = 0.05  # sets the width of stereo shadows and of the blind band at the left
    dropout: float = 0.2  # the echo at which half of the pixels have no depth
    flicker: float = 0.0  # the share of wet food that has no depth, in patches that come and go
    depth_scale: float = 1.0  # what a metre reads, where the calibration is off
    disparity_step_per_m: float = 0.001  # a 32nd of a pixel, as inverse depth
    depth_unit_m: float = 0.001
    nearest_m: float = 0.17
    drift_m: float = 0.0005  # the offset that depth tends to as the camera warms
    warm_up_s: float = 120.0
    colour_noise: float = 2.0  # in levels of 255
    blur_px: float = 0.6

    def capture(
        self,
        picture: Picture,
        time_s: float = 0.0,
        exposure: tuple[float, float, float] = (1.0, 1.0, 1.0),
        smear_px: tuple[float, float] = (0.0, 0.0),
    ) -> Frame:
        """The same picture and time always give the same frame.

        `exposure` is each channel's gain; `smear_px` is how far the picture moved while exposed.
        """
        rng = np.random.default_rng([self.seed, 1, round(time_s * 1e6)])
        depth_m = self._depth(picture, time_s, rng)
        colour = self._colour(picture.colour, exposure, smear_px, rng)
        return Frame(time_s, EPOCH_S + time_s, depth_m, colour, picture.pinhole)

    def _depth(self, picture: Picture, time_s: float, rng: np.random.Generator) -> np.ndarray:
        px_per_mrad, shape = picture.pinhole.fx / 1000, picture.depth_m.shape
        ideal = 1 / np.where(picture.depth_m > 0, picture.depth_m, np.float32(1e3))
        window_px = max(self.window_mrad * px_per_mrad, 0.01)
        side = 2 * max(round(1.5 * window_px), 1) + 1
        blurred = cv2.GaussianBlur(ideal, (side, side), window_px)
        steps = cv2.morphologyEx(ideal, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
        nearest = cv2.dilate(ideal, np.ones((3, 3), np.uint8))

        bank = _bank(shape, round(self.grain_mrad * px_per_mrad * 4) / 4)
        lasting = np.random.default_rng([self.seed, 0])
        fixed, fixed_luck = _window(bank, lasting), _window(bank, lasting)
        fresh, fresh_luck = _window(bank, rng), _window(bank, rng)
        shares = np.sqrt([self.fixed_share, 1 - self.fixed_share]) * self.noise_m / REFERENCE_M**2
        drift = self.drift_m * -np.expm1(-time_s / self.warm_up_s) / REFERENCE_M**2
        error = cv2.addWeighted(fixed, shares[0], fresh, shares[1], -drift)
        luck = cv2.addWeighted(fixed_luck, 0.8, fresh_luck, 0.6, 0)

        # The logistic curve stands in for the normal one that `luck` follows.
        fat_share = np.clip(self.fattening_mrad * px_per_mrad, 1e-9, 1 - 1e-9)
        fat = (luck < float(np.log(fat_share / (1 - fat_share)) / 1.7)) & (
            nearest - ideal > STEP_PER_M
        )
        matched = np.where(steps < STEP_PER_M, blurred, np.where(fat, nearest, ideal)) + error
        matched = np.rint(matched / self.disparity_step_per_m) * self.disparity_step_per_m
        seen = (picture.depth_m >= self.nearest_m) & (matched > 0)
        seen &= picture.echo > self.dropout * (1 + 0.35 * luck)
        seen &= _seen_from_right(ideal, picture.pinhole.fx * self.baseline_m)
        if self.flicker:
            seen &= ~self._holes(picture, time_s)
        units = np.rint(self.depth_scale / self.depth_unit_m / np.maximum(matched, 1e-3))
        return (units * seen * self.depth_unit_m).astype(np.float32, copy=False)

    def _holes(self, picture: Picture, time_s: float) -> np.ndarray:
        """The lowest parts of a smooth field, which fades into another every `HOLE_S`."""
        bank = _bank(picture.depth_m.shape, round(HOLE_MRAD * picture.pinhole.fx / 1000))
        turn, phase = divmod(time_s / HOLE_S, 1)
        old, new = (
            _window(bank, np.random.default_rng([self.seed, 2, int(turn) + each]))
            for each in (0, 1)
        )
        field = np.sqrt(1 - phase) * old + np.sqrt(phase) * new
        wet = np.array([*(body.material.wet for body in picture.bodies), False])[picture.body]
        return wet & (field < NormalDist().inv_cdf(self.flicker))

    def _colour(
        self,
        colour: np.ndarray,
        exposure: tuple[float, float, float],
        smear_px: tuple[float, float],
        rng: np.random.Generator,
    ) -> np.ndarray:
        sd_x, sd_y = np.hypot(np.array(smear_px) / np.sqrt(12), max(self.blur_px, 0.01))
        colour = cv2.GaussianBlur(colour, (0, 0), sigmaX=sd_x, sigmaY=sd_y)
        if exposure != (1, 1, 1):
            colour = cv2.transform(colour, np.diag(exposure))
        height, width = colour.shape[:2]
        noise = _window(_colour_bank((height, 3 * width)), rng)
        rows = colour.reshape(height, -1)
        return cv2.addWeighted(
            rows, 1, noise, self.colour_noise / 32, -4 * self.colour_noise
        ).reshape(colour.shape)


IDEAL = Sensor(
    noise_m=0,
    window_mrad=0,
    fattening_mrad=0,
    baseline_m=0,
    dropout=0,
    disparity_step_per_m=1e-6,
    depth_unit_m=1e-6,
    nearest_m=0.02,
    drift_m=0,
    colour_noise=0,
    blur_px=0,
)


@lru_cache(maxsize=32)
def _bank(shape: tuple[int, int], grain_px: float) -> np.ndarray:
    size = (shape[0] + MARGIN_PX, shape[1] + MARGIN_PX)
    return smooth_noise(np.random.default_rng(0), size, grain_px)


@lru_cache(maxsize=8)
def _colour_bank(shape: tuple[int, int]) -> np.ndarray:
    """White noise as bytes, about 128 with a standard deviation of 32."""
    noise = np.random.default_rng(0).normal(128.5, 32, np.add(shape, MARGIN_PX))
    return np.clip(noise, 0, 255).astype(np.uint8)


def _window(bank: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left = rng.integers(MARGIN_PX, size=2)
    return bank[top : top - MARGIN_PX, left : left - MARGIN_PX]


@njit(cache=True, nogil=True)
def _seen_from_right(inverse_depth: np.ndarray, disparity_px_m: float) -> np.ndarray:
    """Whether the second lens sees each point too, unhidden by anything to its right."""
    seen = np.empty(inverse_depth.shape, np.bool_)
    for v in range(inverse_depth.shape[0]):
        leftmost = np.inf
        for u in range(inverse_depth.shape[1] - 1, -1, -1):
            there = u - disparity_px_m * inverse_depth[v, u]
            seen[v, u] = 0 <= there < leftmost
            leftmost = min(leftmost, there)
    return seen
