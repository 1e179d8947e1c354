"""Measure the food in one frame that has depth."""

import numpy as np

from ...completion.complete import Completer
from ...completion.interval import served_volume
from ...intake.events import Volume
from ...intake.movement import centre_of
from ...scene.dishes.profiles import load_profiles
from ...scene.dishes.survey import Sighting, survey
from ...scene.dishes.table_plane import find_table
from ...scene.segment.masks import Segmenter
from ...scene.segment.pixels import label_pixels
from ...scene.track.servings import CUT_OFF, UNKNOWN_THING
from ...stream.frame import Frame, transform
from ...stream.privacy.rule import conceal_colour, conceal_photo
from ..settings import Settings
from .relief import relief_of
from .result import Still, StillFood

HIDDEN = 0.1  # the share of a dish under an arm or a napkin at which food may be missed
UNSEEN_FLOOR = "level, on a floor that is not seen"


def measure_frame(frame: Frame, settings: Settings) -> Still:
    profiles, table = load_profiles(settings.profiles), find_table(frame)
    completer, segmenter = (
        Completer(settings.completion, settings.weights),
        Segmenter(settings.head),
    )
    labels, foods, rims_px, reliefs = np.zeros(frame.depth_m.shape, np.uint16), [], [], []
    found = None if table is None else survey(frame, table, segmenter, profiles=profiles)
    for dish_id, dish in enumerate(found.dishes if found else (), 1):
        assert found
        snapshot, shapes = dish.snapshot, {}
        pixels = label_pixels(snapshot, found.masks)
        camera_from_dish = np.linalg.inv(snapshot.views[0].dish_from_camera)
        for number, shape in completer.complete(snapshot).items():
            labels[pixels == number] = food_id = len(foods) + 1
            shapes[food_id] = shape
            centre_m = centre_of(shape, camera_from_dish)
            volume, note = Volume.around(*served_volume(shape, snapshot)), _note(dish, number)
            foods.append(
                StillFood(food_id, dish_id, centre_m, volume, shape.solid, dish.profile, note)
            )
        reliefs.append(relief_of(dish_id, dish, shapes, frame))
        if dish.outline:
            rim_m = np.insert(dish.outline.points(120), 2, dish.rim_m, axis=1)
            rims_px.append(frame.pinhole.project(transform(camera_from_dish, rim_m)))
    colour = np.maximum(conceal_colour(frame, table), conceal_photo(frame.colour, labels > 0))
    return Still(colour, labels, foods, rims_px, reliefs)


def _note(dish: Sighting, number: int) -> str:
    notes = {
        UNKNOWN_THING: number in dish.doubtful,
        CUT_OFF: number in dish.cut_off,
        "something is over its dish, so some may be missed": dish.hidden > HIDDEN,
        UNSEEN_FLOOR: number in dish.liquids and not dish.profile,
    }
    return "; ".join(note for note, holds in notes.items() if holds)
