"""Meals beside their references: a coder's bites and a scale's weights."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field

from ..foods.menu import Menu
from .agreement import (
    TOLERANCES_S,
    Detection,
    Span,
    agreement,
    detections,
    likeliest_lag_s,
    match,
    proportion,
)
from .comparison import difference, mean, scores
from .meal import Meal
from .tables import Record, values
from .weights import Weight

PAIRING_S = 2.0  # how far outside a weighed bite's interval its volume may be dated
# With no coder, a bite that only the camera has may be its error or the scale's. The camera's
# errors are to be counted, but it is not this far out.
LEAST_WEIGHED_SHARE = 0.75
LEVELS = {  # what is compared, and in what
    "bite": "g",
    "food": "g",
    "meal": "g",
    "count": "bites",
    "energy": "kcal",
    "rate": "g/min",
    "duration": "s",
    "chews": "chews",
}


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
    participant: str = ""
    condition: str = ""
    menu: Menu | None = None
    chews: tuple[int, int] | None = None  # by each of two coders
    notes: list[str] = field(default_factory=list)
    inputs: Record = field(default_factory=dict)  # its files and offsets

    @property
    def is_coded(self) -> bool:
        """By a first coder, who stands in the camera's place."""
        return bool(self.meal.foods) and not any(f.was_seen for f in self.meal.foods.values())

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
    conditions: list[Record]  # the bias in each, by level
    sources: list[Record]  # by meal

    @property
    def tables(self) -> dict[str, list[Record]]:
        names = "detection", "pairs", "agreement", "conditions", "sources"
        return {name: getattr(self, name) for name in names}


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
        pairs += [_pair(case, "chews", "", *case.chews)] if case.chews else []
        pairs += _weighed_pairs(case) + _meal_pairs(case)
        notes += _scale_notes(case)
        if (case.weights or case.weighed_bites) and not (case.meal.knows("g") or case.is_coded):
            notes.append(
                f"{case.name}: not every food has a density, so its volume cannot be set against "
                "the scale. Give --menu or --density."
            )
    corrected = any(case.corrected for case in cases)
    for rule, own in pooled.items():
        sums = map(sum, zip(*((each.found, each.coded, each.matched) for each in own), strict=True))
        detection.append(_detection("", rule, Detection(*sums), corrected))
    levels, conditions = [], []
    for level, unit in LEVELS.items():
        if own := [each for each in pairs if each["level"] == level]:
            both = [each["measured"] for each in own], [each["reference"] for each in own]
            found = asdict(agreement(*both)) | {"corrected": corrected} | asdict(proportion(*both))
            levels.append(values({"level": level, "unit": unit, **found}))
            conditions += _by_condition(own)
    return Validation(
        detection, pairs, levels, notes, corrected, conditions, list(map(_sources, cases))
    )


def _by_condition(pairs: list[Record]) -> list[Record]:
    """A bias that differs between conditions would pass for an effect."""
    errors = [
        p | {"error": p["measured"] - p["reference"], "participant": p["participant"] or p["meal"]}
        for p in pairs
    ]
    found, rows = scores(errors, "error"), []
    first = next(iter(found.values()))
    for condition, own in found.items() if len(found) > 1 else ():
        row = {name: pairs[0][name] for name in ("level", "unit")}
        row |= {"condition": condition, "participants": len(own)}
        means = {"bias": mean(list(own.values())), "difference": difference(own, first)}
        for name, centre in means.items():
            known = centre and (name == "bias" or own is not first)
            figures = (centre.value, centre.low, centre.high) if centre and known else [None] * 3
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))
        rows.append(values(row))
    return rows


def _sources(case: Case) -> Record:
    foods = [food for food in case.meal.foods.values() if food.density_g_per_ml]
    densities = "; ".join(f"{f.label}: {f.density_g_per_ml:.3g} ({f.grams_from})" for f in foods)
    return {"meal": case.name, **case.inputs, "densities_g_per_ml": densities}


def _detection(name: str, rule: str, found: Detection, corrected: bool) -> Record:
    scores = {"precision": found.precision, "recall": found.recall, "f1": found.f1}
    return values({"meal": name, "rule": rule, **asdict(found), **scores, "corrected": corrected})


def _pair(case: Case, level: str, item: str, measured: float, reference: float) -> Record:
    labels = {"meal": case.name, "level": level, "item": item, "unit": LEVELS[level]}
    figures = {"measured": measured, "reference": reference, "corrected": case.corrected}
    return values(labels | figures | {"participant": case.participant, "condition": case.condition})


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

    return pairs


def _meal_pairs(case: Case) -> list[Record]:
    """Each side's rate is its own amount over its own duration."""
    meal, weighings = case.meal, _weighings(case)
    eaten_g, eaten_kcal = (e.value if (e := meal.eaten(unit)) else None for unit in ("g", "kcal"))
    scale_g = sum(grams for _, grams in weighings) if weighings else None
    # Foods that were weighed together have an energy only if it is the same in each.
    per_gram = [{_kcal_per_g(case, n) for n in food_ids} for food_ids, _ in weighings]
    scale_kcal = None
    if weighings and all(len(each) == 1 and None not in each for each in per_gram):
        scale_kcal = sum(
            (per.pop() or 0.0) * g for per, (_, g) in zip(per_gram, weighings, strict=True)
        )
    starts_s = case.times_s, [start for start, _ in case.reference_s or []]
    ours_s, theirs_s = ((max(each) - min(each) or None) if each else None for each in starts_s)
    sides = {
        "meal": (eaten_g, scale_g),
        "energy": (eaten_kcal, scale_kcal),
        "rate": (_per_minute(eaten_g, ours_s), _per_minute(scale_g, theirs_s)),
        "duration": (ours_s, theirs_s),
    }
    return [
        _pair(case, level, "", ours, theirs)
        for level, (ours, theirs) in sides.items()
        if ours is not None and theirs is not None
    ]


def _weighings(case: Case) -> list[tuple[tuple[int, ...], float]]:
    """Foods and the grams that they lost, if the scale missed nothing of the meal."""
    weights = [(each.food_ids, each.eaten_g) for each in case.weights if each.eaten_g is not None]
    if weights and {n for food_ids, _ in weights for n in food_ids} == case.meal.foods.keys():
        return weights
    grams = [] if case.is_partly_weighed else [grams for _, grams in case.weighed_bites]
    return (
        [(tuple(case.meal.foods), sum(filter(None, grams)))] if grams and None not in grams else []
    )


def _kcal_per_g(case: Case, food_id: int) -> float | None:
    entry = case.menu and case.menu.find(case.meal.foods[food_id].name)
    return entry.weighed(1.0).kcal if entry else None


def _per_minute(grams: float | None, duration_s: float | None) -> float | None:
    return 60 * grams / duration_s if grams is not None and duration_s else None


def _scale_notes(case: Case) -> list[str]:
    notes, weighed = list(case.notes), len(case.weighed_bites)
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
