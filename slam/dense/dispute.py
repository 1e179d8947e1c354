"""Settling which part of the scene stands still, when two parts give different poses.

Least squares follows the strongest edges, and those are the plate's: sliding it would drag the
camera along. So the table is asked on its own, and if it objects, every tile gets one vote.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...stream.frame import Pose
from .align import Alignment, Guess, align, shift_rad
from .compare import Comparison, compare, linearise
from .pyramid import Level
from .template import DEPTH, GREY
from .view import View

OBJECTION_RAD = 0.0015  # how far the table must want the picture shifted; noise gives up to 0.001
OBJECTION_CHI2 = 3.0  # and how firmly; low, since the vote decides
MIN_VOTES = 4  # fewer can be luck
MARGIN = 0.2  # by which a tile must prefer a pose: beyond the luck of its 36 points
MAX_MISFIT, FITS = 9.0, 3.0  # in squared noise: one point's cap, and the mean of a tile that fits
DEPTH_SLACK = 2.5  # standard deviations: part of depth noise is fixed, and so moves with the camera
MIN_TILE_POINTS = 9


@dataclass(frozen=True)
class Votes:
    """Counts of tiles. Most abstain: they are blank, hidden, or content with both poses."""

    for_rival: int
    for_found: int
    tiles: int


def vote(view: View, finest: Level, found: Alignment, view_from_rival: Pose) -> Votes:
    template = view.templates[0]
    rival, own = (
        compare(template, finest, pose, found.depth_gain, found.sweep)
        for pose in (view_from_rival, found.view_from_camera)
    )
    noise, both = np.minimum(rival.noise, own.noise), rival.measured & own.measured
    counts = np.add.reduceat(both, template.tiles[:-1], dtype=int)
    judges = counts >= MIN_TILE_POINTS

    def misfit(comparison: Comparison) -> np.ndarray:
        sizes = np.abs(comparison.residuals) / noise[:, None]
        squares = np.maximum(sizes[DEPTH] - DEPTH_SLACK, 0) ** 2 + sizes[GREY] ** 2
        sums = np.add.reduceat(np.minimum(squares, MAX_MISFIT) * both, template.tiles[:-1])
        return sums[judges] / counts[judges]

    def count(winner: np.ndarray, loser: np.ndarray) -> int:
        return int(np.sum((winner < FITS) & (loser - winner > MARGIN * (1 + winner))))

    misfits = misfit(rival), misfit(own)
    return Votes(count(*misfits), count(*misfits[::-1]), int(judges.sum()))


def table_objects(view: View, found: Alignment, guess: Guess) -> bool:
    """Whether the table alone would put the camera somewhere else."""
    template = view.templates[1]
    trust = template.trust * view.ground[1]
    equations = linearise(template, found.comparisons[1], trust).sum(0)
    step = np.linalg.solve(equations[:6, :6] + np.diag(guess.sd**-2), equations[:6, 7])
    return (
        shift_rad(step, view.range_m) > OBJECTION_RAD and step @ equations[:6, 7] > OBJECTION_CHI2
    )


def overrule(view: View, pyramid: list[Level], found: Alignment, guess: Guess) -> Alignment | None:
    """The alignment to the table alone, if most of the picture prefers it."""
    templates = [
        replace(template, trust=template.trust * ground)
        for template, ground in zip(view.templates, view.ground, strict=True)
    ]
    rival = align(templates, pyramid, guess)
    if not rival.is_plausible():
        return None
    votes = vote(view, pyramid[0], found, rival.view_from_camera)
    return rival if votes.for_rival >= max(MIN_VOTES, votes.for_found) else None
