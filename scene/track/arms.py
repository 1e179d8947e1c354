"""Which of the things that stand above a dish's map are arms, with what they hold."""

import cv2
import numpy as np
from numba import njit

from ..grid.layers import grow, reaching, wider_than
from ..grid.sightlines import HIDDEN_FROM_AFAR
from ..grid.surface import CELL_M
from ..scales import BLUR_M, FINGER_M, MOST, SPECK_CELLS

SMEAR_M = BLUR_M + CELL_M  # depth smears an edge this far; twice this bridges a fork's holes
HAND_M = 0.04  # thick: what lies further than this below the top of one is not in it
TIP_CELLS = 3  # of a fork that has the least depth


def arms_among(
    raised: np.ndarray,
    height_m: np.ndarray,
    beyond: np.ndarray,
    aloft: np.ndarray,
    blocker: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The raised parts that come from outside or do not rest on the dish, and all they hide."""
    raised = raised & ~_lying_beneath(raised, height_m, beyond, aloft)
    count, parts = cv2.connectedComponents(grow(raised, SMEAR_M).view(np.uint8))
    return _arms(parts, count, raised, beyond, aloft, blocker)


def _lying_beneath(
    raised: np.ndarray, height_m: np.ndarray, beyond: np.ndarray, aloft: np.ndarray
) -> np.ndarray:
    """What is broad and lies on the dish, and joins an arm only as it is seen from above."""
    beside = np.ones((2 * round(3 * SMEAR_M / CELL_M) + 1,) * 2, np.uint8)  # further than a bridge
    foot_m = cv2.erode(np.where(raised, height_m, np.float32(np.inf)), beside)
    low = raised & (height_m < foot_m + HAND_M)
    if np.array_equal(low, raised):
        return np.zeros_like(low)
    things = reaching(grow(low, SMEAR_M), wider_than(low & ~aloft, 1.5 * FINGER_M))
    return low & things & ~reaching(things, low & beyond)


@njit(cache=True, nogil=True)
def _arms(
    parts: np.ndarray,
    count: int,
    raised: np.ndarray,
    beyond: np.ndarray,
    aloft: np.ndarray,
    blocker: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    size, floating, outside = np.zeros(count), np.zeros(count), np.zeros(count)
    cells = len(parts)
    for i in range(cells):
        for j in range(cells):
            if raised[i, j]:
                size[parts[i, j]] += 1
                floating[parts[i, j]] += aloft[i, j]
                outside[parts[i, j]] += beyond[i, j]
    arm, hiding = np.zeros_like(raised), np.zeros_like(raised)
    is_arm = np.zeros(count, np.bool_)
    for part in range(1, count):
        unsupported = outside[part] >= TIP_CELLS or floating[part] > MOST * size[part]
        is_arm[part] = size[part] >= SPECK_CELLS and unsupported
    for i in range(cells):
        for j in range(cells):
            hit = blocker[i, j]
            arm[i, j] = raised[i, j] and is_arm[parts[i, j]]
            hiding[i, j] = (
                is_arm[parts[hit // cells, hit % cells]] if hit >= 0 else hit == HIDDEN_FROM_AFAR
            )
    return arm, hiding
