"""Which dish of the second picture is which of the first."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ..stills.result import Still

SIZE_SD, RIM_SD_M = 0.08, 0.012  # how far one dish's size, as a share, and its height may seem off
PHOTO_SIZE_SD = 0.15  # in a photo, a dish is larger wherever it is nearer the lens
MOST_MISFIT = 3.5  # in standard deviations
FOOD_PULL, USUAL_LIKENESS = 10.0, 0.6  # what its foods' likeness counts for, against the misfit
PERSPECTIVE = 0.15  # one dish's zoom may differ this much from the others'


@dataclass(frozen=True)
class Pairing:
    origins: dict[int, int]  # a dish of the second picture, and its id in the first
    gone: set[int]  # of the first picture: they were not found, or their like was not
    zooms: dict[int, float]  # of each paired dish of the second picture, against the first

    def zoom(self, dish_id: int | None) -> float:
        """1 if no dish was paired."""
        usual = float(np.median([*self.zooms.values()] or [1.0]))
        own = self.zooms.get(dish_id or 0, usual)
        return own if abs(own / usual - 1) < PERSPECTIVE else usual


def pair_dishes(before: Still, after: Still, likeness: dict[tuple[int, int], float]) -> Pairing:
    """By size, height and what is on them. `likeness` is by the ids of a leftover and a food."""
    misfit = _misfits(before, after)
    pull = np.zeros_like(misfit)
    for (row, column), _ in np.ndenumerate(pull):
        served = [food.food_id for food in before.foods if food.dish_id == column + 1]
        left = [food.food_id for food in after.foods if food.dish_id == row + 1]
        best = [max((likeness.get((n, m), 0.0) for m in served), default=0.0) for n in left]
        pull[row, column] = FOOD_PULL * (max(best) - USUAL_LIKENESS) if best else 0.0
    cost = np.minimum(misfit, MOST_MISFIT) - pull * (misfit < MOST_MISFIT)
    pairs = [(r, c) for r, c in zip(*linear_sum_assignment(cost), strict=True)]
    pairs = [(int(r), int(c)) for r, c in pairs if misfit[r, c] < MOST_MISFIT]
    gone = set(range(len(before.rims_px))) - {column for _, column in pairs}
    # Of two bowls, one comes back empty. Either may be the one that is gone.
    gone |= {c for r, c in pairs if pull[r, c] <= 0 and any(misfit[r, g] < 2 for g in gone)}
    first_px, second_px = _widths_px(before), _widths_px(after)
    return Pairing(
        {row + 1: column + 1 for row, column in pairs},
        {column + 1 for column in gone},
        {row + 1: float(second_px[row] / first_px[column]) for row, column in pairs},
    )


def _misfits(before: Still, after: Still) -> np.ndarray:
    """A row for each dish of the second picture, and a column for each of the first."""
    if not (before.rims_px and after.rims_px):
        return np.zeros((len(after.rims_px), len(before.rims_px)))
    if before.reliefs and after.reliefs:
        first, second = (
            np.array([(np.log(r.radius_m) / SIZE_SD, r.rim_m / RIM_SD_M) for r in still.reliefs])
            for still in (before, after)
        )
        apart = second[: len(after.rims_px), None] - first[: len(before.rims_px)]
        return np.linalg.norm(apart, axis=2)
    ratios = np.log(_widths_px(after)[:, None] / _widths_px(before))
    # The zoom is unknown: take the one that fits most dishes, and of those the least.
    zoom = min(ratios.flat, key=lambda z: np.abs(ratios - z).min(axis=1).sum() + abs(z) / 2)
    return np.abs(ratios - zoom) / PHOTO_SIZE_SD


def _widths_px(still: Still) -> np.ndarray:
    """The side of a square as large as each dish appears, which shrinks with tilt as food does."""
    return np.sqrt([cv2.contourArea(rim.astype(np.float32)) for rim in still.rims_px])
