"""Measure one helping from photos that have no depth."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np

from ...completion.outlines.volumes import from_one_view, from_two_views, matched_labels
from ...files.errors import InputError
from ...foods.photos import focal_length_mm, is_depth_picture, is_photo, photo_size, read_photo
from ...intake.events import Volume
from ...scene.dishes.profiles import load_profiles
from ...scene.grid import layers
from ...scene.photos.scale import Scale
from ...scene.photos.scanned import scanned_scale
from ...scene.photos.shot import Shot, locate
from ...scene.photos.viewpoint import USUAL_FOCAL_SD, Optics
from ...scene.segment.masks import Segmenter
from ...scene.segment.photo import outline_photo
from ...stream.privacy.rule import conceal_photo
from ...stream.realsense.snapshot import is_snapshot
from ...stream.video import Video, is_video, spread_over
from ...viz.overlay import WHITE
from ..settings import Settings
from .result import Still, StillFood

LONGEST_PX = 1280  # of what is measured, and of the overlay
MOST_PHOTOS, FEWEST_FOR_STEREO = 40, 5
MOST_OUTLINED = 12  # in search of a view from above and one from the side: each costs a second
OF_A_VIDEO, VIDEO_S = 24, 30.0  # so many pictures at most, from its first seconds
STEEP_RAD = np.radians(60)  # from this high, a view from above needs no better one
CUT_OFF = 0.5  # of a food's width: so much along the picture's edge loses a fiftieth of it

TOO_LOW = "no photo is from above, so there is no volume: take one with the phone held flat"
OUT_OF_VIEW = "it runs out of the picture, so there is no volume: step back"
NO_SIDE = (
    "only one view is used: the others do not go round the food, or show its dish from the side"
)
TWO_USED = "only two views are used, from above and from the side: the others do not go round it"


def are_photos(paths: Sequence[Path]) -> bool:
    """Whether all are plain photos, or one plain video: no snapshot, and no depth of the first."""
    if len(paths) == 1 and is_video(paths[0]):
        return True
    plain = all(is_photo(path) and not is_snapshot(path) for path in paths)
    return plain and not any(map(is_depth_picture, paths[1:]))


def measure_photos(paths: Sequence[Path], settings: Settings, scale: Scale | None) -> Still:
    """By the best method that they allow. The labels and the colour are the first photo's."""
    if len(paths) > MOST_PHOTOS:
        raise InputError(
            f"{len(paths)} photos are too many for one helping. "
            f"Give {MOST_PHOTOS} at most, and measure each helping by itself."
        )
    segmenter, (photos, size) = Segmenter(settings.head), _read(paths)
    rgb, optics = photos[0]
    outlines = outline_photo(rgb, segmenter)
    scale = scale or scanned_scale(rgb, outlines, load_profiles(settings.profiles))
    first, carved = locate(rgb, outlines, optics, scale), None
    if len(alike := [each for each, _ in photos if each.shape == rgb.shape]) >= FEWEST_FOR_STEREO:
        from .stereo import carve_photos

        carved = carve_photos(alike, optics.pinhole, outlines, scale, segmenter)
    if carved:
        foods, labels = carved.foods, carved.labels
    else:
        others = (
            locate(each, outline_photo(each, segmenter), lens, scale) for each, lens in photos[1:]
        )
        foods, labels = _by_outlines(
            first, islice(others, MOST_OUTLINED * bool(scale)), len(photos)
        )

    shown = first.outlines.safe_to_show
    if scale and scale.thing == "card" and not first.yardstick:  # it may pass for a dish
        shown = layers.reaching(shown, first.outlines.labels > 0)
    colour = conceal_photo(first.rgb, shown)
    if first.yardstick and first.yardstick is not first.rim:  # so that a wrong one is noticed
        cv2.polylines(colour, [first.yardstick.outline_px.round().astype(np.int32)], True, WHITE, 2)
    return Still(
        colour,
        cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT),
        [replace(food, dish_id=first.dish_of(labels == food.food_id)) for food in foods],
        [rim.outline_px for rim in first.rims],
        shapes=carved.dishes if carved else [],
    )


def _read(paths: Sequence[Path]) -> tuple[list[tuple[np.ndarray, Optics]], tuple[int, int]]:
    """The pictures, or some from all along a video's start; and the full size of the first."""
    if is_video(paths[0]):
        frames = spread_over(Video(paths[0]), OF_A_VIDEO, VIDEO_S)
        optics = Optics(frames[0].pinhole, USUAL_FOCAL_SD)
        size = optics.pinhole.width, optics.pinhole.height
        return [(each.colour, optics) for each in frames], size
    pictures = ((read_photo(path, LONGEST_PX), focal_length_mm(path)) for path in paths)
    lenses = [(rgb, Optics.of(rgb.shape[1], len(rgb), mm)) for rgb, mm in pictures]
    return lenses, photo_size(paths[0])


def _by_outlines(
    first: Shot, others: Iterable[Shot], count: int
) -> tuple[list[StillFood], np.ndarray]:
    """The foods are those seen from above."""
    shots, top, side = [], None, None
    for shot in chain([first], others):
        shots.append(shot)
        top, side = choose_views(shots)
        if top and side and top.elevation_rad > STEEP_RAD:
            break
    labels = first.outlines.labels
    if top:
        labels = labels if first is top else matched_labels(top, first)
        return measure_foods(top, side, count), labels
    reason = next((shot.reason for shot in shots if not shot.is_from_the_side), "") or TOO_LOW
    return [StillFood(number, note=reason) for number in range(1, int(labels.max()) + 1)], labels


def choose_views(shots: Sequence[Shot]) -> tuple[Shot | None, Shot | None]:
    """The first steep view with a scale, or else the steepest; and the lowest from the side."""
    tops = [shot for shot in shots if shot.is_from_above]
    sides = [shot for shot in shots if shot.is_from_the_side]
    return (
        max(tops, key=lambda shot: min(shot.elevation_rad, STEEP_RAD), default=None),
        min(sides, key=lambda shot: shot.elevation_rad, default=None),
    )


def measure_foods(top: Shot, side: Shot | None, photos: int) -> list[StillFood]:
    unused = "" if photos <= 1 + bool(side) else TWO_USED if side else NO_SIDE
    beside, foods = matched_labels(top, side) if side else None, []
    for number in range(1, int(top.outlines.labels.max()) + 1):
        mask = top.outlines.labels == number
        if mask.sum() - mask[1:-1, 1:-1].sum() > CUT_OFF * np.sqrt(mask.sum()):
            foods.append(StillFood(number, note=OUT_OF_VIEW))
            continue
        found = (
            from_two_views(top, mask, side, beside == number) if side else from_one_view(top, mask)
        )
        volume = Volume(*np.round([found.ml, found.low_ml, found.high_ml], 3).tolist())
        note = "; ".join(filter(None, (found.note, unused)))
        foods.append(StillFood(number, volume=volume, note=note, method=found.method))
    return foods
