"""One dish, followed from frame to frame: where it is, what hides it, and its map.

Nothing else changes the map. The rest of this folder reads it and advises the dish's judge, who
alone tells the dish what to book.
"""

from dataclasses import replace

import cv2
import numpy as np
from numba import njit

from ...stream.frame import Frame, Pinhole, Pose, transform
from ..dishes.floor import bare_cells, refitted
from ..dishes.outline import Outline
from ..dishes.plan import draw_plan
from ..dishes.survey import Sighting
from ..dishes.wall import from_above
from ..grid.layers import grow, reaching
from ..grid.surface import CELL_M, Layout, Points, Snapshot, Surface, View, cell_centres_m, look
from ..scales import (
    BLUR_M,
    CLEAR_M,
    FEW,
    FINGER_M,
    MARGIN_M,
    PATCH_M2,
    SOME,
    SPECK_CELLS,
    SPOT_CELLS,
    share,
)
from ..trips import Trips
from .changes import Difference
from .dishmap import MEMORY_S, STEADY_S, DishMap
from .hands import TOUCH_M, Hands
from .identity import PIT_M
from .registration import SHIFT, TURN, Placement, refine, search
from .views import Views

LOOK_CLOSELY_EVERY_S = 0.19  # five times a second, whatever the jitter of the frames
NEWLY_BARE_CELLS = 400  # 16 cm² more of the floor are worth a new fit
LANDMARKS = 24  # cells that were seen at first, and stand for the dish in the picture


