"""Telling foods apart. An appearance is a unit vector, trained to be alike within one food."""

from typing import Any

import cv2
import numpy as np

from ..grid import layers
from ..scales import FEW
from .masks import snap_to_edges

SAME_FOOD = 0.6  # the likeness at which two patches of a picture are as likely one food as two
# Large parts are told apart more finely: by this much, and so many times the spread within them.
UNLIKE, SPREADS = 0.15, 4.0
SAMPLES = 400


def appearance_of(vectors: np.ndarray) -> np.ndarray:
    mean = vectors.mean(axis=0)
    return mean / np.linalg.norm(mean)


def split_foods(food: np.ndarray, vectors: np.ndarray, rgb: np.ndarray, crumb: int) -> np.ndarray:
    """Number the foods on a raster from 1, largest first. Pieces that look alike are one food.

    A part in which no square of side `crumb` fits belongs to the food that it touches.
    """
    if not food.any():
        return food.astype(np.int32)
    kinds = _kinds(vectors[food])
    square = np.ones((crumb, crumb), np.uint8)
    best = np.where(food, (vectors @ kinds.T).argmax(axis=2) + 1, 0)
    likeness = np.dstack([best == kind + 1 for kind in range(len(kinds))]).astype(np.float32)
    likeness = layers.nearest(likeness, food)
    snapped = [snap_to_edges(each.copy(), rgb, crumb / 2) for each in np.moveaxis(likeness, 2, 0)]
    best = np.where(food, np.argmax(snapped, axis=0) + 1, 0)

    solid = np.zeros_like(food)
    for kind in np.unique(best[food]):
        solid |= cv2.morphologyEx((best == kind).view(np.uint8), cv2.MORPH_OPEN, square) > 0
    solid &= food
    sure = np.unique(best[solid]) - 1 if solid.any() else np.arange(1)
    for island in layers.islands(food):
        if (island & solid).any():
            best[island] = layers.nearest(best, island & solid)[island]
        else:
            best[island] = sure[np.argmax(kinds[sure] @ appearance_of(vectors[island]))] + 1
    for kind in np.unique(best[food]):  # between two foods, the model sees a thin third
        if (own := best == kind).sum() < (2 * crumb) ** 2:
            others = layers.reaching(food, own) & ~own
            best = np.where(own & layers.reaching(food, others), layers.nearest(best, others), best)
    best = _set_apart(best, vectors, square)
    order = np.argsort(-np.bincount(best[food]), kind="stable")
    return np.where(food, np.argsort(order)[best] + 1, 0).astype(np.int32)


def _set_apart(kinds: np.ndarray, vectors: np.ndarray, crumb: np.ndarray) -> np.ndarray:
    """With a new number for each large piece that is clearly unlike the larger ones of its kind."""
    numbers = kinds.copy()
    for kind in np.unique(kinds[kinds > 0]):
        pieces = [each for each in layers.islands(kinds == kind) if each.sum() >= 9 * crumb.size]
        known: dict[int, np.ndarray] = {}
        for piece in sorted(pieces, key=np.count_nonzero, reverse=True):
            # Its edge looks like what is beside it.
            core = cv2.erode(piece.view(np.uint8), crumb) > 0
            own = vectors[core if core.any() else piece]
            alike = (number for number, other in known.items() if _are_two_of_a_kind(own, other))
            numbers[piece] = number = next(alike, int(numbers.max() + 1 if known else kind))
            known.setdefault(number, own)
    return numbers


def _kinds(vectors: np.ndarray) -> np.ndarray:
    """One appearance for each group of vectors that are, on average, alike."""
    from scipy.cluster.hierarchy import linkage, to_tree

    some = vectors[np.random.default_rng(0).integers(len(vectors), size=SAMPLES)]
    groups: list[Any] = [to_tree(linkage(some, "average", "cosine").clip(0))]
    kinds = []
    while groups:
        group = groups.pop()
        halves = [] if group.is_leaf() else [group.left, group.right]
        large = [some[each.pre_order()] for each in halves if each.count > FEW * SAMPLES]
        if group.dist > 1 - SAME_FOOD or (len(large) == 2 and _are_unlike(large, SPREADS)):
            groups += halves
        else:
            kinds.append(appearance_of(some[group.pre_order()]))
    return np.array(kinds)


def _are_two_of_a_kind(smaller: np.ndarray, larger: np.ndarray) -> bool:
    """Pieces of one food tend to be of one size, so unequal ones need differ less in looks."""
    return not _are_unlike([smaller, larger], SPREADS * (len(smaller) / len(larger)) ** 0.5)


def _are_unlike(groups: list[np.ndarray], spreads: float) -> bool:
    """Whether two large groups of vectors differ by far more than each does within itself."""
    one, other = (each.mean(axis=0) for each in groups)
    lengths = np.linalg.norm([one, other], axis=1)  # 1 if all of a group agree
    return bool(1 - one @ other / lengths.prod() > max(UNLIKE, spreads * (1 - lengths).sum()))
