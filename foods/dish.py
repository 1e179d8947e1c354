"""One dish, from the moment it is found: keeps its map, and says when and where it has changed."""

from dataclasses import replace

import numpy as np

from ..stream.frame import Frame, Pose
from .arms import Arms
from .changes import Difference, cause_of, even_change, region_of, settled_parts
from .colour import describe
from .dishmap import SETTLE_S, DishMap
from .findings import Cause, Change, Finding, Serving
from .floor import refit_floor
from .layers import grow, shrink
from .pantry import Pantry
from .registration import Placement, refine
from .relabel import Arrival, identify, mixture, relabel, taken
from .surface import CELL_M, CELL_ML_PER_M, Layout, Snapshot, Surface, look
from .survey import Sighting
from .views import Views

JUDGE_EVERY_S = 0.19
IN_PICTURE = 0.4  # with less of the dish in the picture, it is not being watched
RAISED_M = 0.006  # of the floor, for its absence to show
UNSEATED_SHARE = 0.12  # of the raised floor: if this much has gone, the dish has
TRIFLE_ML = 1.5  # a smaller change with no cause is the camera's doing
FIRST_AVERAGE_S = 1.0  # by then the map is better than the frame that the dish was found in
NEWLY_BARE_CELLS = 250  # 10 cm² of floor are worth a new fit


