"""Completion by a small U-Net over the evidence. It runs in NumPy: torch is only for training."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..files.errors import InputError
from ..scene.grid.surface import CELL_M, CELL_ML_PER_M
from .evidence import ALIGN_CELLS, Evidence
from .shape import Shape

Weights = Mapping[str, np.ndarray]

SHIPPED = Path(__file__).parent
FORMAT = 1  # of the weights: it changes with the features, the wiring or what the outputs mean
WIDTHS = (16, 32, 48, 64)  # channels at 2, 4, 8 and 16 mm
FEATURES, OUTPUTS = 16, 6
HEIGHT, CALM, SEEN, HEADROOM, UNBOUNDED, TOWARDS_Y = range(6)  # the features that others read
LIFT, HEAP_ODDS = 2, 3  # the outputs that a known heap overrules
UNIT_M = 0.02  # of every length that enters or leaves the network
FINEST_PIXEL_M = 0.0005  # on the dish; finer pixels show no more in cells of 2 mm
TRACE_M = 0.0005  # anything thinner is laid on the floor
CALM_STEP_M = 0.008  # among nine cells; on steeper ground the camera's blur needs correcting


class Prediction(NamedTuple):
    """Layers in units of `UNIT_M`, as arrays or as tensors."""

    thickness: Any
    bottom: Any
    heap: Any  # the chance that the cell lies in a heap
    sd_whole: Any  # summed over a food, the standard deviation of its volume
    sd_local: Any  # the same for a bite-sized part


def load_weights(path: Path) -> Weights:
    """From the folder that `mealscope train` wrote, or either file in it. No code is unpickled."""
    file = path / "network.npz" if path.is_dir() else path.with_suffix(".npz")
    if not file.is_file():
        raise InputError(f"There is no {file}. Give the folder that `mealscope train` wrote.")
    try:
        with np.load(file, allow_pickle=False) as arrays:
            weights = dict(arrays)
        if weights["format"] == FORMAT:
            forward(np.zeros((FEATURES, ALIGN_CELLS, ALIGN_CELLS), np.float32), weights)
            return weights
    except (OSError, EOFError, BadZipFile, ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{file} is not a network of this version. Make one with `mealscope train`.")


def by_network(evidence: Evidence, own: np.ndarray, weights: Weights, is_heap: bool) -> Shape:
    """The shape of the food that may lie on the `own` cells."""
    rows, columns = own.shape
    spare = ((0, 0), (0, -rows % ALIGN_CELLS), (0, -columns % ALIGN_CELLS))
    turns = quarter_turns(evidence)
    layers = np.rot90(np.pad(features(evidence), spare, "edge"), turns, axes=(1, 2))
    outputs = forward(layers, weights)
    if is_heap:
        outputs[LIFT], outputs[HEAP_ODDS] = 0, np.inf
    predicted = np.rot90(interpret(layers, outputs, np), -turns, axes=(1, 2))
    thickness, bottom, heap, sd_whole, sd_local = predicted[:, :rows, :columns] * own
    thickness[~evidence.seen] = thickness[~evidence.seen].clip(0)
    bottom_m = evidence.floor_m + bottom * UNIT_M * (thickness * UNIT_M > TRACE_M)
    return Shape(
        top_m=bottom_m + thickness * UNIT_M,
        bottom_m=bottom_m,
        sd_ml=float(sd_whole.sum()) * UNIT_M * CELL_ML_PER_M,
        method="network",
        sd_m=sd_local * UNIT_M,
        solid=bool((thickness * (heap - 0.5)).sum() < 0),
    )


def quarter_turns(evidence: Evidence) -> int:
    """How to turn the layers so that the camera stands towards +x, which leaves less to learn."""
    x, y, _ = evidence.towards_camera
    return round(np.arctan2(y, x) / (np.pi / 2))


def features(evidence: Evidence) -> np.ndarray:
    """The network's input, as (features, rows, columns), before its quarter turns."""
    height_m, outlined = evidence.height_m, evidence.food > 0
    nine = np.ones((3, 3), np.uint8)
    step_m = cv2.morphologyEx(height_m, cv2.MORPH_GRADIENT, nine)
    interior = cv2.erode((evidence.seen & outlined).astype(np.uint8), nine)
    ids = evidence.food.astype(np.float32)
    border = cv2.dilate(ids, nine) > cv2.erode(np.where(outlined, ids, ids.max()), nine)
    x, y, _ = evidence.towards_camera
    towards = (x + 1j * y) * (-1j) ** quarter_turns(evidence)
    layers = [
        height_m / UNIT_M,
        interior * (2 - 2 * step_m / CALM_STEP_M).clip(0, 1),
        evidence.seen,
        np.nan_to_num(evidence.ceiling_m - height_m).clip(-UNIT_M, 2 * UNIT_M) / UNIT_M,
        np.isnan(evidence.ceiling_m),
        2 * towards.imag,
        2 * towards.real,
        np.sqrt(max(1 - np.sum(evidence.towards_camera**2), 0)),  # how far the views differ
        np.clip(evidence.pixel_m, FINEST_PIXEL_M, 1.5 * CELL_M) * 2 / CELL_M - 1,
        outlined,
        border,
        evidence.foreign,
        2 * evidence.gap_m / UNIT_M,
        evidence.floor_hidden,
        np.tanh((height_m - cv2.blur(height_m, (3, 3))) / CELL_M),
        2 * (evidence.summit_m - height_m) / UNIT_M,
    ]
    return np.array(np.broadcast_arrays(*layers), np.float32)


