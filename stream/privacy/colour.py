"""Colour is kept only for the table and what lies on or just above it.

The picture is judged by its depth alone, in small blocks. Whatever is in doubt is made black.
"""

import math

import cv2
import numpy as np

from ..frame import Frame, Pose

BLOCKS_ACROSS = 160  # a block is about 3 mm of table
REACH_M = 1.6  # nothing further away is on the diner's table
LOWEST_M = -0.03  # room for noise, and for an error in the table's pose
CEILING_M = 0.15  # above a piled plate, and below the crown of a head that lies on the table
HIDDEN_CEILING_M = 0.10  # the same, where a thing goes on into a part of the picture without depth
TOP_M = (-0.012, 0.025)  # the table top, with its mats and plates
RAISED_M = 0.04  # above this, whatever joins something over the ceiling is part of a person
EDGE_SHARE = 0.06  # a step in depth this large parts two things
TOP_CELL_M = 0.02  # seen from above, the table is three of these wide, and someone beside it is not
SPECK_BLOCKS = 24  # false depth from a glint; an eye is larger
ISLAND_SHARE = 0.03  # of the picture; a smaller patch, apart from the rest, is someone's lap
MARGIN_PX = 3  # for blur and imperfect calibration
FASTEST_TURN_RAD_S = 1.5  # of a head, as the camera sees it, between the depth and the colour


def conceal(frame: Frame, table_from_camera: Pose | None) -> np.ndarray:
    """The frame's colour, black wherever a person might be, and all black with no table."""
    if table_from_camera is None:
        return np.zeros_like(frame.colour)
    step = max(1, round(frame.pinhole.width / BLOCKS_ACROSS))
    depth_m, (x_m, y_m, height_m) = _blocks(frame, table_from_camera, step)
    hole = depth_m == 0
    low = ~hole & (depth_m < REACH_M) & (height_m > LOWEST_M) & (height_m < CEILING_M)
    low &= ~_people(depth_m, height_m)
    top = low & (height_m > TOP_M[0]) & (height_m < TOP_M[1])
    safe = _over_table_top(x_m, y_m, low, top)

    # A face that is too close has no depth, so a hole keeps its colour only if the table rings it.
    count, doubts = _label(~safe)
    hidden = np.bincount(doubts[~safe & ~hole], minlength=count) > SPECK_BLOCKS
    hidden[_border(doubts)] = True
    hidden[0] = False

    margin_px = MARGIN_PX + frame.pinhole.fx * FASTEST_TURN_RAD_S * abs(frame.colour_lag_s)
    keep = ~_grow(hidden[doubts], 1 + math.ceil(margin_px / step))
    islands = _label(keep)[1]
    keep &= (np.bincount(islands.ravel()) > ISLAND_SHARE * keep.size)[islands]
    rows, columns = frame.depth_m.shape
    mask = cv2.resize(keep.view(np.uint8), None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    return cv2.copyTo(frame.colour, mask[:rows, :columns], np.zeros_like(frame.colour))


def _blocks(
    frame: Frame, table_from_camera: Pose, step: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The nearest depth in each block, or 0, and the x, y and z of that point."""
    far = np.float32(1e3)
    known_m = np.where(frame.depth_m > 0, frame.depth_m, far)
    depth_m = cv2.erode(known_m, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    depth_m = np.where(depth_m < far, depth_m, 0)
    fx, fy, cx, cy = frame.pinhole.parameters
    rows, columns = (np.arange(n, dtype=np.float32) * step + (step - 1) / 2 for n in depth_m.shape)
    right, down = (columns - cx) / fx, (rows[:, None] - cy) / fy
    pose = table_from_camera[:3].tolist()
    return depth_m, [depth_m * (a * right + (b * down + c)) + shift for a, b, c, shift in pose]


def _people(depth_m: np.ndarray, height_m: np.ndarray) -> np.ndarray:
    """Raised surfaces that may reach the ceiling: an arm, or a face bent low over the plate."""
    known = depth_m > 0
    edge = cv2.dilate(depth_m, np.ones((3, 3), np.uint8)) - depth_m > EDGE_SHARE * depth_m
    raised = known & (height_m > RAISED_M)
    count, things = _label(raised & ~edge, connectivity=4)
    holes = _label(~known)[1]
    beside_blind = _grow(~known & np.isin(holes, _border(holes)), 2)
    tall = np.zeros(count, bool)
    tall[things[height_m > np.where(beside_blind, HIDDEN_CEILING_M, CEILING_M)]] = True
    tall[_border(things)] = True  # there is no telling how far it goes on
    tall[0] = False
    return raised & _grow(tall[things], 2)


def _over_table_top(
    x_m: np.ndarray, y_m: np.ndarray, low: np.ndarray, top: np.ndarray
) -> np.ndarray:
    """Where `low` is within the outline of the broad part of `top`, seen from above."""
    if not low.any():
        return low
    column, row = (((a[low] - a[low].min()) / TOP_CELL_M).astype(np.int32) + 2 for a in (x_m, y_m))
    plan = np.zeros((row.max() + 3, column.max() + 3), np.uint8)
    plan[row[top[low]], column[top[low]]] = 1
    plan = cv2.morphologyEx(plan, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    if plan.any():
        cv2.fillConvexPoly(plan, cv2.convexHull(cv2.findNonZero(plan)), 1)
    over = np.zeros_like(low)
    over[low] = _grow(plan > 0, 1)[row, column]
    return over


def _label(mask: np.ndarray, connectivity: int = 8) -> tuple[int, np.ndarray]:
    """How many labels there are, and each block's: 0 outside the mask, else its part's number."""
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)


def _grow(mask: np.ndarray, blocks: int) -> np.ndarray:
    square = np.ones((2 * blocks + 1,) * 2, np.uint8)
    return cv2.dilate(mask.view(np.uint8), square).view(bool)


def _border(labels: np.ndarray) -> np.ndarray:
    return np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
