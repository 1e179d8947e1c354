"""How alike the foods of two pictures are.

The head's appearances part the foods within one picture, and often confuse them between two. The
backbone's last features, with colour against the dish's, hardly ever do.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ...scene.segment.backbone import PATCH_PX, WIDTH, load_backbone
from ...scene.segment.masks import MOST_ZOOM, box_around
from ..stills.result import Still

PATCHES = 560
COLOUR_WEIGHT = 0.3
UNLIKE_LAB = 50.0  # colours this far apart in CIELAB have nothing in common
LIGHTNESS_WEIGHT = 0.5  # shade changes it more than hue
SURROUND = 0.04  # of the picture's width: what lies this near the food is its dish
GLAZE = 0.9  # the dish is taken to reflect this much, which evens out exposure and white balance


@dataclass(frozen=True)
class Look:
    """One food, in parts of a patch each."""

    features: np.ndarray  # a unit vector for each part
    colours: np.ndarray
    shares: np.ndarray  # of the food, in each part
    purity: np.ndarray  # the share of each part's patch that shows this food

    @property
    def whole(self) -> tuple[np.ndarray, np.ndarray]:
        feature = np.average(self.features, axis=0, weights=self.purity**2)
        return _unit(feature), np.average(self.colours, axis=0, weights=self.purity**2)

    def likeness(self, other: "Look") -> float:
        """About 0.8 for one food in two pictures, and 0.55 for two foods."""
        return float(_likeness(*self.whole, other))

    def likeness_of_parts(self, other: "Look") -> np.ndarray:
        """A part speaks for itself as far as its patch is pure. For the rest, the whole does."""
        own = _likeness(self.features, self.colours, other)
        return self.likeness(other) + self.purity**2 / 2 * (own - self.likeness(other))


def looks_of(still: Still) -> dict[int, Look]:
    """By food id. A food that no pixel shows has none."""
    labels = still.shown_labels
    v, u = np.nonzero(labels)
    if not len(u):
        return {}
    left, top, right, bottom = box_around(u, v, labels.shape, margin=0.05)
    features = _features(still.colour[top:bottom, left:right])
    rows, columns, _ = features.shape
    patch = (v - top) * rows // (bottom - top) * columns + (u - left) * columns // (right - left)
    patch_px = (bottom - top) * (right - left) / (rows * columns)
    colours, depths = _colours(still.colour, labels)[v, u], _thickness(still)[v, u]

    looks = {}
    for food_id in np.unique(labels[v, u]).tolist():
        own = labels[v, u] == food_id
        patches, part, pixels = np.unique(patch[own], return_inverse=True, return_counts=True)
        lab = np.column_stack([np.bincount(part, each) for each in colours[own].T])
        amounts = np.bincount(part, depths[own] + 1e-4)
        looks[food_id] = Look(
            _unit(features.reshape(-1, WIDTH)[patches]),
            lab / pixels[:, None],
            amounts / amounts.sum(),
            (pixels / patch_px).clip(max=1),
        )
    return looks


def _likeness(features: np.ndarray, colours: np.ndarray, other: Look) -> np.ndarray:
    feature, colour = other.whole
    apart = np.linalg.norm((colours - colour) * (LIGHTNESS_WEIGHT, 1, 1), axis=-1) / UNLIKE_LAB
    return (1 - COLOUR_WEIGHT) * features @ feature + COLOUR_WEIGHT * (1 - apart)


def _features(rgb: np.ndarray) -> np.ndarray:
    height, width, _ = rgb.shape
    patch_px = max(np.sqrt(height * width / PATCHES), PATCH_PX / MOST_ZOOM)
    size = [max(round(side / patch_px), 1) * PATCH_PX for side in (width, height)]
    smoothing = cv2.INTER_AREA if patch_px > PATCH_PX else cv2.INTER_CUBIC
    return load_backbone().features(cv2.resize(rgb, size, interpolation=smoothing))[..., -WIDTH:]


def _colours(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    square = np.ones((round(SURROUND * rgb.shape[1]) + 1,) * 2, np.uint8)
    dish = (cv2.dilate((labels > 0).view(np.uint8), square) > 0) & (labels == 0) & rgb.any(axis=2)
    white = np.quantile(rgb[dish], 0.75, axis=0).clip(1) / GLAZE if dish.any() else 255
    return cv2.cvtColor((rgb / white).clip(0, 1).astype(np.float32), cv2.COLOR_RGB2Lab)


def _thickness(still: Still) -> np.ndarray:
    """Of the food at each pixel, up to a factor; even, where there was no depth."""
    drawn = np.zeros(still.colour.shape[:2], np.float32)
    for relief in still.reliefs:
        u, v = relief.pixel[relief.food > 0].T
        drawn[v, u] = relief.thickness_m[relief.food > 0]
    return cv2.dilate(drawn, np.ones((3, 3), np.uint8))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
