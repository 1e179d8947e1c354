"""The page of a collection of posts: a map, rankings and a matrix of correlations."""

from collections import defaultdict
from heapq import nlargest

import numpy as np
import shapely

from ...foods.posts.countries import Country, countries
from ...foods.posts.findings import FEWEST_POSTS, Findings, Pair
from ..palette import FOOD_COLOURS
from .page import figure, render, titled

RANKED, IN_MATRIX, LISTED = 15, 12, 15  # rows on the page; the tables beside it have them all
DETAIL_DEG = 0.15  # half a pixel of the map
SMALL_DEG2 = 3.0  # a country smaller than this is also drawn as a dot


def posts_page(findings: Findings) -> bytes:
    source = findings.regions[0].source
    bare = {"visible": False}
    plots = {
        "map": figure([], bare, bare | {"scaleanchor": "x"}, 520, showlegend=True),
        "ranking": figure([], titled("Share of posts (%)", rangemode="tozero"), {}, 400),
        "matrix": figure([], {"tickangle": -45}, {"showgrid": False}, 680),
    }
    plots["map"]["layout"]["margin"] |= {"l": 0, "r": 0, "b": 0}
    ranks = defaultdict(list)
    for each in findings.ranks:
        ranks[each[:3]].append(each)
    regions = [each for each in findings.regions if each.source == source]
    return render(
        "posts.html",
        title="What is eaten where, and with what",
        plots=plots,
        source=source,
        sources=list(dict.fromkeys(each.source for each in findings.regions)),
        counts=findings.counts,
        account=account(findings),
        regions=sorted(regions, key=lambda each: (each.level == "country", -each.posts)),
        ranks=ranks,
        together={"Two foods": _clearest(findings, 0), "A food and a tag": _clearest(findings, 1)},
        likes=[each for each in findings.likes if each.source == source][:LISTED],
        tags=findings.tags[:LISTED],
        drawn={
            "regions": _regions(findings, ranks),
            "countries": [_shape(each) for each in _largest_first()],
            "colours": [f"rgb{each}" for each in FOOD_COLOURS],
            "fewest": FEWEST_POSTS,
            "ranked": RANKED,
        },
    )


def account(findings: Findings) -> list[str]:
    """What the results rest on, and what was left out."""
    n, world = findings.counts, findings.regions[0]
    if world.source == "pictures":
        lines = [
            f"Going by the pictures: {n['photo_of_food']:,} of {n['posts']:,} posts show food, "
            f"and it has a name in {world.named:,}."
        ]
        dropped = {"not food": "not_food", "no photo": "missing", "unreadable": "unreadable"}
        lines += _counted("Left out", {why: n[f"photo_{key}"] for why, key in dropped.items()})
        lines.append("A share is too low for a food that is hard to name. A menu names more.")
    else:
        lines = [
            f"There are no photos, so this goes by the tags: they name a food in {world.named:,} "
            f"of {n['posts']:,} posts."
        ]
    if claimed := n["photo_with_food_tag"]:
        agreeing = n["photo_agrees_with_tag"]
        lines.append(f"A tagged food is seen in {agreeing:,} of {claimed:,} posts that tag one.")
    if n["photo_on_web"]:
        lines.append(f"Photos on the web are not fetched ({n['photo_on_web']:,}). Give files.")
    off_map = {"no position": "missing", "impossible position": "impossible", "at sea": "at_sea"}
    lines += _counted("Not on the map", {why: n[f"position_{k}"] for why, k in off_map.items()})
    withheld = {
        f"in under {FEWEST_POSTS} posts": n["tags_rare"],
        "maybe a name": n["tags_personal"],
    }
    lines += _counted("Tags not shown", withheld)
    if not n["users"] and n["tags_personal"]:
        lines.append("Add a column of users, and the tags that several of them write are shown.")
    return lines


def _counted(heading: str, counts: dict[str, int]) -> list[str]:
    listed = ", ".join(f"{why} ({count:,})" for why, count in counts.items() if count)
    return [f"{heading}: {listed}."] if listed else []


def _clearest(findings: Findings, tags: int) -> list[Pair]:
    """The world's pairs with this many tags in them that most surely go together."""
    foods = {each.tag: each.food for each in findings.tags}
    together = [
        each
        for each in findings.pairs
        if each[:2] == findings.regions[0][:2]
        and (each.first in foods) + (each.second in foods) == tags
        and foods.get(each.second) != each.first
        and (each.low or 0) > 0
    ]
    return nlargest(LISTED // 2, together, key=lambda each: each.low or 0)


def _regions(findings: Findings, ranks: dict) -> list[dict]:
    """Each region's ranking, and the pairs among its commonest foods and tags."""
    pairs, found = defaultdict(list), []
    for each in findings.pairs:
        pairs[each[:3]].append(each)
    for region in findings.regions:
        own = pairs[region[:3]]
        counts = {e.first: e.first_posts for e in own} | {e.second: e.second_posts for e in own}
        commonest = sorted(counts, key=lambda name: -counts[name])
        names = [name for name in commonest if not name.startswith("#")][:IN_MATRIX]
        names += [name for name in commonest if name.startswith("#")][:IN_MATRIX]
        at = {name: index for index, name in enumerate(names)}
        cells = [
            [at[each.first], at[each.second], each.both_posts, *_short(each[-3:])]
            for each in own
            if each.first in at and each.second in at and each.r is not None
        ]
        foods = [[each.food, each.posts, *_short(each[-3:])] for each in ranks[region[:3]]]
        found.append(region._asdict() | {"foods": foods, "names": names, "cells": cells})
    return found


def _short(estimate: tuple[float, ...]) -> list[float]:
    return [round(each, 3) for each in estimate]


def _largest_first() -> list[Country]:
    """So that Lesotho is drawn over South Africa."""
    return sorted(countries(), key=lambda country: -country.outline.area)


def _shape(country: Country) -> dict:
    """A plain polygon: Plotly's own maps fetch their outlines from the web."""
    x, y = [], []
    parts = shapely.simplify(
        shapely.get_parts(country.outline), DETAIL_DEG, preserve_topology=False
    )
    for part in shapely.get_parts(parts[~shapely.is_empty(parts)]):
        across, up = _equal_earth(*np.transpose(part.exterior.coords))
        x, y = [*x, *across, None], [*y, *up, None]
    dot = _equal_earth(*np.transpose([country.centre_deg]))
    small = country.outline.area < SMALL_DEG2
    return {"name": country.name, "x": x, "y": y, "dot": dot if small else None}


def _equal_earth(east_deg: np.ndarray, north_deg: np.ndarray) -> list[list[int]]:
    """Šavrič, Patterson and Jenny's projection, in thousandths of the Earth's radius."""
    height = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
    angle = np.arcsin(np.sqrt(3) / 2 * np.sin(np.radians(north_deg)))
    x = 2 / np.sqrt(3) * np.radians(east_deg) * np.cos(angle) / height.deriv()(angle)
    return np.rint(1000 * np.array([x, height(angle)])).astype(int).tolist()
