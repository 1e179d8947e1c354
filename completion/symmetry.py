"""Completion by geometry: a heap fills the space down to the dish, and a piece mirrors its top."""

import cv2
import numpy as np

from ..scene.grid.surface import CELL_M, CELL_ML_PER_M
from .evidence import Evidence
from .shape import Shape

# A piece meets the dish in a cliff, and a heap in a slope. Near bare dish, a heap stays under the
# first share of its summit, and a piece passes the second.
SLOPE, CLIFF, EDGE_CELLS = 0.42, 0.58, 2
THINNEST_PIECE_M = 0.008  # below this an overhang is lost in the camera's smoothing
# In shadow a back curves away: it drops by this times distance² over height, as a ball's does.
PIECE_SAG, HEAP_SAG = 1.7, 0.6
# Standard deviations, as shares of: a piece, a heap, and whatever stands on unseen cells.
PIECE_SD, HEAP_SD, UNSEEN_SD = 0.10, 0.03, 0.25


def by_symmetry(evidence: Evidence, own: np.ndarray, is_heap: bool = False) -> Shape:
    """The shape of the food that may lie on the `own` cells."""
    outlined = own & (evidence.food > 0)
    body = outlined | own & ~evidence.seen
    sag_m = (CELL_M * _cells_from(outlined)) ** 2 / evidence.summit_m.clip(CELL_M)
    height_m = np.where(body, evidence.height_m, 0).astype(np.float32)
    heap_m, crown_m = (
        height_m - np.minimum(sag * sag_m, height_m.clip(0)) for sag in (HEAP_SAG, PIECE_SAG)
    )
    underside_m = np.minimum(np.maximum(evidence.summit_m - crown_m, evidence.gap_m), crown_m)
    piece_m = crown_m - underside_m

    # Real depth is smoothed enough to leave some foods in doubt, so the two readings are blended.
    chance = np.zeros_like(height_m) if is_heap else _chance_of_a_piece(evidence, body)
    thickness_m = heap_m + chance * (piece_m - heap_m)
    sd_m = (HEAP_SD + chance * (PIECE_SD - HEAP_SD)) * np.abs(thickness_m)
    doubt_m = np.sqrt(chance * (1 - chance)) * (heap_m - piece_m)
    sds_m = np.array([sd_m, doubt_m, UNSEEN_SD * thickness_m * ~evidence.seen])
    bottom_m = evidence.floor_m + chance * underside_m
    return Shape(
        top_m=bottom_m + thickness_m,
        bottom_m=bottom_m,
        sd_ml=float(np.linalg.norm(sds_m.sum(axis=(1, 2)))) * CELL_ML_PER_M,
        method="symmetry",
        sd_m=np.linalg.norm(sds_m, axis=0),
        solid=bool((np.abs(thickness_m) * (chance - 0.5)).sum() > 0),
    )


def _cells_from(cells: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, 5).clip(max=len(cells))


def _chance_of_a_piece(evidence: Evidence, body: np.ndarray) -> np.ndarray:
    """For each connected part of a food, from how steeply it rises from the bare dish."""
    bare = evidence.seen & (evidence.food == 0) & ~evidence.foreign
    edge = evidence.seen & (_cells_from(bare) < EDGE_CELLS + 0.5)
    risen = evidence.height_m / evidence.summit_m.clip(CELL_M)
    count, parts = cv2.connectedComponents(body.astype(np.uint8))
    chances = np.zeros(count, np.float32)
    for part in range(1, count):
        rim = edge & (parts == part)
        if rim.any() and evidence.summit_m[rim].max() > THINNEST_PIECE_M:
            chances[part] = np.interp(np.median(risen[rim]), (SLOPE, CLIFF), (0, 1))
    return chances[parts.astype(int)]
