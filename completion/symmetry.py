"""Completion by geometry: a heap fills the space down to the dish, and a piece mirrors its top."""

import cv2
import numpy as np

from ..foods.surface import CELL_M, CELL_ML_PER_M
from .evidence import Evidence
from .shape import Shape

# A piece meets the dish in a cliff, and a heap in a slope. This is the share of the nearby summit
# that a piece reaches within `EDGE_CELLS` of bare dish.
CLIFF, EDGE_CELLS = 0.55, 2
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
        summit_m = None if is_heap else _summit_if_piece(top_m * part, part & outlined, edge)
        if summit_m is None:
            top_m[part] *= (1 - SHADOW_SAG / 2 * into_shadow[part]).clip(0)
            sd_m[part] = HEAP_SD * np.abs(top_m[part])
        else:
            top_m[part] *= (1 - SHADOW_SAG * into_shadow[part]).clip(0)
            underside_m = np.maximum(summit_m - top_m, evidence.gap_m)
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


def _summit_if_piece(
    top_m: np.ndarray, outlined: np.ndarray, edge: np.ndarray
) -> np.ndarray | None:
    """The height of the nearby summit, at half of which a piece is mirrored; None for a heap."""
    if not (outlined & edge).any():
        return None
    smooth_m = cv2.GaussianBlur(cv2.medianBlur(top_m, 3), (0, 0), 1.0)
    tallest_m = float(smooth_m.max())
    if tallest_m < THINNEST_PIECE_M:
        return None
    solid = outlined | (top_m > tallest_m / 2)
    radius = float(cv2.distanceTransform(solid.astype(np.uint8), cv2.DIST_L2, 5).max())
    across = 2 * int(min(radius, tallest_m / CELL_M)) + 1
    summit_m = cv2.dilate(smooth_m, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across, across)))
    cliff = np.median((top_m / summit_m.clip(CELL_M))[outlined & edge])
    return summit_m if cliff > CLIFF else None
