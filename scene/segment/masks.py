"""What the model takes each pixel of a picture for."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..grid.layers import nearest
from .backbone import PATCH_PX, fetch_backbone, load_backbone
from .head import CLASSES, FOOD, OTHER, SHIPPED, load_head, patch_colours, predict

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

GLANCE, CLOSE_LOOK = 500, 640  # patches; a thousand cost half a second of one core
MOST_ZOOM = 2.0  # a finer look finds nothing new in the pixels
EDGE_LEVELS = 8.0  # a step in colour of this many levels in 255 may be an outline


@dataclass(frozen=True)
class Masks:
    chances: np.ndarray  # (height, width, class); all beyond the box is taken for `OTHER`
    patches: np.ndarray  # (rows, columns, n): each one's appearance, times its share of food
    box: Box

    def appearance_at(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Unit vectors for a raster of pixels: those of the food that is there, or nearest."""
        left, top, right, bottom = self.box
        rows, columns, _ = self.patches.shape
        x = (u + 0.5 - left) * columns / (right - left) - 0.5
        y = (v + 0.5 - top) * rows / (bottom - top) - 0.5
        at = x.astype(np.float32), y.astype(np.float32)
        vectors = cv2.remap(self.patches, *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)


class Segmenter:
    def __init__(self, head: Path | str | None = None) -> None:
        """`head` is a folder written by `mealscope outlines`, in place of the shipped one."""
        self._head = load_head(Path(head or SHIPPED))
        fetch_backbone()  # loading it can wait for the first look, and for another thread

    def warm_up(self) -> None:
        self.look(np.zeros((PATCH_PX, PATCH_PX, 3), np.uint8))

    def look(self, rgb: np.ndarray, box: Box | None = None, patches: int = GLANCE) -> Masks:
        """Look at a box, or at the whole picture, in about so many patches."""
        left, top, right, bottom = box = box or (0, 0, rgb.shape[1], rgb.shape[0])
        crop = _without_holes(rgb[top:bottom, left:right])
        height, width, _ = crop.shape
        patch_px = max(np.sqrt(height * width / patches), PATCH_PX / MOST_ZOOM)
        columns, rows = (max(round(side / patch_px), 1) for side in (width, height))
        smoothing = cv2.INTER_AREA if patch_px > PATCH_PX else cv2.INTER_CUBIC
        seen = cv2.resize(crop, (columns * PATCH_PX, rows * PATCH_PX), interpolation=smoothing)
        coarse, appearance = predict(
            self._head, load_backbone().features(seen), patch_colours(seen)
        )

        chances = np.zeros((*rgb.shape[:2], len(CLASSES)), np.float32)
        chances[..., OTHER] = 1
        fine = cv2.resize(coarse, (width, height))
        chances[top:bottom, left:right] = snap_to_edges(fine, crop, patch_px / 4).clip(0, 1)
        share = cv2.resize(coarse[..., FOOD], (columns, rows), interpolation=cv2.INTER_AREA)
        return Masks(chances, appearance * (share[..., None] ** 2 + 1e-4), box)


def _without_holes(rgb: np.ndarray) -> np.ndarray:
    """A depth camera has no colour where it has no depth. Paint small such holes from beside."""
    known = (rgb[..., 0] | rgb[..., 1] | rgb[..., 2]) > 0
    small = cv2.morphologyEx(known.view(np.uint8), cv2.MORPH_CLOSE, np.ones((PATCH_PX + 1,) * 2))
    return rgb.copy() if known.all() else nearest(rgb, known) * small[..., None]


def snap_to_edges(values: np.ndarray, rgb: np.ndarray, reach: float) -> np.ndarray:
    """Move the steps in some values, by up to `reach` pixels, onto the steps in colour."""
    return cv2.ximgproc.guidedFilter(rgb, values, max(round(reach), 1), EDGE_LEVELS**2)


def box_around(u: np.ndarray, v: np.ndarray, shape: tuple[int, ...], margin: float = 0.1) -> Box:
    """The box of some pixels, widened by a share of its size, within a picture of this shape."""
    pad = margin * max(np.ptp(u), np.ptp(v)) + PATCH_PX
    left, right = np.clip([u.min() - pad, u.max() + pad], 0, shape[1]).astype(int).tolist()
    top, bottom = np.clip([v.min() - pad, v.max() + pad], 0, shape[0]).astype(int).tolist()
    return left, top, right, bottom
