"""What a camera that fattens edges more than usual has added to a piece."""

from ..scene.dishes.fattening import MeasuredErrors
from ..scene.grid.surface import Snapshot
from .shape import Shape

USUAL_M = 0.00065  # on simulated sensors that measure this much, completion has no bias
MOST_M = 2 * USUAL_M  # more is likelier to be colour that is out of register


def trim_for(shape: Shape, snapshot: Snapshot, food_id: int) -> float:
    """The share of a piece's volume that lies in the excess, over all of its sides."""
    if not isinstance(errors := snapshot.errors, MeasuredErrors) or shape.volume_ml <= 0:
        return 0.0
    excess_m = max(min(errors.fattening_m, MOST_M) - USUAL_M, 0.0)
    return excess_m * shape.sides_ml_per_m / shape.volume_ml
