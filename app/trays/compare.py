"""What became of each served food. It counts as eaten only if nothing else explains its loss."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np
from scipy.special import softmax

from ...analysis.tray import Share
from ...intake.events import Volume
from ..stills.result import Still, StillFood
from .amounts import UNSHARED, Amount, Amounts, amounts_of
from .crowded import with_rough_rims
from .dishes import Pairing, pair_dishes
from .looks import Look, looks_of

SAME_DISH = 0.08  # of likeness: food mostly stays on its dish
KNOWN = 0.66  # a leftover that is less like every served food, with its dish, is none of them
DOUBT = 0.03  # the lead in likeness at which one food is e times as likely as another
CROWDING, ROUNDS = 0.01, 10  # a food of which too much came back yields this much likeness a round
TOUCHING, DISH_MARGIN = 0.012, 0.025  # of the picture's width
SCRAPS_SD = 0.02  # of a food: smears and crumbs, which are seen or not
NOISE_SD, MOST_NOISE = 2.0, 0.08  # a smaller loss is no sign that a food was touched
MOST_GAIN = 0.12  # that a food may seem to make, as it spreads
RIVAL = 0.1  # of likeness: a food that trails the likest by less may as well be the leftover
CONTACT = 0.5  # of likeness: what lies against a food may be a part of it, or lie on it
KEPT_PRIOR = 0.3  # of a food: room under a cover counts for as much as seeing this part uneaten
NOTICEABLE = 0.05
# A doubt is listed if it could move a food by a step of the quarter scale that wards use, or the
# whole tray by a tenth. Any other only widens the interval.
OF_A_FOOD, OF_A_TRAY = 0.25, 0.1

GONE = "its dish was not found in the second picture"
COVERED = "something covers its dish"
STRANGER = "something that came back matches no served food, and may be it"
TAKEN = "it lay on no dish and has gone without a trace, so it may have been kept for later"
REFUSE = "what came back of it looks like bones, peel or smears"


@dataclass
class Fate:
    """Of one served food, in the unit of its amount."""

    served: Amount
    left: float = 0.0
    left_sd: float = 0.0  # the part that cancels nowhere
    left_floor_sd: float = 0.0
    held: float = 0.0  # missing, and not counted as eaten
    perhaps_left: float = 0.0  # counted as eaten, although it may be hidden
    perhaps_eaten: float = 0.0  # counted as left, although nobody could eat it
    doubts: dict[str, float] = field(default_factory=dict)  # how much of those three, by reason

    @property
    def missing(self) -> float:
        return max(self.served.value - self.left - self.held, 0.0)

    @property
    def eaten(self) -> float:
        noise = min(NOISE_SD * self.eaten_sd, MOST_NOISE * self.served.value)
        return self.missing if self.missing > noise else 0.0

    @property
    def eaten_sd(self) -> float:
        floor_sd = self.served.floor_sd - self.left_floor_sd
        return math.hypot(self.served.own_sd, self.left_sd, floor_sd)

    @property
    def common_sd(self) -> float:
        """The errors that both pictures share count only on the part that went."""
        own_sd = self.served.own_sd * math.sqrt(UNSHARED**-2 - 1)
        return math.hypot(own_sd, self.served.scale_sd) * self.eaten / self.served.value

    @property
    def share(self) -> Share:
        """However much was served, a food of which nothing is left was all eaten."""
        served, kept = self.served, min(self.left / self.served.value, 1.0)
        floor_sd = kept * served.floor_sd - self.left_floor_sd
        reach = 1.96 * math.hypot(kept * served.own_sd, self.left_sd, floor_sd)
        most = self.missing + self.held + self.perhaps_eaten
        ends = self.eaten - self.perhaps_left - reach, most + reach
        return Share(
            *(round(min(max(each / served.value, 0), 1), 4) for each in (self.eaten, *ends))
        )

    def hold(self, amount: float, reason: str) -> float:
        """Keep up to this much out of what was eaten. Returns how much that was."""
        amount = min(amount, self.missing)
        self.held += amount
        self._note(amount, reason)
        return amount

    def doubt_eaten(self, amount: float, reason: str) -> None:
        amount = max(min(amount, self.missing - self.perhaps_left), 0.0)
        self.perhaps_left += amount
        self._note(amount, reason)

    def doubt_left(self, amount: float, reason: str) -> None:
        amount = min(amount, min(self.left, self.served.value) - self.perhaps_eaten)
        self.perhaps_eaten += amount
        self._note(amount, reason)

    def _note(self, amount: float, reason: str) -> None:
        self.doubts[reason] = self.doubts.get(reason, 0.0) + amount


@dataclass(frozen=True)
class Comparison:
    foods: list[StillFood]  # as served
    sized_by: Literal["volume", "area", "weight"]
    fates: dict[int, Fate]
    origins: dict[int, int]  # the served food that each leftover mostly is; 0 for none
    notes: list[str]
    left: dict[int, Volume] = field(default_factory=dict)  # where the fates are not in mL

    def reasons(self, food_id: int) -> list[str]:
        """Why a person should look at this food, if it is worth their while."""
        fate, tray = self.fates[food_id], sum(each.served.value for each in self.fates.values())
        least = np.clip(OF_A_FOOD * fate.served.value, NOTICEABLE * tray, OF_A_TRAY * tray)
        doubted = sum(fate.doubts.values())
        chief = [why for why, amount in fate.doubts.items() if amount > NOTICEABLE * doubted]
        return chief if doubted > least else []


def compare_stills(before: Still, after: Still, refuse: Collection[int] = ()) -> Comparison:
    """`refuse` are the leftovers that look like what nobody eats."""
    before, after = with_rough_rims(before), with_rough_rims(after)
    served, left = looks_of(before), looks_of(after)
    likeness = {(n, m): left[n].likeness(served[m]) for n in left for m in served}
    pairing = pair_dishes(before, after, likeness)
    affinity = _affinities(before, after, pairing, likeness)
    origins = {food.food_id: _likest(affinity[food.food_id]) for food in after.foods}
    amounts = amounts_of(before, after, pairing, origins)

    fates = {
        n: Fate(amount, left_sd=SCRAPS_SD * amount.value)
        for n, amount in amounts.served.items()
        if amount.value > 0
    }
    known = {n: left[n] for n, origin in origins.items() if origin in fates}
    _share_out(fates, amounts, known, served, affinity)
    for food_id in amounts.untouched & fates.keys():
        fates[food_id].left = max(fates[food_id].left, fates[food_id].served.value)
    neighbours = _neighbours(after)
    notes = _return_surplus(fates, origins, neighbours, _neighbours(before))
    for food_id in origins.keys() - known.keys():
        beside = Counter(origins.get(n, 0) for n in neighbours[food_id].elements())
        notes += _hold_stranger(
            food_id, amounts, fates, affinity[food_id], beside, food_id in refuse
        )
    for food_id in known.keys() & refuse:
        fates[origins[food_id]].doubt_left(amounts.left[food_id].value, REFUSE)
    _hold_the_unseen(fates, before, after, pairing, amounts)
    if not (before.reliefs and after.reliefs) and not pairing.zooms:
        notes.append(
            "No round dish was found in both pictures. Check that no dish has gone, and that they "
            "are from one distance."
        )
    return Comparison(before.foods, "volume" if amounts.in_ml else "area", fates, origins, notes)


def _affinities(
    before: Still, after: Still, pairing: Pairing, likeness: dict[tuple[int, int], float]
) -> dict[int, dict[int, float]]:
    """Of each leftover to each served food. A dish that is unknown counts neither way."""

    def bonus(left: StillFood, served: StillFood) -> float:
        origin = pairing.origins.get(left.dish_id or 0)
        return SAME_DISH * (origin == served.dish_id if origin else 0.5)

    return {
        left.food_id: {
            served.food_id: likeness.get((left.food_id, served.food_id), 0.0) + bonus(left, served)
            for served in before.foods
        }
        for left in after.foods
    }


def _likest(affinity: dict[int, float]) -> int:
    return max({0: KNOWN, **affinity}.items(), key=lambda each: each[1])[0]


def _share_out(
    fates: dict[int, Fate],
    amounts: Amounts,
    left: dict[int, Look],
    served: dict[int, Look],
    affinity: dict[int, dict[int, float]],
) -> None:
    """Part by part, since two foods that were pushed together may have one outline."""
    if not (ids := [n for n in fates if n in served]) or not left:
        return
    scores = {
        n: np.column_stack(
            [
                look.likeness_of_parts(served[m]) + affinity[n][m] - look.likeness(served[m])
                for m in ids
            ]
        )
        for n, look in left.items()
    }
    room = np.array([fates[m].served.value for m in ids]) * (1 + MOST_GAIN)
    prices, chances = np.zeros(len(ids)), {}
    for _ in range(ROUNDS):
        chances = {n: softmax((each - prices) / DOUBT, axis=1) for n, each in scores.items()}
        taken = sum(amounts.left[n].value * left[n].shares @ chances[n] for n in left)
        prices += CROWDING * (taken > room)
    for n, look in left.items():
        amount, unsure = amounts.left[n], look.shares @ (chances[n] * (1 - chances[n]))
        for m, share, doubt in zip(ids, look.shares @ chances[n], unsure, strict=True):
            fate = fates[m]
            fate.left += float(share * amount.value)
            fate.left_floor_sd += float(share * amount.floor_sd)
            fate.left_sd = math.hypot(fate.left_sd, share * amount.own_sd, doubt * amount.value)


def _neighbours(still: Still) -> dict[int, Counter[int]]:
    """The pixels round each food, by the food that they show, or 0."""
    labels = still.shown_labels
    square = np.ones((2 * round(TOUCHING * labels.shape[1]) + 1,) * 2, np.uint8)
    touching = {}
    for n in (food.food_id for food in still.foods):
        near = cv2.dilate((labels == n).view(np.uint8), square) > 0
        touching[n] = Counter(labels[near & (labels != n)].tolist())
    return touching


def _return_surplus(
    fates: dict[int, Fate],
    origins: dict[int, int],
    touching_after: dict[int, Counter[int]],
    touching_before: dict[int, Counter[int]],
) -> list[str]:
    """Food does not grow. What one seems to have gained belongs to one that it touches."""
    notes = []
    for food_id, fate in fates.items():
        surplus = fate.left - fate.served.value
        beside = {
            origins.get(m, 0) for n in origins if origins[n] == food_id for m in touching_after[n]
        }
        beside = beside.union(touching_before[food_id]) & fates.keys() - {food_id}
        others = [fates[n] for n in beside if fates[n].left > NOTICEABLE * fates[n].missing]
        missing = sum(each.missing for each in others)
        if (moved := min(surplus, missing)) > 0:
            for other in others:
                part = moved * other.missing / missing
                other.left, other.left_sd = other.left + part, math.hypot(other.left_sd, part)
            fate.left, surplus = fate.left - moved, surplus - moved
        if surplus > max(3 * fate.eaten_sd, MOST_GAIN * fate.served.value):
            notes.append(
                f"{surplus / fate.served.value:.0%} more of food {food_id} came back than was "
                "served. Check that the pictures are of one tray, and in the right order."
            )
    return notes


def _hold_stranger(
    food_id: int,
    amounts: Amounts,
    fates: dict[int, Fate],
    affinity: dict[int, float],
    beside: Counter[int],
    is_refuse: bool,
) -> list[str]:
    """It may be peel or a visitor's cake. It may also be a served food, mashed or mixed."""
    whole, beneath = amounts.left[food_id].value, amounts.displaced.get(food_id, {})
    rest = whole = whole - sum(
        fates[n].hold(beneath[n], STRANGER) for n in beneath.keys() & fates.keys() if beside[n]
    )
    for n in sorted(
        fates, key=lambda n: -affinity[n] - CONTACT * beside[n] / max(beside.total(), 1)
    ):
        held = 0.0 if is_refuse else fates[n].hold(rest, STRANGER)
        rest -= held
        if affinity[n] > max(affinity.values()) - RIVAL:
            fates[n].doubt_eaten(whole - held, STRANGER)
    tray = sum(fate.served.value for fate in fates.values())
    if not is_refuse and rest > max(NOTICEABLE * tray, whole / 2):
        return ["Something came back that was not served. It is marked ? in the second picture."]
    return []


