"""Real photos with a label for each pixel: the public sets that we outlined, and a lab's own."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec
import numpy as np
from PIL import Image

from ....files.errors import InputError

# A food's label is its number, from 1. NOT_FOOD may be either of the other two.
OTHER, DISH, NOT_FOOD = 0, -1, -2
OUTLINES = Path(__file__).with_name("outlines.json")
LONGEST_PX = 960


@dataclass(frozen=True)
class Labelled:
    rgb: np.ndarray
    labels: np.ndarray  # int16


class Outlined(msgspec.Struct):
    """Polygons as x, y, x, y and so on, painted in order. They are model-labelled."""

    file: str
    rest: int
    shapes: list[tuple[int, list[list[int]]]]


def public_photos(folder: Path) -> list[Labelled]:
    photos = []
    for entry in msgspec.json.decode(OUTLINES.read_bytes(), type=list[Outlined]):
        if not (folder / entry.file).is_file():
            raise InputError(
                f"{folder} has no {entry.file}. docs/seeing.md says what it must hold."
            )
        rgb = np.asarray(Image.open(folder / entry.file).convert("RGB"))
        labels = np.full(rgb.shape[:2], entry.rest, np.int16)
        for label, polygons in entry.shapes:
            cv2.fillPoly(labels, [np.reshape(each, (-1, 2)) for each in polygons], (label,))
        photos.append(_shrunk(rgb, labels))
    return photos


def own_photos(folder: Path) -> list[Labelled]:
    """Each NAME.jpg has a NAME.png of its size, with 0 off food and one value for each food."""
    photos = []
    for path in sorted(p for p in folder.iterdir() if p.suffix.lower() in (".jpg", ".jpeg")):
        rgb, mask = cv2.imread(path, cv2.IMREAD_COLOR_RGB), path.with_suffix(".png")
        values = cv2.imread(mask, cv2.IMREAD_COLOR) if mask.is_file() else None
        if rgb is None or values is None or values.shape != rgb.shape:
            raise InputError(f"{path} must be a photo with its outlines in {mask.name}, as large.")
        packed = values @ np.array([1, 2**8, 2**16])
        numbers = np.searchsorted(np.union1d(packed, [0]), packed)
        photos.append(_shrunk(rgb, np.where(numbers, numbers, NOT_FOOD).astype(np.int16)))
    if not photos:
        raise InputError(f"{folder} holds no JPEG photos. Give NAME.jpg and NAME.png for each.")
    return photos


def _shrunk(rgb: np.ndarray, labels: np.ndarray) -> Labelled:
    scale = min(LONGEST_PX / max(labels.shape), 1)
    return Labelled(
        cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
        cv2.resize(labels, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT),
    )
