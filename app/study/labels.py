"""Participants, conditions and meals, as they are typed: not always the same way twice."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable

from ...files.errors import remark
from ...files.headings import label_key
from ...files.row import Row

ALIKE = 0.75  # by difflib's ratio, one slip in a word of four letters
MOST_COMPARED = 50  # a study has a few conditions


def read_labels(rows: list[Row], column: str) -> list[str]:
    """Each row's, in the first of its spellings that ends with no stray mark."""
    texts = [" ".join(row.text(column).split()) for row in rows]
    spellings: dict[str, str] = {}
    for text in sorted(texts, key=lambda each: not each[-1:].isalnum()):
        spellings.setdefault(label_key(text), text)
    labels = [spellings[label_key(text)] for text in texts]
    path = rows[0].path
    for text, label in dict(zip(texts, labels, strict=True)).items():
        if text.casefold() != label.casefold():
            remark(f"{path}: the {column} {text!r} is taken to be {label!r}.")
    for one, other in _alike(labels, column):
        remark(f"{path}: {one!r} and {other!r} count as two {column}s. If they are one, mend it.")
    return labels


def _alike(labels: list[str], column: str) -> Iterable[tuple[str, str]]:
    counts, unpadded = Counter(labels), {}
    for label in counts:
        first = unpadded.setdefault(re.sub(r"(?<![\d.])0+(?=\d)", "", label.casefold()), label)
        if first != label:
            yield first, label
    words = [label for label in counts if not re.search(r"\d", label)]
    if column == "condition" and len(words) <= MOST_COMPARED:
        for word in words:
            commoner = [each for each in words if counts[each] > counts[word]]
            yield from (
                (each, word) for each in difflib.get_close_matches(word, commoner, 1, ALIKE)
            )
