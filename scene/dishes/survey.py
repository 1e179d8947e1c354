"""Every dish and its foods, from one frame. A dish is whatever holds food, rim or none."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from ...stream.frame import Frame, Pose
from ..grid import layers
from ..grid.surface import (
    CELL_M,
    TALLEST_FOOD_M,
    Layout,
    Snapshot,
    View,
    cell_centres_m,
    look,
)
from ..scales import BLUR_M, CLEAR_M, FEW, FINGER_M, HARDLY, MOST, SPOT_CELLS, mostly, share
from ..segment.appearance import appearance_of, split_foods
from ..segment.masks import CLOSE_LOOK, Masks, Segmenter, box_around
from ..segment.opinion import Opinion, opinion_of, pixels_of
from ..segment.verdict import (
    LIKELY,
    POSSIBLE,
    SURE,
    Verdict,
    sort_out,
    spoon_bowls,
    with_a_pool,
    with_both_looks,
)
from .fattening import with_fattening
from .floor import (
    SHORE_M,
    SMALLEST_POOL_M2,
    Floor,
    add_relief,
    fit_floor,
    ground_under,
    level_with,
    tolerance_m,
)
from .outline import Outline
from .profiles import Profile, glaze_of, recognise
from .rims import Rim
from .sites import Claim, find_sites
from .wall import from_above

BEYOND_M = 0.03  # how far a dish's layers go past its rim
FLOATER_M = 2 * FINGER_M  # a narrower thing that is high and touches nothing is false depth
CRUMB_CELLS = 5  # a narrower strip on a food is its crust, garnish or shade


@dataclass(frozen=True)
class Sighting:
    table_from_dish: Pose
    snapshot: Snapshot
    outline: Outline | None  # of the rim, in the dish's frame
    radius_m: float  # from the centre to the furthest point
    rim_m: float  # the rim's height
    in_view: float = 1.0  # the share of the dish that lies in the picture
    hidden: float = 0.0  # the share that is under or behind an arm or the like
    appearances: dict[int, np.ndarray] = field(default_factory=dict)  # of each food
    liquids: frozenset[int] = frozenset()  # the foods that are level, such as soup
    doubtful: frozenset[int] = frozenset()  # those that the model did not know for food
    cut_off: frozenset[int] = frozenset()  # those that run out of the picture
    profile: str = ""  # the scanned dish that this was recognised as
    spoon_bowls: np.ndarray | bool = False  # the cells that looked like food, but for their handle


@dataclass(frozen=True)
class Survey:
    masks: Masks
    dishes: list[Sighting]  # those with a rim first, and the largest of them first


def survey(
    frame: Frame,
    table_from_camera: Pose,
    segmenter: Segmenter,
    known: Sequence[Claim] = (),
    profiles: Sequence[Profile] = (),
) -> Survey:
    """A glance finds the dishes that are not yet known, and a closer look sorts out their food."""
    glance = segmenter.look(frame.colour)
    if not (sites := find_sites(frame, table_from_camera, glance, known, LIKELY)):
        return Survey(glance, [])
    around_m = np.vstack([np.insert(s.outline.points(16), 2, s.height_m, axis=1) for s in sites])
    box = box_around(*pixels_of(frame, table_from_camera, around_m)[:2], frame.colour.shape)
    patches = round(CLOSE_LOOK * min(len(sites), 2) ** 0.7)
    masks = with_both_looks(glance, segmenter.look(frame.colour, box, patches))
    # What is laid down during a meal is likelier to be food.
    sites = find_sites(frame, table_from_camera, masks, known, LIKELY if known else SURE)
    seen = (_sight(frame, table_from_camera, masks, s, sites, known, profiles) for s in sites)
    return Survey(masks, [each for each in seen if each.outline or _has_body(each.snapshot)])


def _has_body(seen: Snapshot) -> bool:
    """Food that has no dish, and next to no depth either, is passing over the table."""
    return share(np.isfinite(seen.surface.height_m), seen.layout.food > 0) > FEW


def _sight(
    frame: Frame,
    table_from_camera: Pose,
    masks: Masks,
    site: Rim,
    sites: list[Rim],
    known: Sequence[Claim],
    profiles: Sequence[Profile],
) -> Sighting:
    table_from_dish = np.eye(4)
    table_from_dish[:2, 3] = site.outline.x_m, site.outline.y_m
    dish_from_camera = np.linalg.inv(table_from_dish) @ table_from_camera
    outline = replace(site.outline, x_m=0.0, y_m=0.0)
    cells = 2 * int(np.ceil((outline.extent_m + BEYOND_M) / CELL_M))
    rimmed = outline if site.height_m else None

    grounded = _without_floaters(frame, dish_from_camera, site.height_m)
    surface = look(grounded, dish_from_camera, cells)
    own = ~_others(site, sites, known, cells)
    within = own & (outline.reach_layer(cells) <= 1)
    height_m = from_above(surface.height_m, outline, site.height_m, dish_from_camera)
    surface = replace(surface, height_m=height_m)
    opinion = opinion_of(masks, frame, dish_from_camera, height_m)
    reach = layers.grow(within, FINGER_M) & own
    inside = within | layers.reaching(
        reach & (opinion.food > LIKELY), layers.shrink(within, BLUR_M)
    )

    profile, floor, verdict = _floor_and_food(height_m, inside, opinion, rimmed, profiles)
    unseen = inside & np.isnan(height_m)
    food = label_foods(verdict, opinion, unseen)
    if (bowls := spoon_bowls(food, verdict.clutter, opinion.colour)).any():
        verdict = replace(verdict, food=verdict.food & ~bowls, clutter=verdict.clutter | bowls)
        food = label_foods(verdict, opinion, unseen)
    layout = Layout(inside, floor.height_m * inside, floor.sd_m * inside, food, verdict.clutter)
    view = View(grounded.depth_m, frame.pinhole, dish_from_camera)
    errors = with_fattening(frame, dish_from_camera, verdict.food)
    snapshot = Snapshot(surface, layout, (view,), floor.noise_m, errors)

    points_m = np.dstack([*cell_centres_m(cells), np.fmax(height_m, floor.height_m)])
    u, v, range_m = pixels_of(frame, dish_from_camera, points_m)
    nearer_m = (range_m - frame.depth_m[v, u]) * (frame.depth_m[v, u] > 0)
    foods = {int(n): food == n for n in np.unique(food[food > 0])}
    return Sighting(
        table_from_dish,
        snapshot,
        rimmed,
        outline.extent_m,
        site.height_m,
        in_view=float((range_m > 0)[inside].mean()),
        hidden=float(((nearer_m > TALLEST_FOOD_M / 2) | verdict.clutter)[inside].mean()),
        appearances={n: appearance_of(opinion.appearance[each]) for n, each in foods.items()},
        liquids=frozenset(n for n, each in foods.items() if is_liquid(snapshot, each)),
        doubtful=frozenset(n for n, each in foods.items() if mostly(verdict.doubtful[each])),
        cut_off=frozenset(np.unique(food[layers.grow(range_m == 0, BLUR_M) & (food > 0)]).tolist()),
        profile=profile,
        spoon_bowls=bowls,
    )


def _floor_and_food(
    height_m: np.ndarray,
    inside: np.ndarray,
    opinion: Opinion,
    outline: Outline | None,
    profiles: Sequence[Profile],
) -> tuple[str, Floor, Verdict]:
    """A first floor through all that looks bare, and a better one without what stands on it."""

    def verdict_over(floor: Floor) -> Verdict:
        noise_m = tolerance_m(floor.height_m, floor.noise_m)
        verdict = sort_out(opinion, height_m - floor.height_m, noise_m, inside)
        return replace(verdict, doubtful=verdict.doubtful | unvouched)

    ground_m, seen = ground_under(height_m, inside), inside & np.isfinite(height_m)
    level = level_with(inside & (opinion.food > POSSIBLE), height_m, ground_m)
    opinion, unvouched = with_a_pool(opinion, level & inside & bool(outline))
    food = inside & (opinion.food > LIKELY)
    if outline:
        bare = seen & (opinion.dish > LIKELY) & ~food
        if share(bare, seen) < HARDLY:  # full to the brim
            bare |= seen & (outline.reach_layer(len(seen)) > 1 - CLEAR_M / outline.radius_m)
    else:
        bare = seen & ~food
        if bare.any():
            bare &= (opinion.dish > LIKELY) | (height_m < np.median(height_m[bare]) + CLEAR_M)
    floor = fit_floor(height_m, bare, food, outline, ground_m)
    verdict = verdict_over(floor)
    bare &= ~layers.grow(verdict.food | verdict.clutter, BLUR_M)
    if outline and bare.any():
        if (verdict.food & ~layers.grow(food, BLUR_M)).sum() > HARDLY * bare.sum():
            floor = fit_floor(height_m, bare, verdict.food, outline, ground_m)
        floor = add_relief(floor, height_m, bare)
        glaze = glaze_of(opinion.colour[bare])
        if scanned := recognise(profiles, outline, glaze, height_m, bare, floor.noise_m):
            return *scanned, verdict_over(scanned[1])
    return "", floor, verdict


def label_foods(verdict: Verdict, opinion: Opinion, unseen: np.ndarray) -> np.ndarray:
    """Number the foods from 1, each with the nearer half of its shadow."""
    food = split_foods(verdict.food, opinion.appearance, opinion.colour, CRUMB_CELLS)
    food = _with_own_far_edges(food, unseen)
    shadow = unseen & ~opinion.in_sight & layers.grow(verdict.food, SHORE_M)
    return np.where(shadow, layers.nearest(food, opinion.in_sight), food)


def _with_own_far_edges(food: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """At the edge of a tall food's shadow, the picture shows the food behind it."""
    well_seen = layers.shrink(~unseen, CLEAR_M)
    for own in [food == number for number in np.unique(food[food > 0])]:
        if (body := layers.reaching(own, well_seen, SPOT_CELLS)).any():
            others = (food > 0) & ~own
            stray = layers.reaching(own & ~body, unseen)
            stray = layers.reaching(stray, layers.grow(others, CELL_M))
            food = np.where(stray, layers.nearest(food, others), food)
    return food


