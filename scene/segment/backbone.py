"""DINOv2: a vector for each patch of a picture.

Its published weights are put into an ONNX graph here, so that analysis needs no torch.
"""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...files.errors import InputError

MODEL, WEIGHTS = "facebook/dinov2-small", "model.safetensors"
FOLDER_VARIABLE = "MEALSCOPE_BACKBONE"
PATCH_PX, WIDTH, HEADS, BLOCKS = 14, 384, 6, 12
TAPS = (3, 8, 11)  # early blocks know where an edge is, and the last what a thing is
IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PATIENCE_S = 10
WEIGHT_LEVELS = 63  # 7 bits: with 8, the sums of products overflow on AVX2
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators


class MissingBackbone(InputError):
    """The weights are not on this machine, and cannot be fetched."""


class Backbone:
    def __init__(self, weights: Path) -> None:
        import onnxruntime
        from safetensors import SafetensorError, safe_open

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other core is the tracker's
        options.enable_cpu_mem_arena = False
        try:
            with safe_open(weights, "numpy") as file:
                self._class = file.get_tensor("embeddings.cls_token")[0]
                self._positions = file.get_tensor("embeddings.position_embeddings")[0]
                graph = _graph(file.get_tensor)
        except (SafetensorError, ValueError) as error:
            raise MissingBackbone(
                f"{weights} is damaged, or is not {MODEL}. Delete it and download it again."
            ) from error
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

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


def _graph(tensor: Callable[[str], np.ndarray]) -> bytes:
    """The transformer, with its products in 8 bits."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants = [], {}

    def op(kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else constant(each) for each in inputs]
        nodes.append(helper.make_node(kind, names, [output := f"v{len(nodes)}"], **attributes))
        return output

    def constant(value: np.ndarray) -> str:
        constants[name := f"c{len(constants)}"] = np.ascontiguousarray(value)
        return name

    def linear(x: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        weight, bias = tensor(f"{name}.weight"), tensor(f"{name}.bias")
        weight = weight.reshape(len(bias), -1).T * gain
        if name.startswith("embeddings"):
            return op("Gemm", x, weight, bias)
        step = np.abs(weight).max(axis=0) / WEIGHT_LEVELS
        levels = np.rint(weight / step).astype(np.int8)
        return op("DynamicQuantizeMatMul", x, levels, step, "", bias * gain, domain=CONTRIB)

    def norm(x: str, name: str) -> str:
        scale, bias = tensor(f"{name}.weight"), tensor(f"{name}.bias")
        return op("LayerNormalization", x, scale, bias, epsilon=1e-6)

    def attention(x: str, name: str) -> str:
        batch = np.array([1, -1, WIDTH])
        qkv = [op("Reshape", linear(x, f"{name}.{k}"), batch) for k in ("query", "key", "value")]
        mixed = op("MultiHeadAttention", *qkv, num_heads=HEADS, domain=CONTRIB)
        return op("Reshape", mixed, batch[1:])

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
    output = op("Concat", *taps, axis=1)

    def matrix(name: str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])

    inputs = [matrix(name) for name in ("patches", "positions", "class")]
    stored = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "dinov2", inputs, [matrix(output)], stored)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
