"""Is harder food eaten more slowly? From 12 rendered meals to figure, table and paragraph.

    python examples/texture.py FOLDER

Six simulated people each eat a soft food and a hard one. They take smaller bites of the hard one,
and wait longer after each. The effect that mealscope finds is then set beside the one put in.
"""

import sys
from pathlib import Path

import mealscope
import numpy as np
import pandas as pd
from mealscope.app.runner import Outputs
from mealscope.app.session import About
from mealscope.sim import menu
from mealscope.sim.meal import Meal
from mealscope.sim.render import lens
from mealscope.sim.script import Script
from mealscope.sim.sensor import Sensor

PEOPLE, BITES = 6, 5
SIZE, FPS = (320, 240), 8
# The food, its g/mL and kcal in 100 g, a usual bite in mL, and the seconds of chewing after it.
CONDITIONS = {
    "soft": (menu.MASH, 1.05, 90, 12.0, 0.5),
    "hard": (menu.RICE, 0.75, 160, 9.0, 2.0),
}


def simulate(person: int, condition: str) -> Meal:
    food, _, _, bite_ml, chewing_s = CONDITIONS[condition]
    appetite, pace = np.random.default_rng(person).uniform(0.8, 1.2, 2)
    script = Script(np.random.default_rng([person, list(CONDITIONS).index(condition)]))
    serving = script.serve(script.lay(), food, 140)
    for _ in range(BITES):
        script.bite(serving, appetite * bite_ml)
        script.wait(pace * chewing_s)
    return Meal(script, lens(*SIZE), FPS, Sensor(seed=person))


def measure(meal: Meal, session: Path) -> None:
    """With a camera, this is `mealscope live`. Or list the recordings in the manifest instead."""
    about = About(source="examples/texture.py", simulated=True)
    mealscope.run(meal.frames(), session, about=about, outputs=Outputs(quiet=True))


def collect(folder: Path) -> pd.DataFrame:
    """A row for each meal: its session, and what a perfect coder and scale would say of it."""
    rows = []
    for person in range(1, PEOPLE + 1):
        for condition, (food, density, *_) in CONDITIONS.items():
            meal, name = simulate(person, condition), f"P{person}-{condition}"
            print(f"Measuring {name}")
            measure(meal, folder / name)
            times_s = [bite.start_s for bite in meal.truth.bites]
            pd.DataFrame({"time_s": times_s}).to_csv(folder / f"{name}.csv", index=False)
            grams = density * meal.truth.eaten_ml
            labels = {"participant": f"P{person}", "condition": condition, "foods": food.name}
            truth = {"eaten_g": grams, "g_per_min": 60 * grams / np.ptp(times_s)}
            rows.append(labels | truth | {"session": name, "events": f"{name}.csv"})
    return pd.DataFrame(rows)


def main(folder: Path) -> tuple[float, pd.Series]:
    """Returns the effect on eating rate that was put in, and the one that was found."""
    meals = collect(folder)
    foods = [(food.name, density, kcal) for food, density, kcal, *_ in CONDITIONS.values()]
    columns = pd.Index(["name", "density_g_per_ml", "kcal_per_100g"])
    pd.DataFrame(foods, columns=columns).to_csv(folder / "menu.csv", index=False)

    # The study has the camera alone, so that the scale can be its reference.
    manifest = meals[["participant", "condition", "foods", "session"]]
    manifest.to_csv(folder / "manifest.csv", index=False)
    settings = mealscope.Settings(menu=str(folder / "menu.csv"))
    tables = mealscope.study(folder / "manifest.csv", folder / "results", settings, workers=1)
    meals.drop(columns="g_per_min").to_csv(folder / "references.csv", index=False)
    mealscope.validate(folder / "references.csv", folder / "agreement", menu=folder / "menu.csv")

    true = meals.groupby("condition").g_per_min.mean()
    put_in = true["hard"] - true["soft"]
    effects = tables["conditions"].query("minus == 'soft'").set_index("measure")
    found = effects.loc["g_per_min"]
    print(
        effects.loc[["g_per_min", "bite_mean_g", "kcal_per_min"], ["unit", "value", "low", "high"]]
    )
    print(f"Hard less soft: {found.value:.1f} g/min was found, and {put_in:.1f} put in.")
    print((folder / "results/methods-draft.txt").read_text("utf-8"))
    print(f"The figures are in {folder / 'results/study.html'}, the table in conditions.csv.")
    return put_in, found


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
