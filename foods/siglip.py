"""The two halves of SigLIP. Its published weights are put into ONNX graphs of 8-bit products."""

import json
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from PIL import Image
from safetensors import safe_open
from tokenizers import Tokenizer

from ..scene.segment.graph import CONTRIB, Graph, Value, start_session

USUAL = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}
BLOCK = 128  # so many inputs share a step, in a fine product
END = "</s>"


class Vision:
    def __init__(self, weights: Path) -> None:
        graph = _Graph(weights, "vision")
        kernels = graph.tensor("embeddings.patch_embedding.weight")
        positions = graph.tensor("embeddings.position_embedding.weight")
        self._patch_px, self._across = kernels.shape[-1], round(len(positions) ** 0.5)
        offsets = positions + graph.tensor("embeddings.patch_embedding.bias")
        x = graph.op("Gemm", "input", kernels.reshape(len(kernels), -1), offsets, transB=1)
        x = graph.norm(graph.encoder(x), "post_layernorm")
        stacked = (graph.tensor(f"head.attention.in_proj_{k}") for k in ("weight", "bias"))
        (query, query_bias), *others = zip(*(np.split(each, 3) for each in stacked), strict=True)
        probe = graph.tensor("head.probe")[0] @ query.T + query_bias
        x = graph.attention(probe, *(graph.product(x, *each) for each in others))
        x = graph.linear(x, "head.attention.out_proj")
        x = graph.op("Add", x, graph.mlp(graph.norm(x, "head.layernorm"), "head.mlp"))
        self._session = graph.session(x)

    def see(self, rgb: np.ndarray) -> np.ndarray:
        across, patch_px = self._across, self._patch_px
        square = Image.fromarray(rgb).resize((across * patch_px,) * 2, Image.Resampling.BICUBIC)
        pixels = np.asarray(square, np.float32) / 127.5 - 1
        patches = pixels.reshape(across, patch_px, across, patch_px, 3).transpose(0, 2, 4, 1, 3)
        return np.asarray(self._session.run(None, {"input": patches.reshape(across**2, -1)}))[0, 0]


class Text:
    def __init__(self, weights: Path) -> None:
        graph = _Graph(weights, "text")
        self._words = graph.tensor("embeddings.token_embedding.weight")
        self._positions = graph.tensor("embeddings.position_embedding.weight")
        x = graph.norm(graph.encoder("input"), "final_layer_norm")
        self._session = graph.session(graph.linear(x, "head"))
        self._tokenizer = Tokenizer.from_file(str(weights.with_name("tokenizer.json")))
        length = len(self._positions)  # it was trained padded to this, with no mask
        self._tokenizer.enable_truncation(length)
        self._tokenizer.enable_padding(length=length, pad_id=self._tokenizer.token_to_id(END))

    def read(self, phrase: str) -> np.ndarray:
        tokens = self._words[self._tokenizer.encode(phrase).ids] + self._positions
        return np.asarray(self._session.run(None, {"input": tokens}))[0, -1]


class _Graph(Graph):
    """One half in the making."""

    def __init__(self, weights: Path, half: str) -> None:
        super().__init__()
        config = json.loads(weights.with_name("config.json").read_bytes())
        if config["model_type"] != "siglip":
            raise ValueError("it is not a SigLIP model")
        self._config, self._half = USUAL | config[f"{half}_config"], half
        self._file = safe_open(weights, "numpy")

    def tensor(self, name: str) -> np.ndarray:
        return self._file.get_tensor(f"{self._half}_model.{name}").astype(np.float32, copy=False)

    def encoder(self, x: str) -> str:
        for block in range(self._config["num_hidden_layers"]):
            name = f"encoder.layers.{block}"
            normed = self.norm(x, f"{name}.layer_norm1")
            mixed = self.attention(
                *(self.linear(normed, f"{name}.self_attn.{k}_proj") for k in "qkv")
            )
            x = self.op("Add", x, self.linear(mixed, f"{name}.self_attn.out_proj"))
            x = self.op("Add", x, self.mlp(self.norm(x, f"{name}.layer_norm2"), f"{name}.mlp"))
        return x

    def attention(self, *qkv: Value) -> str:
        return self.attend(self._config["num_attention_heads"], *qkv)

    def mlp(self, x: str, name: str) -> str:
        hidden = self.op("FastGelu", self.linear(x, f"{name}.fc1"), domain=CONTRIB)
        return self.linear(hidden, f"{name}.fc2")

    def norm(self, x: str, name: str) -> str:
        scale, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=self._config["layer_norm_eps"])

    def linear(self, x: str, name: str) -> str:
        # A few hidden units are huge, and one step for all would drown the rest. Phrases are few.
        product = (
            self.fine_product if name.endswith("fc2") or self._half == "text" else self.product
        )
        return product(x, self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"))

    def fine_product(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """With a step for each block of each token. It takes twice as long."""
        outputs, inputs = weight.shape
        blocks = np.pad(weight, [(0, 0), (0, -inputs % BLOCK)]).reshape(outputs, -1, BLOCK)
        step = np.abs(blocks).max(axis=2).clip(1e-12) / 127
        levels = (blocks / step[..., None] + 128.5).astype(np.uint8)
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        return self.op("MatMulNBits", x, levels, step, "", "", bias, **layout, domain=CONTRIB)

    def session(self, output: str) -> InferenceSession:
        return start_session(self.serialised(["input"], output), threads=1)
