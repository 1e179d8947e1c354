"""Measure one helping from photos all round it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from ...intake.events import Volume
from ...intake.plain import shape_of
from ...intake.update import DishState
from ...scene.photos.scale import Scale
from ...scene.photos.shot import NO_SCALE
from ...scene.segment.masks import Segmenter
from ...scene.segment.photo import Outlines
from ...scene.track.pantry import Pantry
from ...scene.video.carving import CARVED_RAD, carve, carving_sd_ml
from ...scene.video.ground import Survey, find_stands
from ...scene.video.guessing import guessed
from ...scene.video.lens import Lens
from ...scene.video.reel import Reel
from ...scene.video.sights import arc_rad
from ...slam.mono.bearings import Bearings
from ...slam.mono.features import detect
from ...slam.mono.map import Keyframe, map_of
from ...stream.frame import Pinhole
from .result import StillFood

FEATURES_PX = 1000  # photos are further apart than a video's keyframes, so they need finer features
FEWEST_PLACED = 4
STEREO = "stereo"


@dataclass(frozen=True)
class Carved:
    foods: list[StillFood]
    labels: np.ndarray  # of the first photo
    dishes: list[DishState]


def carve_photos(
    photos: Sequence[np.ndarray],
    pinhole: Pinhole,
    first: Outlines,
    scale: Scale | None,
    segmenter: Segmenter,
) -> Carved | None:
    """None unless enough of them overlap, the first among them, and reach round every dish."""
    keyframes = [Keyframe(detect(each, FEATURES_PX)) for each in photos]
    found = map_of(keyframes, pinhole)
    posed = [
        (rgb, Bearings.of(found, k))
        for rgb, k in zip(photos, keyframes, strict=True)
        if k in found.keyframes
    ]
    if len(posed) < FEWEST_PLACED or keyframes[0] not in found.keyframes:
        return None
    survey = Survey.of(0.0, *posed[0], first, scale)
    reason, outlines = survey.shot.reason if scale else NO_SCALE, survey.shot.outlines
    pantry, carved = Pantry(), Carved([], np.zeros_like(first.labels), [])
    with ThreadPoolExecutor(1) as thread:
        reel = Reel(segmenter, thread)
        with_food = [each for each in find_stands(survey, posed) if each.appearances]
        for dish_id, stand in enumerate(with_food, 1):
            cameras = [stand.anchor.camera(bearings) for _, bearings in posed]
            if (arc := arc_rad(cameras)) < CARVED_RAD:
                return None
            rough = guessed(stand.site, cameras[0], stand.pixels & (outlines.labels > 0), {1: 1.0})
            takes = [
                reel.whole(0.0, *each, camera, rough)
                for each, camera in zip(posed, cameras, strict=True)
            ]
            relief, looks = carve(stand.site, [each.sight(stand.anchor) for each in takes])
            ids = np.array([0, *map(pantry.add, looks.values())], np.int32)
            relief = replace(relief, food=ids[relief.food])
            for number, appearance in stand.appearances.items():
                carved.labels[outlines.labels == number] = pantry.likest(
                    appearance, relief.food_ids, -1
                )
            for food_id in relief.food_ids:
                volume = Volume.around(relief.ml(food_id), carving_sd_ml(relief, food_id, arc))
                food = StillFood(
                    food_id, dish_id, None, volume, relief.is_in_pieces(food_id), method=STEREO
                )
                carved.foods.append(replace(food, volume=None, note=reason) if reason else food)
            lens = Lens.of(posed[0][1], relief, cameras[0])
            snapshot = relief.snapshot(lens.from_above(photos[0]), lens.visible & (relief.food > 0))
            shapes = {food_id: shape_of(snapshot, food_id) for food_id in relief.food_ids}
            carved.dishes.append(DishState(dish_id, np.eye(4), snapshot, shapes))
    return carved if carved.foods else None