class Dish:
    def __init__(self, dish_id: int, seen: Sighting, time_s: float) -> None:
        first = seen.snapshot
        self.id, self.radius_m, self.rimmed = dish_id, seen.radius_m, seen.outline is not None
        self.foods: set[int] = set()  # all that have been on it
        self.liquids: set[int] = set()
        self.last_frame: Frame | None = None  # that the map took in
        self._seen, self.errors = seen, first.errors
        self.map = DishMap(first, time_s)
        self.hands, self.views = Hands(first.layout.inside, time_s), Views(first.views[0])
        self.placement = Placement(first.views[0].dish_from_camera)
        self.world_from_dish = np.eye(4)
        points_m = np.dstack([*cell_centres_m(len(first.layout.food)), first.surface.height_m])
        points_m = points_m[first.layout.inside & np.isfinite(first.surface.height_m)]
        self._landmarks_m = np.random.default_rng(0).permutation(points_m)[:LANDMARKS]
        self.in_sight = self.seated = True
        self._roughly_placed = False  # by its thin rim alone, until it is mapped again
        self._cells, self._looked_s, self._searched_s = len(first.layout.food), time_s, time_s
        self._eye_m = self._mapped_from_m = self.placement.dish_from_camera[:3, 3]
        self._shifted_s, self._food_touched_s = time_s, -np.inf
        self._active_s = time_s + STEADY_S  # the first looks make the map
        self._fitted_cells = np.count_nonzero(bare_cells(self.map.settled, self.map.layout))

    @property
    def snapshot(self) -> Snapshot:
        noise_m = max(self.map.noise_m, self.map.frame_noise_m)
        views, earlier = tuple(self.views.recent), tuple(self.views.earlier)
        return Snapshot(self.map.settled, self.map.layout, views, noise_m, self.errors, earlier)

    @property
    def food_ids(self) -> set[int]:
        return set(np.unique(self.map.layout.food).tolist()) - {0}

    @property
    def touched_m(self) -> np.ndarray:
        """The middle of the cells that are being touched, in the world."""
        x_m, y_m = (each.take(self.hands.tip).mean() for each in cell_centres_m(self._cells))
        return transform(self.world_from_dish, np.array([x_m, y_m, 0.0]))

    @property
    def shifted(self) -> bool:
        """Whether the camera now sees the dish from another place than its map was made from.

        Its fixed errors have then moved over the dish.
        """
        return bool(np.linalg.norm(self._eye_m - self._mapped_from_m) > BLUR_M)

    def compare(self, frame: Frame, dish_from_camera: Pose) -> tuple[float, float]:
        """The shares of the dish that a frame shows to be as mapped, and to have gone."""
        layers, points = self.map, Points(frame, dish_from_camera, self._cells)
        seen_m = self._from_above(points.top_m(), dish_from_camera)
        body = layers.layout.inside if self.rimmed else layers.layout.food > 0
        body = body & np.isfinite(layers.settled.height_m)
        slack_m = min(layers.jump_m, 2 * CLEAR_M)  # a map that is out of place seems noisy
        gone, there = seen_m < layers.lowest_m - slack_m, seen_m < layers.highest_m + slack_m
        return share(there & ~gone, body), share(gone, body)

    def moved_m(self, shift: Pose) -> float:
        """How far its food goes with a slide or a turn."""
        turned_m = np.linalg.norm(shift[:2, 0] - (1, 0)) * self.radius_m / 2
        return float(max(np.linalg.norm(shift[:2, 3]), turned_m))

    def has_food_at(self, world_m: np.ndarray) -> np.ndarray:
        """Which of these points lie on its food, as it is mapped."""
        x_m, y_m, z_m = transform(np.linalg.inv(self.world_from_dish), world_m).T
        cell = tuple(
            (each / CELL_M + self._cells / 2).astype(int).clip(0, self._cells - 1)
            for each in (y_m, x_m)
        )
        level = np.abs(self.map.settled.height_m[cell] - z_m) < FINGER_M
        return (self.map.layout.food[cell] > 0) & level

    def observe(self, frame: Frame, guess: Pose, still: bool) -> bool:
        """Add a frame to the map. True if it is time to judge what has changed."""
        layers = self.map
        self.placement = replace(self.placement, dish_from_camera=guess)
        calm = frame.time_s - self._active_s > STEADY_S  # then only the close looks are taken
        if calm and frame.time_s - layers.time_s < LOOK_CLOSELY_EVERY_S:
            return False
        self.in_sight = self.in_picture(frame, guess)
        if not self.in_sight:
            return False
        # Food that is being pushed about would drag the map round, and with no rim also along.
        touched = frame.time_s - self._food_touched_s <= STEADY_S
        held = (TURN if self.rimmed or not still else TURN + SHIFT) if touched else ()
        fitted = refine(layers.target, frame, self.placement, still, layers.jump_m, held)
        pose = fitted.dish_from_depth
        points = Points(frame, pose, self._cells)
        seen_m = self._from_above(points.top_m(), pose)
        self.seated = self._is_seated(seen_m)
        if not self.seated:
            self.hands.forget_touches()
            return False
        self.placement, self.last_frame = fitted, frame
        if self.moved_m(fitted.dish_from_camera @ np.linalg.inv(guess)) > BLUR_M:
            layers.forget(np.ones_like(layers.layout.inside))  # its last looks may be out of place
        was_hidden = self.hands.hiding
        self.hands.observe(frame, pose, seen_m, layers)
        swept = (was_hidden ^ self.hands.hiding) & layers.layout.inside
        if np.count_nonzero(swept) > 2 * PATCH_M2 / CELL_M**2:  # a resting hand flickers less
            self._active_s = frame.time_s
        if (self.hands.overhead & layers.layout.inside).any():
            under_m = layers.highest_m + np.float32(TOUCH_M)
            ceiling_m = np.where(self.hands.overhead, under_m, np.float32(np.inf))
            seen_m = self._from_above(points.top_m(ceiling_m), pose)
        layers.fuse(frame, pose, seen_m, self.hands.hiding)
        if len(self.hands.tip):
            self._stir(frame.time_s)
        if frame.time_s - self._looked_s < LOOK_CLOSELY_EVERY_S:
            return False
        self._looked_s = frame.time_s
        layers.look_closely(seen_m, points.colour_at)
        if np.linalg.norm(pose[:3, 3] - self._eye_m) > BLUR_M:
            self._eye_m, self._shifted_s = pose[:3, 3], frame.time_s
        return True

    def book(self, cells: np.ndarray, surface: Surface, layout: Layout) -> None:
        """The ledger now knows of what happened to these cells."""
        self.map.book(cells, surface, layout)
        self._roughly_placed = False
        self.foods |= self.food_ids

    def label(self, food: np.ndarray) -> None:
        """Nothing has happened, but these are the foods that the cells hold."""
        self.map.install(self.map.settled, replace(self.map.layout, food=food))
        self.foods |= self.food_ids

    def look_afresh(self, cells: np.ndarray) -> None:
        self.map.forget(cells)

    def improve(self, cells: np.ndarray, levels: set[int], rising: np.ndarray) -> None:
        """Average unchanged cells into the map, but for the liquids whose `levels` are booked."""
        layers = self.map
        shadow = np.isnan(layers.settled.height_m) & layers.layout.inside
        if (cells & shadow).any():  # what is poured beside a shadow comes into sight there too
            filling = rising | (self.hands.over_s > layers.time_s - STEADY_S)
            cells = cells & ~(shadow & reaching(shadow | filling, filling))
        layers.improve(cells, levels)

    def renew(self, busy: np.ndarray) -> None:
        """Once a moved camera or dish is steady, map it afresh: fixed errors then cancel again.

        Over a whole level they average out, and a fall that is still to be booked would be lost.
        """
        layers = self.map
        if self.shifted and layers.time_s - self._shifted_s > STEADY_S:
            self._mapped_from_m = self._eye_m
            cells = layers.at_rest & ~busy & ~np.isin(layers.layout.food, [*self.liquids])
            layers.book(cells, layers.with_recent(cells), layers.layout)

    def refit_floor(self, last: bool = False) -> bool:
        """True if enough more of the floor has been bared for a new fit; the `last` time, any."""
        layers = self.map
        cells = np.count_nonzero(bare_cells(layers.settled, layers.layout))
        if self._seen.profile or cells <= self._fitted_cells + NEWLY_BARE_CELLS * (not last):
            return False
        self._fitted_cells = cells
        layers.install(layers.settled, refitted(layers.settled, layers.layout, self._seen.outline))
        return True

    def in_picture(self, frame: Frame, dish_from_camera: Pose) -> bool:
        points = (self._landmarks_m - dish_from_camera[:3, 3]) @ dish_from_camera[:3, :3]
        pixels = frame.pinhole.project(points[points[:, 2] > CELL_M])
        within = (pixels >= 0) & (pixels < (frame.pinhole.width, frame.pinhole.height))
        return bool(within.all(1).sum() >= SOME * len(points))

    def find(
        self, frame: Frame, near_from_camera: Pose, reach_m: float = FINGER_M, by_food: bool = True
    ) -> bool:
        """Look for the dish, at any turn, within reach of a place. If it is there, go with it."""
        if found := self._search(frame, near_from_camera, reach_m, by_food):
            self._reseat(found)
        return found is not None

    def find_by_rim(self, frame: Frame, rim_from_camera: Pose) -> bool:
        """Look for it at any turn about a rim that was sighted, which says best where it is."""
        if found := self._search(frame, rim_from_camera, FINGER_M, by_food=False):
            x, y = (found.dish_from_camera @ np.linalg.inv(rim_from_camera))[:2, 0]
            dish_from_rim = np.eye(4)
            dish_from_rim[:2, :2] = np.array([[x, -y], [y, x]]) / np.hypot(x, y)
            self._reseat(replace(found, dish_from_camera=dish_from_rim @ rim_from_camera))
            self._roughly_placed = True
        return found is not None

    def has_slipped(self, frame: Frame, changed: Difference) -> bool:
        """A round dish that is turned keeps its outline, and seems to have all its food moved.

        One that has crept from under its map seems to have more noise than any camera has.
        """
        resting = changed.within(self.map.at_rest)
        doubtful = min(resting.lost.sum(), resting.gained.sum()) >= SPECK_CELLS
        doubtful |= self.map.noise_m > CELL_M
        if not (doubtful and self.rimmed) or frame.time_s - self._searched_s < MEMORY_S:
            return False
        self._searched_s = frame.time_s
        found = self._search(frame, self.placement.dish_from_camera, FINGER_M)
        if not found:
            return False
        there, here = (self.compare(frame, p.dish_from_depth)[1] for p in (found, self.placement))
        if slipped := bool(there < SOME * here):
            self._reseat(found)
        return slipped

    def _stir(self, time_s: float) -> None:
        """Around a utensil, and all over a liquid, heights change too little to be seen to jump."""
        food = self.map.layout.food
        touched = set(food.ravel()[self.hands.tip].tolist()) - {0}
        self._active_s = time_s
        self._food_touched_s = time_s if touched else self._food_touched_s
        tip = np.zeros(food.shape, np.uint8)
        tip.ravel()[self.hands.tip] = 1
        across = 2 * round((PIT_M + MARGIN_M) / CELL_M) + 1
        self.map.forget(cv2.dilate(tip, np.ones((across, across), np.uint8)).view(bool))
        for liquid in self.liquids & touched:
            self.map.forget(grow(food == liquid, 2 * CELL_M))

    def _search(
        self, frame: Frame, near_from_camera: Pose, reach_m: float, by_food: bool = True
    ) -> Placement | None:
        found = replace(self.placement, dish_from_camera=near_from_camera)
        seen = look(frame, found.dish_from_depth, self._cells + 2 * round(reach_m / CELL_M))
        near_from_dish = search(self.map.settled, self.map.layout, seen, reach_m, by_food)
        if near_from_dish is None:
            return None
        found = replace(found, dish_from_camera=np.linalg.inv(near_from_dish) @ near_from_camera)
        target = self.map.target
        if not by_food:
            target = np.where(
                grow(self.map.layout.food > 0, CELL_M)[..., None], np.float32(np.nan), target
            )
        for _ in range(3):
            found = refine(target, frame, found, False, self.map.jump_m)
        return found

    def _reseat(self, placement: Placement) -> None:
        self.placement, self.seated, self._active_s = placement, True, self.map.time_s + STEADY_S
        self.map.forget(np.ones_like(self.map.layout.inside))
        self.hands.forget_touches()

    def _from_above(self, height_m: np.ndarray, pose: Pose) -> np.ndarray:
        first = self._seen
        return from_above(height_m, first.outline, first.rim_m, pose) if first.outline else height_m

    def _is_seated(self, seen_m: np.ndarray) -> bool:
        """Whether the dish's own raised parts are still there, to within a cell."""
        layers, layout = self.map, self.map.layout
        bare = (layout.food == 0) & (self._seen.snapshot.layout.food == 0)
        own_m = np.minimum(layers.settled.height_m, layout.floor_m)
        raised = bare & (own_m > CLEAR_M)
        gone = _count_lower(seen_m, own_m - np.float32(layers.jump_m), raised)
        allowed = (1 - SOME if self._roughly_placed else FEW) * np.count_nonzero(raised)
        return bool(gone <= max(allowed, SPOT_CELLS))  # less is the fringe of a food on the table


