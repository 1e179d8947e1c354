"""From what was seen of a dish to the closed shape of each food on it."""

from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..files.errors import InputError
from ..scene.grid.layers import grow, nearest, reaching, shrink
from ..scene.grid.surface import Layout, Snapshot, Surface, View
from ..scene.scales import BLUR_M, CLEAR_M
from ..stream.frame import Pinhole
from .evidence import Evidence, Window, gather, owners, window_around
from .fringe import trim_for
from .network import SHIPPED, by_network, load_weights
from .shape import Shape
from .symmetry import by_symmetry

METHODS = ("auto", "network", "symmetry")
# Beyond these the network has seen nothing like it, and `auto` turns to geometry.
TALLEST_M, STEEPEST_DEG = 0.11, 68
DOUBTFUL_SHARE, DOUBTFUL_ML = 0.5, 5.0  # of its own standard deviation


class Completer:
    def __init__(self, method: str = "auto", weights: Path | str | None = None) -> None:
        """`weights` is a folder written by `mealscope train`, in place of the shipped network."""
        if method not in METHODS:
            raise InputError(f"There is no completion {method!r}. Choose {', '.join(METHODS)}.")
        self.method = method
        self._weights = {} if method == "symmetry" else load_weights(Path(weights or SHIPPED))

    def complete(
        self,
        snapshot: Snapshot,
        food_ids: Iterable[int] | None = None,
        heaps: Container[int] = (),
    ) -> dict[int, Shape]:
        """The shapes of these foods, or of all. One that is not on the dish has an empty shape.

        The foods in `heaps` are known to lie on the floor, however lumpy a spoon has left them.
        They go without earlier views, which would make a fresh pit's shadow pass for a mere hole.
        """
        food, floor_m = snapshot.layout.food, snapshot.layout.floor_m
        owner = owners(snapshot)
        all_round = replace(snapshot, views=snapshot.views + snapshot.earlier)
        shapes = {}
        for food_id in map(int, np.unique(food[food > 0]) if food_ids is None else food_ids):
            if not (food == food_id).any():
                shapes[food_id] = Shape(floor_m, floor_m, 0.0, "symmetry", np.zeros_like(floor_m))
                continue
            window = window_around(food == food_id)
            evidence = gather(snapshot if food_id in heaps else all_round, window)
            own = owner[window] == food_id
            shape = _level_behind_a_wall(self._shape(evidence, own, food_id in heaps), evidence)
            shape = _on_whole_dish(shape, window, floor_m)
            if self.method == "auto" and shape.method == "network" and shape.solid:
                trim = trim_for(shape, snapshot.errors.fattening_m)
                shape = replace(shape, top_m=shape.top_m - trim * shape.thickness_m)
            shapes[food_id] = shape
        return shapes

    def warm_up(self) -> None:
        """Load the kernels now, rather than at the first food."""
        flat, everywhere = np.zeros((8, 8), np.float32), np.ones((8, 8), bool)
        layout = Layout(everywhere, flat, flat, everywhere.astype(np.int32), ~everywhere)
        view = View(flat, Pinhole(8, 8, 8.0, 8.0, 4.0, 4.0), np.eye(4) + np.eye(4, k=3))
        self.complete(Snapshot(Surface(flat, np.dstack([flat] * 3)), layout, (view,), 0.001))

    def _shape(self, evidence: Evidence, own: np.ndarray, is_heap: bool) -> Shape:
        if self.method == "symmetry":
            return by_symmetry(evidence, own, is_heap)
        learned = by_network(evidence, own, self._weights, is_heap)
        trusted = self.method == "network" or _familiar(evidence, own, learned)
        return learned if trusted else by_symmetry(evidence, own, is_heap)


def _familiar(evidence: Evidence, own: np.ndarray, shape: Shape) -> bool:
    """Whether the network has met the like of this food, and is fairly sure of it."""
    heights_m = evidence.height_m[own & evidence.seen]
    return (
        len(heights_m) > 0
        and np.quantile(heights_m, 0.98) < TALLEST_M
        and np.hypot(*evidence.towards_camera[:2]) < np.sin(np.radians(STEEPEST_DEG))
        and shape.sd_ml < DOUBTFUL_SHARE * abs(shape.volume_ml) + DOUBTFUL_ML
    )


def _level_behind_a_wall(shape: Shape, evidence: Evidence) -> Shape:
    """Where a bowl's near wall hides it, food goes on as it lies, and does not climb to the rim."""
    food, bare = evidence.seen & (evidence.food > 0), evidence.seen & (evidence.food == 0)
    food = shrink(food, BLUR_M)  # depth smears the rim over what is seen just past it
    if not (food.any() and bare.any()):
        return shape
    seen_m = evidence.floor_m + evidence.height_m
    level_m = nearest(seen_m, food)
    walled = ~evidence.seen & (nearest(seen_m, bare & ~evidence.foreign) > level_m + CLEAR_M)
    walled = reaching(walled, grow(bare, BLUR_M))
    top_m = np.minimum(shape.top_m, np.maximum(level_m, shape.bottom_m))
    return replace(shape, top_m=np.where(walled, top_m, shape.top_m))


def _on_whole_dish(shape: Shape, window: Window, floor_m: np.ndarray) -> Shape:
    top_m, bottom_m, sd_m = floor_m.copy(), floor_m.copy(), np.zeros_like(floor_m)
    top_m[window], bottom_m[window], sd_m[window] = shape.top_m, shape.bottom_m, shape.sd_m
    return replace(shape, top_m=top_m, bottom_m=bottom_m, sd_m=sd_m)
