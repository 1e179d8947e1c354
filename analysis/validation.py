"""Meals beside their references: a coder's bites and a scale's weights."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field

from .agreement import TOLERANCES_S, Detection, Span, agreement, detections, likeliest_lag_s, match
from .meal import Meal
from .tables import Record, values
from .weights import Weight

PAIRING_S = 2.0  # how far outside a weighed bite's interval its volume may be dated
# With no coder, a bite that only the camera has may be its error or the scale's. The camera's
# errors are to be counted, but it is not this far out.
LEAST_WEIGHED_SHARE = 0.75
LEVELS = {"bite": "g", "food": "g", "meal": "g", "count": "bites"}  # what is compared, and in what


@dataclass(frozen=True)
class Case:
    """One meal, whose grams owe nothing to the scale. Times are on the session's clock."""

    name: str
    meal: Meal
    corrected: bool
    coded_s: list[Span] | None = None
    weighed_bites: list[tuple[Span, float | None]] = field(default_factory=list)
    weights: list[Weight] = field(default_factory=list)
    scale_clock_assumed: bool = False  # to be the coder's

    @property
    def times_s(self) -> list[float]:
        return [bite.time_s for bite in self.meal.bites]

    @property
    def weighed_s(self) -> list[Span]:
        return [span for span, _ in self.weighed_bites]

    @property
    def is_partly_weighed(self) -> bool:
        """A scale under a plate often misses bites."""
        if self.coded_s is not None:
            return 0 < len(self.weighed_bites) < len(self.coded_s)
        return 0 < len(self.weighed_bites) < LEAST_WEIGHED_SHARE * len(self.times_s)

    @property
    def reference_s(self) -> list[Span] | None:
        """The coder's bites or, without a coder, the scale's if it has the whole meal."""
        if self.coded_s is None and self.weighed_bites and not self.is_partly_weighed:
            return self.weighed_s
        return self.coded_s


@dataclass(frozen=True)
class Validation:
    detection: list[Record]  # by rule, for each meal and then for all, whose name is empty
    pairs: list[Record]
    agreement: list[Record]  # by level
    notes: list[str]
    corrected: bool


def validate(cases: list[Case]) -> Validation:
    detection, pairs, notes = [], [], []
    pooled: dict[str, list[Detection]] = defaultdict(list)
    for case in cases:
        if (reference_s := case.reference_s) is not None:
            for rule, found in detections(case.times_s, reference_s).items():
                detection.append(_detection(case.name, rule, found, case.corrected))
                pooled[rule].append(found)
            pairs.append(_pair(case, "count", "", len(case.times_s), len(reference_s)))
            notes += _clock_notes(case, reference_s)
        pairs += _weighed_pairs(case)
        notes += _scale_notes(case)
        if (case.weights or case.weighed_bites) and not case.meal.knows("g"):
            notes.append(
                f"{case.name}: not every food has a density, so its volume cannot be set against "
                "the scale. Give --menu or --density."
            )
    corrected = any(case.corrected for case in cases)
    for rule, own in pooled.items():
        sums = map(sum, zip(*((each.found, each.coded, each.matched) for each in own), strict=True))
        detection.append(_detection("", rule, Detection(*sums), corrected))
    levels = []
    for level, unit in LEVELS.items():
        if own := [(p["measured"], p["reference"]) for p in pairs if p["level"] == level]:
            found = asdict(agreement(*zip(*own, strict=True)))
            levels.append(values({"level": level, "unit": unit, **found, "corrected": corrected}))
    return Validation(detection, pairs, levels, notes, corrected)


def _detection(name: str, rule: str, found: Detection, corrected: bool) -> Record:
    scores = {"precision": found.precision, "recall": found.recall, "f1": found.f1}
    return values({"meal": name, "rule": rule, **asdict(found), **scores, "corrected": corrected})


def _pair(case: Case, level: str, item: str, measured: float, reference: float) -> Record:
    labels = {"meal": case.name, "level": level, "item": item, "unit": LEVELS[level]}
    return values(
        labels | {"measured": measured, "reference": reference, "corrected": case.corrected}
    )


