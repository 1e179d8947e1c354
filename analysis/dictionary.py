"""The data dictionary: every column of every table, in order, with its unit and meaning."""

from .meal import NUTRIENTS, UNITS
from .measures import CURVE_UNITS, curve_columns

Columns = dict[str, tuple[str, str]]  # name: unit, meaning
SYMBOL = {"ml": "mL", "g": "g", "kcal": "kcal"}
YES = "1 or 0"


def _interval(name: str, unit: str, meaning: str) -> Columns:
    return _bounded([f"{name}_{end}{unit}" for end in ("", "low_", "high_")], unit, meaning)


def _bounded(names: list[str], unit: str, meaning: str) -> Columns:
    ends = [f"{end} end of the 95% interval of {names[0]}" for end in ("Lower", "Upper")]
    return {name: (SYMBOL[unit], text) for name, text in zip(names, [meaning, *ends], strict=True)}


def _amounts(unit: str) -> Columns:
    u = SYMBOL[unit]
    return {
        **_interval("eaten", unit, "All that was eaten, in bites or not"),
        f"{unit}_per_min": (f"{u}/min", "Eating rate over the duration"),
        f"{unit}_per_active_min": (f"{u}/min", "Eating rate over the active time"),
        f"bite_mean_{unit}": (u, "Mean size of the bites that have one"),
        f"bite_sd_{unit}": (u, "Standard deviation of the bites that were measured one by one"),
        f"bite_trend_{unit}_per_min": (f"{u}/min", "Least-squares slope of bite size on time"),
    }


def _curves(unit: str) -> Columns:
    u = SYMBOL[unit]
    logistic = [(f"{u}/min", "θ, the initial rate"), ("1/min", "r, the doubling rate"), (u, "Emax")]
    quadratic = [(u, "a"), (f"{u}/min", "b, the initial rate"), (f"{u}/min²", "c, < 0 if slowing")]
    fit = [("", "R²"), (u, "root mean square error")]
    curves = {
        "quadratic": ("Quadratic curve", quadratic),
        "logistic": ("Logistic curve with Emax held at the total", logistic),
        "logistic_free": ("Logistic curve with Emax fitted", logistic),
    }
    return {
        name: (symbol, f"{title}, in {u}: {meaning}")
        for curve, (title, parameters) in curves.items()
        for name, (symbol, meaning) in zip(
            curve_columns(unit)[curve], parameters + fit, strict=True
        )
    }


def _nutrient(name: str) -> str:
    return name.removesuffix("_g").capitalize()


