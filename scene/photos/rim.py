"""The rims of the round dishes in a photo."""

from itertools import product

import cv2
import numpy as np
from scipy.optimize import differential_evolution

from ..segment.photo import Outlines
from .edges import LIGHTNESS, Ellipse, fit_ellipse, nearest_edges, pixels_at, steps_across
from .marks import Disc

NARROWEST = 0.15  # of the picture's length
ROUGH, FINE = 0.02, 0.006  # of the radius: the slack for the model's outline, and for the edge
BORDER_PX, BESIDE_FOOD_PX = 4, 5
POINTS, LEAST_SHOWN = 180, 0.3
ON_EDGE = 0.85  # of what shows of a round rim; a square plate has far less on any ellipse
LOW = 0.6  # a dish that is less tall than this for its width may be seen from the side
EDGE_ON = 0.4  # and less tall than this, its outline is more its wall's than its rim's
FLATTEST = 0.06  # any straight edge passes for a flatter rim
ON_EDGE_IF_LOW = 0.6  # from the side, its near half is white on white
ON_EDGE_IF_TOUCHING, LEAST_OUTER = 0.75, 0.15  # and so much of it must be on their common outline
FITS = 0.8  # of a circle's radius: at least so much must be dish
MOST_CIRCLES = 20
HOUGH_SIDE_PX, HOUGH = 400, (80, 0.45)  # an edge's strength, and how round a tilted plate looks
OUT_OF_ROUND, SIZE_SD = 0.007, 0.008  # of fired clay, and of a diameter taken with a ruler
LOW_SHAPE_SD, LOW_SIZE_SD = 0.1, 0.04  # from the side, the rim's own thickness blurs both


def find_rims(colours: np.ndarray, outlines: Outlines) -> list[Disc]:
    """The widest first."""
    hidden = cv2.dilate(
        (outlines.labels > 0).view(np.uint8), np.ones((2 * BESIDE_FOOD_PX + 1,) * 2)
    )
    hidden = np.pad(
        hidden[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX] > 0, BORDER_PX, constant_values=True
    )
    rims = []
    for contour in outlines.islands():
        shown = contour[~pixels_at(hidden, contour)]
        width_px = np.ptp(contour, axis=0).max()
        if width_px < NARROWEST * max(hidden.shape) or len(shown) < LEAST_SHOWN * len(contour):
            continue
        dish = cv2.fillPoly(np.zeros(hidden.shape, np.uint8), [contour], (1,)) > 0
        if (dish & hidden).sum() > (dish & ~hidden).sum() * 9:  # a food on the bare table
            continue
        flatness, ellipse = np.ptp(shown[:, 1]) / np.ptp(shown[:, 0]), None
        if flatness > EDGE_ON:
            rough = fit_ellipse(shown, ROUGH * width_px / 2)[0]
            ellipse = _traced(colours, rough, hidden, 1.5 * ROUGH, ON_EDGE)
        if ellipse is None and flatness < LOW:
            rough = _from_the_side(colours, dish, hidden, shown)
            ellipse = _traced(colours, rough, hidden, 2 * FINE, ON_EDGE_IF_LOW)
        if ellipse:
            long, short = ellipse.radii
            sds = (OUT_OF_ROUND, SIZE_SD) if short > LOW * long else (LOW_SHAPE_SD, LOW_SIZE_SD)
            rims.append(Disc(ellipse, *sds))
        elif flatness > EDGE_ON:
            rims += _touching(colours, dish, hidden)
    return sorted(rims, key=lambda rim: -rim.ellipse.radii[0])


def main_rim(rims: list[Disc], outlines: Outlines) -> Disc | None:
    """The widest, unless food lies on a wider dish whose rim was missed: that may be the plate."""
    if not rims:
        return None
    widest = rims[0].ellipse
    for island in outlines.islands():
        apart = cv2.pointPolygonTest(island, widest.centre.tolist(), False) < 0
        if apart and np.ptp(island, axis=0).max() > 2 * widest.radii[0]:
            dish = cv2.fillPoly(np.zeros(outlines.labels.shape, np.uint8), [island], (1,))
            if outlines.labels[dish > 0].any():
                return None
    astray = np.argwhere(outlines.labels)[::50, ::-1]
    for rim in rims:
        astray = astray[rim.ellipse.distances(astray) > 0]
    inward_px = cv2.distanceTransform(outlines.tableware.view(np.uint8), cv2.DIST_L2, 3)
    return None if (pixels_at(inward_px, astray) > FITS * widest.radii[0]).any() else rims[0]


def wall_share(rim: Disc, outlines: Outlines) -> float:
    """How far the dish reaches below its rim's near side, over its width. A bowl's is large."""
    (x, y), (long, short) = rim.ellipse.centre, rim.ellipse.radii
    columns = slice(max(int(x - long / 3), 0), max(int(x + long / 3), 1))
    below = outlines.tableware[max(int(y + short), 0) :, columns]
    return float(np.median(below.cumprod(axis=0).sum(axis=0)) / (2 * long)) if below.size else 0.0


