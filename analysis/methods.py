"""A draft of a paper's methods, from what was done. What only the authors know is in brackets."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from ..files.words import counted
from ..stream.video import SUFFIXES as VIDEOS
from .comparison import is_included
from .tables import Record

COMPLETIONS = {
    "auto": "by symmetry or a trained network, chosen for each food",
    "symmetry": "by symmetry",
    "network": "by a trained network",
}
GIVEN = {
    "weights": "a completion network of our own training",
    "head": "a food detector of our own training",
    "profiles": "scans of the empty dishes",
    "menu": "a menu, from which an image model named the foods",
    "model": "a naming model learned from photographs",
}
GRAMS = {
    "scale": "each food's weight before and after, shared between its bites by volume",
    "shared scale": "the weight of the dish or meal before and after, shared between its bites",
    "even shares": "the weight before and after, shared evenly between the bites",
    "density": "volumes times given densities",
    "menu": "volumes times the menu's densities",
    "table": "the weight of each bite",
}
EDITS = {
    "delete": ("bite deleted", "bites deleted"),
    "add": ("bite added", "bites added"),
    "retime": ("bite retimed", "bites retimed"),
    "reassign": ("bite given to another food", "bites given to another food"),
    "split": ("bite split", "bites split"),
    "recode": ("food timed by a coder", "foods timed by a coder"),
    "bound": ("start or end set", "starts or ends set"),
    "rename": ("food named", "foods named"),
    "merge": ("pair of foods merged", "pairs of foods merged"),
}


def methods_paragraph(meals: list[Record]) -> str:
    """`meals` are the summaries of a study's rows, with their labels and status."""
    kept = list(filter(is_included, meals))
    filmed = [meal for meal in kept if "measured_by" in meal]
    parts = [*_sample(meals, kept), *_sources(kept, filmed)]
    if kept:
        parts += [*_grams(kept), *_definitions(kept), *_review(kept, filmed), *_statistics(kept)]
    return " ".join(parts)


def _sample(meals: list[Record], kept: list[Record]) -> Iterable[str]:
    people, conditions = {m["participant"] for m in kept}, Counter(m["condition"] for m in kept)
    split = f" ({_tally(conditions)})" * (len(conditions) > 1)
    whose = counted(len(people), "participant")
    yield f"We analysed {counted(len(kept), 'meal')} of {whose}{split}."
    reasons = Counter(
        m["excluded"]
        or ("could not be measured" if m["status"] == "failed" else "no food was seen")
        for m in meals
        if not is_included(m)
    )
    if reasons:
        why = _tally(reasons)
        yield f"Of {len(meals)} listed, we left out {reasons.total()} ({why})."
    else:
        yield "No meal was left out."


def _sources(kept: list[Record], filmed: list[Record]) -> Iterable[str]:
    if filmed:
        kinds, versions = Counter(map(_source, filmed)), Counter(m["measured_by"] for m in filmed)
        version = _some({_version(name): n for name, n in versions.items()}, len(filmed))
        camera = "" if all(m["simulated"] for m in filmed) else " [camera, distance and lighting]"
        source = _some(kinds, len(filmed)) + camera
        yield f"Food volumes and bites were measured with mealscope {version} from {source}."
        yield "A bite was timed when its food left the dish."
        deep = [meal for meal in filmed if not _is_plain(meal)]
        if plain := len(filmed) - len(deep):
            yield (
                f"With no depth ({counted(plain, 'meal')}), volumes were carved from views round "
                "the plate, or else guessed from one view [which, and what gave the scale]."
            )
        ways = Counter(COMPLETIONS.get(m["settings"].get("completion", "auto")) for m in deep)
        if ways := {way: n for way, n in ways.items() if way}:
            yield f"The unseen side of each food was completed {_some(ways, len(filmed))}."
        given = Counter(GIVEN[name] for m in filmed for name in GIVEN if m["settings"].get(name))
        if given:
            yield f"The software was given {_some(given, len(filmed))}."
    if tables := len(kept) - len(filmed):
        yield f"The bites of {counted(tables, 'meal')} came from tables [how they were made]."