class Dish:
    def __init__(self, dish_id: int, sighting: Sighting, time_s: float, pantry: Pantry) -> None:
        first, self.id, self.radius_m = sighting.snapshot, dish_id, sighting.radius_m
        local = range(1, int(first.layout.food.max()) + 1)
        ids = [0, *(pantry.add(describe(first.surface, first.layout.food == n)) for n in local)]
        layout = replace(first.layout, food=np.array(ids, np.int32)[first.layout.food])
        self.map = DishMap(replace(first, layout=layout), time_s)
        self.arms, self.views = Arms(layout.inside), Views(first.views[0])
        self.placement = Placement(first.views[0].dish_from_camera)
        self.world_from_dish = np.eye(4)
        self.in_sight = self.seated = True
        self.foods, self._liquids = set(ids[1:]), {ids[n] for n in sighting.liquids}
        self._pantry, self._first_seen_s, self._judged_s = pantry, time_s, time_s
        self._untouched = set(self.foods)
        self._as_served = dict.fromkeys(self.foods, self.snapshot)
        self._serve_at_s = time_s
        self._fitted_cells = int(self._bare().sum())
        self._strangers = np.zeros_like(layout.inside)  # cutlery or a napkin, lying on the dish

    @property
    def snapshot(self) -> Snapshot:
        noise_m = max(self.map.noise_m, self.map.frame_noise_m)
        return Snapshot(self.map.settled, self.map.layout, self.views.all, noise_m)

    def observe(self, frame: Frame, guess: Pose, still: bool) -> bool:
        """Add a frame to the map. True if it is time to judge what has changed."""
        dish, inside = self.map, self.map.layout.inside
        placement = Placement(guess, self.placement.depth_scale)
        self.in_sight = self.in_picture(frame, guess)
        if not self.in_sight:
            self.placement = placement
            return False
        self.placement = refine(dish.target, frame, placement, still, dish.jump_m)
        pose = self.placement.dish_from_depth
        seen = look(frame, pose, len(inside))
        self.seated = self._is_seated(seen)
        if not self.seated:
            self.placement = placement
            return False
        self.arms.observe(frame, pose, seen.height_m, dish.expected_m, dish.highest_m + dish.jump_m)
        dish.fuse(seen, self.arms.hiding, frame.time_s)
        for liquid in self._liquids & set(dish.layout.food.ravel()[self.arms.tip].tolist()):
            dish.forget(grow(dish.layout.food == liquid, 2 * CELL_M))
        if frame.time_s - self._judged_s < JUDGE_EVERY_S:
            return False
        self._judged_s = frame.time_s
        dish.measure_noise(seen)
        return True

    def in_picture(self, frame: Frame, dish_from_camera: Pose) -> bool:
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        ring = 0.7 * self.radius_m * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
        points = (ring - dish_from_camera[:3, 3]) @ dish_from_camera[:3, :3]
        pixels = frame.pinhole.project(points[points[:, 2] > CELL_M])
        within = (pixels >= 0) & (pixels < (frame.pinhole.width, frame.pinhole.height))
        return bool(within.all(1).sum() >= IN_PICTURE * len(ring))

    def reseat(self, dish_from_camera: Pose, frame: Frame) -> None:
        """The dish is somewhere else, roughly there."""
        self.placement = Placement(dish_from_camera, self.placement.depth_scale)
        for _ in range(3):
            self.placement = refine(self.map.target, frame, self.placement, False, self.map.jump_m)
        self.map.forget(np.ones_like(self._strangers))
        self.seated = True

    def judge(self, frame: Frame, changed: Difference) -> list[Finding]:
        """Book each change that has come to rest, and improve the map everywhere else."""
        dish = self.map
        self._strangers &= changed.gained | ~dish.current
        changed = changed.within(~grow(self._strangers, 3 * CELL_M))
        changed = Difference(
            changed.lost & ~np.isin(dish.layout.food, [*self._liquids]), changed.gained
        )
        busy = grow(changed.cells | self._strangers, 6 * CELL_M)
        findings: list[Finding] = []
        for part in settled_parts(dish, changed):
            findings += self._book_part(frame, part)
        if not findings and not changed.cells.any():
            findings += self._book_even_changes(frame, busy)
            if not (self.arms.hiding | self._strangers)[dish.layout.food > 0].any():
                if self.views.offer(frame, self.placement, len(busy)):
                    self._serve_at_s = min(self._serve_at_s, frame.time_s + FIRST_AVERAGE_S)
                self._follow_light()
        dish.improve(dish.at_rest & ~busy)
        return findings or self._servings(frame.time_s)

    def close(self) -> list[Finding]:
        """The last word on what was served."""
        self._serve_at_s = self.map.time_s
        return self._servings(self.map.time_s, refit=self._bare().sum() > self._fitted_cells)

    def _is_seated(self, seen: Surface) -> bool:
        dish = self.map
        raised = (dish.layout.food == 0) & (
            np.minimum(dish.lowest_m, dish.layout.floor_m) > RAISED_M
        )
        gone = raised & (
            seen.height_m < np.minimum(dish.lowest_m, dish.layout.floor_m) - dish.jump_m
        )
        return bool(np.count_nonzero(gone) <= UNSEATED_SHARE * np.count_nonzero(raised))

    def _book_part(self, frame: Frame, part: Difference) -> list[Finding]:
        dish = self.map
        arrivals = identify(dish, part, self._pantry, self.foods)
        for stranger in (each for each in arrivals if not each.food_id and not each.remains_of):
            self._strangers |= stranger.cells & part.gained
        arrivals = [each for each in arrivals if each.food_id or each.remains_of]
        covered = grow(self._strangers, 2 * CELL_M) | (dish.time_s - dish.arm_s < SETTLE_S)
        part = part.within(~covered)
        if not part.cells.any():
            return []
        region, cause = (
            region_of(dish, part.cells) & ~covered,
            cause_of(dish, self.arms, part.cells),
        )
        now = dish.with_recent(region)
        layout = relabel(dish.layout, now, region, arrivals, self._pantry)
        if self._is_better_view(part, cause, arrivals):
            dish.book(region, dish.with_recent(region & dish.current), layout)
            return []
        mixed = mixture(dish.layout, now, part, self._pantry)
        if mixed:
            layout = replace(
                layout, food=np.where(np.isin(layout.food, mixed), mixed[0], layout.food)
            )
            self._pantry.tones[mixed[0]] = describe(now, region & (layout.food == mixed[0]))
        if not arrivals and (piece := taken(dish, part.lost, layout)):
            self._pantry.take(piece)
        self.foods |= {each.food_id for each in arrivals if each.food_id}
        *servings, change = self._book(frame, region, now, layout, cause)
        newcomers = tuple(each.food_id for each in arrivals if each.is_new)
        remains_of = max((each.remains_of for each in arrivals), default=0)
        return [*servings, replace(change, newcomers=newcomers, remains_of=remains_of, mixed=mixed)]

    def _is_better_view(self, part: Difference, cause: Cause, arrivals: list[Arrival]) -> bool:
        """Whether a change is only in what the camera sees of the food."""
        dish = self.map
        if any(each.is_new for each in arrivals):
            return False
        never_seen = np.isnan(dish.settled.height_m[part.cells]).mean() > 0.5
        if never_seen and {each.food_id for each in arrivals} <= self._untouched:
            self._serve_at_s = dish.time_s
            return True
        ml = np.abs(dish.recent.height_m - dish.expected_m)[part.cells].sum() * CELL_ML_PER_M
        return not cause.visits and bool(ml < TRIFLE_ML)

    def _book_even_changes(self, frame: Frame, busy: np.ndarray) -> list[Finding]:
        dish, findings = self.map, []
        for food_id in sorted(self.foods):
            cells, liquid = (dish.layout.food == food_id) & ~busy, food_id in self._liquids
            if found := even_change(dish, self.arms, cells, liquid):
                ml, cause = found
                region = grow(cells, 2 * CELL_M) & dish.layout.inside & ~busy
                now = dish.with_recent(region)
                layout = relabel(dish.layout, now, region, [], self._pantry)
                *servings, change = self._book(frame, region, now, layout, cause)
                findings += [*servings, replace(change, even=(food_id, ml), liquid=liquid)]
        return findings

    def _book(
        self, frame: Frame, region: np.ndarray, now: Surface, layout: Layout, cause: Cause
    ) -> tuple[*tuple[Serving, ...], Change]:
        before = self.snapshot
        noise_ml = self.map.noise_of_sum_m(int(region.sum())) * CELL_ML_PER_M
        touched = self._untouched & set(np.unique(before.layout.food[region]).tolist())
        self._untouched -= touched
        self._as_served |= dict.fromkeys(touched, before)
        self.map.book(region, now, layout)
        self.views.restart(frame, self.placement, len(region))
        change = Change(
            self.id, self.world_from_dish, before, self.snapshot, region, cause, noise_ml
        )
        return *(self._serving(food_id) for food_id in sorted(touched)), change

    def _servings(self, time_s: float, refit: bool = False) -> list[Finding]:
        """What was served, whenever more of it or of the floor under it has been seen."""
        bare = self._bare()
        refit |= bool(bare.sum() > self._fitted_cells + NEWLY_BARE_CELLS)
        if time_s < self._serve_at_s and not refit:
            return []
        averaged_s = self._first_seen_s + FIRST_AVERAGE_S
        self._serve_at_s = averaged_s if time_s < averaged_s else np.inf
        if refit:
            self._fitted_cells = int(bare.sum())
            self.map.install(self.map.settled, refit_floor(self.map.settled, self.map.layout, bare))
        self._as_served |= dict.fromkeys(self._untouched, self.snapshot)
        return [
            self._serving(each) for each in sorted(self._as_served if refit else self._untouched)
        ]

    def _serving(self, food_id: int) -> Serving:
        first, floor = self._as_served[food_id], self.map.layout
        layout = replace(first.layout, floor_m=floor.floor_m, floor_sd_m=floor.floor_sd_m)
        seen = self.id, self.world_from_dish, self._first_seen_s
        return Serving(*seen, replace(first, layout=layout), food_id, food_id in self._untouched)

    def _bare(self) -> np.ndarray:
        layout = self.map.layout
        clear = shrink((layout.food == 0) & ~layout.clutter, 2 * CELL_M)
        return clear & layout.inside & np.isfinite(self.map.settled.height_m)

    def _follow_light(self) -> None:
        dish = self.map
        for food_id in self.foods:
            cells = (dish.layout.food == food_id) & dish.at_rest
            if cells.sum() > 50 and np.isfinite(tone := describe(dish.recent, cells)).all():
                self._pantry.tones[food_id] = tone
