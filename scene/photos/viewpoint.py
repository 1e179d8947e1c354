"""The camera over the table, as a weighted sample of every tilt and focal length that may be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ...stream.frame import Pinhole
from .marks import Mark

SAMPLES = 24_000  # a degree apart
FILM_DIAGONAL_MM = 43.27
USUAL_FOCAL_MM, USUAL_FOCAL_SD = 28.0, 0.13  # phones' main cameras are like 24 to 33 mm on film
STATED_FOCAL_SD = 0.03  # EXIF rounds it, and focusing changes it
DOWNWARD_SD_RAD, ROLL_SD_RAD = 0.14, 0.08  # of a phone held flat, and of one held upright
HOLDS = (0.45, 0.5, 0.05)  # how often it is flat, upright, or held anyhow
WORST_MISFIT = 4.0  # standard deviations


@dataclass(frozen=True)
class Optics:
    pinhole: Pinhole
    focal_sd: float

    @classmethod
    def of(cls, width: int, height: int, focal_mm: float | None) -> "Optics":
        """`focal_mm` is the equivalent on 35 mm film, if the photo states it."""
        focal_px = (focal_mm or USUAL_FOCAL_MM) / FILM_DIAGONAL_MM * float(np.hypot(width, height))
        pinhole = Pinhole(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
        return cls(pinhole, STATED_FOCAL_SD if focal_mm else USUAL_FOCAL_SD)


@dataclass(frozen=True, eq=False)
class Viewpoint:
    pinhole: Pinhole
    camera_from_plane: np.ndarray  # (n, 3, 3) rotations; z is down
    zoom: np.ndarray  # the focal length over the pinhole's
    weights: np.ndarray
    height_m: np.ndarray  # above the floor on which the food lies; 1 until there is a scale
    height_sd_m: float = 0.0
    size_sd: float = 0.0

    @classmethod
    def anywhere(cls, optics: Optics) -> "Viewpoint":
        """Tilts on a Fibonacci lattice, weighted by how phones are held."""
        index = np.arange(SAMPLES)
        z, turn = 1 - 1.2 * (index + 0.5) / SAMPLES, index * np.pi * (3 - np.sqrt(5))
        down = np.column_stack(
            [np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]
        )
        flat = _normal_density(np.arccos(z), DOWNWARD_SD_RAD) * _normal_density(0, DOWNWARD_SD_RAD)
        upright = _normal_density(down[:, 0], ROLL_SD_RAD) * (down[:, 1] > 0) / (np.pi / 2)
        weights = HOLDS[0] * flat + HOLDS[1] * upright + HOLDS[2] / (2 * np.pi)
        x = np.cross(down, (0.01, 1, -1))
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        zoom = np.exp(optics.focal_sd * ndtri((index * np.sqrt(2) + 0.5) % 1))
        rotations = np.stack([x, np.cross(down, x), down], axis=2)
        return cls(optics.pinhole, rotations, zoom, weights / weights.sum(), np.ones(SAMPLES))

    @cached_property
    def pixel_from_plane(self) -> np.ndarray:
        gains = np.column_stack([self.zoom, self.zoom, np.ones_like(self.zoom)])
        return self.pinhole.matrix @ (gains[..., None] * self.camera_from_plane)

    @cached_property
    def up(self) -> np.ndarray:
        """The table's normal in the camera's frame."""
        mean = -self.weights @ self.camera_from_plane[..., 2]
        return mean / np.linalg.norm(mean)

    def seeing(self, mark: Mark) -> "Viewpoint | None":
        """Given that the mark lies level. None if it cannot."""
        with np.errstate(all="ignore"):
            misfit = mark.laid(self.pixel_from_plane).misfit
        below = self._dips(mark.outline_px.mean(axis=0)) > 0
        kept = below & (misfit < WORST_MISFIT)
        if not kept.any():
            return None
        weights = self.weights[kept] * np.exp(-(misfit[kept] ** 2) / 2)
        samples = self.camera_from_plane[kept], self.zoom[kept], weights / weights.sum()
        return Viewpoint(self.pinhole, *samples, self.height_m[kept])

    def scaled(self, mark: Mark, size_m: float, floor_m: Sequence[float]) -> "Viewpoint":
        """`floor_m` is how far the food's floor is above the mark, and the deviation of that."""
        height_m = size_m / mark.laid(self.pixel_from_plane).size - floor_m[0]
        return replace(self, height_m=height_m, height_sd_m=floor_m[1], size_sd=mark.size_sd)

    def size_of(self, mark: Mark, rise_m: float) -> float:
        """The size in metres of a mark that lies this far above the floor."""
        with np.errstate(all="ignore"):  # NaN where it would cross the horizon
            sizes_m = mark.laid(self.pixel_from_plane).size * (self.height_m - rise_m)
            return float(np.nansum(self.weights * sizes_m) / (self.weights @ np.isfinite(sizes_m)))

    def elevation_rad(self, pixel: np.ndarray) -> float:
        """Of the camera, seen from what this pixel shows."""
        ray = self._ray(pixel)
        return float(np.arcsin(np.clip(-ray @ self.up / np.linalg.norm(ray), -1, 1)))

    def distance_m(self, pixel: np.ndarray, rise_m: float) -> tuple[float, float]:
        """To what this pixel shows, this far above the floor; and the deviation of its logarithm.

        It is the distance at which the pinhole would see things at their right size.
        """
        above_m = (self.height_m - rise_m).clip(self.height_m / 4)
        logs = np.log(
            above_m / self._dips(pixel).clip(0.02) / self.zoom * np.linalg.norm(self._ray(pixel))
        )
        mean = self.weights @ logs
        spread = np.sqrt(self.weights @ (logs - mean) ** 2)
        floor_sd = self.height_sd_m / (self.weights @ above_m)
        return float(np.exp(mean)), float(np.sqrt(spread**2 + floor_sd**2 + self.size_sd**2))

    def _ray(self, pixel: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.pinhole.matrix, [*pixel, 1])

    def _dips(self, pixel: np.ndarray) -> np.ndarray:
        """How far a pixel's ray descends for each unit of depth."""
        down, ray = self.camera_from_plane[..., 2], self._ray(pixel)
        return down[:, :2] @ ray[:2] / self.zoom + down[:, 2]


def _normal_density(x: np.ndarray | float, sd: float) -> np.ndarray:
    # scipy.stats takes half a second to import, which is a quarter of measuring a still.
    return np.exp(-0.5 * np.square(x / sd)) / (sd * np.sqrt(2 * np.pi))
