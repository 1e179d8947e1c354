"""What surfaces look like: two colours blended by a pattern, with gloss."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np

Colour = tuple[float, float, float]  # RGB, 0 to 255
Pattern = Literal["mottle", "grains", "specks", "wood", "weave", "patches"]

TEXELS = 512  # a pattern's side; it tiles


@dataclass(frozen=True)
class Material:
    colour: Colour
    accent: Colour | None = None  # where the pattern is 1; None for a plain surface
    pattern: Pattern = "mottle"
    texel_m: float = 0.001  # a pattern's features are 3 to 30 texels across
    gloss: float = 0.1  # 0 to 1: the strength of highlights, in which depth drops out
    scatter: float = 1.0  # how much of the projector's light comes back: low on metal and glass
    wet: bool = False  # it glistens, so a sensor with `flicker` loses patches of it


CHINA = Material((236, 234, 228), gloss=0.5)
STEEL = Material((168, 172, 180), (112, 116, 124), gloss=1.0, scatter=0.3)
WOOD = Material((190, 146, 100), (112, 72, 44), "wood", texel_m=0.002, gloss=0.15)
SKIN = Material((216, 164, 134), (198, 140, 114))


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, int], sd_x: float, sd_y: float | None = None
) -> np.ndarray:
    """Noise of unit variance that tiles: white noise blurred by this many cells."""
    fy, fx = np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])
    gain = np.exp(-2 * np.pi**2 * ((sd_x * fx) ** 2 + ((sd_y or sd_x) * fy) ** 2))
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=shape)) * gain, shape)
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)


@cache
def texture(pattern: Pattern) -> np.ndarray:
    """The pattern as a square float32 picture, from 0 to 1."""
    rng = np.random.default_rng(list(pattern.encode()))

    def noise(sd_x: float, sd_y: float | None = None) -> np.ndarray:
        return smooth_noise(rng, (TEXELS, TEXELS), sd_x, sd_y)

    row, column = np.mgrid[:TEXELS, :TEXELS] * (2 * np.pi / TEXELS)
    match pattern:
        case "mottle":
            picture = 0.45 + 0.2 * noise(6) + 0.12 * noise(1.5)
        case "grains":
            picture = np.exp(-((1.8 * noise(1.6)) ** 2))
        case "specks":
            picture = np.maximum(2.5 * (noise(1.3) - 1.5), 0.08 + 0.06 * noise(6))
        case "wood":
            rings = np.sin(44 * row + 2.5 * noise(45, 12))
            knots = np.maximum(noise(4, 3) - 2.2, 0)
            picture = 0.4 + 0.1 * rings + 0.1 * noise(9, 1) + 0.1 * noise(30, 14) + knots
        case "weave":
            checks = np.tanh(4 * np.sin(16 * row)) + np.tanh(4 * np.sin(16 * column))
            picture = 0.5 + 0.22 * checks + 0.05 * noise(1)
        case "patches":
            picture = np.full((TEXELS, TEXELS), 0.5)
            for top, left, height, width in rng.integers(
                (0, 0, 6, 6), (500, 500, 45, 45), (700, 4)
            ):
                picture[top : top + height, left : left + width] = rng.random()
            picture = cv2.GaussianBlur(picture, (0, 0), 0.7)
    return np.clip(picture, 0, 1).astype(np.float32)
