"""A column that is not read is refused or named. None is dropped in silence."""

import re
from collections.abc import Collection, Mapping, Sequence

from .errors import InputError, remark
from .headings import words
from .row import MISSING, Row

REMARK = re.compile(r"(note|comment|remark)s?\b")  # so headed, a column is for people alone


def unread(rows: Sequence[Row], read: Collection[str]) -> list[str]:
    """The headings of the other columns that hold something."""
    return [
        heading
        for heading in (rows[0].cells if rows else ())
        if heading not in read
        and not REMARK.match(" ".join(words(heading)))
        and any(row.text(heading).lower() not in MISSING for row in rows)
    ]


def refuse_suspects(
    rows: Sequence[Row], read: Collection[str], suspects: Mapping[str, str]
) -> None:
    """`suspects` has patterns of headings that could change a result, each with its remedy."""
    for heading in unread(rows, read):
        for pattern, remedy in suspects.items():
            if re.search(pattern, " ".join(words(heading))):
                raise InputError(
                    f"{rows[0].path}: column {heading!r} is not understood, and could change the "
                    f"result. {remedy}, or put 'note' in front of its heading."
                )


def name_unread(rows: Sequence[Row], read: Collection[str], fate: str = "not used") -> None:
    if headings := unread(rows, read):
        remark(f"{rows[0].path}: these columns are {fate}: {', '.join(map(repr, headings))}.")
