"""Giving a dish its relief: a guess from one picture, or a carving from the views round it."""

from dataclasses import replace

import numpy as np

from ..findings import Cause, Finding
from .carving import CARVED_RAD, carve, carving_sd_ml
from .dish import PlainDish
from .ground import Stand, Survey, find_stands, shot_from
from .guessing import Guess, guessed
from .sights import arc_rad

UNWATCHED_S = 4.0  # before a survey that a disturbance called for
TOO_LOW = "the camera is too low for volumes: give the weights before and after, or film from above"
REARRANGED = "Dish {} or its food was moved about. Look for a bite that was missed just then."
EARLY = "A hand was at dish {} before the camera had been round it. Look for missed bites."


def why_no_guess(survey: Survey) -> str:
    return survey.why_no_scale or TOO_LOW * (not survey.is_from_above)


def guess_at(
    dish: PlainDish, survey: Survey, stand: Stand, guess: Guess, handled: bool
) -> list[Finding]:
    """If it was `handled`, food may have come or gone since it was last watched."""
    findings, time_s = dish.settle() if dish.stocks else [], survey.time_s
    camera = stand.anchor.camera(survey.bearings)
    labels = survey.shot.outlines.labels
    labels = dish.stocks.give_ids(labels * stand.pixels, stand.appearances)
    shot = shot_from(survey.shot, camera)
    now = {int(n): guess(shot, labels == n) for n in np.unique(labels[labels > 0])}
    rescaled, dish.why_no_scale = dish.why_no_scale != why_no_guess(survey), why_no_guess(survey)
    amounts = dish.stocks.restock(time_s, now, False, handled, rescaled)
    came_ml = {each.food_id: each.ml for each in amounts}
    relief = guessed(
        stand.site, camera, labels, {n: dish.stocks[n].ml + came_ml.get(n, 0) for n in now}
    )
    dish.reel.round.clear()
    dish.lay_out(
        survey, stand, relief, dish.reel.whole(time_s, shot.rgb, survey.bearings, camera, relief)
    )
    if handled:
        cause = Cause(time_s, unobserved_s=(time_s - UNWATCHED_S, time_s))
        findings += [*dish.servings(), dish.change(dish.snapshot, relief.food > 0, cause, amounts)]
        findings.append(dish.concern(time_s, REARRANGED))
    return findings


def carve_round(dish: PlainDish, further: float, unit_m: float | None) -> list[Finding]:
    """If its views reach far enough round, and `further` times as far as they did, untouched.

    With no `unit_m` the map's scale is measured again too.
    """
    early_s, touched_s = (
        (dish.touched_s, None) if dish.relief.is_guessed else (None, dish.touched_s)
    )
    takes = [each for each in dish.reel.round if each.time_s <= dish.rounded_s]
    takes = [each for each in takes if touched_s is None or each.time_s < touched_s]
    arc = arc_rad([each.camera for each in takes])
    if arc < max(CARVED_RAD, further * dish.arc_rad):
        return []
    stands = find_stands(dish.survey, [(each.rgb, each.bearings) for each in takes], unit_m)
    stand = max(stands, key=lambda each: (each.pixels & dish.stand.pixels).sum())
    sights, last = [each.sight(stand.anchor) for each in takes], takes[-1]
    relief, looks = carve(stand.site, sights)
    relief = replace(relief, food=dish.stocks.give_ids(relief.food, looks))
    now = {n: (relief.ml(n), carving_sd_ml(relief, n, arc)) for n in relief.food_ids}
    rescaled, dish.why_no_scale = (
        dish.why_no_scale != dish.survey.why_no_scale,
        dish.survey.why_no_scale,
    )
    amounts = dish.stocks.restock(last.time_s, now, True, False, rescaled)
    whole = dish.reel.whole(last.time_s, last.rgb, last.bearings, sights[-1].camera, relief)
    dish.lay_out(dish.survey, stand, relief, whole)
    dish.arc_rad, dish.touched_s = arc, touched_s
    findings: list[Finding] = [] if early_s is None else [dish.concern(early_s, EARLY)]
    if amounts:
        cause = Cause(last.time_s, unobserved_s=(dish.survey.time_s, last.time_s))
        findings.append(dish.change(dish.snapshot, relief.food > 0, cause, amounts))
    return findings
