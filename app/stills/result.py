"""What was measured in one still."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ...intake.events import Point, Volume
from ...intake.update import DishState
from .relief import Relief


@dataclass(frozen=True)
class StillFood:
    food_id: int
    dish_id: int | None = None
    centre_m: Point | None = None  # in the camera's frame
    volume: Volume | None = None
    solid: bool | None = None  # whole pieces, rather than a heap that holds air
    dish: str = ""  # the scanned dish that it lies on
    note: str = ""
    name: str = ""
    method: str = "depth"  # how the volume was measured


@dataclass(frozen=True)
class Still:
    colour: np.ndarray  # as it may be saved
    labels: np.ndarray  # each pixel's food id, or 0
    foods: list[StillFood]
    rims_px: list[np.ndarray] = field(default_factory=list)  # of the first dishes, by their ids
    reliefs: list[Relief] = field(default_factory=list)  # of each dish, if there was depth
    shapes: list[DishState] = field(default_factory=list)  # if photos from all round carved them

    @property
    def shown_labels(self) -> np.ndarray:
        """At the size of the colour."""
        size = self.colour.shape[1::-1]
        return cv2.resize(self.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
