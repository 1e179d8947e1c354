"""A piece whose bitten end faces away from the camera. Its top stops short of curving down.

Completion cannot know that it was bitten, so it rounds that end off, and the bite reads low.
"""

import cv2
import numpy as np

from ..completion.evidence import owners
from ..scene.grid.surface import CELL_M, CELL_ML_PER_M, Snapshot

BRINK_CELLS, RUN_CELLS = 2, 3  # a top is level if it falls by less than a cell over this run
FILLED = 0.5  # of a cliff's shadow, by completion and by the camera's fattening


def behind_cliffs_ml(snapshot: Snapshot, food_id: int) -> np.ndarray:
    """For each cell at which a food's top ends level, how much may wrongly be put behind it."""
    top_m, eye_m = snapshot.surface.height_m, snapshot.views[0].dish_from_camera[:3, 3]
    aside_m = max(float(np.hypot(*eye_m[:2])), CELL_M)

    def nearer(layer: np.ndarray, cells: int) -> np.ndarray:
        shift = np.column_stack([np.eye(2), -cells * eye_m[:2] / aside_m])
        return cv2.warpAffine(layer.astype(np.float32), shift, layer.shape, flags=cv2.INTER_NEAREST)

    unseen = np.isnan(top_m)
    own = (owners(snapshot) == food_id) & ~unseen  # a first outline may stop short of the brink
    brink = own & (nearer(unseen, -BRINK_CELLS) * nearer(unseen, -BRINK_CELLS - 1) > 0)
    level = (nearer(own, RUN_CELLS) > 0) & (nearer(top_m, RUN_CELLS) - top_m < CELL_M)
    heights_m = np.where(brink & level, top_m - snapshot.layout.floor_m, 0)
    shadows_m2 = heights_m**2 * aside_m / eye_m[2] / 2  # each is a triangle
    return FILLED * shadows_m2 / (BRINK_CELLS * CELL_M) * CELL_ML_PER_M
