"""Bites from the continuous readings of a scale under the plate."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

STEADY_S = 1.0  # a fork that presses on the plate is not still for this long
NOISE_SDS, LEAST_NOISE_G = 5.0, 0.3  # how far steady readings may be from their mean
SMALLEST_G, LARGEST_G = 1.0, 100.0  # of a bite
LEAST_READINGS = 20
LONGEST_PERIOD_S = 5.0  # slower readings cannot tell bites apart


@dataclass(frozen=True)
class Step:
    """The scale lost `grams` between two spells at rest."""

    start_s: float
    end_s: float
    grams: float


def is_trace(times_s: list[float], readings_g: list[float]) -> bool:
    """Readings come at a steady rate, and are too quick or too heavy to be bites."""
    if len(times_s) < LEAST_READINGS:
        return False
    periods_s = np.diff(sorted(times_s))
    usual_s = float(np.median(periods_s))
    steady = np.mean(np.abs(periods_s - usual_s) <= usual_s / 2) > 0.9
    resting = np.mean(np.abs(np.diff(readings_g)) < SMALLEST_G) > 0.5
    no_bites = usual_s <= STEADY_S or np.median(np.abs(readings_g)) > LARGEST_G
    return bool(steady and resting and no_bites and 0 < usual_s <= LONGEST_PERIOD_S)


def find_bites(times_s: list[float], readings_g: list[float]) -> tuple[list[Step], list[str]]:
    """The falls between spells at rest, and notes on the steps that are not bites."""
    order = np.argsort(times_s, kind="stable")
    steps = _steps(np.array(times_s)[order], np.array(readings_g)[order])
    kept: list[Step] = []
    while steps:
        step = steps.pop(0)
        if step.grams < 0:
            # A gain is cutlery that the next step takes off, or what the last took and is put back.
            last_g, next_g = (
                each[0].grams + step.grams if each else -np.inf for each in (kept[-1:], steps)
            )
            if last_g > -SMALLEST_G and abs(next_g) >= SMALLEST_G:
                kept[-1] = replace(kept[-1], grams=last_g)
                continue
            if abs(last_g) < SMALLEST_G:
                kept.pop()
                continue
            if next_g > -SMALLEST_G:
                steps[0] = replace(steps[0], grams=next_g)
                continue
        if abs(step.grams) >= SMALLEST_G:
            kept.append(step)
    notes = [
        f"The scale {'lost' if each.grams > 0 else 'gained'} {abs(each.grams):.0f} g at "
        f"{each.start_s:.0f} s, which is counted as no bite."
        for each in kept
        if each.grams > LARGEST_G or each.grams <= -SMALLEST_G
    ]
    return [each for each in kept if SMALLEST_G <= each.grams <= LARGEST_G], notes


def _steps(times_s: np.ndarray, readings_g: np.ndarray) -> list[Step]:
    changes_g = np.abs(np.diff(readings_g))
    noise_g = float(np.median(changes_g)) / 0.954 if len(changes_g) else 0.0  # of a normal's steps
    reach_g = max(NOISE_SDS * noise_g, LEAST_NOISE_G)
    rests, first, sum_g = [], 0, 0.0
    for at, reading_g in enumerate([*readings_g.tolist(), np.inf]):
        if at > first and abs(reading_g - sum_g / (at - first)) > reach_g:
            if times_s[at - 1] - times_s[first] >= STEADY_S:
                rests.append((times_s[first], times_s[at - 1], np.median(readings_g[first:at])))
            first, sum_g = at, 0.0
        sum_g += reading_g
    steps, level_g = [], rests[0][2] if rests else 0.0
    for (_, left_s, _), (settled_s, _, now_g) in pairwise(rests):
        if abs(level_g - now_g) >= SMALLEST_G:  # a smaller fall counts with the next
            steps.append(Step(float(left_s), float(settled_s), round(float(level_g - now_g), 3)))
            level_g = now_g
    return steps
