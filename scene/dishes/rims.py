"""Find dishes by their rims: closed, level edges with a drop outside and a hollow inside."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...stream.frame import Frame, Pose, transform
from ..grid.layers import spread
from .outline import Outline, fit_outline, guess_oblong
from .table_plane import REACH_M

PLAN_CELL_M = 0.004
PLAN_CELLS = 400  # 1.6 m of table
TALLEST_M = 0.13  # anything higher is an arm or a bottle, and would hide rims in the plan
DROP_M = 0.006  # the least step at a rim: four times a stereo camera's noise
SMALLEST_M, LARGEST_M = 0.044, 0.22  # half widths; mugs and glasses are smaller, trays larger
LONGEST = 2.2  # length over width
STEEPEST = 1.25  # rim height over half width; more is a cup or a jug
HOLLOW_M = 0.003  # inside its rim a dish falls at least this far...
HOLLOW_SHARE = 0.3  # ...in this share of directions; food may hide the others
LEVEL_M = 0.012  # how far a rim's edge may stray from level
BROKEN_SHARE = 0.15  # a rim may be hidden, but is not seen to be missing for more than this
STACKED_M = 0.018  # a bowl on a plate rises further above its rim than this
STACKED_TRACED = 0.7  # and this share of its outline is traced, which tells it from a heap of food
OVERLAP = 0.3  # with more of one rim within another, they are not neighbours
SECTORS = 48
LEAST_COVERED = 0.13  # of a first circle, by edges; low, as a circle covers a third of a box
ROUND_LEAD = 1.15  # how much better than the circle another outline must fit
LEAST_TRACED = 1 / 3  # of the whole outline
LEAST_TRACED_IN_VIEW = 0.55
CONVINCING = 1.2  # the traced and hollow shares together: one may be weak, but not both
PAIRS, VOTERS, MISSES = 1500, 400, 3
TOLERANCES_M = [0.03, 0.025, 0.02, 0.015, 0.01, 0.008, 0.006, 0.006]

Circle = tuple[float, float, float]
"""x, y and radius on the table, in metres."""


@dataclass(frozen=True)
class Rim:
    outline: Outline  # in the table's frame
    height_m: float
    ground_m: float  # of what lies round the dish: the table, a mat, a tray
    in_view: float  # the share of the outline that lies in the picture
    traced: float  # the share along which an edge was found


@dataclass(frozen=True)
class _Plan:
    """The table from above, coarsely."""

    height_m: np.ndarray  # NaN where unseen
    corner_m: np.ndarray
    noise_m: float

    def at(self, points_m: np.ndarray) -> np.ndarray:
        cell = ((points_m - self.corner_m) / PLAN_CELL_M).astype(int)
        cell = np.clip(cell, 0, np.array(self.height_m.shape[::-1]) - 1)
        return self.height_m[cell[..., 1], cell[..., 0]]


def find_rims(frame: Frame, table_from_camera: Pose, known: Sequence[Circle] = ()) -> list[Rim]:
    """Every dish but the known ones, largest first."""
    plan = _draw_plan(frame, table_from_camera)
    if plan is None:
        return []
    edges = _edges(plan)
    edges = edges[_in_view(frame, table_from_camera, edges[:, :3], margin=0.015)]
    for x, y, radius_m in known:
        edges = edges[np.hypot(edges[:, 0] - x, edges[:, 1] - y) > radius_m + 2 * PLAN_CELL_M]
    rng, rims, misses = np.random.default_rng(0), [], 0
    untried = np.ones(len(edges), bool)
    while misses < MISSES and (guess := _vote(edges[untried], rng)):
        circle, height_m = guess
        offset = edges[:, :2] - (circle.x_m, circle.y_m)
        distance = np.hypot(*offset.T) / circle.radius_m
        facing = (offset * edges[:, 3:]).sum(1) > 0.5 * distance * circle.radius_m
        near = facing & (distance < 2) & (np.abs(edges[:, 2] - height_m) < LEVEL_M)
        outline = _trace(circle, edges[near])
        # A scoop, or food on the rim, is higher than the rest and traces the outline as well.
        weight = fit_outline(outline, edges[:, :2], edges[:, 3:], TOLERANCES_M[-1:])[1]
        rim = _judge(outline, edges[weight > 0.1], plan, frame, table_from_camera)
        if rim and not any(_clash(rim, other) for other in rims):
            rims.append(rim)
            # Only a neighbour's edges are still of use, and those of a dish that stands in this.
            beyond_m = (outline.reach(*edges[:, :2].T) - 1) * outline.radius_m
            keep = (beyond_m > 0.012) | ((beyond_m > -0.004) & ~facing)
            keep |= (edges[:, 2] > rim.height_m + STACKED_M) & (weight < 0.1)
            edges, untried = edges[keep], untried[keep]
        else:
            misses += 1
            untried &= ~(near & (np.abs(distance - 1) < 0.2))
    return sorted(rims, key=lambda rim: -rim.outline.radius_m)


def _draw_plan(frame: Frame, table_from_camera: Pose) -> _Plan | None:
    lens = frame.pinhole
    step = max(1, round(lens.fx * PLAN_CELL_M / 2 / max(table_from_camera[2, 3], 0.3)))
    depth = frame.depth_m[::step, ::step]
    u = ((np.arange(0, lens.width, step) - lens.cx) / lens.fx).astype(np.float32)
    v = ((np.arange(0, lens.height, step) - lens.cy) / lens.fy).astype(np.float32)[:, None]
    x, y, z = (depth * (a * u + (b * v + c)) + d for a, b, c, d in table_from_camera[:3].tolist())
    keep = (depth > 0) & (depth < REACH_M) & (z > -0.02) & (z < TALLEST_M)
    if np.count_nonzero(keep & (z > DROP_M)) < SECTORS:
        return None
    x, y, z = x[keep], y[keep], z[keep]
    corner = np.array([max(c.min(), c.mean() - PLAN_CELLS * PLAN_CELL_M / 2) for c in (x, y)])
    corner -= 2 * PLAN_CELL_M
    column, row = (
        np.clip((c - float(low)) / PLAN_CELL_M, 0, PLAN_CELLS).astype(np.int32)
        for c, low in zip((x, y), corner, strict=True)
    )
    height = np.full((row.max() + 3, column.max() + 3), -1, np.float32)
    np.maximum.at(height.ravel(), row * height.shape[1] + column, z)
    closed = cv2.morphologyEx(height, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    height = np.where(height > -1, height, closed)
    height = np.where(height > -1, height, np.nan)
    steps = np.diff(height[::4, ::4])
    return _Plan(height, corner, spread(steps[np.isfinite(steps)]) / 2**0.5)


def _edges(plan: _Plan) -> np.ndarray:
    """Rows of x, y, the height of the top, and the direction of the drop."""
    height = np.nan_to_num(plan.height_m)  # what a rim hides is taken for table
    smooth = cv2.GaussianBlur(height, (3, 3), 0)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, *order) * 1e4 for order in ((1, 0), (0, 1)))
    step = 3 * DROP_M * 1e4  # the filters' gain on a step
    ridge = cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), step, 1.3 * step, L2gradient=True)
    row, column = np.nonzero(ridge)
    outward = -np.column_stack([dx[row, column], dy[row, column]])
    outward /= np.hypot(*outward.T)[:, None]
    points = plan.corner_m + (np.column_stack([column, row]) + 0.5) * PLAN_CELL_M
    top = np.fmax(*(plan.at(points - cells * PLAN_CELL_M * outward) for cells in (0.7, 1.7)))
    edges = np.column_stack([points - outward * PLAN_CELL_M, top, outward])
    return edges[(top > DROP_M) & (top < TALLEST_M - LEVEL_M)]


def _in_view(
    frame: Frame, table_from_camera: Pose, points_m: np.ndarray, margin: float
) -> np.ndarray:
    lens = frame.pinhole
    points = transform(np.linalg.inv(table_from_camera), points_m)
    points[:, 2] = np.maximum(points[:, 2], 1e-6)
    off_centre = np.abs(lens.project(points) / (lens.width, lens.height) - 0.5)
    return off_centre.max(axis=1) < 0.5 - margin


def _vote(edges: np.ndarray, rng: np.random.Generator) -> tuple[Outline, float] | None:
    """The circle, through a pair of edges, that the edges cover best, and its height."""
    if len(edges) < SECTORS * LEAST_TRACED:
        return None
    edges = edges.astype(np.float32)
    a, b = edges[rng.integers(len(edges), size=(2, 8 * PAIRS))]
    chord, turn = a[:, :2] - b[:, :2], a[:, 3:] - b[:, 3:]
    turn2 = turn[:, 0] ** 2 + turn[:, 1] ** 2 + 1e-9
    radius = (chord[:, 0] * turn[:, 0] + chord[:, 1] * turn[:, 1]) / turn2
    fits = (turn2 > 1) & (radius > 0.9 * SMALLEST_M) & (radius < LARGEST_M)
    fits &= np.hypot(*(chord - radius[:, None] * turn).T) < 0.25 * radius
    pick = np.flatnonzero(fits & (np.abs(a[:, 2] - b[:, 2]) < LEVEL_M))[: PAIRS // 10]
    if not len(pick):
        return None
    middle, radius = (a[pick] + b[pick]) / 2, radius[pick, None]
    centre = middle[:, :2] - radius * middle[:, 3:]
    voters = edges[rng.permutation(len(edges))[:VOTERS]]
    x, y = voters[:, 0] - centre[:, :1], voters[:, 1] - centre[:, 1:]
    distance = np.sqrt(x * x + y * y)
    votes = np.maximum(1 - np.abs(distance / radius - 1) / 0.15, 0)
    votes *= x * voters[:, 3] + y * voters[:, 4] > 0.85 * distance
    votes *= np.abs(voters[:, 2] - middle[:, 2:3]) < LEVEL_M
    covered = votes.sum(1) * len(edges) / len(voters) * PLAN_CELL_M / (2 * np.pi * radius[:, 0])
    best = np.argmax(covered * np.sqrt(radius[:, 0]))
    if covered[best] < LEAST_COVERED:
        return None
    (x_m, y_m), size = centre[best].tolist(), float(radius[best, 0])
    return Outline(x_m, y_m, size, size), float(middle[best, 2])


def _trace(circle: Outline, edges: np.ndarray) -> Outline:
    """The outline near a circle. It is round unless that fits far worse."""
    points, outward = edges[:, :2], edges[:, 3:]
    tolerances_m = [min(t, 0.15 * circle.radius_m) for t in TOLERANCES_M[2:]]
    outline, weight = fit_outline(circle, points, outward, tolerances_m)
    best = ROUND_LEAD * weight.sum()
    if best * PLAN_CELL_M < 0.95 * 2 * np.pi * outline.radius_m:
        reach = outline.reach(*points.T)
        square = np.angle(((outward @ (1, 1j)) ** 4)[reach < 1.3].sum()) / 4
        starts = [outline.stepped(np.array([0, 0, -0.05, 0, square, 0.7]))]
        for limit in (1.3, 2):
            starts += guess_oblong(points[reach < limit]) if (reach < limit).sum() > 4 else []
        for start in starts:
            other, other_weight = fit_outline(start, points, outward, TOLERANCES_M)
            if other_weight.sum() > best:
                outline, best = other, other_weight.sum()
    return outline


def _judge(
    outline: Outline, edges: np.ndarray, plan: _Plan, frame: Frame, table_from_camera: Pose
) -> Rim | None:
    narrow, wide = sorted([outline.half_length_m, outline.half_width_m])
    if not len(edges) or narrow < SMALLEST_M or wide > LARGEST_M or wide > LONGEST * narrow:
        return None
    centre, around = np.array([outline.x_m, outline.y_m]), outline.points(SECTORS)
    gaps = np.linalg.norm(around[:, None] - edges[:, :2], axis=2).min(1)
    traced = gaps < PLAN_CELL_M + np.pi * outline.radius_m / SECTORS / 2
    if traced.mean() < LEAST_TRACED:
        return None
    tops_m = edges[:, 2]
    height_m = float(np.median(tops_m[tops_m < np.quantile(tops_m, 0.25) + LEVEL_M]))
    lifted = np.column_stack([around, np.full(SECTORS, height_m)])
    in_view = _in_view(frame, table_from_camera, lifted, margin=0)

    def rings(low: float, high: float) -> np.ndarray:
        return plan.at(centre + np.linspace(low, high, 10)[:, None, None] * (around - centre))

    inner = np.sort(rings(0.35, 0.88), axis=0)[1]  # the second lowest: one may be noise
    lip = np.minimum(np.fmax.reduce(rings(0.88, 1)), height_m + HOLLOW_M)
    least_m = max(HOLLOW_M, 2.5 * plan.noise_m)  # noise alone makes a book look hollow
    found = traced.sum() / (traced | (in_view & np.isfinite(lip))).sum()
    hollow = (lip - inner > least_m)[traced].mean()
    if found < LEAST_TRACED_IN_VIEW or hollow < HOLLOW_SHARE or found + hollow < CONVINCING:
        return None
    outside = rings(1.1, 1.1 + 0.04 / outline.radius_m)
    outside = outside[outside < height_m - DROP_M]
    ground_m = max(float(np.quantile(outside, 0.2)), 0.0) if outside.size else 0.0
    if (lip < height_m - LEVEL_M).mean() > BROKEN_SHARE or height_m - ground_m > STEEPEST * narrow:
        return None
    return Rim(outline, height_m, ground_m, float(in_view.mean()), float(traced.mean()))


def _clash(a: Rim, b: Rim) -> bool:
    """Whether two rims cannot both be dishes. One may stand well inside and above the other."""
    small, large = sorted([a, b], key=lambda rim: rim.outline.radius_m)
    within = large.outline.reach(*small.outline.points(SECTORS).T) < 1
    stacked = small.height_m > large.height_m + STACKED_M and small.traced > STACKED_TRACED
    return bool(within.mean() > OVERLAP and not stacked)
