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
SHADOW_SAG = 0.12  # the share of its height by which a back curves away, for each cell into shadow
# Standard deviations, as shares of: a piece, a heap, and whatever stands on unseen cells.
PIECE_SD, HEAP_SD, UNSEEN_SD = 0.10, 0.03, 0.25


def by_symmetry(evidence: Evidence, own: np.ndarray, is_heap: bool = False) -> Shape:
    """The shape of the food that may lie on the `own` cells."""
    outlined = own & (evidence.food > 0)
    body = outlined | own & ~evidence.seen
    into_shadow = cv2.distanceTransform((~outlined).astype(np.uint8), cv2.DIST_L2, 5)
    top_m = np.where(body, evidence.height_m, 0).astype(np.float32)
    bottom_m, sd_m, mirrored = np.zeros_like(top_m), np.zeros_like(top_m), np.zeros_like(own)

    bare = evidence.seen & (evidence.food == 0) & ~evidence.foreign
    from_bare = cv2.distanceTransform((~bare).astype(np.uint8), cv2.DIST_L2, 5)
    edge = evidence.seen & (from_bare < EDGE_CELLS + 0.5)

    count, parts = cv2.connectedComponents(body.astype(np.uint8))
    for part in (parts == label for label in range(1, count)):
        if is_heap or not _ends_in_a_cliff(evidence, part & outlined & edge):
            top_m[part] *= (1 - SHADOW_SAG / 2 * into_shadow[part]).clip(0)
            sd_m[part] = HEAP_SD * np.abs(top_m[part])
        else:
            top_m[part] *= (1 - SHADOW_SAG * into_shadow[part]).clip(0)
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


def _ends_in_a_cliff(evidence: Evidence, edge: np.ndarray) -> bool:
    if not edge.any() or evidence.summit_m[edge].max() < THINNEST_PIECE_M:
        return False
    return bool(np.median(evidence.height_m[edge] / evidence.summit_m[edge].clip(CELL_M)) > CLIFF)
