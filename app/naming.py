"""Names for a meal's foods, from their best views, off the per-frame path."""

import contextlib
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..files.errors import InputError
from ..foods.crops import Glimpse, glimpse
from ..foods.encoder import require_extra
from ..foods.learned import LearnedModel, load_model
from ..foods.menu import Menu, read_menu
from ..foods.namer import Verdict
from ..foods.worker import RemoteNamer
from ..intake.events import Named
from ..intake.update import Update
from ..stream.privacy.rule import conceal
from .session import PICTURES

LOOK_EVERY_S = 0.5
CHOOSE_AFTER_S = 1.0  # the best of a few looks, so that a blurred one is passed over
CLEAR, USABLE = 0.93, 0.6  # shares of a food that show; the second, if it never shows more
MOST_VIEWS = 3  # each costs the model about a second
BETTER, COMPARABLE = 1.5, 0.6  # a further view's detail over the best so far: as before, or turned
TURNED = np.cos(np.radians(20))
PATIENCE_S = 120  # for one answer, once the meal is over
UNNAMED = Verdict("", 0.0)


@dataclass
class _Food:
    solid: bool
    candidate: Glimpse | None = None  # the best look since the last view
    since_s: float = 0.0
    views: list[tuple[float, np.ndarray]] = field(default_factory=list)  # detail and direction
    # Only the naming thread touches these:
    crops: list[tuple[np.ndarray, float]] = field(default_factory=list)
    verdict: Verdict = UNNAMED

    def is_new(self, look: Glimpse) -> bool:
        if not self.views:
            return look.clear > USABLE
        turned = all(look.direction @ direction < TURNED for _, direction in self.views)
        least = max(detail for detail, _ in self.views) * (COMPARABLE if turned else BETTER)
        return look.clear > CLEAR and look.detail > least


class MealNaming:
    """Views are chosen by the frames alone, so every replay gives the same `Named` events.

    Only the frame at which each arrives varies. A failure costs the names and adds a note.
    """

    def __init__(
        self, session: Path, menu: Path | str | None = None, model: Path | str | None = None
    ) -> None:
        self.notes: list[str] = []
        self._session = session
        self._foods: dict[int, _Food] = {}
        self._next_look_s = 0.0
        self._answers: deque[Future[Named | None]] = deque()
        self._namer = RemoteNamer(*_read(menu, model))
        self._thread = ThreadPoolExecutor(1, "naming")
        self._answers.append(self._thread.submit(self._load))

    def step(self, update: Update) -> list[Named]:
        """The names that have become ready. It never waits."""
        if update.fix and update.frame.time_s >= self._next_look_s:
            self._next_look_s = (update.frame.time_s // LOOK_EVERY_S + 1) * LOOK_EVERY_S
            for dish in update.dishes:
                pose = np.linalg.inv(dish.world_from_dish) @ update.fix.world_from_camera
                for food_id, shape in dish.shapes.items():
                    food = self._foods.setdefault(food_id, _Food(shape.solid))
                    if len(food.views) < MOST_VIEWS:
                        self._consider(food, glimpse(update.frame, pose, dish.snapshot, food_id))
            for food in self._foods.values():
                settled = update.frame.time_s >= food.since_s + CHOOSE_AFTER_S
                if food.candidate and food.candidate.clear > CLEAR and settled:
                    self._take(food, food.candidate)
        return self._ready()

    def finish(self) -> list[Named]:
        """Wait for the names that are still due."""
        for food in self._foods.values():
            if food.candidate:
                self._take(food, food.candidate)
        for answer in self._answers:
            if wait([answer], PATIENCE_S).not_done:
                self._fail("The model took too long. Run `mealscope foods name` once to fetch it.")
                wait([answer])
        return self._ready()

    def close(self) -> None:
        self._namer.stop()
        self._thread.shutdown(cancel_futures=True)
        self._namer.close()

    def _consider(self, food: _Food, look: Glimpse | None) -> None:
        def merit(look: Glimpse) -> tuple[float, float]:
            return min(look.clear, CLEAR), look.detail

        if look and food.is_new(look):
            if not food.candidate:
                food.since_s = look.frame.time_s
            food.candidate = max(food.candidate or look, look, key=merit)

    def _take(self, food: _Food, look: Glimpse) -> None:
        best = all(look.detail > detail for detail, _ in food.views)
        food.views.append((look.detail, look.direction))
        food.candidate = None
        self._answers.append(self._thread.submit(self._name, food, look, best))

    def _ready(self) -> list[Named]:
        named = []
        while self._answers and self._answers[0].done():
            try:
                named.append(self._answers.popleft().result())
            except Exception as error:  # whatever it was, the measurement goes on
                self._fail(f"{error!r:.200}")
        return [each for each in named if each]

    def _load(self) -> None:
        try:
            require_extra()
            self._namer.load()
        except InputError as error:
            self._fail(str(error))

    def _name(self, food: _Food, look: Glimpse, best: bool) -> Named:
        crops = look.crops()
        food.crops += crops
        if best:
            private = replace(look, frame=conceal(look.frame, look.dish_from_camera))
            path = food_picture(self._session, look.food_id)
            with contextlib.suppress(OSError):  # the runner reports a full disk
                path.parent.mkdir(exist_ok=True)
                Image.fromarray(private.crops()[0][0]).save(path, quality=95)
        if not self.notes:
            try:
                food.verdict = self._namer.name(*zip(*food.crops, strict=True))
            except InputError as error:
                self._fail(str(error))
        return Named(
            look.frame.time_s, look.food_id, food.verdict.name, food.verdict.score, food.solid
        )

    def _fail(self, reason: str) -> None:
        if not self.notes:
            self.notes.append(f"Foods are not named. {reason}")
        self._namer.stop()


def food_picture(session: Path, food_id: int) -> Path:
    return session / PICTURES / f"food-{food_id}.jpg"


def _read(
    menu: Path | str | None, model: Path | str | None
) -> tuple[Menu | None, LearnedModel | None]:
    return read_menu(menu) if menu else None, load_model(model) if model else None