def _hold_the_unseen(
    fates: dict[int, Fate], before: Still, after: Still, pairing: Pairing, amounts: Amounts
) -> None:
    nothing_seen = not (after.foods or after.rims_px or (after.colour.any() and not before.rims_px))
    for food in [each for each in before.foods if each.food_id in fates]:
        fate, dish_id = fates[food.food_id], food.dish_id or 0
        vanished = fate.left < SCRAPS_SD * fate.served.value
        if vanished and (nothing_seen or dish_id in pairing.gone):
            fate.hold(math.inf, GONE)
        elif vanished and not _has_dish(food, before):
            fate.doubt_eaten(math.inf, TAKEN)
        if cover := amounts.covers.get(food.food_id):
            # As much is taken to be left of its hidden part as of the part that shows.
            shows, prior = max(fate.served.value - cover.hidden, 0), KEPT_PRIOR * fate.served.value
            hidden = fate.hold(
                cover.hidden * min((fate.left + prior) / (shows + prior), 1), COVERED
            )
            fate.doubt_eaten(cover.room - hidden, COVERED)


def _has_dish(food: StillFood, still: Still) -> bool:
    """A box has no rim to trace. It shows round the food in a photo, where the table is black."""
    if still.reliefs or still.rims_px:
        return 0 < (food.dish_id or 0) <= len(still.rims_px)
    labels = still.shown_labels
    square = np.ones((2 * round(DISH_MARGIN * labels.shape[1]) + 1,) * 2, np.uint8)
    around = (cv2.dilate((labels == food.food_id).view(np.uint8), square) > 0) & (labels == 0)
    return bool(2 * still.colour[around].any(axis=1).sum() > around.sum())
