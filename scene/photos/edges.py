"""Closed outlines in a photo: rough ones by colour, then traced to a fraction of a pixel."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

LIGHTNESS = 0.5  # counts for less than hue, since a shadow's edge is no thing's edge
LEVELS, LEAST_STEP = 24, 1.5  # thresholds for each channel, at least this far apart in CIELAB
RAYS, STEP_PX = 96, 0.5
TRIALS = 40  # enough where half of the points are right, as one is drawn from each sixth
GRAIN = 0.2  # the step in colour a pixel that a plain surface shows


@dataclass(frozen=True, eq=False)
class Ellipse:
    centre: np.ndarray
    radii: np.ndarray  # the longer first
    axes: np.ndarray  # a row for each radius

    @classmethod
    def through(cls, points: np.ndarray) -> "Ellipse":
        centre, sides, degrees = cv2.fitEllipseDirect(points.astype(np.float32))
        axes, order = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2], np.argsort(sides)[::-1]
        return cls(np.array(centre), np.maximum(np.array(sides)[order] / 2, 1e-3), axes[order])

    def outline(self, count: int = RAYS) -> tuple[np.ndarray, np.ndarray]:
        """Points on it, and their outward normals."""
        angles = np.arange(count) * 2 * np.pi / count
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        normals = circle / self.radii @ self.axes
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return self.centre + circle * self.radii @ self.axes, normals

    def distances(self, points: np.ndarray) -> np.ndarray:
        """About how far outside it each point is."""
        unit = (points - self.centre) @ self.axes.T / self.radii + 1e-9
        reach = np.linalg.norm(unit, axis=1)
        return (reach - 1) * reach / np.linalg.norm(unit / self.radii, axis=1)


def colours_of(rgb: np.ndarray) -> np.ndarray:
    lab = cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return cv2.GaussianBlur(lab * np.array([LIGHTNESS, 1, 1], np.float32), (0, 0), 0.8)


def patches_of_colour(colours: np.ndarray, least_px: float, most_px: float) -> Iterator[np.ndarray]:
    """The contour of each patch of such a length that some threshold cuts out."""
    soft = cv2.GaussianBlur(colours, (0, 0), 1.2)
    slopes = np.dstack([cv2.Sobel(soft, -1, *order) for order in ((1, 0), (0, 1))])
    for channel in (
        *cv2.split(soft),
        np.sqrt(np.linalg.norm(slopes, axis=2)),
    ):  # the last, if printed
        low, high = float(channel.min()), float(channel.max())
        for level in np.arange(low, high, max((high - low) / LEVELS, LEAST_STEP))[1:]:
            above = (channel > level).view(np.uint8)
            for contour in cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
                if len(contour) > 2 * least_px and max(cv2.boundingRect(contour)[2:]) < most_px:
                    yield contour[:, 0]


def steps_across(
    colours: np.ndarray, points: np.ndarray, normals: np.ndarray, offsets_px: np.ndarray
) -> np.ndarray:
    """The change in colour a pixel, along each point's normal, at each offset."""
    at = (points[:, None] + offsets_px[:, None] * normals[:, None]).astype(np.float32)
    half = normals[:, None].astype(np.float32) / 2
    before, after = (
        cv2.remap(colours, xy[..., 0], xy[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        for xy in (at - half, at + half)
    )
    return np.linalg.norm(after - before, axis=2)


def standing_out(
    colours: np.ndarray, points: np.ndarray, normals: np.ndarray, reach_px: float
) -> float:
    """How many times stronger an outline's weaker parts are than the edges outside it."""
    on = steps_across(colours, points, normals, np.array([-0.5, 0, 0.5])).max(axis=1)
    around = steps_across(colours, points, normals, 4 + reach_px * np.linspace(0.15, 1, 6))
    return float(np.quantile(on, 0.25) / (around.mean() + GRAIN))


def nearest_edges(
    colours: np.ndarray, points: np.ndarray, normals: np.ndarray, reach_px: float
) -> np.ndarray:
    """Each point, moved along its normal onto the strongest edge in reach."""
    offsets = np.arange(-reach_px, reach_px + STEP_PX, STEP_PX)
    steps = steps_across(colours, points, normals, offsets) * (1 - (offsets / reach_px) ** 2 / 4)
    crest = (steps - 0.8 * steps.max(axis=1, keepdims=True)).clip(0) + 1e-9
    crest *= np.abs(offsets - offsets[steps.argmax(axis=1), None]) < 2
    return points + normals * (crest @ offsets / crest.sum(axis=1))[:, None]


def fit_ellipse(points: np.ndarray, slack_px: float) -> tuple[Ellipse, np.ndarray]:
    """The ellipse that most of the points lie on, by RANSAC, and those points."""
    rng = np.random.default_rng(0)
    sixths = np.linspace(0, len(points), 7).astype(int)
    tries = [Ellipse.through(points[rng.integers(sixths[:-1], sixths[1:])]) for _ in range(TRIALS)]
    best = min(
        tries,
        key=lambda e: (
            np.nan_to_num(e.distances(points) ** 2, nan=np.inf).clip(max=slack_px**2).sum()
        ),
    )
    kept = points[:0]
    for _ in range(3):
        kept = points[np.abs(best.distances(points)) < slack_px]
        best = Ellipse.through(kept) if len(kept) > 5 else best
    return best, kept


def pixels_at(layer: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The values of the nearest pixels."""
    column, row = np.rint(points).clip(0, np.array(layer.shape[1::-1]) - 1).astype(int).T
    return layer[row, column]
