"""A heap that is pressed loses air, not food. It sinks all over, where a bite leaves a pit."""

import numpy as np

from ..scene.findings import Change
from ..scene.grid.layers import blur
from ..scene.grid.surface import CELL_M

WIDEST_PIT_M2 = 25e-4  # more than the bowl of a tablespoon
LARGEST_NIBBLE_ML = 4.0  # more would have left a pit of its own


def has_sunk(change: Change, food_id: int) -> bool:
    """Whether a heap fell over a wider area than the visits to it could have dug."""
    trips = len(change.cause.visits)
    if not trips or change.liquid:
        return False
    if change.even:
        return -change.even[1] > trips * LARGEST_NIBBLE_ML
    old, new = change.before, change.after
    fall_m = old.surface.height_m - new.surface.height_m
    stayed = (old.layout.food == food_id) & (new.layout.food == food_id)
    stayed &= change.region & np.isfinite(fall_m)
    fall_m = blur(fall_m, stayed, CELL_M)[stayed].clip(0)
    # The sum squared over the sum of squares is an area that needs no threshold on depth.
    return bool((fall_m.sum() * CELL_M) ** 2 > trips * WIDEST_PIT_M2 * (fall_m**2).sum())