def u_net(x: Any, convolve: Callable, relu: Callable, enlarge: Callable) -> Any:
    """The wiring, shared by training and use. `convolve(name, x, stride)` applies one layer."""
    x = relu(convolve("enter", x))
    skips = []
    for level in range(1, len(WIDTHS)):
        skips.append(x)
        x = relu(convolve(f"down{level}", x, 2))
        x = x + relu(convolve(f"mix{level}", x))
    for name in ("far1", "far2"):
        x = x + relu(convolve(name, x))
    for level in range(len(WIDTHS) - 1, 0, -1):
        x = skips.pop() + enlarge(convolve(f"up{level}", x))
        x = x + relu(convolve(f"blend{level}", x))
    return convolve("leave", x)


def forward(layers: np.ndarray, weights: Weights) -> np.ndarray:
    def convolve(name: str, x: np.ndarray, stride: int = 1) -> np.ndarray:
        matrix = weights[f"{name}_weight"]  # (out, 3 x 3 x in), or (out, in) for single cells
        if matrix.shape[1] > x.shape[2]:
            x = sliding_window_view(np.pad(x, ((1, 1), (1, 1), (0, 0))), (3, 3), axis=(0, 1))
            x = np.moveaxis(x[::stride, ::stride], 2, 4)
        y = x.reshape(-1, matrix.shape[1]) @ matrix.T + weights[f"{name}_bias"]
        return y.reshape(*x.shape[:2], -1)

    x = np.ascontiguousarray(np.moveaxis(layers, 0, 2))
    x = u_net(x, convolve, lambda x: np.maximum(x, 0), lambda x: x.repeat(2, 0).repeat(2, 1))
    return np.moveaxis(x, 2, 0)


def interpret(layers: Any, outputs: Any, xp: Any) -> Prediction:
    """What the outputs mean. Both stacks have their channels first; `xp` is numpy or torch."""
    present, rise, lift, heap, sd_whole, sd_local = outputs
    present, heap = (1 + xp.tanh(2 * present)) / 2, (1 + xp.tanh(heap)) / 2
    height, seen = layers[HEIGHT], layers[SEEN]
    # An unseen top stays under the space seen to be empty, give or take a cell.
    headroom = layers[HEADROOM].clip(min=0) + CELL_M / UNIT_M + 9 * (seen + layers[UNBOUNDED])
    top, bottom = height + xp.minimum(rise / 2, headroom), abs(lift) / 2
    thickness = present * (top - bottom)
    # The calm inside of a heap is taken as measured, sign and all: a bite is a difference of two.
    measured = layers[CALM] * (2 * heap - 0.8).clip(min=0, max=1)
    thickness = thickness + measured * (height - thickness)
    size = 0.02 + 0.05 * abs(height)
    sd_whole, sd_local = (size * xp.exp(each.clip(min=-8, max=4)) for each in (sd_whole, sd_local))
    return Prediction(thickness, bottom * (1 - measured), heap, sd_whole, sd_local)
