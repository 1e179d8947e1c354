"""The depth pictures of a dish since it last changed, one from each direction."""

from dataclasses import replace

import numpy as np

from ...stream.frame import Frame
from ..track.registration import Placement
from .surface import View, window

MOST_VIEWS = 6
SAME_DIRECTION = np.cos(np.radians(20))
UNMOVED = np.cos(np.radians(8))


class Views:
    def __init__(self, first: View) -> None:
        self._views = [(_direction(first), first)]  # each is renewed while its direction lasts

    @property
    def all(self) -> tuple[View, ...]:
        return tuple(view for _, view in self._views)

    def restart(self, frame: Frame, placement: Placement, cells: int) -> None:
        self._views = []
        self.offer(frame, placement, cells)

    def offer(self, frame: Frame, placement: Placement, cells: int) -> bool:
        """Take a clear view of the unchanged dish. True if it is from a new direction."""
        view = _view(frame, placement, cells)
        towards = _direction(view)
        for index, (direction, _) in enumerate(self._views):
            if direction @ towards > SAME_DIRECTION:
                if direction @ towards > UNMOVED:
                    self._views[index] = direction, view
                return False
        self._views = [(towards, view), *self._views[: MOST_VIEWS - 1]]
        return True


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
