"""Every dish and its foods, from one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...stream.frame import Frame, Pose, transform
from ..grid import layers
from ..grid.surface import CELL_M, Snapshot, Surface, View, cell_centres_m, look, window
from ..segment.contents import read_contents
from .outline import Outline
from .profiles import Profile
from .rims import Circle, Rim, find_rims

MARGIN_M = 0.03
HIDING_M = 0.05  # this far above the rim and nearer the camera, a thing is not on the dish
OVER_RIM_M = 0.11  # above the rim
SPECK_M = 0.04  # a thing narrower than this that is high and touches nothing does not stand
UNDER_RIM_M = 0.008  # no rim dips further than this below its usual height
STANDING_M = 0.022  # a well higher than this is in the air, or on glass
LEVEL_M = 0.001  # a liquid is this flat, but for the noise
SMALLEST_POOL_M2 = 20e-4


@dataclass(frozen=True)
class Sighting:
    table_from_dish: Pose
    snapshot: Snapshot
    outline: Outline  # in the dish's frame
    radius_m: float  # from the centre to the furthest point of the rim
    rim_m: float  # the rim's height
    in_view: float  # the share of the outline that lies in the picture
    hidden: float  # the share of the dish that is under or behind an arm or the like
    standing: bool  # false if carried, and also on glass or a stand, which depth does not see
    liquids: frozenset[int]  # the foods that are level, such as soup
    profile: str = ""  # the scanned dish that this was recognised as


def survey(
    frame: Frame,
    table_from_camera: Pose,
    known: Sequence[Circle] = (),
    profiles: Sequence[Profile] = (),
) -> list[Sighting]:
    """The dishes in a frame, largest first, but for those within the `known` circles."""
    rims = find_rims(frame, table_from_camera, known)
    sightings = (_sight(frame, table_from_camera, rim, rims, profiles) for rim in rims)
    return [sighting for sighting in sightings if sighting]


def _sight(
    frame: Frame, table_from_camera: Pose, rim: Rim, rims: list[Rim], profiles: Sequence[Profile]
) -> Sighting | None:
    table_from_dish = np.eye(4)
    table_from_dish[:2, 3] = rim.outline.x_m, rim.outline.y_m
    dish_from_camera = np.linalg.inv(table_from_dish) @ table_from_camera
    outline = replace(rim.outline, x_m=0.0, y_m=0.0)
    cells = 2 * int(np.ceil((outline.extent_m + MARGIN_M) / CELL_M))
    grounded = _without_floaters(frame, dish_from_camera, cells, rim.height_m)
    surface = look(grounded, dish_from_camera, cells)
    painted, blocked = _paint_holes(frame, dish_from_camera, surface, rim.height_m)
    painted = _inner_side(painted, outline, rim.height_m, dish_from_camera[:3, 3])
    wrist = _airborne(frame, dish_from_camera, surface.height_m, outline, rim)
    contents = read_contents(
        painted, outline, rim.height_m, rim.ground_m, _others(rim, rims, cells), wrist, profiles
    )
    if contents is None:
        return None
    layout = contents.layout
    view = View(grounded.depth_m, frame.pinhole, dish_from_camera)
    snapshot = Snapshot(surface, layout, (view,), contents.noise_m)
    return Sighting(
        table_from_dish,
        snapshot,
        outline,
        outline.extent_m,
        rim.height_m,
        rim.in_view,
        hidden=float((blocked | contents.reached_into)[layout.inside].mean()),
        standing=bool(np.quantile(layout.floor_m[layout.inside], 0.05) < rim.ground_m + STANDING_M),
        liquids=_liquids(snapshot, rim.height_m),
        profile=contents.profile,
    )


def _others(rim: Rim, rims: list[Rim], cells: int) -> np.ndarray:
    """The cells of dishes that stand on this one or lean over it."""
    x, y = cell_centres_m(cells)
    x, y = x + rim.outline.x_m, y + rim.outline.y_m
    others = np.zeros((cells, cells), bool)
    for other in rims:
        if other.height_m > rim.height_m:
            others |= other.outline.reach(x, y) < 1 + 2 * CELL_M / other.outline.radius_m
    return others


def _without_floaters(frame: Frame, dish_from_camera: Pose, cells: int, rim_m: float) -> Frame:
    """Forget what hangs over the dish: whatever is very high, and loose specks of false depth."""
    lens, depth_m = frame.pinhole, frame.depth_m.copy()
    left, top, right, bottom = window(lens, dish_from_camera, cells)
    near = depth_m[top:bottom, left:right]
    v, u = np.ogrid[top:bottom, left:right]
    a, b, c, camera_m = dish_from_camera[2]
    height_m = near * (a * (u - lens.cx) / lens.fx + (b * (v - lens.cy) / lens.fy + c)) + camera_m
    speck_px = round((SPECK_M * lens.fx / camera_m) ** 2)
    solid, _ = cv2.filterSpeckles((np.minimum(near, 30) * 1000).astype(np.int16), 0, speck_px, 10)
    near[height_m > rim_m + np.where(solid > 0, OVER_RIM_M, SPECK_M / 2)] = 0
    return replace(frame, depth_m=depth_m)


def _paint_holes(
    frame: Frame, dish_from_camera: Pose, surface: Surface, rim_m: float
) -> tuple[Surface, np.ndarray]:
    """The surface with colour where only depth is missing, and the cells behind something high."""
    seen = np.isfinite(surface.height_m)
    guess_m = layers.fill(surface.height_m, seen & (surface.height_m < rim_m + HIDING_M))
    colour, nearer_m = _looking_at(frame, dish_from_camera, guess_m, ~seen)
    # Black is what lies outside the colour camera's view.
    colour = np.where((nearer_m < 3 * CELL_M)[..., None], colour, surface.colour)
    colour[colour.sum(2) == 0] = np.nan
    return Surface(surface.height_m, colour), nearer_m > 2 * HIDING_M


def _airborne(
    frame: Frame, dish_from_camera: Pose, height_m: np.ndarray, outline: Outline, rim: Rim
) -> np.ndarray:
    """Some cells of whatever is held over the dish, even if its arm is not in the layers."""
    cells, above_m = len(height_m), height_m - rim.height_m
    _, nearer_m = _looking_at(
        frame, dish_from_camera, height_m - above_m / 2, above_m > HIDING_M / 2
    )
    air_under = layers.wider_than(nearer_m < -0.01, 0.014)  # wider than a fruit's overhang
    aloft = look(frame, dish_from_camera, cells).height_m > rim.height_m + OVER_RIM_M
    goes_up = layers.grow(aloft, 2 * CELL_M) & (above_m > 0.85 * OVER_RIM_M)
    # A whole dish is in the picture, and something high over its rim runs out of it.
    over_rim = (above_m > HIDING_M) & (outline.reach_layer(cells) > 0.85) & (rim.in_view == 1)
    _, nearer_m = _looking_at(frame, dish_from_camera, height_m + 0.01, over_rim)
    return air_under | goes_up | (over_rim & np.isnan(nearer_m))


def _looking_at(
    frame: Frame, dish_from_camera: Pose, height_m: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The colour seen towards some cells at these heights, and how much nearer the depth is there.

    That is 0 where there is no depth, and NaN for other cells or out of the picture.
    """
    lens, points = frame.pinhole, np.dstack([*cell_centres_m(len(cells)), height_m])[cells]
    points = transform(np.linalg.inv(dish_from_camera), points)
    points[:, 2] = np.maximum(points[:, 2], CELL_M)
    u, v = np.rint(lens.project(points)).astype(int).T
    within = (u >= 0) & (u < lens.width) & (v >= 0) & (v < lens.height)
    u, v = u * within, v * within
    colour = np.zeros((*cells.shape, 3), np.float32)
    colour[cells], depth_m = frame.colour[v, u], frame.depth_m[v, u]
    nearer_m = np.full(cells.shape, np.nan)
    nearer_m[cells] = np.where(within, (points[:, 2] - depth_m) * (depth_m > 0), np.nan)
    return colour, nearer_m


