"""The depth pictures of a dish, one from each direction, as far as they still hold."""

from dataclasses import replace

import cv2
import numpy as np

from ...stream.frame import Frame, transform
from ..grid.layers import grow, islands, reaching, without_specks
from ..grid.sightlines import SEEN_THROUGH, trace
from ..grid.surface import CELL_M, View, cell_centres_m, window
from ..scales import MARGIN_M
from .dishmap import DishMap
from .registration import Placement

MOST_VIEWS = 6
SAME_DIRECTION = np.cos(np.radians(20))


class Views:
    def __init__(self, first: View) -> None:
        self.recent = [first]  # since the last change
        self.earlier: list[View] = []
        self._clear = False  # whether one has been offered since the change

    def restart(self, frame: Frame, placement: Placement, dish: DishMap, was_m: np.ndarray) -> None:
        """A change has been booked into the map, whose heights were `was_m`.

        Space that was seen empty still is, unless food has come into it.
        """
        risen = without_specks(dish.expected_m > was_m + dish.change_m)
        risen = reaching(risen | np.isnan(dish.settled.height_m) & dish.layout.inside, risen)
        self.earlier = [_blanked(view, risen, dish) for view in self.recent + self.earlier]
        gone = _unbooked(frame, placement, dish)
        self.recent = [_blanked(_view(frame, placement, len(gone)), gone, dish)]
        self._clear = False
        self._drop_earlier(None if gone.any() else self.recent[0])

    def offer(self, frame: Frame, placement: Placement, cells: int) -> bool:
        """Take a clear view of the unchanged dish. True if it is from a new direction.

        Only the first replaces one in which an arm may have been. A later one may show a bite that
        is still to be booked, and would carve it out of what was there before.
        """
        replaces, self._clear = not self._clear, True
        view = _view(frame, placement, cells)
        for index, other in enumerate(self.recent):
            if _are_alike(view, other):
                if replaces:
                    self.recent[index] = view
                    self._drop_earlier(view)
                return False
        self.recent = [view, *self.recent][:MOST_VIEWS]
        self._drop_earlier(view)
        return True

    def _drop_earlier(self, whole: View | None) -> None:
        """The oldest go, and those that a new view with no part blanked has made needless."""
        apart = [other for other in self.earlier if not (whole and _are_alike(whole, other))]
        self.earlier = apart[: MOST_VIEWS - len(self.recent)]


def _unbooked(frame: Frame, placement: Placement, dish: DishMap) -> np.ndarray:
    """The cells whose food the map still holds, and the frame sees through."""
    top_m = np.where(dish.layout.food > 0, dish.lowest_m - dish.jump_m, np.nan)
    return without_specks(trace(frame, placement.dish_from_depth, top_m) == SEEN_THROUGH)


def _blanked(view: View, cells: np.ndarray, dish: DishMap) -> View:
    """Without the pixels that look through what stands on these cells."""
    depth_m, centres_m = view.depth_m.copy(), cell_centres_m(len(cells))
    for part in islands(grow(cells, MARGIN_M)):
        ends_m = [np.dstack([*centres_m, z])[part] for z in (dish.expected_m, dish.layout.floor_m)]
        points_m = transform(np.linalg.inv(view.dish_from_camera), np.vstack(ends_m))
        points_m[:, 2] = points_m[:, 2].clip(CELL_M)
        pixels = np.rint(view.pinhole.project(points_m)).astype(np.int32)
        cv2.fillConvexPoly(depth_m, cv2.convexHull(pixels), (0,))
    return replace(view, depth_m=depth_m)


def _view(frame: Frame, placement: Placement, cells: int) -> View:
    lens = frame.pinhole
    left, top, right, bottom = window(lens, placement.dish_from_camera, cells)
    lens = replace(
        lens, width=right - left, height=bottom - top, cx=lens.cx - left, cy=lens.cy - top
    )
    depth_m = frame.depth_m[top:bottom, left:right] * np.float32(placement.depth_scale)
    return View(depth_m, lens, placement.dish_from_camera)


def _are_alike(one: View, other: View) -> bool:
    a, b = (view.dish_from_camera[:3, 3] for view in (one, other))
    return bool(a @ b > SAME_DIRECTION * np.linalg.norm(a) * np.linalg.norm(b))
