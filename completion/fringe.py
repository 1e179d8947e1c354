"""What a camera that fattens edges more than usual has added to a piece."""

from .shape import Shape

USUAL_M = 0.00065  # the network has learnt to take this off: its training cameras add about as much
MOST_M = 2 * USUAL_M  # more is likelier to be colour that is out of register


def trim_for(shape: Shape, fattening_m: float) -> float:
    """The share of a piece's volume that lies in the excess, over all of its sides."""
    if shape.volume_ml <= 0:
        return 0.0
    excess_m = max(min(fattening_m, MOST_M) - USUAL_M, 0.0)
    return excess_m * shape.sides_ml_per_m / shape.volume_ml
