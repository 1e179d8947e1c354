"""The small network on top of the backbone. It runs in NumPy: torch is only for training."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
from scipy.special import softmax

from ...files.errors import InputError
from .backbone import PATCH_PX

SHIPPED, FILE, FORMAT = Path(__file__).parent, "head.npz", 1
CLASSES = OTHER, DISH, FOOD = range(3)
PARTS = 4  # a patch is classified in this many parts each way

Weights = dict[str, np.ndarray]


def load_head(folder: Path) -> Weights:
    remedy = "Give a folder written by `mealscope outlines`."
    try:
        with np.load(folder / FILE) as file:
            if file["format"] != FORMAT:
                raise InputError(f"{folder / FILE} is from another version of mealscope. {remedy}")
            return {name: file[name].astype(np.float32) for name in file.files}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder} holds no readable {FILE}. {remedy}") from error


def patch_colours(rgb: np.ndarray) -> np.ndarray:
    """Each patch's mean in CIELAB, about 0 and of about unit spread."""
    size = rgb.shape[1] // PATCH_PX, rgb.shape[0] // PATCH_PX
    mean = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return (cv2.cvtColor(mean, cv2.COLOR_RGB2Lab) - np.array([60, 0, 10], np.float32)) / 15


def predict(
    weights: Weights, features: np.ndarray, colours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance of each class in each part of a patch, and each patch's appearance."""

    def layer(name: str, x: np.ndarray) -> np.ndarray:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    rows, columns, _ = features.shape
    x = (features - weights["mean"]) / weights["sd"]
    own = layer("own", x).clip(0)
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(own, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1)
    )
    hidden = own + layer("around", around.reshape(rows, columns, -1)).clip(0)
    logits = layer("classes", hidden).reshape(rows, columns, PARTS, PARTS, -1).swapaxes(1, 2)
    chances = softmax(logits.reshape(rows * PARTS, columns * PARTS, -1), axis=2)
    appearance = layer("appearance", (layer("kind", x) + layer("colour", colours)).clip(0))
    return chances, appearance / np.linalg.norm(appearance, axis=2, keepdims=True)
