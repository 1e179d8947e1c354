"""A still or a comparison, as the events of a session and its `tray.json`."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ...analysis.tray import Helping, Tray
from ...intake.events import (
    UNSIZED,
    Account,
    DishChanged,
    Doubt,
    Ended,
    Event,
    Named,
    Served,
    Transfer,
    Volume,
)
from ..stills.depth import UNSEEN_FLOOR
from ..stills.result import Still, StillFood
from .amounts import UNSHARED
from .compare import OF_A_FOOD, Comparison, Fate

NOWHERE = (0.0, 0.0, 0.0)  # the centre of a food that has no depth
JUDGE = "Look at the pictures, and type the share eaten if you can judge it."


def of_still(still: Still, named: bool) -> tuple[list[Event], Tray]:
    sized, labels = all(food.volume for food in still.foods), still.shown_labels
    helpings = [
        Helping(
            food.food_id,
            max(food.volume.ml, 0.0)
            if sized and food.volume
            else int((labels == food.food_id).sum()),
            food.method if food.volume else "",
            food.dish,
        )
        for food in still.foods
    ]
    events: list[Event] = [
        DishChanged(0.0, n + 1, "arrived", NOWHERE) for n in range(len(still.rims_px))
    ]
    events += [event for food in still.foods for event in _serve(food, food.volume)]
    return [*events, Ended(0.0, 1, 1)], Tray(
        1, False, "volume" if sized else "area", helpings, named
    )


def of_comparison(found: Comparison, named: bool) -> tuple[list[Event], Tray]:
    events, helpings = [], []
    for food in found.foods:
        if not (fate := found.fates.get(food.food_id)):
            events += _serve(food, None)
            continue
        if food.note == UNSEEN_FLOOR and fate.share.high - fate.share.low < 2 * OF_A_FOOD:
            food = replace(food, note="")  # no look would show the floor, and the interval has it
        served, left, ml_each = food.volume, found.left.get(food.food_id), 0.0
        if found.sized_by == "volume":
            served = Volume.around(fate.served.value, fate.served.sd)
        if served:  # from areas too, if the first picture has volumes
            ml_each = served.ml / fate.served.value
            left = _left(fate, ml_each)
        reasons = found.reasons(food.food_id)
        events += [*_serve(food, served), *_transfers(food, fate, served, ml_each, bool(reasons))]
        events += [_doubt(food, fate, ml_each, reasons)] if reasons else []
        method = food.method if served or found.sized_by == "weight" else ""
        held = round(fate.held / fate.served.value, 4)
        helpings.append(
            Helping(food.food_id, fate.served.value, method, food.dish, fate.share, held, left)
        )
    events += [Doubt(0.0, f"tray {index}", note) for index, note in enumerate(found.notes)]
    return [*events, Ended(0.0, 2, 2)], Tray(1, True, found.sized_by, helpings, named)


def _serve(food: StillFood, volume: Volume | None) -> Iterator[Event]:
    x, y, z = map(float, food.centre_m or NOWHERE)
    yield Served(0.0, food.food_id, food.dish_id or 0, (x, y, z), volume or UNSIZED, food.note)
    yield Named(0.0, food.food_id, food.name, float(bool(food.name)), bool(food.solid))


def _transfers(
    food: StillFood, fate: Fate, served: Volume | None, ml_each: float, listed: bool
) -> Iterator[Transfer]:
    if not served:
        return
    ml, common_ml = fate.eaten * ml_each, fate.common_sd * ml_each
    if not fate.served.sd:  # an area has no error of its own, and the volume has
        common_ml = served.sd_ml * ml / max(served.ml, 1.0)
    unbooked = fate.missing - fate.eaten + sum(fate.doubts.values()) * (not listed)
    sd_ml = math.hypot(fate.eaten_sd * ml_each, common_ml) + unbooked * ml_each / 1.96
    whose = food.food_id, food.dish_id or 0, Account.DISH
    eaten, scale_ml = Volume.around(ml, sd_ml), fate.served.scale_sd * ml / fate.served.value
    yield Transfer(0.0, 2 * food.food_id - 1, *whose, Account.EATEN, eaten, common_sd_ml=scale_ml)
    if fate.held:
        held = Volume.around(fate.held * ml_each, 0.0)
        yield Transfer(0.0, 2 * food.food_id, *whose, Account.UNEXPLAINED, held)


def _left(fate: Fate, ml_each: float) -> Volume:
    left = max(fate.served.value - fate.eaten - fate.held, 0.0)
    scale_sd = fate.served.scale_sd * left / fate.served.value
    seen = Volume.around(
        left * ml_each, math.hypot(fate.left_sd / UNSHARED, fate.left_floor_sd, scale_sd) * ml_each
    )
    low_ml = max(seen.low_ml - fate.perhaps_eaten * ml_each, 0.0)
    high_ml = seen.high_ml + (fate.perhaps_left + fate.held) * ml_each
    return Volume(seen.ml, round(low_ml, 3), round(high_ml, 3))


def _doubt(food: StillFood, fate: Fate, ml_each: float, reasons: list[str]) -> Doubt:
    amounts = {
        "{:.0%} of it is not counted as eaten": fate.held,
        "up to {:.0%} more may be left": fate.perhaps_left,
        "up to {:.0%} more may have been eaten": fate.perhaps_eaten,
    }
    shares = {text: amount / fate.served.value for text, amount in amounts.items()}
    effects = [text.format(share) for text, share in shares.items() if share >= 0.005]
    label = f"Food {food.food_id}" + f" ({food.name})" * bool(food.name)
    text = f"{label}: {'; '.join(reasons)}. So {', and '.join(effects)}. {JUDGE}"
    more, less = fate.held + fate.perhaps_eaten, fate.perhaps_left
    more_ml, less_ml = round(more * ml_each, 3), round(less * ml_each, 3)
    return Doubt(0.0, f"food {food.food_id}", text, more_ml, less_ml, food.food_id)