def is_liquid(snapshot: Snapshot, cells: np.ndarray) -> bool:
    """Whether a food is level, and meets the wall all round."""
    height_m, layout = snapshot.surface.height_m, snapshot.layout
    level_m = height_m[layers.shrink(cells, CLEAR_M) & np.isfinite(height_m)]
    shore = layers.grow(cells, BLUR_M) & ~cells & layout.inside & np.isfinite(height_m)
    shore_m = layout.floor_m[shore]
    if level_m.size * CELL_M**2 < SMALLEST_POOL_M2 or not shore_m.size:
        return False
    meets_wall = np.quantile(shore_m, 1 - MOST) > np.median(level_m) - BLUR_M
    return bool(meets_wall and layers.spread(level_m) < CELL_M / 2 + snapshot.noise_m)


def _others(site: Rim, sites: list[Rim], known: Sequence[Claim], cells: int) -> np.ndarray:
    """The cells of the dishes that stand on this one, crowd it or were there before it."""
    x, y = cell_centres_m(cells)
    x, y = x + site.outline.x_m, y + site.outline.y_m
    others = np.zeros((cells, cells), bool)
    reach = site.outline.reach(x, y)
    for other in (o for o in sites if o is not site and (o.height_m or not site.height_m)):
        theirs = other.outline.reach(x, y)
        above = other.height_m > site.height_m + CLEAR_M
        beside = abs(other.height_m - site.height_m) <= CLEAR_M
        others |= (theirs < 1 + BLUR_M / other.outline.radius_m) & (
            above | beside & (theirs < reach)
        )
    for claim in known:
        others |= claim.holds(x, y, BLUR_M) & (claim.rimmed and not site.height_m)
    return others


def _without_floaters(frame: Frame, dish_from_camera: Pose, rim_m: float) -> Frame:
    """Forget what hangs over the dish: whatever is very high, and loose specks of false depth."""
    lens, depth_m = frame.pinhole, frame.depth_m
    v, u = np.ogrid[: lens.height, : lens.width]
    a, b, c, camera_m = dish_from_camera[2]
    height_m = (
        depth_m * (a * (u - lens.cx) / lens.fx + (b * (v - lens.cy) / lens.fy + c)) + camera_m
    )
    speck_px = round((FLOATER_M * lens.fx / camera_m) ** 2)
    solid, _ = cv2.filterSpeckles((depth_m.clip(max=30) * 1000).astype(np.int16), 0, speck_px, 10)
    aloft = height_m > np.where(solid > 0, TALLEST_FOOD_M, rim_m + FLOATER_M)
    return replace(frame, depth_m=depth_m * ~aloft)