TIMES: Columns = {
    "bites": ("", "Bites found"),
    "first_bite_s": ("s", "Time of the first bite"),
    "last_bite_s": ("s", "Time of the last bite"),
    "latency_s": ("s", "From the meal's start, or the food first being seen, to the first bite"),
    "duration_s": ("s", "From the first bite to the last"),
    "active_s": ("s", "Duration less the pauses"),
    "pauses": ("", "Intervals between bites that are at least the pause length"),
    "paused_s": ("s", "Length of all pauses"),
    "bouts": ("", "Runs of bites less than the bout gap apart"),
    "bites_per_bout": ("", "Mean number of bites in a bout"),
    "interval_mean_s": ("s", "Mean time from one bite to the next"),
    "interval_median_s": ("s", "Median time from one bite to the next"),
    "interval_sd_s": ("s", "Standard deviation of the intervals"),
    "interval_iqr_s": ("s", "Interquartile range of the intervals"),
    "bites_per_min": ("1/min", "Bite rate over the duration"),
    "bites_per_active_min": ("1/min", "Bite rate over the active time"),
}
SWITCHES: Columns = {
    "switches": ("", "Bites of another food than the bite before"),
    "switches_per_min": ("1/min", "Switches over the duration"),
    "switches_per_bite": ("", "Switches divided by bites"),
}
INTAKE_MEASURES: Columns = {
    **{name: column for unit in UNITS for name, column in _amounts(unit).items()},
    **{f"eaten_{name}": ("g", f"{_nutrient(name)} eaten") for name in NUTRIENTS},
    **{
        f"quarter_{n}_share": ("0 to 1", f"Share of the intake in quarter {n} of the duration")
        for n in (1, 2, 3, 4)
    },
    "curve_start_s": ("s", "The curves' t = 0: one median interval before the first bite"),
    **{name: column for unit in CURVE_UNITS for name, column in _curves(unit).items()},
}
MOUTHFUL: Columns = {
    "chews": ("", "Chews that a coder counted"),
    "swallows": ("", "Swallows of food that a coder counted"),
    "oral_exposure_s": ("s", "Time with food in the mouth: from a bite to its last swallow"),
}
ORAL: Columns = {
    **MOUTHFUL,
    "chews_per_bite": ("", "Mean chews of the bites that were coded"),
    "chews_per_g": ("1/g", "Their chews over their weight"),
    "oral_exposure_s_per_bite": ("s", "Mean oral exposure of the bites that were coded"),
    "oral_exposure_s_per_g": ("s/g", "Their oral exposure over their weight"),
}
MEASURES = TIMES | SWITCHES | INTAKE_MEASURES | ORAL
DRINKS: Columns = {
    "drunk_g": ("g", "Drunk, as typed in. It is not in eaten_g"),
    "drunk_kcal": ("kcal", "The drinks' energy, by the menu. It is not in eaten_kcal"),
    "sips": ("", "Sips that a coder counted"),
    "sip_mean_g": ("g", "Drunk over the sips"),
}

QUALITY: Columns = {
    "dish_seen": (YES, "Whether any dish was seen"),
    "ended_cleanly": (YES, "0 after a crash: the meal may be cut short"),
    "recorded_s": ("s", "Length of the recording"),
    "seen_share": ("0 to 1", "Share of the recording outside the gaps"),
    "unexplained_ml": ("mL", "Sum of each food's unexplained volume, without its sign"),
    "unobserved_ml": ("mL", "Eaten while the dish was out of sight"),
    "flagged_bites": ("", "Bites with a doubt"),
    "shared_bites": ("", "Bites of which only a sum was measured"),
    "unsized_bites": ("", "Bites with no size: they count as bites, but add to no amount"),
}
CORRECTED: Columns = {"corrected": (YES, "Whether a person corrected anything in this meal")}
WHY_EMPTY: Columns = {"why_empty": ("", "Why the measures that are empty are so")}

_FOOD: Columns = {
    "food_id": ("", "The food, from 1 in each meal"),
    "dish_id": ("", "Its dish"),
    "name": ("", "The food's name, if it has one"),
    "diner": ("", "Whom the dish was assigned to"),
}
_TIME: Columns = {"time_s": ("s", "When it left the dish, from the first frame")}
_DOUBTS: Columns = {
    "unseen_from_s": ("s", "If it happened unseen: no earlier than this"),
    "unseen_to_s": ("s", "If it happened unseen: no later than this"),
    "doubt": ("", "Why a person should look at it"),
}

