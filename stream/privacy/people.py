"""Which blocks of a depth picture show the table and what lies on it, and which may show a person.

No face is looked for, since a detector that misses one would save it. Whatever is in doubt is
taken for a person.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from .blocks import Blocks, border, distance_to, grow, label, parts_with, shrink

REACH_M = 1.6  # nothing further away is on the diner's table
LOWEST_M = -0.03  # room for noise, and for an error in the table's pose
CEILING_M = 0.15  # above a piled plate, and below the crown of a head that lies on the table
HIDDEN_CEILING_M = 0.10  # the same, for a thing that may go on where it cannot be seen
TOP_M = (-0.012, 0.025)  # the table top, with its mats and plates
RAISED_M = 0.04  # above this, whatever joins something over the ceiling is part of a person
FOOT_M = 0.055  # a raised thing that comes down to this may go on down to the table
EDGE_SHARE = 0.06  # a step in depth this large parts two things
PLAN_CELL_M = 0.02  # seen from above, the table is three of these wide, and a diner is not
PLAN_CELLS = 200  # across; the camera is over the middle
SMALLEST_TABLE_M2 = 0.035  # a smaller plane may be a face, which has 0.025
THIN_M = 0.02  # a utensil is narrower, so it does not make the food that it touches part of an arm
FEATURE_M = 0.03  # how far a nose or a chin stands out from the rest of a head
HEAD_RADIUS_M = 0.055  # less than a small child's, and more than a sleeve's
HEAD_REACH_M = 0.12  # from its core to its chin, or across its stereo shadow
HAIR_RADIUS_M = 0.07  # the same, if parts with no depth count: dark hair, or an arm's stereo shadow
SPECK_BLOCKS = 24  # false depth from a glint; an eye is larger
ISLAND_SHARE = 0.03  # of the picture; a smaller patch, apart from the rest, is someone's lap


@dataclass(frozen=True)
class Verdict:
    """Masks of blocks."""

    table: np.ndarray  # the table and what lies on it
    above: np.ndarray  # the rest of what is over the table or in front of it: mostly arms
    hands: Callable[[], np.ndarray]  # what of that is low, and seen to be narrower than a head
    heads: np.ndarray  # round whatever of that is as wide as a head, with no profile
    beyond: np.ndarray  # neither on the table nor in front of it


def judge(blocks: Blocks) -> Verdict | None:
    """None if the plane is no table."""
    known, height_m = blocks.known, blocks.height_m
    near = known & (blocks.depth_m < REACH_M)
    top = near & (height_m > TOP_M[0]) & (height_m < TOP_M[1])
    cells = _plan_cells(blocks.point_m, blocks.eye_m)
    if (plan := _plan(cells[top])) is None:
        return None
    present, rim = near & (height_m > LOWEST_M), border(known)
    over = present & plan.take(cells)
    in_front = over | plan.take(_plan_cells(blocks.ground_m, blocks.eye_m))
    holes = label(~known)[1]
    blind = parts_with(holes, rim)
    # There is no telling how far a thing goes on past the picture, or the blind band at its side.
    unseen = rim | np.logical_and.accumulate(~known, axis=1)
    people, slivers = _people(blocks, top, over, blind, unseen)
    safe = over & (height_m < CEILING_M) & ~people
    bodies = ~safe & present
    cores = _cores(blocks, bodies, blind | parts_with(holes, grow(people, 1)))
    wide = blocks.within(HEAD_REACH_M, cores)
    safe &= ~(wide & slivers)

    # A face that is too close has no depth, so a hole is part of the table only if that rings it.
    doubts = label(~safe)[1]
    hidden = parts_with(doubts, known, SPECK_BLOCKS) | parts_with(doubts, rim)
    above = hidden & known & in_front & (height_m > RAISED_M)
    heads = _without_hollows(blocks, hidden & blocks.within(HEAD_REACH_M, cores & in_front))
    # Where a head comes down to the table, its chin is too low to be told from a dish.
    chins = blocks.within(RAISED_M, above & wide & (height_m < FOOT_M))
    # A block at the table's edge has the depth of the table, and some pixels of what is behind it.
    table = ~(hidden | heads | chins | grow(hidden & known & ~above, 1))

    def hands() -> np.ndarray:
        narrow = above & over & (height_m < CEILING_M) & ~(wide | heads | chins)
        return narrow & ~blocks.within(HEAD_RADIUS_M + FEATURE_M, unseen)

    return Verdict(without_islands(table), above, hands, heads, hidden & ~(in_front | heads))


def without_islands(mask: np.ndarray) -> np.ndarray:
    return parts_with(label(mask)[1], mask, ISLAND_SHARE * mask.size)


def _plan(top: np.ndarray) -> np.ndarray | None:
    """The table from above: the outline of the broad part of these cells, filled."""
    plan = np.zeros((PLAN_CELLS, PLAN_CELLS), bool)
    plan.ravel()[top] = True
    plan = grow(shrink(plan & ~border(plan), 1), 1).view(np.uint8)
    if not plan.any():
        return None
    outline = cv2.convexHull(cv2.findNonZero(plan))
    if cv2.contourArea(outline) * PLAN_CELL_M**2 < SMALLEST_TABLE_M2:
        return None
    cv2.fillConvexPoly(plan, outline, 1)
    return grow(plan > 0, 1) & ~border(plan)


@njit(cache=True, nogil=True)
def _plan_cells(point_m: np.ndarray, eye_m: np.ndarray) -> np.ndarray:
    """Flat indices into the plan. What is off it falls on its border."""
    cells = np.zeros(point_m.shape[1:], np.intp)
    for axis, stride in (0, 1), (1, PLAN_CELLS):
        at = (point_m[axis] - eye_m[axis, 0, 0]) * np.float32(1 / PLAN_CELL_M) + PLAN_CELLS // 2
        cells += np.minimum(np.maximum(at, 0), PLAN_CELLS - 1).astype(np.int32) * stride
    return cells


def _people(
    blocks: Blocks, top: np.ndarray, over: np.ndarray, blind: np.ndarray, unseen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Raised surfaces that may reach the ceiling: an arm, or a face bent low over the plate.

    Also those too thin to judge alone: a fork in a hand, or a nose on a head.
    """
    known, depth_m, height_m = blocks.known, blocks.depth_m, blocks.height_m
    raised = known & (height_m > RAISED_M)
    edge = cv2.dilate(depth_m, np.ones((3, 3), np.uint8)) - depth_m > EDGE_SHARE * depth_m
    smooth, thin = raised & ~edge, round(blocks.spanning(THIN_M / 2, top))
    pitted = smooth | (~known & shrink(grow(raised, 2), 2))
    things = label(smooth & grow(shrink(pitted, thin), thin), connectivity=4)[1]

    high = height_m > HIDDEN_CEILING_M
    too_near = grow(shrink(blind, 2 * thin), 2 * thin + 2)
    tall = parts_with(things, (height_m > CEILING_M) | grow(unseen, 2) | (high & too_near))
    tall |= parts_with(things, ~over, SPECK_BLOCKS)
    # A hand before the eyes cuts the mouth off from the crown. Unlike a heap, that has no foot.
    cut_off = parts_with(things, high & grow(tall | blind, 3))
    tall |= cut_off & ~parts_with(things, height_m < FOOT_M)

    slivers = raised & ~grow((things > 0) & ~tall, 2)
    peeking = slivers & grow(too_near | unseen, round(blocks.spanning(FEATURE_M, top)))
    return (raised & grow(tall, 2)) | peeking, slivers


def _cores(blocks: Blocks, bodies: np.ndarray, blind: np.ndarray) -> np.ndarray:
    """The blocks that lie a head's radius inside a body, or inside a part with no depth."""
    solid = shrink(grow(bodies, 2), 2)
    cores = bodies & ~blocks.within(HEAD_RADIUS_M, ~solid)
    return cores | ((bodies | blind) & ~blocks.within(HAIR_RADIUS_M, ~(solid | blind)))


def _without_hollows(blocks: Blocks, heads: np.ndarray) -> np.ndarray:
    """Or each would leave its profile on the table."""
    if not heads.any():
        return heads
    radius = blocks.spanning(HEAD_REACH_M, heads)
    return heads | (distance_to(distance_to(heads) > radius) > radius)
