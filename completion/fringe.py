"""How much this camera fattens the edges of pieces, told by the colour of those edges.

A stereo matcher spreads a near surface over what lies behind it. The pixels that it gains have a
piece's height and the dish's colour.
"""

import numpy as np

from ..scene.grid.layers import grow, shrink
from ..scene.grid.surface import CELL_M, CELL_ML_PER_M, Snapshot
from .shape import Shape

EDGE_M = 2 * CELL_M  # either side of a food's outline
RAISED_M = 0.005
LEAST_CONTRAST = 60.0  # between food and dish, in levels of 255
# From simulated pieces under sensors that fatten by 0 to 1 px: the fringe at which completion has
# no bias, and how much of any further fringe it takes for food.
USUAL_FRINGE, KEPT_BY_COMPLETION = 0.04, 0.23
USUAL_HEIGHT_M = 0.033  # of those pieces; the same fringe is less of a larger one
LARGEST_CORRECTION = 0.04  # a wider fringe is more likely colour that is out of register


def trim_for(shape: Shape, snapshot: Snapshot, food_id: int) -> float:
    """The share of a piece's volume that an unusually wide fringe has added to it."""
    usual = USUAL_FRINGE * USUAL_HEIGHT_M / max(float(shape.thickness_m.max()), USUAL_HEIGHT_M)
    excess = (fringe_share(shape, snapshot, food_id) - usual) * KEPT_BY_COMPLETION
    return min(max(excess, 0.0), LARGEST_CORRECTION)


def fringe_share(shape: Shape, snapshot: Snapshot, food_id: int) -> float:
    """The share of a piece's volume that has the dish's colour, or 0 if they look alike."""
    layout, colour = snapshot.layout, snapshot.surface.colour
    own, seen = layout.food == food_id, np.isfinite(snapshot.surface.height_m)
    above_m = np.nan_to_num(snapshot.surface.height_m - layout.floor_m)
    core = shrink(own, EDGE_M) & seen
    bare = layout.inside & seen & (layout.food == 0) & (above_m < RAISED_M / 2)
    bare &= grow(own, 4 * EDGE_M)
    if not core.any() or not bare.any() or shape.volume_ml <= 0:
        return 0.0
    food, dish = np.median(colour[core], axis=0), np.median(colour[bare], axis=0)
    if np.linalg.norm(dish - food) < LEAST_CONTRAST:
        return 0.0
    edge = grow(own, EDGE_M) & ~core & seen & (above_m > RAISED_M) & (own | (layout.food == 0))
    likeness = (colour[edge] - food) @ (dish - food) / np.sum((dish - food) ** 2)
    return float((likeness.clip(0, 1) * above_m[edge]).sum()) * CELL_ML_PER_M / shape.volume_ml
