"""How much there is of each food in two pictures, with the errors that cancel kept apart."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from ...scene.grid.surface import CELL_ML_PER_M
from ..stills.relief import Relief
from ..stills.result import Still, StillFood
from .dishes import Pairing
from .overlap import Cover, overlap

# Most of the error of a volume comes from the food's kind and the camera, and so comes twice.
UNSHARED = 0.7  # the part of a standard deviation that does not
CUTLERY_SD = 0.6  # of what is taken to lie under cutlery
OF_PIECES = 0.6  # a heap tapers beneath cutlery, where a piece may simply end
AREA_SD = 0.12  # of an area as a measure of amount: food that is pushed about spreads or piles up
UNKNOWN_ZOOM_SD = 0.2  # of an area, between two photos that are taken by hand
COVER_WIDTH = 0.2  # of a dish's width: anything narrower on it is cutlery


@dataclass(frozen=True)
class Amount:
    """In mL, or else in pixels of the first picture."""

    value: float
    own_sd: float
    floor_sd: float = 0.0  # it cancels as far as the food still lies on the same floor
    scale_sd: float = 0.0  # it cancels in a share

    @property
    def sd(self) -> float:
        return math.hypot(self.own_sd / UNSHARED, self.floor_sd, self.scale_sd)


@dataclass(frozen=True)
class Amounts:
    in_ml: bool
    served: dict[int, Amount]
    left: dict[int, Amount]  # by the second picture's ids
    covers: dict[int, Cover] = field(default_factory=dict)  # by served food
    untouched: frozenset[int] = frozenset()  # served foods whose surface is as it was
    displaced: dict[int, dict[int, float]] = field(default_factory=dict)  # as in `Overlap`


def amounts_of(before: Still, after: Still, pairing: Pairing, origins: dict[int, int]) -> Amounts:
    """`origins` gives the served food that each leftover mostly is."""
    if before.reliefs and after.reliefs:
        return _with_depth(before, after, pairing, origins)
    served_px = _areas_px(before)
    in_ml = all(food.volume for food in [*before.foods, *after.foods])
    if in_ml:
        served, left = ({f.food_id: _volume(f) for f in still.foods} for still in (before, after))
    else:
        sd = AREA_SD if pairing.zooms else math.hypot(AREA_SD, UNKNOWN_ZOOM_SD)
        zooms = {food.food_id: pairing.zoom(food.dish_id) for food in after.foods}
        if not pairing.zooms:  # the two pictures may still differ in size
            zooms = {n: float(max(after.colour.shape) / max(before.colour.shape)) for n in zooms}
        left_px = {n: px / zooms[n] ** 2 for n, px in _areas_px(after).items()}
        served = {n: Amount(px, 0.0) for n, px in served_px.items()}
        # A smear is as wide as a heap, so a small area is less sure for its size.
        left = {
            n: Amount(px, sd * math.sqrt(px * max(served_px.get(origins[n], 0.0), px)))
            for n, px in left_px.items()
        }
    covers = {}
    for dish_id, first_id in pairing.origins.items():
        own = [food.food_id for food in before.foods if food.dish_id == first_id]
        share = _covered_px(after, dish_id) / pairing.zoom(dish_id) ** 2
        share /= max(sum(served_px[n] for n in own), 1)
        if share:
            room = min(share, 1) * sum(served[n].value for n in own)
            covers |= {n: Cover(min(share, 1) * served[n].value / 2, room) for n in own}
    return Amounts(in_ml, served, left, covers)


def _with_depth(before: Still, after: Still, pairing: Pairing, origins: dict[int, int]) -> Amounts:
    served, left = (
        {f.food_id: _volume(f, still.reliefs[(f.dish_id or 1) - 1]) for f in still.foods}
        for still in (before, after)
    )
    covers, displaced, on_one_floor, untouched = {}, {}, set(), frozenset[int]()
    pieces = {food.food_id for food in after.foods if food.solid}
    for dish_id, first_id in pairing.origins.items():
        first, second = before.reliefs[first_id - 1], after.reliefs[dish_id - 1]
        both = overlap(first, second, origins)
        served |= _refloored(served, first, both.before)
        left |= _refloored(left, second, both.after)
        for food_id, ml in both.under_cutlery_ml.items():
            seen = left[food_id]
            sd_ml = math.hypot(seen.own_sd, CUTLERY_SD * ml)
            ml *= OF_PIECES if food_id in pieces else 1
            left[food_id] = replace(seen, value=seen.value + ml, own_sd=sd_ml)
        untouched |= both.untouched
        covers |= both.covers
        displaced |= both.displaced_ml
        on_one_floor |= {dish_id} if both.shares_floor else set()
    for food in [each for each in after.foods if each.dish_id not in on_one_floor]:
        seen = left[food.food_id]
        left[food.food_id] = replace(
            seen, own_sd=math.hypot(seen.own_sd, seen.floor_sd), floor_sd=0
        )
    return Amounts(True, served, left, covers, untouched, displaced)


def _volume(food: StillFood, relief: Relief | None = None) -> Amount:
    assert food.volume
    ml, sd_ml = food.volume.ml, food.volume.sd_ml
    floor_ml = relief.floor_sd_ml(relief.food == food.food_id) if relief else 0.0
    scale_ml = relief.scale_sd * ml if relief else 0.0
    own_ml = math.sqrt(max(sd_ml**2 - floor_ml**2 - scale_ml**2, scale_ml**2))
    return Amount(ml, UNSHARED * own_ml, floor_ml, scale_ml)


def _refloored(amounts: dict[int, Amount], old: Relief, new: Relief) -> dict[int, Amount]:
    revised = {}
    for food_id in np.unique(old.food[old.food > 0]).tolist():
        cells, amount = old.food == food_id, amounts[food_id]
        ml = amount.value + float((new.thickness_m - old.thickness_m)[cells].sum()) * CELL_ML_PER_M
        revised[food_id] = replace(amount, value=max(ml, 0.0), floor_sd=new.floor_sd_ml(cells))
    return revised


def _areas_px(still: Still) -> dict[int, float]:
    counts = np.bincount(still.shown_labels.ravel(), minlength=len(still.foods) + 1)
    return {food.food_id: float(counts[food.food_id]) for food in still.foods}


def _covered_px(still: Still, dish_id: int) -> float:
    """What is neither food nor dish is black in a photo as it is kept."""
    rim_px = still.rims_px[dish_id - 1].astype(np.int32)
    within = cv2.fillPoly(np.zeros(still.colour.shape[:2], np.uint8), [rim_px], (1,))
    width_px = round(COVER_WIDTH * math.sqrt(within.sum())) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width_px, width_px))
    return float(cv2.morphologyEx(within * ~still.colour.any(axis=2), cv2.MORPH_OPEN, disc).sum())
