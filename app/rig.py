"""Check a rig against a known volume, and say what would make it better."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..files.errors import InputError
from ..intake.events import Volume
from ..intake.ledger import total
from ..intake.update import DishState
from ..stream.frame import Frame
from .settings import Settings
from .tracker import Tracker

TOLERANCE = 0.05  # of the known volume...
LEAST_TOLERANCE_ML = 1.5  # ...or the error of one bite, if that is more
RANGE_M = (0.3, 0.7)  # nearer, depth has holes; further, its noise has doubled
STEEPEST_DEG = 45  # from straight down; beyond it food hides too much
NOISIEST_M = 0.002
MOST_HOLES = 0.25  # of the dish
SUREST_FLOOR_M = 0.001


@dataclass(frozen=True)
class RigCheck:
    known_ml: float
    measured: Volume
    range_m: float
    tilt_deg: float  # from straight down
    noise_m: float
    holes: float  # the share of the dish with no depth
    floor_sd_m: float  # under the food
    objects: int = 1  # whose volumes were added up; one of two colours may count twice

    @property
    def error_ml(self) -> float:
        return self.measured.ml - self.known_ml

    @property
    def passed(self) -> bool:
        return abs(self.error_ml) <= max(TOLERANCE * self.known_ml, LEAST_TOLERANCE_ML)

    @property
    def advice(self) -> list[str]:
        faults = {
            "Move the camera back, to 40 to 55 cm from the dish.": self.range_m < RANGE_M[0],
            "Move the camera in, to 40 to 55 cm from the dish.": self.range_m > RANGE_M[1],
            "Look more steeply down, so that food hides less.": self.tilt_deg > STEEPEST_DEG,
            "Depth is noisy. Turn the projector on, keep sunlight off the table, and run the "
            "camera's on-chip calibration.": self.noise_m > NOISIEST_M,
            "Much of the dish has no depth. Use a matt, pale one.": self.holes > MOST_HOLES,
            "The dish's floor is hidden. Scan it empty with `mealscope dishes scan`.": (
                self.floor_sd_m > SUREST_FLOOR_M
            ),
        }
        advice = [text for text, holds in faults.items() if holds]
        if self.passed:
            return advice
        if self.measured.ml < self.known_ml / 2:
            return [*advice, "Most of it was missed. Use a matt object, coloured unlike the dish."]
        if self.objects > 1 and self.error_ml > 0:
            return [
                *advice,
                f"{self.objects} foods were seen, and added up. Leave only the object.",
            ]
        scale = 100 * (math.cbrt(self.measured.ml / self.known_ml) - 1)
        return [
            *advice,
            "Repeat it with a mound of dough that has no air under it. If the error stays, "
            f"depth may read {scale:+.1f}% off: hold the range above against a tape measure, "
            "and calibrate the camera.",
        ]


def check_rig(
    frames: Iterable[Frame], known_ml: float, removed: bool, settings: Settings
) -> RigCheck:
    """Hold all that was served, or all that `removed` left the dishes, against a known volume."""
    if not 0 < known_ml < math.inf:
        raise InputError(f"{known_ml:g} mL cannot be the known volume. Give one above 0.")
    tracker = Tracker(settings)
    first: dict[int, DishState] = {}
    for frame in frames:
        first = {dish.dish_id: dish for dish in tracker.step(frame).dishes} | first
    tracker.finish()
    if not first:
        raise InputError("No dish was seen. Put the object on a plate, with its whole rim in view.")
    balances = [tracker.ledger.balance(food_id) for food_id in tracker.ledger.foods]
    if removed:
        parts = [v for b in balances for v in (b.eaten, b.in_hand, b.discarded, b.unexplained)]
    else:
        parts = [v for b in balances for v in (b.served, b.added)]

    snapshot = max(
        (dish.snapshot for dish in first.values()), key=lambda s: (s.layout.food > 0).sum()
    )
    layout, camera_m = snapshot.layout, snapshot.views[0].dish_from_camera[:3, 3]
    range_m, food = float(np.linalg.norm(camera_m)), layout.food > 0
    return RigCheck(
        known_ml,
        total((1, volume) for volume in parts),
        range_m,
        tilt_deg=math.degrees(math.acos(camera_m[2] / range_m)),
        noise_m=snapshot.noise_m,
        holes=float(np.isnan(snapshot.surface.height_m[layout.inside]).mean()),
        floor_sd_m=float(layout.floor_sd_m[food].mean()) if food.any() and not removed else 0.0,
        objects=1 if removed else len(balances),
    )
