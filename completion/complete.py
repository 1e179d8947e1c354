"""From what was seen of a dish to the closed shape of each food on it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..foods.surface import Layout, Snapshot, Surface, View
from ..stream.errors import InputError
from ..stream.frame import Pinhole
from .evidence import Window, gather, owners, window_around
from .shape import Shape
from .symmetry import by_symmetry

METHODS = ("auto", "network", "symmetry")


class Completer:
    def __init__(self, method: str = "auto") -> None:
        if method not in METHODS:
            raise InputError(f"There is no completion {method!r}. Choose {', '.join(METHODS)}.")
        self.method = method

    def complete(
        self, snapshot: Snapshot, food_ids: Iterable[int] | None = None
    ) -> dict[int, Shape]:
        """The shapes of these foods, or of all. One that is not on the dish has an empty shape."""
        food, floor_m = snapshot.layout.food, snapshot.layout.floor_m
        owner = owners(snapshot)
        shapes = {}
        for food_id in map(int, np.unique(food[food > 0]) if food_ids is None else food_ids):
            if not (food == food_id).any():
                shapes[food_id] = Shape(floor_m, floor_m, 0.0, "symmetry")
                continue
            window = window_around(food == food_id)
            shape = by_symmetry(gather(snapshot, window), owner[window] == food_id)
            shapes[food_id] = _on_whole_dish(shape, window, floor_m)
        return shapes

    def warm_up(self) -> None:
        """Load the kernels now, rather than at the first food."""
        flat, everywhere = np.zeros((8, 8), np.float32), np.ones((8, 8), bool)
        layout = Layout(everywhere, flat, flat, everywhere.astype(np.int32), ~everywhere)
        view = View(flat, Pinhole(8, 8, 8.0, 8.0, 4.0, 4.0), np.eye(4) + np.eye(4, k=3))
        self.complete(Snapshot(Surface(flat, np.dstack([flat] * 3)), layout, (view,), 0.001))


def _on_whole_dish(shape: Shape, window: Window, floor_m: np.ndarray) -> Shape:
    top_m, bottom_m = floor_m.copy(), floor_m.copy()
    top_m[window], bottom_m[window] = shape.top_m, shape.bottom_m
    return replace(shape, top_m=top_m, bottom_m=bottom_m)
