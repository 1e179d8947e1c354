"""Questions about one dish, put to the model off the per-frame path."""

import numpy as np

from ...stream.frame import Frame, Pose
from ...stream.worker import Worker
from ..grid.surface import CELL_M
from ..scales import MOST
from ..segment.masks import CLOSE_LOOK, Segmenter, box_around
from ..segment.opinion import Opinion, opinion_of, pixels_of
from .dish import Dish
from .dishmap import SETTLE_S

ANSWER_S = 0.7  # that the second core has for one: about twice what a laptop needs


class Inquiry:
    def __init__(self, dish: Dish, segmenter: Segmenter, waits: bool = True) -> None:
        self._dish, self._segmenter = dish, segmenter
        self._worker = Worker[Opinion](ANSWER_S, waits)
        self._opinion: Opinion | None = None
        self._asked_m = np.full(dish.map.layout.food.shape, np.nan)  # the heights that it is of

    def opinion_on(self, cells: np.ndarray, frame: Frame, now: bool = False) -> Opinion | None:
        """What the model takes these cells for as they are. Until it has answered, None."""
        layers = self._dish.map
        self._opinion = next(self._worker.due(np.inf if now else frame.time_s), self._opinion)
        if not self._worker.idle:
            return None
        unchanged = np.abs(layers.recent.height_m - self._asked_m)[cells] < layers.jump_m
        if self._opinion and unchanged.mean() > MOST:
            return self._opinion
        clear = layers.current & (layers.time_s - layers.arm_s > SETTLE_S / 2)
        self._asked_m = np.where(clear | cells, layers.recent.height_m, np.nan)
        height_m = layers.with_recent(layers.current).height_m
        self._worker.start(
            frame.time_s, self._look, frame, self._dish.placement.dish_from_depth, height_m
        )
        return self.opinion_on(cells, frame, now) if now else None

    def _look(self, frame: Frame, dish_from_depth: Pose, height_m: np.ndarray) -> Opinion:
        turns = np.exp(1j * np.linspace(0, 2 * np.pi, 16)) * len(height_m) * CELL_M / 2
        ring_m = np.column_stack([turns.real, turns.imag, np.zeros(len(turns))])
        box = box_around(*pixels_of(frame, dish_from_depth, ring_m)[:2], frame.colour.shape, 0)
        masks = self._segmenter.look(frame.colour, box, CLOSE_LOOK)
        return opinion_of(masks, frame, dish_from_depth, height_m)
