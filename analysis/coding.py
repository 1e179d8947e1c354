"""The bites that a person coded in BORIS, ELAN or The Observer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files.errors import InputError
from ..files.spreadsheet import MAX_BYTES, key, read_table
from .agreement import Span
from .bite_table import MOST_BITES

COLUMNS = {
    "start_s": ["start", "onset", "onset_s", "start time", "Begin Time - ss.msec"],
    "time_s": ["time", "Time_Relative_sf"],
    "end_s": ["end", "stop", "stop_s", "end time", "offset_s", "End Time - ss.msec"],
    "duration_sf": [],
    "behaviour": ["behavior", "code", "tier"],
    "annotation": [],
    "subject": [],
    "observation": ["observation id"],
    "status": ["event type"],
    "behavior type": [],  # BORIS 8's name for the status
}


@dataclass(frozen=True)
class Coded:
    span_s: Span
    behaviour: str  # in ELAN, the tier
    annotation: str = ""
    subject: str = ""
    observation: str = ""


@dataclass(frozen=True)
class Choice:
    """Which of a file's events are this meal's bites. Empty, where the file leaves no doubt."""

    behaviours: tuple[str, ...] = ()
    subject: str = ""
    observation: str = ""


def read_coded_bites(path: Path, choice: Choice) -> list[Span]:
    events = _read_eaf(path) if path.suffix.lower() == ".eaf" else _read_export(path)
    if not events:
        raise InputError(f"{path} holds no events. Export them again.")
    events = _one(path, events, "observation", choice.observation)
    events = _one(path, _bites(path, events, choice.behaviours), "subject", choice.subject)
    if len(events) > MOST_BITES:
        raise InputError(f"{path} has over {MOST_BITES} bites. Export one meal.")
    return sorted(each.span_s for each in events)


def _bites(path: Path, events: list[Coded], wanted: Sequence[str]) -> list[Coded]:
    behaviours = {key(each.behaviour): each.behaviour for each in events}
    annotations = {key(each.annotation): each.annotation for each in events if each.annotation}
    known = behaviours | annotations
    keys = {key(each) for each in wanted}
    if not keys:
        keys = {"bite", "bites"} & behaviours.keys() or {"bite", "bites"} & annotations.keys()
        if any("bite" in each and each not in ("bite", "bites") for each in behaviours):
            keys = set()  # "bite" beside "bite sandwich": only the coder knows
        if not keys and len(behaviours) == 1:
            return events
    if not keys or keys - known.keys():
        listed = ", ".join(map(repr, list(known.values())[:20]))
        raise InputError(f"{path} codes {listed}. Say which are bites with --behaviour.")
    return [each for each in events if keys & {key(each.behaviour), key(each.annotation)}]


def _one(path: Path, events: list[Coded], label: str, wanted: str) -> list[Coded]:
    known = {key(getattr(each, label)): getattr(each, label) for each in events}
    if not wanted and len(known) == 1:
        return events
    if not wanted or key(wanted) not in known:
        listed = ", ".join(map(repr, list(known.values())[:20]))
        raise InputError(f"{path} has the {label}s {listed}. Choose one with --{label}.")
    return [each for each in events if key(getattr(each, label)) == key(wanted)]


def _read_export(path: Path) -> list[Coded]:
    """A row is a point, an interval, or the start or stop of one."""
    events: list[Coded] = []
    started: dict[tuple[str, ...], list[Coded]] = {}
    for row in read_table(path, COLUMNS, [("start_s", "time_s")]):
        column = "start_s" if "start_s" in row.cells else "time_s"
        if (time_s := row.seconds(column)) is None:
            raise row.error(column, "it is empty. Give the event's time, or remove the row.")
        labels = tuple(map(row.text, ("behaviour", "annotation", "subject", "observation")))
        status = key(row.text("status") or row.text("behavior type"))
        end_s, state = row.seconds("end_s"), tuple(map(key, labels))
        if status.endswith("stop"):
            if not started.get(state):
                raise row.error(column, "this stop has no start. Add it, or remove the row.")
            time_s, end_s = started[state].pop(0).span_s[0], time_s
        elif status.endswith("start") and end_s is None:
            span_s = time_s, time_s + (row.seconds("duration_sf") or 0.0)  # if it is never stopped
            started.setdefault(state, []).append(Coded(span_s, *labels))
            continue
        if end_s is not None and end_s < time_s:
            raise row.error(column, "the event ends before it starts. Correct one of its times.")
        events.append(Coded((time_s, time_s if end_s is None else end_s), *labels))
    return events + [each for unstopped in started.values() for each in unstopped]


def _read_eaf(path: Path) -> list[Coded]:
    from pympi import Eaf

    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is too large")
        eaf = Eaf(str(path), suppress_version_warning=True)
        return [
            Coded(
                (start_ms / 1000, end_ms / 1000),
                tier,
                value or "",
                eaf.get_parameters_for_tier(tier).get("PARTICIPANT") or "",
            )
            for tier in eaf.get_tier_names()
            for start_ms, end_ms, value, *_ in eaf.get_annotation_data_for_tier(tier)
            if start_ms is not None and end_ms is not None
        ]
    except Exception as error:  # pympi raises the base class
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. Save it again from ELAN.") from error
