"""Outline the foods in a photo that has no depth."""

from pathlib import Path

import cv2

from ...foods.photos import photo_size, read_photo
from ...scene.segment.masks import Segmenter
from ...scene.segment.photo import outline_photo
from ...stream.privacy.rule import conceal_photo
from ..settings import Settings
from .result import Still, StillFood

LONGEST_PX = 1280  # of the overlay
NO_DEPTH = "a photo has no depth, so there is no volume"


def measure_photo(path: Path, settings: Settings) -> Still:
    rgb = read_photo(path, LONGEST_PX)
    outlines = outline_photo(rgb, Segmenter(settings.head))
    labels = cv2.resize(outlines.labels, photo_size(path), interpolation=cv2.INTER_NEAREST_EXACT)
    foods = [StillFood(n, note=NO_DEPTH) for n in range(1, int(outlines.labels.max()) + 1)]
    return Still(conceal_photo(rgb, outlines.tableware), labels, foods)
