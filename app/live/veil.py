"""Concealing a meal's frames one after another, and noticing when that costs some of the meal."""

import numpy as np

from ...intake.update import DishState, Update
from ...scene.dishes.table_plane import find_table
from ...scene.grid.surface import cell_centres_m
from ...stream.frame import Frame, Pose, transform
from ...stream.privacy.plane import refit_table
from ...stream.privacy.rule import conceal, warm_up

SEARCH_EVERY_S = 0.5
KEPT_SHARE = 0.9  # of a food's points, for the recording to hold that food


class Veil:
    """Conceals each frame by where the table is in that very frame, however far analysis lags."""

    def __init__(self) -> None:
        warm_up()
        self._update: Update | None = None  # the analysis sets these two, from its own thread
        self._told: Pose | None = None
        self._heard: Pose | None = None
        self._table: Pose | None = None
        self._next_search_s = 0.0
        self._kept: dict[int, bool] = {}  # by food id: whether any frame has held it
        self.blank_frames = 0  # those of which it kept nothing, for want of a table

    @property
    def lost_foods(self) -> list[int]:
        """Those that the analysis saw, and that were concealed every time."""
        return [food_id for food_id, kept in self._kept.items() if not kept]

    def tell(self, update: Update) -> None:
        self._update = update
        if update.fix and update.world_from_table is not None:
            self._told = np.linalg.inv(update.world_from_table) @ update.fix.world_from_camera

    def cover(self, frame: Frame) -> Frame:
        told = self._told
        # Once the analysis knows the table, no other plane will do: it might be someone's back.
        guesses = [told, self._table] if told is not self._heard else [self._table, told]
        if told is None and self._table is None and frame.time_s >= self._next_search_s:
            guesses, self._next_search_s = [find_table(frame)], frame.time_s + SEARCH_EVERY_S
        fits = (refit_table(frame, guess) for guess in guesses if guess is not None)
        self._heard, self._table = told, next((fit for fit in fits if fit is not None), None)
        private = conceal(frame, self._table)
        self.blank_frames += bool(frame.colour[::8, ::8].any() > private.colour[::8, ::8].any())
        self._look_for_foods(frame, private)
        return private

    def _look_for_foods(self, frame: Frame, private: Frame) -> None:
        if not (update := self._update) or not update.fix:
            return
        camera_from_world = np.linalg.inv(update.fix.world_from_camera)
        for dish in update.dishes:
            for food_id in (each for each in dish.shapes if not self._kept.get(each)):
                points_m = transform(
                    camera_from_world @ dish.world_from_dish, _top_m(dish, food_id)
                )
                pixels = frame.pinhole.project(points_m[points_m[:, 2] > 0]).astype(int)
                within = ((pixels >= 0) & (pixels < frame.depth_m.shape[::-1])).all(axis=1)
                column, row = pixels[within].T
                if seen := np.count_nonzero(frame.colour[row, column].any(axis=1)):
                    kept = np.count_nonzero(private.colour[row, column].any(axis=1))
                    self._kept[food_id] = bool(kept >= KEPT_SHARE * seen)


def _top_m(dish: DishState, food_id: int) -> np.ndarray:
    food = dish.snapshot.layout.food
    return np.dstack([*cell_centres_m(len(food)), dish.shapes[food_id].top_m])[food == food_id]


def say_lost(food_ids: list[int]) -> str:
    return (
        f"The recording hides all or part of food {', '.join(map(str, food_ids))}, which could not "
        "be told from a person, so a replay cannot measure it. Keep dishes clear of the picture's "
        "edge, with bare table around them, and food under 15 cm."
    )
