"""A piece whose bitten end faces away from the camera. Its top stops short of curving down.

Completion cannot know that it was bitten, so it rounds that end off, and the bite reads low.
"""

import cv2
import numpy as np

from ..completion.evidence import SHADOW_CELLS, owners
from ..completion.shape import Shape
from ..scene.grid.surface import CELL_M, CELL_ML_PER_M, Snapshot

BRINK_CELLS, RUN_CELLS = 2, 3  # a top is level if it falls by less than a cell over this run


def behind_cliffs_ml(snapshot: Snapshot, food_id: int, shape: Shape) -> np.ndarray:
    """Cell by cell, what a food's shape holds beyond the places where its top ends level."""
    top_m, eye_m = snapshot.surface.height_m, snapshot.views[0].dish_from_camera[:3, 3]
    aside_m = max(float(np.hypot(*eye_m[:2])), CELL_M)

    def nearer(layer: np.ndarray, cells: int) -> np.ndarray:
        shift = np.column_stack([np.eye(2), -cells * eye_m[:2] / aside_m])
        return cv2.warpAffine(layer.astype(np.float32), shift, layer.shape, flags=cv2.INTER_NEAREST)

    unseen = np.isnan(top_m)
    own = (owners(snapshot) == food_id) & ~unseen  # a first outline may stop short of the brink
    brink = own & (nearer(unseen, -BRINK_CELLS) * nearer(unseen, -BRINK_CELLS - 1) > 0)
    level = (nearer(own, RUN_CELLS) > 0) & (nearer(top_m, RUN_CELLS) - top_m < CELL_M)
    cliff = brink & level
    shadow = unseen & np.any([nearer(cliff, 1 + cells) for cells in range(SHADOW_CELLS)], axis=0)
    # The last cell counts in full, though it is half empty, and the camera spreads the edge on.
    jutting_m = CELL_M / 2 + max(snapshot.errors.fattening_m, 0.0)
    face_m = np.where(cliff, top_m - snapshot.layout.floor_m, 0) / BRINK_CELLS
    return (shadow * shape.thickness_m + face_m * jutting_m / CELL_M) * CELL_ML_PER_M
