"""The events that a person coded in BORIS, ELAN or The Observer, or listed in a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..files.errors import InputError
from ..files.grids import MAX_BYTES
from ..files.headings import Columns, key
from ..files.row import Row
from ..files.spreadsheet import read_table
from ..files.unread import name_unread
from . import clock, elan
from .agreement import Span

MOST_BITES = 5000  # a long meal has 300
LABELS = {
    "behaviour": ["behavior", "tier"],
    "annotation": [],
    "subject": [],
    "observation": ["observation id"],
    "log": ["event log", "coder", "observer", "annotator"],
}
COLUMNS = {
    **clock.COLUMNS,
    **LABELS,
    "code": [],  # BORIS's name for the behaviour, in a sheet to import
    "duration_sf": [],
    "status": ["event type"],
    "behavior type": [],  # BORIS 8's name for the status
}
BITE = {"bite", "bites"}
KINDS = {
    "chew": {"chew", "chews", "chewing"},
    "swallow": {"swallow", "swallows", "swallowing"},
    "sip": {"sip", "sips", "sipping"},
}
NO_BITE = set().union(*KINDS.values())
FOOD = re.compile(r"modifiers?1?|food|foodname|name")  # the headings that say what a bite is of


@dataclass(frozen=True)
class Coded:
    start_s: float
    end_s: float | None
    behaviour: str  # in ELAN, the tier
    annotation: str = ""
    subject: str = ""
    observation: str = ""
    log: str = ""  # whose coding it is
    row: Row | None = None

    @property
    def span_s(self) -> Span:
        return self.start_s, self.start_s if self.end_s is None else self.end_s

    @property
    def kind(self) -> str:
        """One of KINDS, or empty."""
        said = {key(self.behaviour), key(self.annotation)}
        return next((kind for kind, spellings in KINDS.items() if said & spellings), "")

    @property
    def food(self) -> str:
        """What the coder said beyond "bite"."""
        row = self.row
        cells = [row.text(each) for each in row.cells if FOOD.fullmatch(key(each))] if row else []
        said = [*cells, self.annotation, self.behaviour]
        return next((each for each in said if key(each) not in ("", "none", *BITE)), "")


@dataclass(frozen=True)
class Choice:
    """Which of a file's events are this meal's bites. Empty, where the file leaves no doubt."""

    behaviours: tuple[str, ...] = ()
    subject: str = ""
    observation: str = ""
    log: str = ""


def read_coded_bites(path: Path, choice: Choice) -> list[Span]:
    bites = choose_bites(path, read_events(path, COLUMNS), choice)
    if bites[0].row:
        clock.check_unit(bites[0].row, [each.start_s for each in bites])
        if not bites[0].behaviour:  # a coding program's other columns are its own affair
            name_unread([each.row for each in bites if each.row], COLUMNS)
    return [each.span_s for each in bites]


def read_events(path: Path, columns: Columns) -> list[Coded]:
    """Every event of the file. `columns` are COLUMNS, and any more that its rows should have."""
    if path.suffix.lower() == ".eaf":
        return _read_eaf(path)
    rows = read_table(path, columns, [clock.TIMES], others=True, header_for=elan.header_for)
    rows = [row for row in rows if any(map(row.text, columns))]
    return _events(rows, _behaviour_column(rows, columns))


def choose_bites(path: Path, events: list[Coded], choice: Choice) -> list[Coded]:
    """One meal's bites by one coder, in order."""
    if not events:
        raise InputError(f"{path} holds no bites. Give a row for each.")
    events = _one(path, events, "observation", choice.observation)
    events = _one(path, _bites(path, events, choice.behaviours), "subject", choice.subject)
    events = _one(path, events, "log", choice.log)
    if len(events) > MOST_BITES:
        raise InputError(f"{path} has {len(events)} bites. Give one meal, of {MOST_BITES} at most.")
    return sorted(events, key=lambda each: each.span_s)