def _is_plain(meal: Record) -> bool:
    return meal["source"].lower().endswith(VIDEOS) or meal["source"].startswith("webcam ")


def _source(meal: Record) -> str:
    suffix = PurePath(meal["source"]).suffix.lower()
    if meal["simulated"]:
        return "rendered simulations"
    return f"{suffix} recordings" if suffix[1:].isalnum() and len(suffix) <= 5 else "recordings"


def _version(measured_by: str) -> str:
    version, _, digest = measured_by.partition(" ")
    return f"{version} (code digest {digest})" if digest else version


def _grams(kept: list[Record]) -> Iterable[str]:
    weighed = [meal for meal in kept if meal["eaten_g"] is not None]
    sources = [{food["grams_from"] for food in meal["foods"]} for meal in weighed]
    if ways := Counter(GRAMS[name] for own in sources for name in GRAMS if name in own):
        yield f"Weights came from {_some(ways, len(kept))}."
    if count := sum(meal["eaten_kcal"] is not None for meal in kept):
        yield f"Energy came from {_some({'[source of the food composition]': count}, len(kept))}."
    if any(meal["drunk_g"] for meal in kept):
        yield "Drinks were weighed, and are not counted as eaten."


def _definitions(kept: list[Record]) -> Iterable[str]:
    yield (
        "Duration ran from the first bite to the last, and eating rate was the amount eaten over "
        f"that time. Bites less than {kept[0]['bout_gap_s']:g} s apart formed a bout, and an "
        f"interval of {kept[0]['pause_s']:g} s or more was a pause."
    )
    if count := sum(meal["chews_per_bite"] is not None for meal in kept):
        yield f"In {counted(count, 'meal')}, coded chews were assigned to the preceding bite."
    if count := sum(meal["oral_exposure_s_per_bite"] is not None for meal in kept):
        yield (
            f"Oral exposure ({counted(count, 'meal')}) ran from a bite to its last coded swallow, "
            "or to the next bite if the mouth was not yet empty."
        )


def _review(kept: list[Record], filmed: list[Record]) -> Iterable[str]:
    # Diners who share a session share its log, which counts once.
    logs = {meal["session_folder"]: meal["review_log"] for meal in filmed if meal["review_log"]}
    log = [each for own in logs.values() for each in own]
    kinds = Counter(each["edit"] for each in log)
    if log:
        people, blind = {each["by"] for each in log}, sum(each["blind"] for each in log)
        who = "" if "" in people else f" by {counted(len(people), 'reviewer')}"
        how = ", with participant and condition hidden" if blind else ""
        how += f" for {blind} of {len(log)} decisions" * (0 < blind < len(log))
        yield f"Review was recorded for {counted(len(logs), 'session')}{who}{how}."
    if done := [f"{kinds[k]} {words[kinds[k] > 1]}" for k, words in EDITS.items() if kinds[k]]:
        corrected = sum(meal["corrected"] for meal in filmed)
        yield f"We corrected {counted(corrected, 'meal')}: {_listed(done)}."
    elif filmed:
        yield "No measurement was corrected."
    if count := sum(meal["status"] == "review" for meal in kept):
        warned = counted(count, "meal")
        yield f"The analysis includes {warned} with a warning that was not resolved."


def _statistics(kept: list[Record]) -> Iterable[str]:
    people: dict[str, set[str]] = {}
    for meal in kept:
        people.setdefault(meal["condition"], set()).add(meal["participant"])
    first, *others = people.values()
    ways = {"paired" if each & first else "Welch" for each in others}
    if ways:
        yield (
            "Each participant's meals were averaged within a condition. Differences from "
            f"{next(iter(people)) or 'no condition'} have {_listed(sorted(ways))} 95% t intervals, "
            "not adjusted for the number of measures."
        )


def _some(counts: dict[str, int], meals: int) -> str:
    """With the number of meals, for whatever does not hold for all."""
    return _listed([name + f" ({counted(n, 'meal')})" * (n < meals) for name, n in counts.items()])


def _tally(counts: dict[str, int]) -> str:
    return "; ".join(f"{name or 'no condition'}: {n}" for name, n in counts.items())


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
