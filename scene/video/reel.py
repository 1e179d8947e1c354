"""The pictures of a dish that the model has been shown, one from each direction."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ...slam.mono.bearings import Bearings
from ..segment.masks import Segmenter, box_around
from .anchors import Anchor
from .relief import Relief, grown
from .sights import Camera, Picture, Sight, arc_rad

MOST, SWAYS = 30, 8  # takes in a whole turn, and in the furthest that a camera sways
HEADROOM_M = 0.012  # round the food that is known, and twice that round a guess


@dataclass(frozen=True, eq=False)
class Take:
    time_s: float
    rgb: np.ndarray
    bearings: Bearings
    camera: Camera  # as it was then thought to be
    picture: Future[Picture]

    def sight(self, anchor: Anchor) -> Sight:
        return Sight(self.picture.result(), anchor.camera(self.bearings), self.time_s)


class Reel:
    def __init__(self, segmenter: Segmenter, thread: ThreadPoolExecutor) -> None:
        self._segmenter, self._thread = segmenter, thread
        self.round: list[Take] = []  # each from a new direction

    def is_new(self, camera: Camera, apart_rad: float) -> bool:
        """A camera that only sways keeps coming back to the same few directions."""
        del self.round[:-MOST]
        return all(arc_rad([camera, each.camera]) > apart_rad for each in self.round[-SWAYS:])

    def take(
        self,
        time_s: float,
        rgb: np.ndarray,
        bearings: Bearings,
        camera: Camera,
        relief: Relief,
        also: np.ndarray,
    ) -> Take:
        """Of the food and `also` some other cells. The model looks on the second core."""
        site, some = relief.site, np.s_[::4, ::4]
        slack_m = HEADROOM_M * (1 + relief.is_guessed)
        cells = grown((relief.food > 0) | also | (site.reach < 0.2), slack_m)[some]
        tops_m = relief.top_m + slack_m * (relief.food > 0) * relief.is_guessed
        ends_m = [site.points_m(each)[some][cells] for each in (relief.floor_m, tops_m)]
        pixels = camera.project(np.vstack(ends_m)).clip(0, np.subtract(rgb.shape[1::-1], 1))
        box = box_around(pixels[:, 0], pixels[:, 1], rgb.shape, 0.03)
        return Take(time_s, rgb, bearings, camera, self._thread.submit(self._look, rgb, box))

    def whole(
        self, time_s: float, rgb: np.ndarray, bearings: Bearings, camera: Camera, relief: Relief
    ) -> Take:
        return self.take(time_s, rgb, bearings, camera, relief, relief.site.reach < 1)

    def _look(self, rgb: np.ndarray, box: tuple[int, int, int, int]) -> Picture:
        return Picture.of(rgb, self._segmenter.look(rgb, box))
