"""The foods in a photo that has no depth."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from .appearance import appearance_of, split_foods
from .head import FOOD, OTHER
from .masks import CLOSE_LOOK, Segmenter, box_around
from .verdict import LIKELY, POSSIBLE, food_in_photo

SIDE_PX = 640  # a photo is outlined at about this size
CRUMB_PX = 12  # at that size, about 7 mm on a plate that fills half of it
SPUR_PX = 48  # at that size: narrower than any dish


@dataclass(frozen=True)
class Outlines:
    labels: np.ndarray  # each pixel's food, from 1, or 0
    tableware: np.ndarray  # bool: food or dish
    appearances: dict[int, np.ndarray] = field(default_factory=dict)  # of each food

    @property
    def safe_to_show(self) -> np.ndarray:
        """The foods, and the dishes without what sticks out of them, which may be a chin."""
        across = round(SPUR_PX * max(self.labels.shape) / SIDE_PX) | 1
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across, across))
        bodies = cv2.morphologyEx(self.tableware.view(np.uint8), cv2.MORPH_OPEN, disc)
        return (bodies > 0) | (self.labels > 0)

    def islands(self) -> list[np.ndarray]:
        """The pixels round each dish with all that lies on it, and round each food with none."""
        tableware = self.tableware.view(np.uint8)
        contours = cv2.findContours(tableware, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        return [contour[:, 0] for contour in contours]


def outline_photo(rgb: np.ndarray, segmenter: Segmenter) -> Outlines:
    height, width, _ = rgb.shape
    scale = SIDE_PX / max(height, width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    masks = glance = segmenter.look(small)
    v, u = np.nonzero(glance.chances[..., FOOD] > LIKELY)
    if len(u):
        masks = segmenter.look(small, box_around(u, v, small.shape), 2 * CLOSE_LOOK)
    food = food_in_photo(masks.chances[..., FOOD], CRUMB_PX**2)
    food = _mended(food, masks.chances[..., FOOD])
    u, v = np.meshgrid(*map(np.arange, size))
    vectors = masks.appearance_at(u, v)
    labels = split_foods(food, vectors, small, CRUMB_PX)
    looks = {int(n): appearance_of(vectors[labels == n]) for n in np.unique(labels[food])}

    def enlarged(layer: np.ndarray) -> np.ndarray:
        return cv2.resize(
            layer.astype(np.uint16), (width, height), None, 0, 0, cv2.INTER_NEAREST_EXACT
        )

    tableware = food | (glance.chances[..., OTHER] < LIKELY)
    return Outlines(enlarged(labels), enlarged(tableware) > 0, looks)


def _mended(food: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """With the gaps filled that may be food, such as a highlight. A ring keeps its hole."""
    crumb = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (CRUMB_PX + 1,) * 2)
    closed = cv2.morphologyEx(food.view(np.uint8), cv2.MORPH_CLOSE, crumb)
    gaps = np.asarray(binary_fill_holes(closed)) & ~food
    numbers = cv2.connectedComponents(gaps.view(np.uint8))[1].astype(int)
    votes = np.bincount(numbers.ravel(), (chance - POSSIBLE).ravel())
    return food | gaps & (votes > 0)[numbers]