def _inner_side(surface: Surface, outline: Outline, rim_m: float, camera_m: np.ndarray) -> Surface:
    """Without the outer wall and the table under it, which a tilted camera sees below the rim."""
    x, y = cell_centres_m(len(surface.height_m))
    way = (rim_m - UNDER_RIM_M - surface.height_m) / (camera_m[2] - surface.height_m)
    entry = outline.reach(x + way * (camera_m[0] - x), y + way * (camera_m[1] - y))
    outer = (way > 0) & (entry > 1) & (outline.reach_layer(len(x)) <= 1)
    return Surface(np.where(outer, np.nan, surface.height_m), surface.colour)


def _liquids(snapshot: Snapshot, rim_m: float) -> frozenset[int]:
    """The foods that are level, lie under the rim and reach the wall all round."""
    height_m, layout, liquids = snapshot.surface.height_m, snapshot.layout, set()
    for food in range(1, layout.food.max() + 1):
        cells = layout.food == food
        heights = height_m[layers.shrink(cells, 3 * CELL_M) & np.isfinite(height_m)]
        if heights.size * CELL_M**2 < SMALLEST_POOL_M2 or np.median(heights) > rim_m:
            continue
        shore_m = layout.floor_m[layers.grow(cells, 2 * CELL_M) & ~cells & layout.inside]
        meets_wall = not shore_m.size or np.quantile(shore_m, 0.25) > np.median(heights) - 0.004
        if meets_wall and layers.spread(heights) < LEVEL_M + 1.5 * snapshot.noise_m:
            liquids.add(food)
    return frozenset(liquids)
