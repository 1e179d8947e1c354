"""The depth pictures of a dish since it last changed, one from each direction."""

from dataclasses import replace

import cv2
import numpy as np

from ...stream.frame import Frame
from ..grid.layers import grow, islands, without_specks
from ..grid.sightlines import SEEN_THROUGH, trace
from ..grid.surface import View, cell_centres_m, window
from ..scales import MARGIN_M
from ..segment.opinion import pixels_of
from .dishmap import DishMap
from .registration import Placement

MOST_VIEWS = 6
SAME_DIRECTION = np.cos(np.radians(20))


class Views:
    def __init__(self, first: View) -> None:
        self._views = [(_direction(first), first)]
        self._clear = False  # whether one has been offered since the change

    @property
    def all(self) -> tuple[View, ...]:
        return tuple(view for _, view in self._views)

    def restart(self, frame: Frame, placement: Placement, cells: int) -> None:
        self._views = []
        self.offer(frame, placement, cells)
        self._clear = False

    def offer(self, frame: Frame, placement: Placement, cells: int) -> bool:
        """Take a clear view of the unchanged dish. True if it is from a new direction.

        Only the first replaces one in which an arm may have been. A later one may show a bite that
        is still to be booked, and would carve it out of what was there before.
        """
        replaces, self._clear = not self._clear, True
        view = _view(frame, placement, cells)
        towards = _direction(view)
        for index, (direction, _) in enumerate(self._views):
            if direction @ towards > SAME_DIRECTION:
                if replaces:
                    self._views[index] = direction, view
                return False
        self._views = [(towards, view), *self._views[: MOST_VIEWS - 1]]
        return True


def as_mapped(frame: Frame, dish: DishMap, placement: Placement) -> Frame:
    """Without the pixels that see through food which the map still holds, as yet unbooked."""
    pose, layout = placement.dish_from_depth, dish.layout
    top_m = np.where(layout.food > 0, dish.lowest_m - dish.jump_m, np.nan).astype(np.float32)
    gone = without_specks(trace(frame, pose, top_m) == SEEN_THROUGH)
    depth_m, centres_m = frame.depth_m.copy(), cell_centres_m(len(gone))
    for cells in islands(grow(gone, MARGIN_M)):
        ends_m = [np.dstack([*centres_m, z])[cells] for z in (dish.expected_m, layout.floor_m)]
        pixels = np.column_stack(pixels_of(frame, pose, np.vstack(ends_m))[:2]).astype(np.int32)
        cv2.fillConvexPoly(depth_m, cv2.convexHull(pixels), (0,))
    return replace(frame, depth_m=depth_m)


def _view(frame: Frame, placement: Placement, cells: int) -> View:
    lens = frame.pinhole
    left, top, right, bottom = window(lens, placement.dish_from_camera, cells)
    lens = replace(
        lens, width=right - left, height=bottom - top, cx=lens.cx - left, cy=lens.cy - top
    )
    depth_m = frame.depth_m[top:bottom, left:right] * np.float32(placement.depth_scale)
    return View(depth_m, lens, placement.dish_from_camera)


def _direction(view: View) -> np.ndarray:
    eye_m = view.dish_from_camera[:3, 3]
    return eye_m / np.linalg.norm(eye_m)