FOODS: Columns = {
    **_FOOD,
    "first_seen_s": ("s", "When it was first seen"),
    **{
        f"{axis}_m": ("m", f"Its centre at rest, {axis} in the trajectory's world")
        for axis in "xyz"
    },
    **_interval("served", "ml", "On the dish when first seen"),
    **_interval("added", "ml", "Second helpings"),
    **_interval("eaten", "ml", ""),
    **_interval("left", "ml", "On the dish at the end, or when it was cleared"),
    **_interval("in_hand", "ml", "Taken, and neither eaten nor put back"),
    **_interval("discarded", "ml", "Taken and not eaten, such as a bone or peel"),
    **_interval("unexplained", "ml", "Lost (or, if negative, gained) for no reason that was seen"),
    **_interval("served", "g", "Weight served"),
    **_interval("left", "g", "Weight left"),
    "density_g_per_ml": ("g/mL", "The density that turned its volumes into grams"),
    "grams_from": (
        "",
        "scale, shared scale (with other foods), density, menu, table or even shares",
    ),
    "mixed_with": ("", "Ids of the foods that it could no longer be told from"),
    "doubt": ("", "Why its served volume is less sure"),
    "first_bite_order": ("", "1 for the food that was tasted first"),
    **TIMES,
    **INTAKE_MEASURES,
    **ORAL,
    **CORRECTED,
    "correction": ("", "What a person did to this food"),
    **WHY_EMPTY,
}
BITES: Columns = {
    **_TIME,
    **_FOOD,
    **_bounded(["volume_ml", "volume_low_ml", "volume_high_ml"], "ml", "The bite's volume"),
    **_bounded(["grams", "grams_low", "grams_high"], "g", "The bite's weight"),
    **_bounded(["kcal", "kcal_low", "kcal_high"], "kcal", "The bite's energy"),
    **{name: ("g", f"{_nutrient(name)} in the bite") for name in NUTRIENTS},
    "bite": ("", "Its place in the meal, from 1"),
    "bite_id": ("", "Its id in the log and in corrections"),
    "end_s": ("s", "When it ended, if it comes from a table that says so"),
    "interval_s": ("s", "Time since the bite before"),
    "shared": (YES, "1 if its size is not measured but an even share of several bites' sum"),
    **_DOUBTS,
    **CORRECTED,
    "correction": ("", "What a person did to this bite"),
    **MOUTHFUL,
}
INTAKE: Columns = {
    **_TIME,
    **_FOOD,
    "is_bite": (YES, "0 for food that was eaten but could not be split into bites"),
    **{
        name: column
        for prefix, meaning in [("eaten", "This food, so far"), ("total", "All foods, so far")]
        for unit in UNITS
        for name, column in _interval(prefix, unit, meaning).items()
    },
    **_DOUBTS,
    **CORRECTED,
}
DISHES: Columns = {"dish_id": ("", "The dish"), "diner": _FOOD["diner"]} | MEASURES
DISHES |= CORRECTED | WHY_EMPTY
DINERS: Columns = {"diner": ("", "The diner"), "dish_ids": ("", "The diner's dishes")} | MEASURES
DINERS |= CORRECTED | WHY_EMPTY

KEYS: Columns = {
    "meal_id": ("", "The meal, which joins a study's tables"),
    "participant": ("", "From the manifest"),
    "condition": ("", "From the manifest"),
    "meal": ("", "From the manifest"),
}
MEALS: Columns = {
    **KEYS,
    "status": ("", "ok, review or failed"),
    **MEASURES,
    **DRINKS,
    "meal_start_s": ("s", "The meal's start, if a person set it"),
    "meal_end_s": ("s", "The meal's end, if a person set it"),
    **QUALITY,
    **CORRECTED,
    "review": ("", "What a person should look into, or why the meal failed"),
    **WHY_EMPTY,
    "recording": ("", "From the manifest"),
    "measured_by": ("", "The version of mealscope, and a digest of its measuring code and weights"),
    "session_folder": ("", "The session's folder, from the study's"),
    "dish_ids": ("", "The participant's dishes, if not all"),
    "scale_g": ("g", "Eaten, by the weights in the manifest"),
    "weights": ("", "The file of weights, from the study's folder"),
    "report_file": ("", "The meal's report, from the study's folder"),
}
RATINGS: Columns = {
    "scale": ("", "What was rated"),
    "value": ("", "The rating"),
    "time_s": ("s", "When, from the first frame"),
    "moment": ("", "before or after, if no time was given"),
}
REVIEW_LOG: Columns = {
    "edit": ("", "The kind of correction; accept and tick change no figure"),
    "what": ("", "The correction, in words"),
    "by": ("", "Who made it"),
    "why": ("", "The reason that was given"),
    "blind": (YES, "Whether the participant and the condition were hidden"),
}
STUDY = {"meals": MEALS, "foods": KEYS | FOODS, "bites": KEYS | BITES}
STUDY |= {"ratings": KEYS | RATINGS, "review_log": KEYS | REVIEW_LOG}
