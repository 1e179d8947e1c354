"""Tagged photos, from a folder for each tag or a table of hashtags, and a person's verdicts."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from ...files.errors import InputError
from ...files.headings import key
from ...files.row import Row
from ...files.spreadsheet import read_table
from ..learned import FILE
from ..menu import name_key

MOST_PHOTOS = 20_000  # two hours of the model on one core
MOST_TAGGINGS = 30 * MOST_PHOTOS  # Instagram's limit for a post
FILE_HEADINGS = ["photo", "image", "picture", "path", "filename", "image path", "photo file"]
TAG_COLUMNS = {
    "file": FILE_HEADINGS,
    "hashtags": ["hashtag", "tags"],  # a space parts two tags, unless something else does
    "tag": ["label", "labels"],  # a space is part of the tag
    "caption": ["text"],  # only words after # count
}
VERDICTS = dict.fromkeys(["1", "1.0", "yes", "y", "true", "keep"], True)
VERDICTS |= dict.fromkeys(["0", "0.0", "no", "n", "false", "drop"], False)


@dataclass(frozen=True)
class Tagged:
    """One photo under one tag."""

    tag: str
    file: str  # as the user knows it
    path: Path
    verdict: bool | None = None  # a person kept or dropped it


@dataclass(frozen=True)
class Outcome:
    """What became of one photo under one tag."""

    tagged: Tagged
    score: float  # from 0 to 1; 0 where it was dropped before it could be scored
    reason: str  # why it was dropped; empty if it was kept
    distinct: bool = False  # it is readable, and no copy
    of_food: bool = False

    @property
    def kept(self) -> bool:
        return not self.reason


def read_tagged(source: Path) -> list[Tagged]:
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a folder of folders, or a table.")
    tagged = list(
        islice(_in_folders(source) if source.is_dir() else _in_table(source), MOST_TAGGINGS + 1)
    )
    if len(tagged) > MOST_TAGGINGS or len({each.path for each in tagged}) > MOST_PHOTOS:
        raise InputError(f"{source} has too many photos or tags. Give up to {MOST_PHOTOS} photos.")
    if not tagged:
        raise InputError(
            f"{source} has no tagged photos. Put each tag's photos in a folder of its own inside "
            "it, or give a table with the columns file and hashtags."
        )
    return list(dict.fromkeys(tagged))


def with_verdicts(tagged: list[Tagged], review: Path) -> list[Tagged]:
    """Apply the table that the contact sheet saves, or an edited ranking.csv."""
    columns = {"tag": [], "file": FILE_HEADINGS, "kept": ["keep"]}
    known = {(name_key(each.tag), each.file) for each in tagged}
    verdicts = {}
    for row in read_table(review, columns, required=columns):
        if word := row.text("kept").lower():
            if word not in VERDICTS:
                raise row.error("kept", f"{word!r} is unclear. Write 1 to keep or 0 to drop.")
            photo = name_key(row.text("tag")), row.text("file").replace("\\", "/")
            if photo not in known:
                raise row.error("file", f"{photo[1]} is not a photo of this tag. Remove the row.")
            verdicts[photo] = VERDICTS[word]
    return [
        replace(each, verdict=verdicts.get((name_key(each.tag), each.file), each.verdict))
        for each in tagged
    ]


def with_confirmed(tagged: list[Tagged], photos: list[tuple[str, Path]]) -> list[Tagged]:
    """Add photos that a person has named, each to the tag of that name if there is one."""
    spellings = {name_key(each.tag): each.tag for each in tagged}
    return tagged + [
        Tagged(spellings.setdefault(name_key(name), name), path.as_posix(), path, verdict=True)
        for name, path in dict.fromkeys(photos)
    ]


def _in_folders(root: Path) -> Iterable[Tagged]:
    count = 0
    for folder in sorted(root.glob("[!.]*/")):
        if (folder / FILE).exists() or folder.name == "__MACOSX":  # a model, or a zip's litter
            continue
        for path in sorted(islice(folder.rglob("*"), 2 * MOST_PHOTOS)):
            parts = path.relative_to(root).parts
            if path.is_file() and not any(part.startswith(".") for part in parts):
                yield Tagged(_printable(folder.name), _printable("/".join(parts)), path)
                if (count := count + 1) > MOST_PHOTOS:
                    return


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _in_table(table: Path) -> Iterable[Tagged]:
    rows = read_table(table, TAG_COLUMNS, required=["file", ("hashtags", "tag", "caption")])
    parted = any(re.search("[,;|]", row.text("hashtags")) for row in rows)
    spellings: dict[str, str] = {}
    for row in rows:
        file, tags = row.text("file").replace("\\", "/"), _tags(row, parted)
        if tags and not file:
            raise row.error("file", "it is empty. Name the photo, or remove the row.")
        for tag in tags:
            yield Tagged(spellings.setdefault(name_key(tag), tag), file, table.parent / file)


def _tags(row: Row, parted: bool) -> list[str]:
    tags = re.findall(r"#([^\s#,;|.!?]+)", row.text("caption"))
    tags += re.split("[#,;|]", row.text("tag"))
    tags += re.split("[#,;|]" if parted else r"[#\s]", row.text("hashtags"))
    return [" ".join(tag.lower().split()).strip("[]'\".!?") for tag in tags if key(tag)]
