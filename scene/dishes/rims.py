"""Rims: level edges with a drop outside, that run round what the model takes for a dish."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..scales import CLEAR_M, FEW, HARDLY, MOST, SOME, SPECK_CELLS, mostly
from ..segment.verdict import LIKELY, POSSIBLE
from .outline import FACING, TINY, Outline, fit_outline, guess_oblong
from .plan import PLAN_CELL_M, on_plan, plan_centres_m

SMALLEST_M, LARGEST_M = 0.035, 0.22  # half widths
LEVEL_M = 2 * CLEAR_M  # how far a rim's edge may stray from level
SECTORS = 48
ROUNDNESS = 0.15  # of its radius: how far an edge may be from a circle and still vote for it
PAIRS, GUESSES, VOTERS, MISSES = 12_000, 150, 400, 4
TOLERANCES_M = np.geomspace(SMALLEST_M, CLEAR_M, 8).tolist()


@dataclass(frozen=True)
class Rim:
    outline: Outline  # in the table's frame
    height_m: float
    traced: float = 0.0  # the share of the outline along which an edge was found


def find_rims(height_m: np.ndarray, dish: np.ndarray, food: np.ndarray) -> list[Rim]:
    """From layers of the plan: heights, and the chances of dish and food. The largest first."""
    edges = _edges(height_m)
    edges = edges[on_plan(dish, edges[:, :2]) > POSSIBLE]  # too thin for the model to be sure of
    rng, rims, misses = np.random.default_rng(0), [], 0
    untried = np.ones(len(edges), bool)
    while misses < MISSES and (guess := _vote(edges[untried], rng)):
        circle, level_m = guess
        offset = edges[:, :2] - (circle.x_m, circle.y_m)
        distance = np.hypot(*offset.T) / circle.radius_m
        facing = (offset * edges[:, 3:]).sum(1) > distance * circle.radius_m / 2
        near = facing & (distance < 2) & (np.abs(edges[:, 2] - level_m) < LEVEL_M)
        outline = _trace(circle, edges[near])
        # A scoop, or food on the rim, is higher than the rest and traces the outline as well.
        own = fit_outline(outline, edges[:, :2], edges[:, 3:], TOLERANCES_M[-1:])[1] > 0
        if own.any() and _is_a_dish(rim := _rim(outline, edges[own]), dish + food, rims):
            rims.append(rim)
            edges, untried = edges[~own], untried[~own]
        else:
            misses += 1
            untried &= ~(near & (np.abs(distance - 1) < ROUNDNESS))
    return sorted(rims, key=lambda rim: -rim.outline.radius_m)


def _edges(height_m: np.ndarray) -> np.ndarray:
    """Rows of x, y, the height of the top, and the direction of the drop."""
    smooth = cv2.GaussianBlur(np.nan_to_num(height_m), (3, 3), 0)  # what a rim hides is table
    dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, *order) * 1e4 for order in ((1, 0), (0, 1)))
    step = 3 * CLEAR_M * 1e4  # the filters' gain on a step
    ridge = cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), step, step, L2gradient=True) > 0
    outward = -np.column_stack([dx[ridge], dy[ridge]])
    outward /= np.hypot(*outward.T)[:, None]
    points = np.dstack(plan_centres_m())[ridge] - PLAN_CELL_M * outward
    top = np.fmax(*(on_plan(height_m, points - cells * PLAN_CELL_M * outward) for cells in (0, 1)))
    return np.column_stack([points, top, outward])[top > CLEAR_M]


def _vote(edges: np.ndarray, rng: np.random.Generator) -> tuple[Outline, float] | None:
    """The circle, through a pair of edges, that the edges cover best, and its height."""
    if len(edges) < SECTORS * SOME:
        return None
    edges = edges.astype(np.float32)
    a, b = edges[rng.integers(len(edges), size=(2, PAIRS))]
    chord, turn = a[:, :2] - b[:, :2], a[:, 3:] - b[:, 3:]
    turn2 = turn[:, 0] ** 2 + turn[:, 1] ** 2 + TINY
    radius = (chord[:, 0] * turn[:, 0] + chord[:, 1] * turn[:, 1]) / turn2
    fits = (turn2 > 1) & (radius > SMALLEST_M) & (radius < LARGEST_M)
    fits &= np.hypot(*(chord - radius[:, None] * turn).T) < 2 * ROUNDNESS * radius
    pick = np.flatnonzero(fits & (np.abs(a[:, 2] - b[:, 2]) < LEVEL_M))[:GUESSES]
    if not len(pick):
        return None
    middle, radius = (a[pick] + b[pick]) / 2, radius[pick, None]
    centre = middle[:, :2] - radius * middle[:, 3:]
    voters = edges[rng.permutation(len(edges))[:VOTERS]]
    x, y = voters[:, 0] - centre[:, :1], voters[:, 1] - centre[:, 1:]
    distance = np.sqrt(x * x + y * y)
    votes = np.maximum(1 - np.abs(distance / radius - 1) / ROUNDNESS, 0)
    votes *= x * voters[:, 3] + y * voters[:, 4] > FACING * distance
    votes *= np.abs(voters[:, 2] - middle[:, 2:3]) < LEVEL_M
    covered = votes.sum(1) * len(edges) / len(voters) * PLAN_CELL_M / (2 * np.pi * radius[:, 0])
    best = np.argmax(covered * np.sqrt(radius[:, 0]))
    if covered[best] < FEW:  # a circle covers only some of a box
        return None
    (x_m, y_m), size = centre[best].tolist(), float(radius[best, 0])
    return Outline(x_m, y_m, size, size), float(middle[best, 2])


def _trace(circle: Outline, edges: np.ndarray) -> Outline:
    """The outline near a circle. It is round unless that fits far worse."""
    points, outward = edges[:, :2], edges[:, 3:]
    tolerances_m = [min(t, ROUNDNESS * circle.radius_m) for t in TOLERANCES_M[2:]]
    outline, weight = fit_outline(circle, points, outward, tolerances_m)
    best = (1 + FEW) * weight.sum()
    if best < 2 * np.pi * outline.radius_m / PLAN_CELL_M:  # else no outline has edges enough
        near = outline.reach(*points.T) < 1 + SOME
        square = np.angle(((outward @ (1, 1j)) ** 4)[near].sum()) / 4
        starts = [outline.stepped(np.array([0, 0, -HARDLY, 0, square, np.log(2)]))]
        for some in (points[near], points):
            starts += guess_oblong(some) if len(some) > SPECK_CELLS else []
        for start in starts:
            other, other_weight = fit_outline(start, points, outward, TOLERANCES_M)
            if other_weight.sum() > best:
                outline, best = other, other_weight.sum()
    return outline


def _rim(outline: Outline, edges: np.ndarray) -> Rim:
    gaps_m = np.linalg.norm(outline.points(SECTORS)[:, None] - edges[:, :2], axis=2).min(1)
    traced = gaps_m < PLAN_CELL_M + np.pi * outline.radius_m / SECTORS / 2
    return Rim(outline, float(np.median(edges[:, 2])), float(traced.mean()))


def _is_a_dish(rim: Rim, held: np.ndarray, others: list[Rim]) -> bool:
    """Enough of it was traced, it holds dish or food, and it stands beside or in the others."""
    outline = rim.outline
    narrow_m, wide_m = sorted([outline.half_length_m, outline.half_width_m])
    if narrow_m < SMALLEST_M or wide_m > LARGEST_M:
        return False
    centre, around = np.array([outline.x_m, outline.y_m]), outline.points(SECTORS)
    within = on_plan(
        held, centre + np.sqrt(np.linspace(0, 1, SECTORS))[:, None, None] * (around - centre)
    )
    for other in others:
        small, large = sorted([rim, other], key=lambda each: each.outline.radius_m)
        overlap = np.mean(large.outline.reach(*small.outline.points(SECTORS).T) < 1)
        stacked = small.height_m > large.height_m + CLEAR_M and small.traced > MOST
        if overlap > SOME and not stacked:
            return False
    return bool(rim.traced > SOME and mostly(within[np.isfinite(within)] > LIKELY))
