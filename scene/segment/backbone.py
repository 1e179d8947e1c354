"""DINOv2: a vector for each patch of a picture."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...files.atomic import replace_file
from ...files.cache import cache_folder
from ...files.errors import InputError
from .graph import Graph, start_session

MODEL, WEIGHTS = "facebook/dinov2-small", "model.safetensors"
FOLDER_VARIABLE = "MEALSCOPE_BACKBONE"
PATCH_PX, WIDTH, HEADS, BLOCKS = 14, 384, 6, 12
TAPS = (3, 8, 11)  # early blocks know where an edge is, and the last what a thing is
IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PATIENCE_S = 10
THREADS = 2  # a replay, like a still, mostly waits for the answer


class MissingBackbone(InputError):
    """The weights are not on this machine, and cannot be fetched."""


class Backbone:
    def __init__(self, weights: Path) -> None:
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(weights, "numpy") as file:
                self._class = file.get_tensor("embeddings.cls_token")[0]
                self._positions = file.get_tensor("embeddings.position_embeddings")[0]
                graph = _kept(weights, lambda: _graph(file.get_tensor))
        except (SafetensorError, ValueError) as error:
            raise MissingBackbone(
                f"{weights} is damaged, or is not {MODEL}. Delete it and download it again."
            ) from error
        self._session = start_session(graph, THREADS)

    def features(self, rgb: np.ndarray) -> np.ndarray:
        """(rows, columns, 3 x 384), for a picture whose sides are whole patches."""
        rows, columns = rgb.shape[0] // PATCH_PX, rgb.shape[1] // PATCH_PX
        pixels = ((rgb / 255 - IMAGENET_MEAN) / IMAGENET_SD).astype(np.float32)
        patches = pixels.reshape(rows, PATCH_PX, columns, PATCH_PX, 3).transpose(0, 2, 4, 1, 3)
        side = round((len(self._positions) - 1) ** 0.5)
        grid = np.split(self._positions[1:].reshape(side, side, WIDTH), HEADS, axis=2)
        grid = [cv2.resize(each, (columns, rows), interpolation=cv2.INTER_CUBIC) for each in grid]
        inputs = {
            "patches": patches.reshape(rows * columns, -1),
            "positions": np.dstack(grid).reshape(-1, WIDTH),
            "class": self._class + self._positions[:1],
        }
        tokens: Any = self._session.run(None, inputs)[0]
        return tokens[1:].reshape(rows, columns, -1)


@cache
def load_backbone() -> Backbone:
    return Backbone(fetch_backbone())


def fetch_backbone() -> Path:
    """The file of weights. The network is asked only if it is not here yet."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        if not (path := Path(folder).expanduser() / WEIGHTS).is_file():
            raise MissingBackbone(
                f"{FOLDER_VARIABLE} names {folder}, which holds no {WEIGHTS}. "
                f"Put that file of {MODEL} there."
            )
        return path
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(MODEL, WEIGHTS), str):
        return Path(cached)
    hub.logging.set_verbosity_error()
    try:
        hub.model_info(MODEL, timeout=PATIENCE_S)  # the download itself would wait and retry
        return Path(hub.hf_hub_download(MODEL, WEIGHTS))
    except Exception as error:  # of the network, the hub or the disk
        raise MissingBackbone(
            f"The model that sees food ({MODEL}, 88 MB) cannot be downloaded. Connect to the "
            f"internet once, or set {FOLDER_VARIABLE} to a folder that holds its {WEIGHTS}."
        ) from error


def _kept(weights: Path, build: Callable[[], bytes]) -> bytes:
    """The graph of these weights by this code. Building one takes a second, so it is cached."""
    stat = weights.stat()
    source = f"{str(weights.resolve())!a} {stat.st_size} {stat.st_mtime_ns}".encode()
    code = (Path(__file__).with_name(name).read_bytes() for name in ("backbone.py", "graph.py"))
    path = cache_folder() / f"backbone-{_digest(source + b''.join(code))[:16].decode()}"
    with suppress(OSError):
        digest, _, graph = path.read_bytes().partition(b" ")
        if digest == _digest(graph):
            return graph
    graph = build()
    with suppress(OSError):  # a cache that is read-only or full costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, _digest(graph) + b" " + graph)
    return graph


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _graph(tensor: Callable[[str], np.ndarray]) -> bytes:
    graph = Graph()
    op = graph.op

    def linear(x: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        weight, bias = tensor(f"{name}.weight"), tensor(f"{name}.bias")
        weight = weight.reshape(len(bias), -1).T * gain
        if name.startswith("embeddings"):
            return op("Gemm", x, weight, bias)
        return graph.product(x, weight.T, bias * gain)

    def norm(x: str, name: str) -> str:
        scale, bias = tensor(f"{name}.weight"), tensor(f"{name}.bias")
        return op("LayerNormalization", x, scale, bias, epsilon=1e-6)

    def attention(x: str, name: str) -> str:
        return graph.attend(HEADS, *(linear(x, f"{name}.{k}") for k in ("query", "key", "value")))

    x = op("Add", linear("patches", "embeddings.patch_embeddings.projection"), "positions")
    x, taps = op("Concat", "class", x, axis=0), []
    for block in range(BLOCKS):
        name = f"encoder.layer.{block}"
        gains = [tensor(f"{name}.layer_scale{k}.lambda1") for k in (1, 2)]
        mixed = attention(norm(x, f"{name}.norm1"), f"{name}.attention.attention")
        x = op("Add", x, linear(mixed, f"{name}.attention.output.dense", gains[0]))
        hidden = op("Gelu", linear(norm(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
        x = op("Add", x, linear(hidden, f"{name}.mlp.fc2", gains[1]))
        if block in TAPS:
            taps.append(norm(x, "layernorm"))
    return graph.serialised(["patches", "positions", "class"], op("Concat", *taps, axis=1))