def choose_events(
    path: Path, every: list[Coded], choice: Choice
) -> tuple[list[Coded], list[Coded]]:
    """One meal's bites, if they were coded, and the same person's events of the other KINDS."""
    others = [each for each in every if each.kind]
    has_bites = any("bite" in key(each.behaviour + each.annotation) for each in every)
    bites = (
        choose_bites(path, every, choice) if has_bites or choice.behaviours or not others else []
    )
    for label in ("observation", "subject", "log"):
        wanted = getattr(bites[0] if bites else choice, label)
        named = [each for each in others if getattr(each, label)]
        if bites and wanted:
            named = [each for each in named if key(getattr(each, label)) == key(wanted)]
        elif named:
            named = _one(path, named, label, getattr(choice, label))
        others = named + [each for each in others if not getattr(each, label)]
    others = [each for each in others if not bites or each.kind != bites[0].kind]
    return bites, sorted(others, key=lambda each: each.span_s)


def _bites(path: Path, events: list[Coded], wanted: Sequence[str]) -> list[Coded]:
    behaviours = {key(each): each for each in dict.fromkeys(e.behaviour for e in events)}
    annotations = {key(each): each for each in dict.fromkeys(e.annotation for e in events) if each}
    known = behaviours | annotations
    keys = {key(each) for each in wanted}
    if not keys:
        keys = BITE & behaviours.keys() or BITE & annotations.keys()
        if any("bite" in each and each not in BITE for each in behaviours):
            keys = set()  # "bite" beside "bite sandwich": only the coder knows
        if not keys and len(behaviours) == 1 and NO_BITE.isdisjoint(known):
            return events
    if not keys or keys - known.keys():
        listed = ", ".join(map(repr, list(known.values())[:20]))
        raise InputError(
            f"{path} codes {listed}. Say which are bites with --behaviour, or export them alone."
        )
    return [each for each in events if keys & {key(each.behaviour), key(each.annotation)}]


def _one(path: Path, events: list[Coded], label: str, wanted: str) -> list[Coded]:
    known = {key(each): each for each in dict.fromkeys(getattr(e, label) for e in events)}
    if not wanted and len(known) == 1:
        return events
    if not wanted or key(wanted) not in known:
        listed = ", ".join(map(repr, list(known.values())[:20]))
        raise InputError(
            f"{path} has the {label}s {listed}. Choose one with --{label}, or export it alone."
        )
    return [each for each in events if key(getattr(each, label)) == key(wanted)]


def _behaviour_column(rows: list[Row], columns: Columns) -> str:
    """Whatever its heading, a full column that says "bite" says what each event is."""
    if not rows or "behaviour" in rows[0].cells:
        return "behaviour"
    for column in rows[0].cells:
        said = {key(text) for text in {row.text(column) for row in rows}}
        if (said & BITE or said & NO_BITE) and "" not in said:
            return column
    return "code" if "code" in columns else "behaviour"


def _events(rows: list[Row], behaviour: str) -> list[Coded]:
    """A row is a point, an interval, or the start or stop of one."""
    events: list[Coded] = []
    started: dict[tuple[str, ...], list[Coded]] = {}
    columns = behaviour, *list(LABELS)[1:]
    for row in rows:
        column, labels = clock.time_column(row), tuple(map(row.text, columns))
        event = Coded(clock.start_s(row), row.seconds("end_s"), *labels, row=row)
        status = key(row.text("status") or row.text("behavior type"))
        if status.endswith("stop"):
            if not (waiting := started.get(tuple(map(key, labels)))):
                raise row.error(column, "this stop has no start. Add it, or remove the row.")
            event = replace(waiting.pop(0), end_s=event.start_s)
        elif status.endswith("start") and event.end_s is None:
            end_s = event.start_s + (row.seconds("duration_sf") or 0.0)  # if it is never stopped
            started.setdefault(tuple(map(key, labels)), []).append(replace(event, end_s=end_s))
            continue
        if event.span_s[1] < event.start_s:
            raise row.error(column, "the event ends before it starts. Correct one of its times.")
        events.append(event)
    return events + [each for unstopped in started.values() for each in unstopped]


def _read_eaf(path: Path) -> list[Coded]:
    from pympi import Eaf

    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is too large")
        eaf = Eaf(str(path), suppress_version_warning=True)
        return [
            Coded(
                start_ms / 1000,
                end_ms / 1000,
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
