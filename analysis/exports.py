"""A meal's bites for other people's tools: BORIS, ELAN and bitemodelr."""

import re
from pathlib import Path

from ..files.errors import InputError
from ..files.writing import write_table
from .measures import totals_at_bites
from .summary import Summary
from .tables import DECIMALS, Record

ANNOTATION_MS = 1000  # ELAN has no points; this is about the way from the dish to the mouth
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_boris(path: Path, summary: Summary, offset_s: float = 0.0) -> None:
    """The sheet that BORIS imports into an observation."""
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.append(["time", "subject", "code", "modifier", "comment"])
    for bite in summary.tables["bites"]:
        time_s = round(bite["time_s"] - offset_s, 3)
        sheet.append([time_s, _subject(summary, bite), "bite", _food(summary, bite), _note(bite)])
    for row in sheet.iter_rows(min_col=2):
        for cell in row:
            cell.data_type = "s"  # or "=1+1" would be stored as a formula
    book.save(path)


def write_elan(path: Path, summary: Summary, offset_s: float = 0.0) -> None:
    """For each diner, a tier of bites that are labelled by food, and under it a tier of notes."""
    from pympi import Eaf

    eaf = Eaf(author="mealscope")
    eaf.remove_tier("default")
    eaf.add_property("corrected", str(summary.figures["corrected"]).lower())
    bites = summary.tables["bites"]
    subjects = list(dict.fromkeys(_subject(summary, bite) for bite in bites)) or [""]
    for subject in subjects:
        suffix = f"@{subject}" if len(subjects) > 1 else ""
        tiers = {f"bite{suffix}": lambda bite: _food(summary, bite), f"note{suffix}": _note}
        own = [bite for bite in bites if _subject(summary, bite) == subject]
        spans_ms = _spans_ms([round(1000 * (bite["time_s"] - offset_s)) for bite in own])
        for tier, text in tiers.items():
            eaf.add_tier(tier, part=subject or None)
            for bite, (start_ms, end_ms) in zip(own, spans_ms, strict=True):
                eaf.add_annotation(tier, start_ms, end_ms, text(bite))
    eaf.to_file(str(path))


def write_bitemodelr(path: Path, summaries: dict[str, Summary]) -> None:
    """Time counts from where mealscope's own curves start, so that the fits can be compared."""
    rows = []
    for name, summary in summaries.items():
        if summary.figures["eaten_g"] is None:
            raise InputError(
                f"bitemodelr needs grams, and {name} has none. "
                "Run `mealscope report` on it with --weights or --menu."
            )
        start_s = summary.figures["curve_start_s"] or 0.0
        totals = [round(total, DECIMALS) for _, total in totals_at_bites(summary.meal, "g")]
        for bite, total_g in zip(summary.tables["bites"], totals, strict=True):
            row = {
                "id": name,
                "Bite": bite["bite"],
                "Time": round((bite["time_s"] - start_s) / 60, 5),
            }
            row |= {"CumulativeGrams": total_g, "BiteGrams": bite.get("grams")}
            rows.append(row | {"corrected": bite["corrected"]})
    columns = ["id", "Bite", "Time", "CumulativeGrams", "BiteGrams"]
    write_table(path, columns + ["corrected"] * any(row["corrected"] for row in rows), rows)


def _spans_ms(starts_ms: list[int]) -> list[tuple[int, int]]:
    """A tier's annotations may neither overlap nor be empty."""
    if starts_ms and starts_ms[0] < 0:
        raise InputError("A bite comes before ELAN's clock starts. Give a smaller --offset.")
    spans_ms, end_ms = [], 0
    for start_ms, next_ms in zip(starts_ms, [*starts_ms[1:], None], strict=False):
        start_ms = max(start_ms, end_ms)
        room_ms = ANNOTATION_MS if next_ms is None else next_ms - start_ms
        end_ms = start_ms + min(max(room_ms, 1), ANNOTATION_MS)
        spans_ms.append((start_ms, end_ms))
    return spans_ms


def _subject(summary: Summary, bite: Record) -> str:
    return NOT_IN_XML.sub("", bite["diner"] or summary.figures.get("participant", ""))


def _food(summary: Summary, bite: Record) -> str:
    return NOT_IN_XML.sub("", summary.meal.foods[bite["food_id"]].label)


def _note(bite: Record) -> str:
    sizes = {"volume_ml": "mL", "grams": "g"}
    words = [f"{bite[name]:.1f} {unit}" for name, unit in sizes.items() if name in bite]
    words += ["an even share"] * bite["shared"] + [bite["doubt"], bite["correction"]]
    return "; ".join(filter(None, words + ["corrected meal"] * bite["corrected"])) or "no size"
