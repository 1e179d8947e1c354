"""What `mealscope foods learn` saves: a linear classifier for each food, as JSON."""

from pathlib import Path

import msgspec
import numpy as np
from scipy.special import expit

from ..files.errors import InputError
from .vocabulary import Vocabulary

VERSION = 1
FILE = "model.json"
MOST_BYTES = 100_000_000  # a food takes 15 kB
LOGITS_PER_MARGIN = 4.0  # a photo on the SVM's margin is 98% sure
ALLOWANCE = 0.15  # of the margin: sifting keeps the typical photos, so unseen ones score lower
UNLIKE, LIKENESS_SD = 0.52, 0.04  # most photos of unrelated dishes are less alike than this


class LearnedFood(msgspec.Struct, frozen=True):
    name: str
    weights: list[float]
    bias: float
    prototype: list[float]  # the mean of its photos' features


class LearnedModel(msgspec.Struct, frozen=True):
    format_version: int
    encoder: str  # as it was called
    fingerprint: str  # of its weights
    foods: list[LearnedFood]

    def scores(self, features: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        """From 0 to 1, for each picture and food. At most one food scores above a half."""
        weights = np.array([food.weights for food in self.foods])
        margins = features @ weights.T + [food.bias + ALLOWANCE for food in self.foods]
        likeness = vocabulary.likeness(features, np.array([food.prototype for food in self.foods]))
        return np.minimum(shares(margins), expit((likeness - UNLIKE) / LIKENESS_SD))

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(msgspec.json.encode(self))


def shares(margins: np.ndarray) -> np.ndarray:
    """Each food's share of the belief in each picture; the rest is for none of them."""
    odds = np.exp(np.clip(LOGITS_PER_MARGIN * margins, -50, 50))
    return odds / (1 + odds.sum(1, keepdims=True))


def load_model(folder: Path | str) -> LearnedModel:
    path = Path(folder) if Path(folder).is_file() else Path(folder) / FILE
    remedy = "Give --model a folder written by `mealscope foods learn`."
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is too large to be a model. {remedy}")
        data = path.read_bytes()
        version = msgspec.json.decode(data, type=_Header).format_version
        if version != VERSION:
            raise InputError(f"{path} has format version {version}, not {VERSION}. Learn it again.")
        model = msgspec.json.decode(data, type=LearnedModel)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from error
    if len({len(each) for food in model.foods for each in (food.weights, food.prototype)}) != 1:
        raise InputError(f"{path} is damaged (its foods differ in length). {remedy}")
    return model


class _Header(msgspec.Struct):
    format_version: int
