"""Flat things of known shape. Each is laid on many planes at once, to see on which it fits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .edges import Ellipse
from .scale import CARD_MM

EDGE_SD_PX = 0.7
PLANES_APART_RAD = 0.008  # half the step between the planes that are tried


class Laid(NamedTuple):
    """Lengths are in units of the camera's height above each plane."""

    misfit: np.ndarray  # in standard deviations; NaN if the mark cannot lie there
    size: np.ndarray


@dataclass(frozen=True, eq=False)
class Disc:
    ellipse: Ellipse
    shape_sd: float  # how far from round it may look, as a share
    size_sd: float

    @property
    def outline_px(self) -> np.ndarray:
        return self.ellipse.outline()[0]

    def laid(self, pixel_from_plane: np.ndarray) -> Laid:
        """Its size is its least width, to which neither its shadow nor its side adds."""
        (long_px, short_px), to_unit = (
            self.ellipse.radii,
            self.ellipse.axes / self.ellipse.radii[:, None],
        )
        unit_from_pixel = np.vstack(
            [np.column_stack([to_unit, -to_unit @ self.ellipse.centre]), (0, 0, 1)]
        )
        unit_from_plane = unit_from_pixel @ pixel_from_plane
        conic = unit_from_plane.mT * (1, 1, -1) @ unit_from_plane
        (a, b, d), (_, c, e), (_, _, f) = np.moveaxis(conic, 0, 2)
        x, y = (b * e - c * d) / (a * c - b * b), (b * d - a * e) / (a * c - b * b)
        level, mean, apart = -(f + d * x + e * y), (a + c) / 2, np.hypot((a - c) / 2, b)
        least, most = np.sqrt(level / (mean + apart)), np.sqrt(level / (mean - apart))
        sd = _shape_sd(self.shape_sd, long_px, short_px)
        return Laid(np.log(most / least) / sd, 2 * least)


@dataclass(frozen=True, eq=False)
class Card:
    outline_px: np.ndarray  # its corners in order, as if they were sharp
    shape_sd: float = 0.012
    size_sd: float = 0.008

    def laid(self, pixel_from_plane: np.ndarray) -> Laid:
        """Its size is its length."""
        x, y, w = np.moveaxis(
            np.linalg.solve(pixel_from_plane, np.insert(self.outline_px, 2, 1, 1).T), 1, 0
        )
        corners = (x + 1j * y) / np.where(w > 0, w, np.nan)
        a, b, c, d = corners.T
        along, across, aspect = (b - a + c - d) / 2, (d - a + c - b) / 2, CARD_MM[0] / CARD_MM[1]
        stretch = np.abs(np.log(np.abs(along / across))) - np.log(aspect)
        skew = np.abs(np.angle(across / along)) - np.pi / 2
        size = np.sqrt(np.abs(along * across) * aspect)
        taper = np.abs(a - b + c - d) / size
        sides_px = np.linalg.norm(self.outline_px - np.roll(self.outline_px, 1, 0), axis=1)
        sd = _shape_sd(self.shape_sd, sides_px.max(), sides_px.min())
        misfit = np.linalg.norm([stretch, skew, taper], axis=0) / sd
        return Laid(misfit, size)


Mark = Disc | Card


def _shape_sd(own_sd: float, long_px: float, short_px: float) -> float:
    """The flatter a mark looks, the more its shape changes from one plane to the next."""
    return float(
        np.linalg.norm([own_sd, EDGE_SD_PX / short_px, PLANES_APART_RAD * long_px / short_px])
    )
