"""What a coder saw of the mouth, joined to the meal's bites: chews, swallows and sips."""

import statistics
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from . import coding
from .agreement import likeliest_lag_s, match
from .coding import Choice, Coded
from .meal import Meal
from .measures import Empty, Measures

TO_MOUTH_S = 1.0  # from the dish, for a bite that the coder does not have
SAME_BITE_S = 2.0  # between that moment and the coder's
LONGEST_CHEW_S = 1.5  # people chew at 1 to 2 Hz: longer events are spells of chewing
LEAST_MATCHED_SHARE = 0.5


class Coding(Struct, frozen=True, omit_defaults=True):
    """One coder's events, in order and on the meal's clock."""

    source: str = ""
    offset_s: float = 0.0
    bites_s: dict[str, list[float]] = {}  # by what the coder called the food
    chews_s: list[float] = []
    swallows_s: list[float] = []
    sips_s: list[float] = []
    chews_are_spells: bool = False

    @property
    def all_bites_s(self) -> list[float]:
        return sorted(time_s for times_s in self.bites_s.values() for time_s in times_s)


@dataclass(frozen=True)
class Mouthful:
    chews: int | None
    swallows: int | None
    oral_exposure_s: float | None


def read_coding(path: Path, choice: Choice, offset_s: float = 0.0) -> Coding:
    return as_coding(path, coding.read_events(path, coding.COLUMNS), choice, offset_s)


def as_coding(path: Path, every: list[Coded], choice: Choice, offset_s: float = 0.0) -> Coding:
    bites, others = coding.choose_events(path, every, choice)

    def times_s(kind: str) -> list[float]:
        return [round(each.start_s + offset_s, 3) for each in others if each.kind == kind]

    bites_s: dict[str, list[float]] = {}
    for bite in bites:
        bites_s.setdefault(bite.food, []).append(round(bite.start_s + offset_s, 3))
    lengths_s = [each.span_s[1] - each.start_s for each in others if each.kind == "chew"]
    spells = bool(lengths_s) and statistics.median(lengths_s) > LONGEST_CHEW_S
    chews_s, swallows_s, sips_s = map(times_s, ("chew", "swallow", "sip"))
    return Coding(path.name, offset_s, bites_s, chews_s, swallows_s, sips_s, spells)


def mouthfuls(meal: Meal, coded: Coding) -> dict[int, Mouthful]:
    """By the id of each bite that the coding covers. An event belongs to the last bite before it.

    A swallow that follows a sip, with no chew between them, is of the drink.
    """
    if not (coded.chews_s or coded.swallows_s):
        return {}
    starts = sorted(zip(_at_mouth_s(meal, coded), (bite.id for bite in meal.bites), strict=True))
    events_s = [*coded.all_bites_s, *coded.chews_s, *coded.swallows_s]
    first_s, last_s = min(events_s) - SAME_BITE_S, max(events_s)
    food_s = sorted([*coded.chews_s, *(start_s for start_s, _ in starts)])
    swallows_s = [t for t in coded.swallows_s if _last(coded.sips_s, t) <= _last(food_s, t)]
    countable = coded.chews_s and not coded.chews_are_spells
    found = {}
    for (start_s, bite_id), (next_s, _) in zip(starts, [*starts[1:], (None, 0)], strict=False):
        if first_s <= start_s <= last_s:
            chews, own_s = (_between(e, start_s, next_s) for e in (coded.chews_s, swallows_s))
            # Food that was not swallowed, or not wholly, is in the mouth when the next bite comes.
            emptied = own_s and not (chews and chews[-1] > own_s[-1] and next_s)
            end_s = own_s[-1] if emptied else next_s
            found[bite_id] = Mouthful(
                len(chews) if countable else None,
                len(own_s) if coded.swallows_s else None,
                end_s - start_s if coded.swallows_s and end_s is not None else None,
            )
    return found


def oral_measures(meal: Meal, found: dict[int, Mouthful], coded: Coding) -> Measures:
    """A total needs every bite. A mean is of the bites that were coded."""
    missing = {
        "chews": "chewing was coded in spells" if coded.chews_are_spells else "no chews were coded",
        "swallows": "no swallows were coded",
        "oral_exposure_s": "no swallows were coded",
    }
    measures: Measures = {}
    for name, reason in missing.items():
        own = [(b, getattr(found[b.id], name)) for b in meal.bites if b.id in found]
        own = [(bite, value) for bite, value in own if value is not None]
        none = None if own else Empty(reason if coded.source else "needs a coder's events")
        partly = Empty("not coded for every bite") if len(own) < len(meal.bites) else None
        weighed = [(value, bite.amounts["g"].value) for bite, value in own if "g" in bite.amounts]
        grams = sum(grams for _, grams in weighed)
        whole = sum(value for _, value in own)
        measures[name] = none or partly or whole
        if name != "swallows":
            measures[f"{name}_per_bite"] = none or whole / len(own)
            measures[f"{name}_per_g"] = none or (
                sum(value for value, _ in weighed) / grams if grams > 0 else Empty("needs grams")
            )
    return measures


def coding_notes(meal: Meal, coded: Coding, found: dict[int, Mouthful]) -> list[str]:
    """Chews would go to the wrong bites if the clocks or the bites disagree."""
    if not (coded.chews_s or coded.swallows_s):
        return []
    notes, theirs_s = [], coded.all_bites_s
    if len(found) < len(meal.bites):
        notes.append(f"The coder's events cover {len(found)} of {len(meal.bites)} bites.")
    if (matched := len(_pairs(meal, theirs_s))) < LEAST_MATCHED_SHARE * len(theirs_s):
        lag_s = likeliest_lag_s([b.time_s for b in meal.bites], [(t, t) for t in theirs_s]) or 0.0
        notes.append(
            f"Only {matched} of the coder's {len(theirs_s)} bites match. Check the offset, which "
            f"may be near {coded.offset_s + lag_s + TO_MOUTH_S:.0f} s."
        )
    elif matched < len(theirs_s):
        notes.append(
            f"{len(theirs_s) - matched} of the coder's bites have no partner, so their chews count "
            "for the bite before. Add them, or take the coder's times."
        )
    return notes


def _at_mouth_s(meal: Meal, coded: Coding) -> list[float]:
    """The next forkful often leaves the dish while the last is still being chewed."""
    times_s, theirs_s = _guessed_s(meal), coded.all_bites_s
    for ours, theirs in _pairs(meal, theirs_s):
        times_s[ours] = theirs_s[theirs]
    return times_s


def _pairs(meal: Meal, theirs_s: list[float]) -> list[tuple[int, int]]:
    return match(_guessed_s(meal), [(each, each) for each in theirs_s], SAME_BITE_S)


def _guessed_s(meal: Meal) -> list[float]:
    """When each bite reached the mouth. Times that came from a coder are that already."""
    lead_s = TO_MOUTH_S * any(food.was_seen for food in meal.foods.values())
    return [bite.time_s + lead_s * ("recoded" not in bite.corrected) for bite in meal.bites]


def _between(times_s: list[float], start_s: float, end_s: float | None) -> list[float]:
    end = None if end_s is None else bisect_right(times_s, end_s)
    return times_s[bisect_right(times_s, start_s) : end]


def _last(times_s: list[float], until_s: float) -> float:
    at = bisect_right(times_s, until_s)
    return times_s[at - 1] if at else -float("inf")
