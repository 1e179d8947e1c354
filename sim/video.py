"""Meals as a phone films them: carried round the plate, on a stand, or each in turn."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..stream.frame import Frame, Pose
from . import menu
from .camera import Camera
from .meal import Meal
from .render import lens
from .script import Script
from .sensor import Sensor
from .shapes import PLATE, place

HEAPS = (menu.RICE, menu.MASH, menu.PEAS, menu.BEANS, menu.WHITE_RICE)
PIECES = (menu.POTATO, menu.TOMATO, menu.BROCCOLI)
PLATE_MM = round(1000 * float(np.ptp(PLATE.mesh.vertices_m[:, 0])), 1)


class _Carried(Camera):
    """It goes round at an even pace, and is then set down."""

    def __init__(self, rng: np.random.Generator, degrees_a_second: float, until_s: float) -> None:
        self._rate, self._until_s = np.radians(degrees_a_second), until_s
        seat = rng.uniform((60, 48, 0.44), (120, 62, 0.52)).tolist()
        super().__init__(rng, *seat, sway=0.4 * (until_s > 0))

    def pose(self, time_s: float) -> Pose:
        time_s = min(time_s, self._until_s)
        return place(yaw=self._rate * time_s) @ super().pose(time_s)


@dataclass(frozen=True)
class Film:
    meal: Meal

    def __len__(self) -> int:
        return len(self.meal)

    def __iter__(self) -> Iterator[Frame]:
        return (Frame.plain(each.time_s, each.time_s, each.colour) for each in self.meal.frames())


def film(
    seed: int,
    bites: int,
    sweep_s: float,
    circling: bool = False,
    degrees_a_second: float = 16.0,
    size: tuple[int, int] = (960, 540),
    fps: float = 15.0,
) -> Film:
    """The camera goes round for `sweep_s` before the first bite, and on through the meal if it is
    `circling`. Three foods are drawn at random."""
    s = Script(rng := np.random.default_rng(seed), 0.0)
    s.camera = _Carried(rng, degrees_a_second, np.inf if circling else sweep_s)
    plate = s.lay()
    heap, piece = HEAPS[rng.integers(len(HEAPS))], PIECES[rng.integers(len(PIECES))]
    foods = [
        s.serve(plate, heap, rng.uniform(90, 130), (-0.038, 0.02)),
        s.serve(plate, piece, 42, (0.036, 0.058), (0.066, 0.02), (0.042, -0.018)),
        s.serve(plate, menu.SAUSAGE, rng.uniform(42, 55), (-0.004, -0.062), yaw_deg=0),
    ]
    s.wait(sweep_s + 1)
    for index in range(bites):
        food = foods[(0, 2, 0, 1)[index % 4]]
        s.bite(food, None if food is foods[1] else rng.uniform(7, 13))
        s.wait(1.5)
    return Film(Meal(s, lens(*size, field_deg=rng.uniform(58, 70)), fps, Sensor(seed=seed)))
