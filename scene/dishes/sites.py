"""Where food is or may come to be: each dish, and each food that lies on none."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...stream.frame import Frame, Pose
from ..grid import layers
from ..grid.surface import CELL_M, TALLEST_FOOD_M
from ..scales import CLEAR_M, FEW, FINGER_M, MOST, SOME, SPOT_CELLS, share
from ..segment.head import DISH, FOOD
from ..segment.masks import Masks
from ..segment.opinion import near_border, pixels_of
from ..segment.verdict import LIKELY, SURE
from .outline import Outline
from .plan import PLAN_CELL_M, PLAN_CELLS, draw_plan, plan_centres_m
from .rims import Rim, find_rims

APRON_M = 0.036  # the bare surface this far round a loose food is its floor


@dataclass(frozen=True)
class Claim:
    """A site that is already known, as a circle on the table."""

    x_m: float
    y_m: float
    radius_m: float
    rimmed: bool

    def holds(self, x_m: np.ndarray | float, y_m: np.ndarray | float, slack_m: float) -> np.ndarray:
        return np.hypot(x_m - self.x_m, y_m - self.y_m) < self.radius_m + slack_m


def claimed_by(known: Sequence[Claim], cells: np.ndarray) -> np.ndarray:
    """Those of these cells of the plan that lie on a known site."""
    at, claimed = np.flatnonzero(cells), np.zeros_like(cells)
    y, x = ((each - (PLAN_CELLS - 1) / 2) * PLAN_CELL_M for each in np.divmod(at, PLAN_CELLS))
    for claim in known:
        claimed.put(at[claim.holds(x, y, FINGER_M / 2)], True)
    return claimed


def find_sites(
    frame: Frame, table_from_camera: Pose, masks: Masks, known: Sequence[Claim], least: float
) -> list[Rim]:
    """The new dishes, then a rim of no height round each new food that lies on no dish.

    The model must give a spot of such a food at `least` this chance.
    """
    height_m, (x, y) = draw_plan(frame, table_from_camera, TALLEST_FOOD_M), plan_centres_m()
    seen = np.isfinite(height_m)
    u, v, _ = pixels_of(frame, table_from_camera, np.dstack([x, y, height_m])[seen])
    dish, food = np.full_like(height_m, np.nan), np.full_like(height_m, np.nan)
    dish[seen], food[seen] = masks.chances[v, u, DISH], masks.chances[v, u, FOOD]
    at_border = np.zeros_like(seen)
    at_border[seen] = near_border(frame, u, v)

    rims, free = find_rims(height_m, dish, food), np.ones_like(seen)
    for outline in (rim.outline for rim in rims):
        free &= outline.reach(x, y) > 1 + FINGER_M / outline.radius_m
    for claim in known:
        free &= ~claim.holds(x, y, FINGER_M / 2 * claim.rimmed)
    loose = np.zeros_like(seen)
    standing = free & (height_m > CLEAR_M) & ~(dish > LIKELY)
    for island in layers.islands((food > LIKELY) & free):
        thing = layers.reaching(standing | island, island)  # a fist is the end of an arm
        sure_m2 = np.count_nonzero(island & (food > least)) * PLAN_CELL_M**2
        overhang = share(~free, layers.reaching(food > LIKELY, island)) > MOST
        # A glance may outline no more than some of a small food.
        whole = food[thing].mean() > LIKELY or share(island, thing) > SOME
        # What reaches in from beyond the picture over no dish is a hand, unless the model is sure.
        # It need be less so of what only touches the edge.
        hand = (
            at_border[thing].any()
            and food[thing].mean() < (SURE if share(at_border, thing) > FEW else LIKELY)
            and not (dish[layers.grow(thing, FINGER_M / 2)] > LIKELY).any()
        )
        loose |= island & (sure_m2 > SPOT_CELLS * CELL_M**2 and whole and not (overhang or hand))
    across = np.ones((round(APRON_M / PLAN_CELL_M),) * 2, np.uint8)
    circles = []
    for group in layers.islands(cv2.dilate(loose.view(np.uint8), across) > 0):
        (x_m, y_m), radius_m = cv2.minEnclosingCircle(np.dstack([x, y])[group & loose])
        circles.append(Rim(Outline(x_m, y_m, radius_m + APRON_M, radius_m + APRON_M), 0.0))

    def is_known(rim: Outline) -> bool:
        return any(
            claim.rimmed
            and claim.holds(rim.x_m, rim.y_m, -claim.radius_m / 2)
            and abs(rim.extent_m - claim.radius_m) < FINGER_M
            for claim in known
        )

    return [rim for rim in rims if not is_known(rim.outline)] + circles