def _weighed_pairs(case: Case) -> list[Record]:
    meal, pairs = case.meal, []
    astray = case.scale_clock_assumed and _scale_lag_s(case) is not None
    for found, weighed in [] if astray else match(case.times_s, case.weighed_s, PAIRING_S):
        bite, grams = meal.bites[found], case.weighed_bites[weighed][1]
        if grams is not None and "g" in bite.amounts and not bite.shared:
            pairs.append(
                _pair(case, "bite", f"{bite.time_s:.1f} s", bite.amounts["g"].value, grams)
            )

    weights = [each for each in case.weights if each.eaten_g is not None]
    for weight in [each for each in weights if len(each.food_ids) < len(meal.foods)]:
        own = [meal.of_food(food_id).eaten("g") for food_id in weight.food_ids]
        if all(own):
            names = ", ".join(meal.foods[food_id].label for food_id in weight.food_ids)
            grams = sum(each.value for each in own if each)
            pairs.append(_pair(case, "food", names, grams, weight.eaten_g or 0.0))

    # A total counts only if the scale missed nothing.
    parts = [] if case.is_partly_weighed else [grams for _, grams in case.weighed_bites]
    if weights and {n for each in weights for n in each.food_ids} == meal.foods.keys():
        parts = [each.eaten_g for each in weights]
    if parts and None not in parts and (eaten := meal.eaten("g")):
        pairs.append(_pair(case, "meal", "", eaten.value, sum(filter(None, parts))))
    return pairs


def _scale_notes(case: Case) -> list[str]:
    notes, weighed = [], len(case.weighed_bites)
    if (lag_s := _scale_lag_s(case)) is not None:
        done = "so no bite's grams are compared" if case.scale_clock_assumed else "so check it"
        notes.append(
            f"The scale's bites fit better with its offset changed by {lag_s:+.1f} s, {done}. "
            "Give its own with --scale-offset."
        )
    elif case.scale_clock_assumed:
        notes.append(
            "The scale's clock is taken to be the coder's. Give --scale-offset to be sure."
        )
    if case.is_partly_weighed:
        bites = len(case.times_s if case.coded_s is None else case.coded_s)
        notes.append(
            f"The scale has {weighed} of {bites} bites, so it is compared bite by bite only. "
            "For the whole meal, give --weights or --events."
        )
    elif case.coded_s is None and 0 < weighed < len(case.times_s):
        notes.append(
            f"The scale has {weighed} bites and the camera {len(case.times_s)}. The rest count as "
            "the camera's errors: if the scale missed them, give --events too."
        )
    return [f"{case.name}: {note}" for note in notes]


def _scale_lag_s(case: Case) -> float | None:
    """A shift of the scale's clock that fits better, and gives most bites another's weight.

    A steady eater's bites all find a partner although the clock is a whole bite out.
    """
    if (lag_s := likeliest_lag_s(case.times_s, case.weighed_s)) is None:
        return None
    shifted_s = [(start + lag_s, end + lag_s) for start, end in case.weighed_s]
    now, then = (set(match(case.times_s, each, PAIRING_S)) for each in (case.weighed_s, shifted_s))
    better = _matched(case, case.weighed_s, lag_s) > max(_matched(case, case.weighed_s, 0.0), 2)
    return lag_s if better and len(now & then) < len(then) / 2 else None


def _matched(case: Case, spans_s: list[Span], by_s: float) -> int:
    starts_s = [(start + by_s, start + by_s) for start, _ in spans_s]
    return len(match(case.times_s, starts_s, TOLERANCES_S[0]))


def _clock_notes(case: Case, spans_s: list[Span]) -> list[str]:
    """Point to a wrong offset, but never apply a better one: that would flatter the agreement."""
    lag_s = likeliest_lag_s(case.times_s, spans_s)
    if lag_s is None or abs(lag_s) <= TOLERANCES_S[1]:
        return []
    now, then = _matched(case, spans_s, 0.0), _matched(case, spans_s, lag_s)
    if then <= max(2 * now, len(spans_s) / 2, 2):
        return []
    return [
        f"{case.name}: check the clocks. With the offset changed by {lag_s:+.1f} s, {then} bites "
        f"would match within {TOLERANCES_S[0]} s, not {now}."
    ]
