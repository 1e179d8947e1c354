"""Whether a total is right or says why not, over short rendered meals drawn at random.

python benchmarks/random_meals.py --first-seed 1000 --meals 100
python benchmarks/random_meals.py --only 1007
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
from mealscope.analysis.agreement import Detection, match
from mealscope.analysis.meal import Amount, Meal
from mealscope.analysis.quality import assess
from mealscope.app.setup_check import SetupCheck
from mealscope.app.tracker import Tracker
from mealscope.intake.events import Ended
from mealscope.intake.ledger import Ledger
from mealscope.sim.everyday import Draw, draw

WRONG_SHARE = 0.05  # of the truth: this far outside its interval, a total is wrong
SLACK_S = 1.0  # a bite's time may lie this far outside its span, from the dish to the mouth


@dataclass(frozen=True)
class Trial:
    seed: int
    drawn: Draw
    ledger: Ledger

    @property
    def truth(self):
        return self.drawn.meal.truth

    @property
    def meal(self):
        return Meal.of(self.ledger)

    @property
    def review(self):
        return assess(self.ledger, self.meal).review

    @property
    def eaten(self):
        return self.meal.eaten("ml") or Amount(0.0, 0.0, 0.0)

    @property
    def served_ml(self):
        return sum(food.volume.ml for food in self.ledger.foods.values())

    @property
    def outside(self):
        """How far the truth lies outside the interval of the eaten total, as a share of itself."""
        true_ml = self.truth.eaten_ml
        return max(self.eaten.low - true_ml, true_ml - self.eaten.high, 0) / true_ml

    @property
    def silently_wrong(self):
        return self.outside > WRONG_SHARE and not self.review

    @property
    def pairs(self):
        """Each bite that was found, with its true one."""
        found, true = self.meal.bites, self.truth.bites
        spans_s = [(each.start_s, each.end_s) for each in true]
        return [(found[a], true[b]) for a, b in match([e.time_s for e in found], spans_s, SLACK_S)]


def run(seed):
    """As `mealscope replay` would, but for the files."""
    drawn, check, tracked = draw(seed), SetupCheck(), 0
    with Tracker() as tracker:
        for frame in drawn.meal.frames():
            update = tracker.step(frame)
            check.findings(update)
            tracked += update.fix is not None
        tracker.finish()
    for event in [*check.doubts(), Ended(frame.time_s, len(drawn.meal), tracked)]:
        tracker.ledger.enter(event)
    return Trial(seed, drawn, tracker.ledger)


def span(amount):
    return f"{amount.value:5.1f} ({amount.low:5.1f} to {amount.high:5.1f})"


def line(trial):
    verdict = "wrong" if trial.outside > WRONG_SHARE else "outside" if trial.outside else "right"
    verdict = (
        "SILENTLY WRONG" if trial.silently_wrong else verdict + ", review" * bool(trial.review)
    )
    drawn, truth = trial.drawn, trial.truth
    return (
        f"{trial.seed:5} {verdict:15} eaten {truth.eaten_ml:5.1f} as {span(trial.eaten)}  "
        f"served {truth.served_ml:3.0f} as {trial.served_ml:3.0f}  "
        f"bites {len(truth.bites)} as {len(trial.meal.bites)}  "
        f"{', '.join([drawn.mount, drawn.dish, *drawn.habits])}"
        + (f"  | {trial.review[0][:90]}" if trial.review else "")
    )


def show(trial):
    truth, ledger = trial.truth, trial.ledger
    print(trial.drawn.meal.sensor, "\nTruth")
    for food in truth.foods:
        print(
            f"  {food.name}: served {food.served_ml:.1f}, added {food.added_ml:.1f}, "
            f"eaten {food.eaten_ml:.1f}, left {food.left_ml:.1f}"
        )
    for bite in truth.bites:
        held = ", held" * bite.in_hand
        print(f"  {bite.start_s:5.1f} s  {bite.volume_ml:.1f} mL of {bite.food}{held}")
    for each in truth.dish_changes:
        print(f"  {each.start_s:5.1f} s  dish {each.change}, until {each.end_s:.1f} s")
    print("Ledger")
    entries = [*ledger.dishes, *ledger.foods.values(), *ledger.transfers.values(), *ledger.gaps]
    for entry in sorted([*entries, *ledger.mixtures], key=lambda each: each.time_s):
        print(f"  {entry}")
    print("Review", *trial.review, sep="\n  ")


def errors(name, pairs_ml):
    if pairs_ml:
        error = np.array([found / true - 1 for found, true in pairs_ml])
        median, worst = np.percentile(np.abs(error), (50, 90))
        print(
            f"{name}: off by {median:.1%} (median), {worst:.1%} (90th percentile); "
            f"median bias {np.median(error):+.1%}"
        )


def summarise(trials):
    def share(name, flags):
        print(f"{name}: {sum(flags)} of {len(flags)} ({sum(flags) / max(len(flags), 1):.0%})")

    trusted = [each for each in trials if not each.review]
    share("Silently wrong", [each.silently_wrong for each in trials])
    share("Listed for review", [bool(each.review) for each in trials])
    share("Eaten totals within their intervals", [not each.outside for each in trials])
    share("  of those not listed", [not each.outside for each in trusted])
    sizes = [
        (found.amounts["ml"], true.volume_ml)
        for each in trials
        for found, true in each.pairs
        if not found.shared and not true.in_hand
    ]
    share("Bites within their intervals", [ml.low <= true <= ml.high for ml, true in sizes])
    errors("Served", [(each.served_ml, each.truth.served_ml) for each in trials])
    errors("Eaten", [(each.eaten.value, each.truth.eaten_ml) for each in trials])
    errors("  of those not listed", [(each.eaten.value, each.truth.eaten_ml) for each in trusted])
    errors("Bites", [(ml.value, true) for ml, true in sizes])
    at_rest = [each for each in trials if not any(bite.in_hand for bite in each.truth.bites)]
    for name, meals in (("all meals", trials), ("meals with nothing held", at_rest)):
        counts = [(len(t.meal.bites), len(t.truth.bites), len(t.pairs)) for t in meals]
        if counts:
            bites = Detection(*np.sum(counts, axis=0))
            print(f"Bite F1, {name}: {bites.f1:.3f} ({bites.found} found, {bites.coded} true)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--meals", type=int, default=100)
    parser.add_argument("--only", type=int, metavar="SEED", help="one meal's truth and ledger")
    options = parser.parse_args()
    if options.only is not None:
        show(trial := run(options.only))
        print(line(trial))
        return
    trials = []
    for seed in range(options.first_seed, options.first_seed + options.meals):
        trials.append(run(seed))
        print(line(trials[-1]), flush=True)
    summarise(trials)
    print(f"{time.process_time() / len(trials):.0f} s of CPU a meal, with its rendering")


if __name__ == "__main__":
    main()
