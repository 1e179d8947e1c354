"""How thick a food is for its outline, by the foods of known volume that are most like it.

A linear head on the backbone scores how plump it looks. That score and the outline's shape pick
the neighbours. Their spread is lopsided, as a round outline is mostly a ball and now and then a
pancake, and one regression would give a thickness that is neither.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ...scene.grid import layers
from ...scene.segment.backbone import PATCH_PX, load_backbone
from .silhouette import Silhouette

FILE = Path(__file__).with_name("thickness.npz")
PATCHES = 12  # each way
CONTEXT = 1.5  # the crop's side over the piece's: its shadow and its dish tell of its height too
SHAPE_CUES, NEIGHBOURS = 6, 100
PIECE_PX = 3000  # a piece's shape is judged at this size, so that sharpness does not count


@dataclass(frozen=True)
class ThicknessHead:
    weights: np.ndarray  # from the cues to the score and the cues of shape, each of unit spread
    known: np.ndarray  # those of the training foods, each scored by a head that had not seen it
    log_plumpness: np.ndarray

    def neighbours(self, cues: np.ndarray) -> np.ndarray:
        """The logarithm of each one's volume over its inflated outline's: 0 for a ball.

        The nearest come first.
        """
        apart = np.linalg.norm(self.known - cues @ self.weights, axis=1)
        return self.log_plumpness[np.argsort(apart)[:NEIGHBOURS]]


@cache
def shipped_head() -> ThicknessHead:
    with np.load(FILE) as file:
        return ThicknessHead(**file)


def cues_of(rgb: np.ndarray, mask: np.ndarray, silhouette: Silhouette) -> np.ndarray:
    """The mean features of the food and of its surroundings, and then the cues of shape."""
    piece = max(layers.islands(mask), key=np.count_nonzero).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(piece)
    side = max(round(CONTEXT * max(width, height)), PATCHES)
    centre = left + (width - 1) / 2, top + (height - 1) / 2

    def crop(picture: np.ndarray, size: int) -> np.ndarray:
        smoothing = cv2.INTER_AREA if side > size else cv2.INTER_CUBIC
        square = cv2.getRectSubPix(picture, (side, side), centre)
        return cv2.resize(square, (size, size), interpolation=smoothing)

    features = load_backbone().features(crop(rgb, PATCHES * PATCH_PX))
    share = crop(piece.astype(np.float32), PATCHES).clip(0, 1)
    pooled = [np.average(features, (0, 1), each + 1e-6) for each in (share, 1 - share)]
    slant = np.log(np.sin(silhouette.elevation_rad))
    compactness = np.log(silhouette.inflated_volume / silhouette.area**1.5)
    return np.concatenate(
        [*pooled, [slant, compactness, *shape_of(piece), piece.sum() / mask.sum()]]
    )


def shape_of(piece: np.ndarray) -> list[float]:
    """How far it is from an ellipse, from convex, and from round, each as a logarithm."""
    left, top, width, height = cv2.boundingRect(piece)
    zoom = np.sqrt(PIECE_PX / piece.sum())
    cut = np.pad(piece[top : top + height, left : left + width], int(8 / zoom) + 1)
    smoothing = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    soft = cv2.resize(cut.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=smoothing)
    soft = cv2.GaussianBlur(soft, (0, 0), 1.5)
    points = np.argwhere(soft > soft.max() / 2)[:, ::-1].astype(np.int32)
    least, most = np.linalg.eigvalsh(np.cov(points.T))
    hull = cv2.fillConvexPoly(np.zeros(soft.shape, np.uint8), cv2.convexHull(points), (1,))
    excess = max(4 * np.pi * np.sqrt(least * most) / len(points) - 1, 0)
    return np.log([excess + 1e-3, 1.02 - len(points) / hull.sum(), np.sqrt(most / least)]).tolist()
