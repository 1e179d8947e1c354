"""A meal without what says whose it was, or in which condition."""

import re
from collections.abc import Iterable
from dataclasses import replace

from msgspec.structs import replace as revise

from ...analysis.edits import Corrections, Edit, Tick
from ...analysis.summary import Summary
from ...analysis.tables import Record

# From the start of a path, or a file's name, to its suffix or the next stop. Paths may hold spaces.
PATH = re.compile(
    r"(?<!\S)[^\s/\\]*[/\\](?!m[Ll]\b|min\b).*?(?=[:,.](?:\s|$)|$)|\S+\.[a-z]\w{1,4}\b"
)
HIDDEN = {
    "participant": "",
    "meal": "",
    "condition": "",
    "source": "",
    "started": "",
    "excluded": "",
}


def veil(sentence: str) -> str:
    """Files are often named after the participant and the condition."""
    return PATH.sub("a file", sentence)


def blinded(summary: Summary) -> Summary:
    figures: Record = summary.figures | HIDDEN | {"diners": [], "served": []}
    figures |= {
        name: list(map(veil, figures.get(name, []))) for name in ("review", "notes", "ticked")
    }
    figures["review_log"] = [
        each | {"what": veil(each["what"])} if each["edit"] == "tick" else each
        for each in figures.get("review_log", [])
    ]
    return replace(summary, figures=figures)


def veiled_edits(edits: list[Record]) -> list[Record]:
    return [each | {"text": veil(each["text"])} if "text" in each else each for each in edits]


def unveiled(corrections: Corrections, sentences: Iterable[str]) -> Corrections:
    """With each tick's text as it is outside the blind review."""
    true = {veil(each): each for each in sentences}

    def restored(edits: list[Edit]) -> list[Edit]:
        return [
            revise(e, text=true.get(e.text, e.text)) if isinstance(e, Tick) else e for e in edits
        ]

    return revise(
        corrections,
        edits=restored(corrections.edits),
        based_on=restored(corrections.based_on),
        saved_before=list(map(restored, corrections.saved_before)),
    )
