import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from mealscope.app import naming
from mealscope.app.cli.commands.foods import _corrected_photos
from mealscope.completion.shape import Shape
from mealscope.foods.namer import Verdict
from mealscope.intake.events import Named
from mealscope.intake.update import DishState, Update
from mealscope.scene.grid.surface import Layout, Snapshot, look
from mealscope.slam.fix import Fix
from mealscope.stream.frame import Frame, Pinhole
from PIL import Image

DISH_FROM_CAMERA = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.5], [0, 0, 0, 1]])


def frame(time_s, hand=False):
    """A red block on a white dish, seen from above, with a blue hand over most of it or not."""
    depth_m, colour = np.full((120, 160), 0.5, np.float32), np.full((120, 160, 3), 240, np.uint8)
    depth_m[45:75, 65:95], colour[45:75, 65:95] = 0.48, (200, 30, 30)
    if hand:
        depth_m[:65], colour[:65] = 0.42, (30, 30, 200)
    colour[68:71, 80:83] = 0  # no colour was found for these
    return Frame(time_s, time_s, depth_m, colour, Pinhole(160, 120, 300, 300, 79.5, 59.5))


def meal(hand_until_s=2.0):
    surface = look(frame(0), DISH_FROM_CAMERA, 90)
    food, flat = surface.height_m > 0.01, np.zeros((90, 90), np.float32)
    layout = Layout(flat == 0, flat, flat, food.astype(np.int32), flat > 0)
    shape = Shape(food * 0.02, flat, 1.0, "symmetry", solid=False)
    snapshot = Snapshot(surface, layout, (), 0.001)
    dishes = (DishState(1, np.linalg.inv(DISH_FROM_CAMERA), snapshot, {1: shape}),)
    for time_s in np.arange(60) / 10:
        yield Update(frame(time_s, time_s < hand_until_s), Fix(np.eye(4), 0, True), None, dishes)


@pytest.fixture
def answering(monkeypatch):
    """A model that says "tomato" once this event is set."""
    event = threading.Event()

    class Model:
        def __init__(self, *_):
            self.stop = self.close = event.set
            self.load = event.wait

        def name(self, pictures, weights):
            return Verdict("tomato", 0.9)

    monkeypatch.setattr(naming, "RemoteNamer", Model)
    return event


@pytest.mark.parametrize("slow", [False, True])
def test_a_food_is_named_from_a_clear_view_however_slow_the_model(tmp_path, answering, slow):
    names = naming.MealNaming(tmp_path)
    if not slow:
        answering.set()
    named = [each for update in meal() for each in names.step(update)]
    answering.set()
    assert named + names.finish() == [Named(2.0, 1, "tomato", 0.9, solid=False)]
    names.close()
    picture = np.asarray(Image.open(naming.food_picture(tmp_path, 1)))
    assert picture[112, 112, 0] > 180 > picture[112, 112, 2]
    assert picture[..., 0].min() > 150  # neither the hand nor the hole


def test_a_food_that_never_shows_is_not_named(tmp_path, answering):
    answering.set()
    names = naming.MealNaming(tmp_path)
    assert not [each for update in meal(np.inf) for each in names.step(update)] + names.finish()
    names.close()


def test_a_model_that_hangs_is_given_up(tmp_path, answering, monkeypatch):
    monkeypatch.setattr(naming, "PATIENCE_S", 0)
    names = naming.MealNaming(tmp_path)
    named = [each for update in meal() for each in names.step(update)] + names.finish()
    names.close()
    assert [each.name for each in named] == [""] and "took too long" in names.notes[0]


def test_a_missing_model_costs_one_note_and_no_picture(tmp_path, monkeypatch):
    monkeypatch.setenv("MEALSCOPE_ENCODER", str(tmp_path))
    names = naming.MealNaming(tmp_path)
    named = [each for update in meal() for each in names.step(update)] + names.finish()
    names.close()
    assert [each.name for each in named] == [""] and naming.food_picture(tmp_path, 1).exists()
    assert len(names.notes) == 1 and "holds no model.safetensors" in names.notes[0]


def test_only_corrected_foods_are_photos_to_learn_from(tmp_path):
    shutil.copytree(Path(__file__).parent / "session-v1", tmp_path, dirs_exist_ok=True)
    edits = [{"edit": "rename", "food_id": 1, "name": "cheese"}]
    (tmp_path / "corrections.json").write_text(json.dumps({"format_version": 1, "edits": edits}))
    (tmp_path / "pictures").mkdir(exist_ok=True)
    for food_id in (1, 2):
        naming.food_picture(tmp_path, food_id).touch()
    assert _corrected_photos(tmp_path) == [("cheese", naming.food_picture(tmp_path, 1))]
