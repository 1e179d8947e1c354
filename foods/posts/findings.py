"""Rankings, pairs, likes and tags: the rows of the tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from .collection import Posts, ones
from .countries import AT_SEA, IMPOSSIBLE, MISSING, countries, locate
from .estimates import Estimates, correlations, median, shares

if TYPE_CHECKING:
    from .pictures import Picture

FEWEST_POSTS = 5  # a rarer tag says nothing, and may point to a person
MOST_PAIRED = {"world": 200, "continent": 50, "country": 20}  # foods, and as many tags
MOST_COMPARED = 1000  # photos on each side of a tag's visualness; more add only time
Number = float | None


class Region(NamedTuple):
    source: str  # of the foods: "pictures" or "tags"
    level: str
    region: str
    code: str
    continent: str
    posts: int
    named: int  # posts with a food's name


class Rank(NamedTuple):
    source: str
    level: str
    region: str
    rank: int
    food: str
    posts: int
    of_posts: int
    share: float
    low: float
    high: float


class Pair(NamedTuple):
    source: str
    level: str
    region: str
    first: str  # a food, or a tag with its #
    second: str
    first_posts: int
    second_posts: int
    both_posts: int
    of_posts: int
    r: Number
    low: Number
    high: Number


class Likes(NamedTuple):
    source: str
    food: str
    posts: int
    mean: float
    median: float
    low: Number
    high: Number


class Tag(NamedTuple):
    tag: str
    food: str
    posts: int
    photos: int
    food_share: Number
    food_share_low: Number
    food_share_high: Number
    agreement: Number
    agreement_low: Number
    agreement_high: Number
    visualness: Number


@dataclass(frozen=True)
class Findings:
    """They hold no position, no file's name and no user's."""

    regions: list[Region]
    ranks: list[Rank]
    pairs: list[Pair]
    likes: list[Likes]
    tags: list[Tag]
    counts: dict[str, int]  # what became of the posts, by name


@dataclass(frozen=True)
class Shown:
    """The tags that may be shown."""

    names: list[str]  # with their #
    foods: list[str]  # that each names, or ""


@dataclass(frozen=True)
class Evidence:
    """Which post has which food, by one source."""

    source: str
    counted: np.ndarray  # for each post, whether this source speaks of it
    foods: list[str]
    has: csr_array  # posts by foods


def find(posts: Posts, tag_foods: list[str], pictures: dict[int, "Picture"]) -> Findings:
    """`tag_foods` gives the food that each tag names, or ""."""
    names_food, common = np.array(tag_foods, object) != "", posts.tagged.sum(0) >= FEWEST_POSTS
    shown = np.flatnonzero(names_food | (common & ~posts.personal))
    tags = Shown([f"#{posts.tags[at]}" for at in shown], [tag_foods[at] for at in shown])
    tagged = posts.tagged[:, shown]
    foods = sorted(
        {*tag_foods, *(food for each in pictures.values() for food in each.foods)} - {""}
    )
    by_pictures = _by_pictures(pictures, foods, len(posts))
    by_tags = Evidence("tags", np.ones(len(posts), bool), foods, _by_tags(tagged, tags, foods))
    places = locate(_positions_deg(posts, pictures))

    regions, ranks, pairs, likes = [], [], [], []
    for evidence in [by_pictures] * bool(pictures) + [by_tags] * bool(posts.tags):
        likes += _likes(evidence, posts.likes)
        for region, rows in _regions(evidence, places):
            regions.append(region)
            has = evidence.has[rows]
            ranks += _ranks(region, foods, has.sum(0))
            pairs += _pairs(region, foods, has, tags, tagged[rows])

    claimed = np.intersect1d(list(pictures), np.flatnonzero(by_tags.has.sum(1))).astype(int)
    counts = {
        "posts": len(posts),
        "users": posts.users,
        "position_missing": np.sum(places == MISSING),
        "position_impossible": np.sum(places == IMPOSSIBLE),
        "position_at_sea": np.sum(places == AT_SEA),
        "photo_missing": len(posts) - len(posts.photos) - posts.web_photos,
        "photo_on_web": posts.web_photos,
        "photo_unreadable": len(posts.photos) - len(pictures),
        "photo_not_food": len(pictures) - by_pictures.counted.sum(),
        "photo_of_food": by_pictures.counted.sum(),
        "photo_with_food_tag": len(claimed),
        "photo_agrees_with_tag": np.count_nonzero((by_tags.has * by_pictures.has).sum(1)),
        "tags_rare": np.sum(~names_food & ~common),
        "tags_personal": np.sum(~names_food & common & posts.personal),
    }
    tag_rows = _tags(tags, tagged, by_pictures, pictures)
    return Findings(regions, ranks, pairs, likes, tag_rows, {k: int(n) for k, n in counts.items()})


def _by_pictures(pictures: dict[int, "Picture"], foods: list[str], posts: int) -> Evidence:
    column, is_food = {food: at for at, food in enumerate(foods)}, np.zeros(posts, bool)
    is_food[[post for post, each in pictures.items() if each.is_food]] = True
    places = [(post, column[food]) for post, each in pictures.items() for food in each.foods]
    rows, columns = np.array(places, int).reshape(-1, 2).T
    return Evidence("pictures", is_food, foods, ones(rows, columns, (posts, len(foods))))


def _by_tags(tagged: csr_array, tags: Shown, foods: list[str]) -> csr_array:
    return csr_array(tagged @ _naming(tags, foods) > 0, dtype=np.int32)


def _naming(tags: Shown, foods: list[str]) -> csr_array:
    """Tags by foods."""
    places = [(at, foods.index(food)) for at, food in enumerate(tags.foods) if food]
    rows, columns = np.array(places, int).reshape(-1, 2).T
    return ones(rows, columns, (len(tags.names), len(foods)))


def _positions_deg(posts: Posts, pictures: dict[int, "Picture"]) -> np.ndarray:
    positions_deg = posts.positions_deg.copy()
    for post, picture in pictures.items():
        if np.isnan(positions_deg[post]).any():
            positions_deg[post] = picture.position_deg
    return positions_deg


def _regions(evidence: Evidence, places: np.ndarray) -> Iterator[tuple[Region, np.ndarray]]:
    """The world, then each continent and country that has posts, with the rows of those."""
    rows, named = np.flatnonzero(evidence.counted), evidence.has.sum(1) > 0
    places, members = places[rows], {}
    for at, country in enumerate(countries()):
        members.setdefault(("continent", country.continent, "", ""), []).append(at)
        members["country", country.name, country.code, country.continent] = [at]
    yield Region(evidence.source, "world", "World", "", "", len(rows), int(named.sum())), rows
    for label, own in sorted(members.items()):
        if len(there := rows[np.isin(places, own)]):
            counts = len(there), int(named[there].sum())
            yield Region._make((evidence.source, *label, *counts)), there


def _ranks(region: Region, foods: list[str], counts: np.ndarray) -> Iterator[Rank]:
    order = _commonest(counts, 1)
    for at, share in zip(order, _rounded(shares(counts[order], region.posts)), strict=True):
        rank = 1 + int(np.sum(counts > counts[at]))
        yield Rank(*region[:3], rank, foods[at], int(counts[at]), region.posts, *share)


def _pairs(
    region: Region, foods: list[str], has: csr_array, tags: Shown, tagged: csr_array
) -> Iterator[Pair]:
    own_foods, own_tags = (
        _commonest(each.sum(0), FEWEST_POSTS)[: MOST_PAIRED[region.level]] for each in (has, tagged)
    )
    names = [foods[at] for at in own_foods] + [tags.names[at] for at in own_tags]
    named = [""] * len(own_foods) + [tags.foods[at] for at in own_tags]
    columns = csr_array(hstack([has[:, own_foods], tagged[:, own_tags]]))
    both = (columns.T @ columns).toarray()
    a, b = np.triu_indices(len(names), 1)
    counts = both[a, a], both[b, b], both[a, b]
    estimates = _rounded(correlations(both[a, b], both[a, a], both[b, b], max(region.posts, 1)))
    for i, j, own, r in zip(a, b, np.transpose(counts).tolist(), estimates, strict=True):
        if region.source == "pictures" or named[j] != names[i]:  # else true by definition
            yield Pair._make((*region[:3], names[i], names[j], *own, region.posts, *r))


def _likes(evidence: Evidence, likes: np.ndarray) -> list[Likes]:
    found = []
    for food, rows in zip(evidence.foods, _rows_by_column(evidence.has), strict=True):
        if len(own := likes[rows][~np.isnan(likes[rows])]):
            mean = round(float(own.mean()), 2)
            found.append(Likes(evidence.source, food, len(own), mean, *median(own)))
    return sorted(found, key=lambda each: -each.posts)


def _tags(
    tags: Shown, tagged: csr_array, seen: Evidence, pictures: dict[int, "Picture"]
) -> list[Tag]:
    posts, photos = tagged.sum(0), tagged[list(pictures)].sum(0)
    food_shares = _rounded(shares(tagged[np.flatnonzero(seen.counted)].sum(0), photos))
    naming = _naming(tags, seen.foods)
    agreeing = ((tagged.T @ seen.has) * naming).sum(1)
    agreements = _rounded(shares(agreeing, photos * naming.sum(1)))
    visual = _visualness(tagged, pictures)
    counts = zip(tags.names, tags.foods, posts.tolist(), photos.tolist(), strict=True)
    found = [
        Tag._make((*own, *food_shares[at], *agreements[at], visual.get(at)))
        for at, own in enumerate(counts)
    ]
    return sorted(found, key=lambda each: -each.posts)


def _visualness(tagged: csr_array, pictures: dict[int, "Picture"]) -> dict[int, float]:
    """By tag. A photo counts once, with its first post: a copy would be its own best match."""
    firsts = {p.feature.tobytes(): post for post, p in reversed(pictures.items()) if p.is_food}
    if not firsts:
        return {}
    from ..learn.learning import visualness

    posts = np.random.default_rng(0).permutation(sorted(firsts.values()))
    features, found = np.array([pictures[post].feature for post in posts]), {}
    for at, own in enumerate(_rows_by_column(tagged[posts])):
        if len(own):
            others = np.delete(np.arange(len(posts)), own)[:MOST_COMPARED]
            if (value := visualness(features[own[:MOST_COMPARED]], features[others])) is not None:
                found[at] = round(value, 3)
    return found


def _rows_by_column(matrix: csr_array) -> list[np.ndarray]:
    columns = matrix.tocsc()
    return np.split(columns.indices, columns.indptr[1:])[:-1]


def _commonest(counts: np.ndarray, least: int) -> np.ndarray:
    enough = np.flatnonzero(counts >= least)
    return enough[np.argsort(-counts[enough], kind="stable")]


def _rounded(estimates: Estimates) -> list[list]:
    """A value and its two ends in each row, with None for NaN."""
    table = np.round(np.transpose(estimates), 10) + 0.0
    return np.where(np.isnan(table), None, table).tolist()  # pyright: ignore
