"""A closed shape and what it holds."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..scene.grid.surface import CELL_M, CELL_ML_PER_M


@dataclass(frozen=True)
class Shape:
    """One food, as the space between two layers of its dish. They meet outside the food."""

    top_m: np.ndarray
    bottom_m: np.ndarray
    sd_ml: float  # noise and the unseen side; the floor's share is the layout's to give
    method: str  # "symmetry" or "network"
    sd_m: np.ndarray | float = 0.0  # of the thickness: sum it over a bite, as its cells err alike
    solid: bool = False  # whole pieces, rather than a heap that holds air

    @property
    def thickness_m(self) -> np.ndarray:
        return self.top_m - self.bottom_m

    @property
    def sides_ml_per_m(self) -> float:
        """How fast its volume grows as its sides are moved outwards."""
        slope = np.hypot(*np.gradient(cv2.blur(self.thickness_m, (3, 3)), CELL_M))
        return float(slope.sum()) * CELL_ML_PER_M

    @property
    def volume_ml(self) -> float:
        return float(self.thickness_m.sum()) * CELL_ML_PER_M
