"""Outline the foods in a photo that has no depth."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from ...foods.photos import is_depth_picture, is_photo, photo_size, read_photo
from ...scene.photos.scale import Scale
from ...scene.segment.masks import Segmenter
from ...scene.segment.photo import outline_photo
from ...stream.privacy.rule import conceal_photo
from ...stream.realsense.snapshot import is_snapshot
from ..settings import Settings
from .result import Still, StillFood

LONGEST_PX = 1280  # of the overlay
NO_DEPTH = "a photo has no depth, so there is no volume"


def are_photos(paths: Sequence[Path]) -> bool:
    """Whether all are plain photos: no recording, no snapshot, and no depth of the first."""
    plain = all(is_photo(path) and not is_snapshot(path) for path in paths)
    return plain and not any(map(is_depth_picture, paths[1:]))


def measure_photos(paths: Sequence[Path], settings: Settings, scale: Scale | None) -> Still:
    path = paths[0]
    rgb = read_photo(path, LONGEST_PX)
    outlines = outline_photo(rgb, Segmenter(settings.head))
    labels = cv2.resize(outlines.labels, photo_size(path), interpolation=cv2.INTER_NEAREST_EXACT)
    foods = [StillFood(n, note=NO_DEPTH) for n in range(1, int(outlines.labels.max()) + 1)]
    return Still(conceal_photo(rgb, outlines.tableware), labels, foods)
