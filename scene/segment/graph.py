"""A transformer's published weights as an ONNX graph of 8-bit products, which needs no torch."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

WEIGHT_LEVELS = 63  # 7 bits: with 8, the sums of products overflow on AVX2
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators

Value = str | np.ndarray
"""The name of a matrix with a row for each token, or a constant."""


class Graph:
    def __init__(self) -> None:
        self._nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self._constants: dict[str, np.ndarray] = {}

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append((kind, names, output := f"v{len(self._nodes)}", attributes))
        return output

    def product(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """A linear layer. `weight` has a row for each output."""
        step = np.abs(weight).max(axis=1).clip(1e-12) / WEIGHT_LEVELS
        levels = np.rint(weight / step[:, None]).astype(np.int8).T
        return self.op("DynamicQuantizeMatMul", x, levels, step, "", bias, domain=CONTRIB)

    def attend(self, heads: int, *qkv: Value) -> str:
        batches = [self.op("Unsqueeze", each, np.array([0])) for each in qkv]
        mixed = self.op("MultiHeadAttention", *batches, num_heads=heads, domain=CONTRIB)
        return self.op("Squeeze", mixed, np.array([0]))

    def serialised(self, inputs: list[str], output: str) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        nodes = [helper.make_node(kind, ins, [out], **more) for kind, ins, out, more in self._nodes]
        *starts, end = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])
            for name in (*inputs, output)
        )
        stored = [numpy_helper.from_array(value, name) for name, value in self._constants.items()]
        graph = helper.make_graph(nodes, "transformer", starts, [end], stored)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: np.ndarray) -> str:
        self._constants[name := f"c{len(self._constants)}"] = np.ascontiguousarray(value)
        return name


def start_session(graph: bytes, threads: int) -> "InferenceSession":
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = threads, False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
