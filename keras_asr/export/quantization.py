"""Smaller weights in a converted model.

The converter's own quantisation cannot spare the front end, stores a tied embedding twice, and
writes per-channel scales that `tflite-runtime` 2.14 refuses. Here each row's scale is applied by a
separate multiplication, which every runtime has.
"""

import zlib
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from keras_asr.export.flatbuffer import Flatbuffer, Operator
from keras_asr.layers.export_mode import EXACT

_SMALLEST = 4096
_DYNAMIC_INT8_VERSION = 9
_FLOAT16_VERSION = 3
_INT8_VERSION = 2


def quantize_weights(file: Flatbuffer, dtype: str) -> None:
    """Store the matrices of dense layers and embeddings as "int8" or "float16"."""
    quantizer = _Quantizer(file)
    rewrite = quantizer.to_int8 if dtype == "int8" else quantizer.to_float16
    for graph in file.model.subgraphs:
        operators = []
        for operator in graph.operators or ():
            operator.inputs = list(operator.inputs)
            slot = _weight_slot(file, graph, operator)
            operators += [operator] if slot is None else rewrite(graph, operator, slot)
        graph.operators = operators


def _weight_slot(file: Flatbuffer, graph: Any, operator: Any) -> int | None:
    """Which of the operator's inputs is a matrix of weights worth quantising."""
    kind = file.kind(operator)
    if kind == Operator.FULLY_CONNECTED:
        slot = 1
    elif kind == Operator.GATHER and not (operator.builtinOptions and operator.builtinOptions.axis):
        slot = 0
    else:
        return None
    weights = file.floats(graph.tensors[operator.inputs[slot]])
    if weights is None or weights.ndim != 2 or weights.size < _SMALLEST:
        return None
    return None if EXACT.encode() in graph.tensors[operator.outputs[0]].name else slot


class _Quantizer:
    def __init__(self, file: Flatbuffer) -> None:
        self.file = file
        self._buffers: dict[tuple[int, int], int] = {}

    def _shared(self, graph: Any, values: np.ndarray) -> int:
        """A constant whose data is stored once, however many operators use it."""
        values = np.ascontiguousarray(values)
        key = (values.nbytes, zlib.crc32(values.data))
        known = self._buffers.get(key)
        if known is None or self.file.model.buffers[known].data.tobytes() != values.tobytes():
            self._buffers[key] = self.file.add_buffer(values)
        return self.file.add_tensor(graph, values.dtype.name, values.shape, self._buffers[key])

    def _like(self, graph: Any, index: int, dtype: str) -> int:
        return self.file.add_tensor(
            graph, dtype, graph.tensors[index].shape, like=graph.tensors[index]
        )

    def to_float16(self, graph: Any, operator: Any, slot: int) -> list[Any]:
        original = operator.inputs[slot]
        weights: Any = self.file.floats(graph.tensors[original])
        stored = self._shared(graph, weights.astype(np.float16))
        operator.inputs[slot] = restored = self._like(graph, original, "float32")
        return [
            self.file.operator(Operator.DEQUANTIZE, [stored], restored, version=_FLOAT16_VERSION),
            operator,
        ]

    def to_int8(self, graph: Any, operator: Any, slot: int) -> list[Any]:
        weights: Any = self.file.floats(graph.tensors[operator.inputs[slot]])
        scales = np.abs(weights).max(axis=1) / np.float32(127)
        scales[scales < 1e-12] = 1
        operator.inputs[slot] = self._shared(
            graph, np.rint(weights / scales[:, None]).astype(np.int8)
        )
        if slot == 0:
            return self._lookup(graph, operator, scales)
        return self._dense(graph, operator, scales)

    def _dense(self, graph: Any, operator: Any, scales: np.ndarray) -> list[Any]:
        unit = graph.tensors[operator.inputs[1]].quantization = schema.QuantizationParametersT()
        unit.scale, unit.zeroPoint = [1.0], [0]
        if len(operator.inputs) > 2 and operator.inputs[2] >= 0:
            bias: Any = self.file.floats(graph.tensors[operator.inputs[2]])
            operator.inputs[2] = self._shared(graph, bias / scales)
        rescaling = schema.MulOptionsT()
        options = operator.builtinOptions
        rescaling.fusedActivationFunction, options.fusedActivationFunction = (
            options.fusedActivationFunction,
            0,
        )
        options.asymmetricQuantizeInputs = True
        operator.opcodeIndex = self.file.code(Operator.FULLY_CONNECTED, _DYNAMIC_INT8_VERSION)
        output = operator.outputs[0]
        operator.outputs = [self._like(graph, output, "float32")]
        factors = [operator.outputs[0], self._shared(graph, scales)]
        return [operator, self.file.operator(Operator.MUL, factors, output, rescaling)]

    def _lookup(self, graph: Any, operator: Any, scales: np.ndarray) -> list[Any]:
        (table, ids), output, make = operator.inputs, operator.outputs[0], self.file.operator
        raw, values = self._like(graph, output, "int8"), self._like(graph, output, "float32")
        factors = self.file.add_tensor(graph, "float32", [*graph.tensors[output].shape[:-1], 1])
        return [
            make(Operator.GATHER, [table, ids], raw, schema.GatherOptionsT(), _INT8_VERSION),
            make(Operator.CAST, [raw], values),
            make(
                Operator.GATHER,
                [self._shared(graph, scales[:, None]), ids],
                factors,
                schema.GatherOptionsT(),
            ),
            make(Operator.MUL, [values, factors], output, schema.MulOptionsT()),
        ]
