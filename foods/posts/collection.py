"""Posts, from a table or a folder of photos. Users' names go no further than this file."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from ...files.errors import InputError
from ...files.grids import Limits, too_large
from ...files.row import GROUPED, MISSING, Row
from ...files.spreadsheet import stream_table
from ..learn.tagged import MOST_PHOTOS, TAG_COLUMNS
from .positions import NOWHERE, Position, read_pair, read_position
from .tags import HASHTAG, MENTION, PARTING, common_tags, split_tags, tag_of

LIMITS = Limits(rows=1_000_000, cells=10_000_000, lines=10_000_000, text_bytes=250_000_000)
MOST_TAGGINGS = 30 * LIMITS.rows  # Instagram's limit for a post
MOST_SPELLINGS = 3_000_000  # of tags; each takes 300 bytes
SAMPLE_ROWS = 1000  # show how the table parts its tags
COLUMNS = {
    **TAG_COLUMNS,
    "caption": ["text", "description"],
    "latitude": ["lat", "gps latitude", "location latitude", "location lat"],
    "longitude": ["lon", "lng", "long", "gps longitude", "location longitude", "location lng"],
    "position": ["gps", "gps position", "lat lon", "lat lng", "lat long"],
    "likes": ["like count", "likes count", "number of likes", "n likes"],
    "user": ["username", "author", "owner", "owner username", "account", "handle", "participant"],
}
PHOTO_SUFFIX = re.compile(r"\.(jpe?g|hei[cf]|png|webp|avif|gif|bmp|tiff?)", re.IGNORECASE)
SHORT_COUNT = re.compile(r"(\d{1,3}(?:[.,]\d\d?)?) ?([km])")  # as an app shows it: 1.2K


@dataclass(frozen=True)
class Posts:
    tags: list[str]
    tagged: csr_array  # 1 where a post, in rows, has a tag, in columns
    personal: np.ndarray  # for each tag: it is a user's name, or may be one
    users: int  # 0 if the table does not say who posted
    positions_deg: np.ndarray  # latitude and longitude; NaN if missing, infinite if unreadable
    likes: np.ndarray  # NaN if missing
    photos: dict[int, Path]  # by post
    web_photos: int = 0  # given by their address, and never fetched

    def __len__(self) -> int:
        return len(self.likes)


def read_posts(source: Path) -> Posts:
    posts = _in_folder(source) if source.is_dir() else _in_table(source)
    if len(set(posts.photos.values())) > MOST_PHOTOS:
        raise InputError(f"{source} has over {MOST_PHOTOS:,} photos. Give a sample of them.")
    if not posts.photos and not posts.tags:
        raise InputError(
            f"{source} has no photos and no tags. Give a folder of photos, or a table with tags "
            "or with captions that hold #hashtags."
        )
    return posts


def ones(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """A matrix with 1 at these places, however often each is given."""
    given = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)
    return csr_array(given, dtype=np.int32)


def _in_folder(root: Path) -> Posts:
    """A subfolder's name is no tag: in a study's diaries it is the participant."""
    found = (
        path
        for path in root.rglob("*")
        if PHOTO_SUFFIX.fullmatch(path.suffix)
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
    )
    photos = dict(enumerate(sorted(islice(found, MOST_PHOTOS + 1))))
    untagged, unknown = csr_array((len(photos), 0), dtype=np.int32), np.full(len(photos), np.nan)
    return Posts([], untagged, np.zeros(0, bool), 0, np.c_[unknown, unknown], unknown, photos)


def _in_table(table: Path) -> Posts:
    spellings: dict[str, int] = defaultdict(count().__next__)
    users: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    written, lengths, authors, numbers = array("i"), array("i"), array("i"), array("d")
    mentions, photos, web_photos = set(), {}, 0
    for post, (row, own) in enumerate(_tagged_rows(table)):
        written.extend(map(spellings.__getitem__, own))
        lengths.append(len(own))
        authors.append(users[row.text("user").casefold()])
        numbers.extend((*_position(row), _likes(row)))
        mentions.update(MENTION.findall(row.text("caption")))
        if "://" in (file := row.text("file")):
            web_photos += 1
        elif file and file.lower() not in MISSING:
            photos[post] = table.parent / file.replace("\\", "/")
        if len(written) > MOST_TAGGINGS or len(spellings) > MOST_SPELLINGS:
            raise too_large(table, f"{MOST_TAGGINGS:,} tags, or {MOST_SPELLINGS:,} different ones")

    tags, tagged = _merged(list(spellings), np.asarray(written), np.asarray(lengths))
    mentions.update(name for each in spellings if "@" in each for name in MENTION.findall(each))
    names = set(map(tag_of, chain(users, mentions)))
    # Anyone's handle may be a hashtag. It takes two writers, or a common word, to rule that out.
    common, shared = common_tags(), _writers(tagged, np.asarray(authors)) > 1
    public = shared | np.array([tag in common for tag in tags], bool)
    personal = ~public | np.array([tag in names for tag in tags], bool)
    figures = np.reshape(numbers, (-1, 3))
    return Posts(
        tags, tagged, personal, len(users) - 1, figures[:, :2], figures[:, 2], photos, web_photos
    )


def _tagged_rows(table: Path) -> Iterator[tuple[Row, list[str]]]:
    rows = stream_table(table, COLUMNS, [("hashtags", "tag", "caption", "file")], LIMITS)
    sample = list(islice(rows, SAMPLE_ROWS))
    if sample and len({"latitude", "longitude"} - set(sample[0].cells)) == 1:
        raise InputError(f"{table} has half a position. Head two columns latitude and longitude.")
    cells = [row.text("hashtags") for row in sample]
    listed = sum(bool(PARTING.search(cell)) for cell in cells)
    # In a table of lists, "ice cream" is one tag. A stray comma does not make it such a table.
    spaces_part = sum(" " in cell and not PARTING.search(cell) for cell in cells) >= 10 * listed
    for row in chain(sample, rows):
        own = HASHTAG.findall(row.text("caption"))
        hashtags, tag = row.text("hashtags"), row.text("tag")
        if hashtags.lower() not in MISSING:
            own += split_tags(hashtags, spaces_part and not PARTING.search(hashtags))
        if tag.lower() not in MISSING:
            own += split_tags(tag, spaces_part=False)
        if own or _is_post(row):
            yield row, own


def _is_post(row: Row) -> bool:
    """One with no tags still counts. A row of units or a remark does not."""
    figures = "".join(map(row.text, ("latitude", "position", "likes")))
    return bool(row.text("caption") or row.text("file") or re.search(r"\d", figures))


def _merged(
    spellings: list[str], written: np.ndarray, lengths: np.ndarray
) -> tuple[list[str], csr_array]:
    """The tags in order, and which post has which, however it was spelled."""
    spelled = [tag_of(each.partition("@")[0]) for each in spellings]
    column = {tag: at for at, tag in enumerate(sorted({"", *spelled}))}
    columns = np.array([column[tag] for tag in spelled], np.int32)[written]
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    return list(column)[1:], ones(rows, columns, (len(lengths), len(column)))[:, 1:]


def _writers(tagged: csr_array, authors: np.ndarray) -> np.ndarray:
    """How many users are known to write each tag. Author 0 is unknown."""
    posts = np.flatnonzero(authors)
    wrote = ones(authors[posts], posts, (authors.max(initial=0) + 1, len(authors)))
    return np.asarray(csr_array(wrote @ tagged).count_nonzero(axis=0))


def _position(row: Row) -> Position:
    position = read_position(row.text("latitude"), row.text("longitude"))
    return read_pair(row.text("position")) if position is NOWHERE else position


def _likes(row: Row) -> float:
    text = row.text("likes").lower()
    if text.isdecimal() and len(text) < 16:
        return float(text)
    if text in MISSING or text == "-1":  # how exports say that likes are hidden
        return math.nan
    if short := SHORT_COUNT.fullmatch(text):
        return round(float(short[1].replace(",", ".")) * {"k": 1e3, "m": 1e6}[short[2]])
    mark = grouped["mark"] if (grouped := GROUPED.fullmatch(text)) else ""
    if mark and mark != row.decimal_mark and (digits := text.replace(mark, "")).isdecimal():
        return float(digits)  # a count has no decimals
    likes = row.number("likes", minimum=0) or 0.0
    if not likes.is_integer():
        raise row.error("likes", f"{text} is not a count. Write it in digits alone.")
    return likes
