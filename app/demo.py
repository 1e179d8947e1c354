"""A simulated meal, measured like any other and then set beside its truth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..intake.ledger import Ledger
from ..sim.meal import Meal, simulate
from ..sim.video import PLATE_MM, film
from ..stream.frame import transform
from .runner import Outputs, run
from .session import About
from .settings import Settings
from .terminal import Terminal

HEADER = ("simulated", "served mL", "truth", "eaten mL", "truth", "bites", "truth")


def run_demo(out: Path, outputs: Outputs, phone: bool = False) -> None:
    about = About(source="mealscope demo", meal="demo", simulated=True)
    if phone:
        filmed = film(seed=1, bites=4, sweep_s=12, fps=10)
        meal, session = filmed.meal, run(filmed, out, Settings(plate_mm=PLATE_MM), about, outputs)
    else:
        meal = simulate("demo", seed=1)
        session = run(meal.frames(), out, about=about, outputs=outputs, total_frames=len(meal))
    names, figures = zip(*compare(meal, session.ledger), strict=True)
    rows = zip([*names, "in all"], [*figures, np.sum(figures, axis=0).round(3)], strict=True)
    terminal = Terminal()
    terminal.say("Each estimate beside the simulator's truth:", "bold")
    terminal.tabulate(
        HEADER,
        [
            [name, *(f"{ml:z.1f}" for ml in row[:4]), *(f"{n:.0f}" for n in row[4:])]
            for name, row in rows
        ],
    )


def compare(meal: Meal, ledger: Ledger) -> Iterator[tuple[str, list[float]]]:
    """A row of `HEADER` for each true food. A food that was found counts for the nearest."""
    truths = meal.truth.foods
    centres_m = np.array([truth.centre_m for truth in truths])
    # The tracker's world is the first frame's camera.
    centres_m = transform(np.linalg.inv(meal.world_from_camera(0.0)), centres_m)
    nearest = {
        food_id: np.linalg.norm(centres_m - served.centre_m, axis=1).argmin()
        for food_id, served in ledger.foods.items()
    }
    for index, truth in enumerate(truths):
        found = [food_id for food_id in nearest if nearest[food_id] == index]
        balances = [ledger.balance(food_id) for food_id in found]
        yield (
            truth.name,
            [
                sum(each.served.ml for each in balances),
                truth.served_ml,
                sum(each.eaten.ml for each in balances),
                truth.eaten_ml,
                sum(bite.food_id in found for bite in ledger.bites),
                sum(bite.food == truth.name for bite in meal.truth.bites),
            ],
        )
