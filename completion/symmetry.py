"""Completion by geometry: a heap fills the space down to the dish, and a piece mirrors its top."""

import cv2
import numpy as np

from ..foods.surface import CELL_M, CELL_ML_PER_M
from .evidence import Evidence
from .shape import Shape

# A piece meets the dish in a cliff, and a heap in a slope. This is the share of the nearby summit
# that a piece reaches within `EDGE_CELLS` of bare dish.
CLIFF, EDGE_CELLS = 0.5, 2
THINNEST_PIECE_M = 0.008  # below this an overhang is lost in the camera's smoothing
# In shadow a back curves away: it drops by this times distance² over height, as a ball's does.
PIECE_SAG, HEAP_SAG = 1.7, 1.0
# Standard deviations, as shares of: a piece, a heap, and whatever stands on unseen cells.
PIECE_SD, HEAP_SD, UNSEEN_SD = 0.10, 0.03, 0.25


def by_symmetry(evidence: Evidence, own: np.ndarray, is_heap: bool = False) -> Shape:
    """The shape of the food that may lie on the `own` cells."""
    outlined = own & (evidence.food > 0)
    body = outlined | own & ~evidence.seen
    into_shadow_m = CELL_M * _cells_from(outlined)
    sag_m = into_shadow_m**2 / evidence.summit_m.clip(CELL_M)
    top_m = np.where(body, evidence.height_m, 0).astype(np.float32)
    bottom_m, sd_m, mirrored = np.zeros_like(top_m), np.zeros_like(top_m), np.zeros_like(own)

    bare = evidence.seen & (evidence.food == 0) & ~evidence.foreign
    edge = evidence.seen & (_cells_from(bare) < EDGE_CELLS + 0.5)

    count, parts = cv2.connectedComponents(body.astype(np.uint8))
    for part in (parts == label for label in range(1, count)):
        if is_heap or not _ends_in_a_cliff(evidence, part & outlined & edge):
            top_m[part] -= np.minimum(HEAP_SAG * sag_m, top_m.clip(0))[part]
            sd_m[part] = HEAP_SD * np.abs(top_m[part])
        else:
            top_m[part] -= np.minimum(PIECE_SAG * sag_m, top_m.clip(0))[part]
            underside_m = np.maximum(evidence.summit_m - top_m, evidence.gap_m)
            bottom_m[part] = np.minimum(underside_m, top_m)[part]
            sd_m[part] = PIECE_SD * (top_m - bottom_m)[part]
            mirrored |= part
    thickness_m = top_m - bottom_m
    unseen_sd_m = UNSEEN_SD * thickness_m * ~evidence.seen
    return Shape(
        top_m=evidence.floor_m + top_m,
        bottom_m=evidence.floor_m + bottom_m,
        sd_ml=float(np.hypot(sd_m.sum(), unseen_sd_m.sum())) * CELL_ML_PER_M,
        method="symmetry",
        sd_m=np.hypot(sd_m, unseen_sd_m),
        solid=bool(thickness_m[mirrored].sum() > thickness_m.sum() / 2),
    )


def _cells_from(cells: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, 5).clip(max=len(cells))


def _ends_in_a_cliff(evidence: Evidence, edge: np.ndarray) -> bool:
    if not edge.any() or evidence.summit_m[edge].max() < THINNEST_PIECE_M:
        return False
    return bool(np.median(evidence.height_m[edge] / evidence.summit_m[edge].clip(CELL_M)) > CLIFF)
