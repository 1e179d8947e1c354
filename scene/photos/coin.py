"""A coin beside the food: the small ellipse that stands out most, all the way round."""

import cv2
import numpy as np

from ..segment.photo import Outlines
from .edges import Ellipse, fit_ellipse, nearest_edges, patches_of_colour, pixels_at, standing_out
from .marks import EDGE_SD_PX, Disc

LENGTHS = (0.025, 0.22)  # as shares of the picture's: a 25 mm coin from 80 cm to 9 cm
FLATTEST, RAGGED = 0.2, 0.12  # its axes' ratio; its rough outline's misfit over its radius
TRACED = 14  # so many of the likeliest patches
SLACK = 0.04  # of the radius: how far a point of its edge may lie off the ellipse
SHAPE_SD, SIZE_SD = 0.04, 0.01  # its side and its shadow stretch it one way
TAKEN_FOR_FOOD = 0.5  # the model does so with one coin in five, and with every round biscuit
# On a dish only a silver one is taken, since no round food is that grey. Both are in CIELAB.
SILVER_CHROMA, SILVER_LIGHTNESS = 12.0, (30, 85)


def find_coins(colours: np.ndarray, outlines: Outlines) -> list[tuple[float, Disc]]:
    """Each thing that may be one, and how clearly it stands out."""
    least_px, most_px = np.multiply(LENGTHS, max(colours.shape))
    served = _served(outlines, most_px)

    def has_its_size(ellipse: Ellipse) -> bool:
        long, short = ellipse.radii
        return least_px < 2 * long < most_px and short > FLATTEST * long

    rough = []
    for contour in patches_of_colour(colours, least_px, most_px):
        ellipse = Ellipse.through(contour)
        if not has_its_size(ellipse):
            continue
        misfit = float(np.std(ellipse.distances(contour))) / ellipse.radii[1]
        if misfit < RAGGED and (
            not pixels_at(served, ellipse.centre) or _is_silver(colours, ellipse)
        ):
            rough.append((misfit, ellipse))
    distinct: list[Ellipse] = []
    for _, ellipse in sorted(rough, key=lambda each: each[0]):
        if not any(_alike(ellipse, other) for other in distinct):
            distinct.append(ellipse)
    coins = []
    for clear, ellipse in (_traced(colours, each) for each in distinct[:TRACED]):
        in_doubt = pixels_at(outlines.labels, ellipse.centre) or pixels_at(served, ellipse.centre)
        clear *= TAKEN_FOR_FOOD if in_doubt else 1
        if has_its_size(ellipse):
            size_sd = float(np.hypot(SIZE_SD, EDGE_SD_PX / 2 / ellipse.radii[1]))
            coins.append((clear, Disc(ellipse, SHAPE_SD, size_sd)))
    return coins


def _served(outlines: Outlines, most_px: float) -> np.ndarray:
    """The dishes and foods that are too large to be a coin, less a coin that touches them."""
    served = np.zeros(outlines.labels.shape, np.uint8)
    for island in outlines.islands():
        if np.ptp(island, axis=0).max() > most_px:
            cv2.fillPoly(served, [island], (1,))
    side = round(most_px)
    return cv2.morphologyEx(served, cv2.MORPH_OPEN, np.ones((side // 8 + 1, side + 1), np.uint8))


def _is_silver(colours: np.ndarray, ellipse: Ellipse) -> bool:
    """Against the dish round it, which is under the same light."""
    spokes = ellipse.outline()[0] - ellipse.centre
    own, around = (
        np.median(pixels_at(colours, ellipse.centre + reach * spokes), axis=0)
        for reach in (0.6, 1.5)
    )
    darkest, lightest = np.multiply(SILVER_LIGHTNESS, around[0] / 100)
    hues = own[1:], own[1:] - around[1:]
    return bool(darkest < own[0] < lightest and np.linalg.norm(hues, axis=1).min() < SILVER_CHROMA)


def _alike(a: Ellipse, b: Ellipse) -> bool:
    return bool(np.abs([*(a.centre - b.centre), *(a.radii - b.radii)]).max() < 0.15 * a.radii[0])


def _traced(colours: np.ndarray, ellipse: Ellipse) -> tuple[float, Ellipse]:
    """The ellipse on the edges near it, and how clearly it stands out."""
    share = 0.0
    for reach in (0.25, 0.12):
        edge = nearest_edges(colours, *ellipse.outline(), max(reach * ellipse.radii[1], 2))
        ellipse, kept = fit_ellipse(edge, max(SLACK * ellipse.radii[1], 0.7))
        share = len(kept) / len(edge)
        if not ellipse.radii[0] < max(colours.shape):
            return 0.0, ellipse
    return share**2 * standing_out(colours, *ellipse.outline(), 0.6 * ellipse.radii[1]), ellipse
