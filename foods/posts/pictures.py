"""What the photos of posts show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...files.errors import InputError
from ..learn.learning import LEAST_FOODNESS
from ..namer import Namer
from ..photos import read_photo
from .positions import Position, photo_position


@dataclass(frozen=True)
class Picture:
    feature: np.ndarray
    is_food: bool
    foods: frozenset[str]  # those that can be named
    position_deg: Position


def see_photos(
    photos: dict[int, Path], namer: Namer, progress: Callable[[list[Path]], Iterable[Path]] = iter
) -> tuple[dict[int, Picture], list[str]]:
    """The picture of each post whose photo can be read, and what is wrong with the other files."""
    seen, faults = {}, []
    for path in progress(list(dict.fromkeys(photos.values()))):
        try:
            rgb = read_photo(path)
        except InputError as error:
            faults.append(str(error))
            continue
        feature = namer.encoder.picture(rgb)
        is_food = bool(namer.vocabulary.foodness(feature[None])[0] >= LEAST_FOODNESS)
        names = {namer.name([view]).name for view in _views(rgb)} if is_food else set()
        seen[path] = Picture(feature, is_food, frozenset(names - {""}), photo_position(path))
    if not seen:
        raise InputError(f"No photo can be read: {faults[0]}")
    return {post: seen[path] for post, path in photos.items() if path in seen}, faults


def _views(rgb: np.ndarray) -> list[np.ndarray]:
    """The whole and its halves. A view gets one name, so one view could show no two foods."""
    halves = np.array_split(rgb, 2, axis=int(rgb.shape[1] >= rgb.shape[0]))
    return [rgb, *(half for half in halves if half.size)]
