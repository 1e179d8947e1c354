"""How far a completed volume can be trusted."""

import numpy as np

from ..scene.grid.surface import CELL_M, CELL_ML_PER_M, Snapshot
from .shape import Shape

PRESENT_M = 0.001  # a cell with this much food on it counts in full towards the footprint


def served_volume(shape: Shape, snapshot: Snapshot) -> tuple[float, float]:
    """The volume in mL and its standard deviation: completion, floor, noise, edges and scale."""
    errors = snapshot.errors
    footprint = (np.abs(shape.thickness_m) / PRESENT_M).clip(max=1)
    floor_ml = float((snapshot.layout.floor_sd_m * footprint).sum()) * CELL_ML_PER_M
    cells = float(footprint.sum())
    patches = max(cells * CELL_M**2 / errors.patch_m2, 1) * max(len(snapshot.views), 1)
    noise_ml = snapshot.noise_m * cells * CELL_ML_PER_M / np.sqrt(patches)
    edge_ml = errors.edge_sd_m * shape.sides_ml_per_m
    relief_ml = errors.relief_sd_m * cells * CELL_ML_PER_M
    ml = max(shape.volume_ml, 0.0)
    return ml, float(
        np.linalg.norm(
            [shape.sd_ml, floor_ml, noise_ml, edge_ml, relief_ml, 3 * errors.scale_sd * ml]
        )
    )