@njit(cache=True)
def _count_lower(seen_m: np.ndarray, least_m: np.ndarray, cells: np.ndarray) -> int:
    """How many of these cells are seen to be lower than this, with all of their neighbours."""
    count = 0
    for i in range(1, len(cells) - 1):
        for j in range(1, len(cells) - 1):
            if cells[i, j] & (seen_m[i, j] < least_m[i, j]):
                count += np.nanmax(seen_m[i - 1 : i + 2, j - 1 : j + 2]) < least_m[i, j]
    return count


def warm_up() -> None:
    """Compile the kernels, or load them, so that the first frames of a meal need not wait."""
    lens, overhead = Pinhole(16, 16, 250.0, 250.0, 8.0, 8.0), np.diag([1.0, -1, -1, 1])
    overhead[2, 3] = 0.5
    frame = Frame(
        0.1, 0.1, np.full((16, 16), 0.5, np.float32), np.ones((16, 16, 3), np.uint8), lens
    )
    flat, inside = np.zeros((16, 16), np.float32), np.ones((16, 16), bool)
    layout = Layout(inside, flat, flat, flat.astype(np.int32), ~inside)
    first = Snapshot(
        look(frame, overhead, 16), layout, (View(frame.depth_m, lens, overhead),), 0.001
    )
    dish = Dish(0, Sighting(np.eye(4), first, None, 0.01, 0.0), 0.0)
    dish.observe(frame, overhead, still=True)
    Points(frame, overhead, 16).top_m(ceiling_m=flat)
    dish.find(frame, overhead)
    from_above(flat, Outline(0, 0, 0.01, 0.01), 0.0, overhead)
    draw_plan(frame, overhead)
    Trips().step(frame, overhead)
