"""Where one frame shows each cell of one relief."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...slam.mono.bearings import Bearings
from ..grid.surface import CELL_M
from .relief import Relief
from .sights import Camera


@dataclass(frozen=True, eq=False)
class Lens:
    bearings: Bearings
    relief: Relief
    camera: Camera
    columns: np.ndarray
    rows: np.ndarray
    visible: np.ndarray

    @classmethod
    def of(cls, bearings: Bearings, relief: Relief, camera: Camera) -> "Lens":
        pixels = camera.project(relief.points_m)
        columns, rows = cv2.split(pixels)
        visible = camera.in_picture(pixels) & relief.in_sight(camera.eye_m)
        return cls(bearings, relief, camera, columns, rows, visible)

    def from_above(self, picture: np.ndarray) -> np.ndarray:
        return cv2.remap(picture, self.columns, self.rows, cv2.INTER_LINEAR)

    def paint_depth(self, depth_m: np.ndarray, hidden: np.ndarray) -> None:
        """Give a depth to the pixels that show the relief, clear of any cell that is `hidden`."""
        some, camera = np.s_[::2, ::2], self.camera
        visible, hidden = self.visible[some], hidden[some]
        if not (visible & ~hidden).any():
            return
        columns, rows = (
            each[some][visible].round().astype(int) for each in (self.columns, self.rows)
        )
        range_m = (self.relief.points_m[some][visible] - camera.eye_m) @ camera.dish_from_camera[
            :3, 2
        ]
        box = depth_m[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        drawn = np.zeros(box.shape, np.float32)
        drawn[rows - rows.min(), columns - columns.min()] = np.where(
            hidden[visible], np.inf, range_m
        )
        side = 2 * round(CELL_M * camera.pinhole.fx / range_m.min()) + 1
        drawn = cv2.dilate(drawn, np.ones((side, side)))
        np.copyto(box, drawn, where=np.isfinite(drawn) & (drawn > 0))