def _touching(colours: np.ndarray, dish: np.ndarray, hidden: np.ndarray) -> list[Disc]:
    """The rims of dishes that have one outline, as on a tray. A plate's well is not on it."""
    inward_px = cv2.distanceTransform(np.pad(dish, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    found = []
    for circle, reach in product(_circles(colours), (2 * ROUGH, 5 * ROUGH)):
        radius_px = circle.radii[0]
        if pixels_at(inward_px, circle.centre) < FITS * radius_px:
            continue
        rim = _traced(colours, circle, hidden, reach, ON_EDGE_IF_TOUCHING)
        if rim and rim.radii[1] > FITS * radius_px:
            points, normals = rim.outline(POINTS)
            steps = steps_across(colours, points, normals, np.array([-1, 0, 1])).max(axis=1)
            if np.mean(pixels_at(inward_px, points) < 2 * ROUGH * radius_px) > LEAST_OUTER:
                found.append((np.sqrt(steps[~pixels_at(hidden, points)]).sum(), rim))
    rims: list[Ellipse] = []
    for _, rim in sorted(found, key=lambda each: -each[0]):
        if all(each.distances(rim.centre[None]) > rim.radii[1] / 2 for each in rims):
            rims.append(rim)
    return [Disc(rim, OUT_OF_ROUND, SIZE_SD) for rim in rims]


def _circles(colours: np.ndarray) -> list[Ellipse]:
    """Whatever is roughly round and as wide as a dish."""
    zoom = HOUGH_SIDE_PX / max(colours.shape)
    size = [max(round(side * zoom), 1) for side in colours.shape[1::-1]]
    small = cv2.resize(colours[..., 0], size, interpolation=cv2.INTER_AREA) * (2.55 / LIGHTNESS)
    grey = cv2.GaussianBlur(small, (0, 0), 1).clip(0, 255).astype(np.uint8)
    radii_px = round(NARROWEST / 2 * HOUGH_SIDE_PX), HOUGH_SIDE_PX // 2
    found = cv2.HoughCircles(grey, cv2.HOUGH_GRADIENT_ALT, 1.5, 5, None, *HOUGH, *radii_px)
    rows = [] if found is None else found[0, :MOST_CIRCLES] / zoom
    return [Ellipse(row[:2], np.full(2, row[2]), np.eye(2)) for row in rows]


def _traced(
    colours: np.ndarray, ellipse: Ellipse, hidden: np.ndarray, reach: float, on_edge: float
) -> Ellipse | None:
    """The ellipse on the edges near it, if enough of it is on them."""
    share = 0.0
    for each in (reach, 2 * FINE):
        points, normals = ellipse.outline(POINTS)
        shown, radius_px = ~pixels_at(hidden, points), ellipse.radii[0]
        if shown.mean() < LEAST_SHOWN or not radius_px < max(hidden.shape):
            return None
        edge = nearest_edges(colours, points[shown], normals[shown], max(each * radius_px, 2))
        ellipse, kept = fit_ellipse(edge, max(FINE * radius_px, 1))
        share = len(kept) / len(edge)
    return ellipse if share > on_edge and ellipse.radii[1] > FLATTEST * ellipse.radii[0] else None


def _from_the_side(
    colours: np.ndarray, dish: np.ndarray, hidden: np.ndarray, shown: np.ndarray
) -> Ellipse:
    """The level ellipse that spans the dish, stays within it, and runs along the most edge.

    The dish's outline will not do, as its lower half is the dish's wall, foot and shadow.
    """
    (left, top), (right, bottom) = shown.min(axis=0), shown.max(axis=0)
    width, last = right - left, dish.shape[1] - 1
    beyond = [0.6 if gap < 3 * BORDER_PX else 0.02 for gap in (left, last - right)]
    soft = cv2.GaussianBlur(colours, (0, 0), 1.5)
    outside = cv2.distanceTransform((~dish).view(np.uint8), cv2.DIST_L2, 3) / (ROUGH * width / 2)
    cos, sin = (wave(np.arange(64) * 2 * np.pi / 64) for wave in (np.cos, np.sin))
    some = shown[:: len(shown) // 64 + 1] @ np.array([1, 1j])

    def cost(trials: np.ndarray) -> np.ndarray:
        start, end, y, short, roll = trials[..., None]
        long, turn = (end - start) / 2, np.exp(1j * roll)
        points = start + long + 1j * y + turn * (long * cos + 1j * short * sin)
        normals = turn * (cos / long + 1j * sin / short)
        points, normals = (
            np.column_stack([z.real.ravel(), z.imag.ravel()])
            for z in (points, normals / abs(normals))
        )
        edge = np.sqrt(steps_across(soft, points, normals, np.zeros(1))[:, 0])
        gain = (edge - pixels_at(outside, points).clip(max=2) ** 2) * ~pixels_at(hidden, points)
        off = (some - (start + long + 1j * y)) / turn
        arc = short * np.sqrt((1 - (off.real / long) ** 2).clip(0))
        over = ((-off.imag - arc) / (ROUGH * width)).clip(0, 1)  # no dish is above its far rim
        return (2 * over.mean(axis=1) - gain.reshape(len(long), -1).mean(axis=1)) * long[:, 0]

    bounds = [
        (left - beyond[0] * width, left + 0.15 * width),
        (right - 0.15 * width, right + beyond[1] * width),
        (top, bottom),
        (FLATTEST / 2 * width, LOW / 2 * width),
        (-0.1, 0.1),
    ]
    start, end, y, short, roll = differential_evolution(
        cost,
        bounds,
        popsize=30,
        maxiter=60,
        rng=0,
        polish=False,
        updating="deferred",
        vectorized=True,
    ).x
    axes = cv2.getRotationMatrix2D((0, 0), np.degrees(roll), 1)[:, :2]
    return Ellipse(np.array([(start + end) / 2, y]), np.array([(end - start) / 2, short]), axes)
