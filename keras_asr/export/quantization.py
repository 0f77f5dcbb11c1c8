"""Smaller weights in a converted model.

The converter's own quantisation needs the weights, stores a tied embedding twice, and writes
per-channel scales that `tflite-runtime` 2.14 refuses. Here each int8 row's scale is applied by a
separate multiplication, which every runtime has.
"""

from collections.abc import Callable

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.schema_py_generated import OperatorT, SubGraphT

from keras_asr.export import blockwise
from keras_asr.export.constants import DEQUANTIZE_VERSION
from keras_asr.export.flatbuffer import Flatbuffer, Operator
from keras_asr.export.rounding import Rounded, to_int8
from keras_asr.support.progress import track

Moments = Callable[[np.ndarray], np.ndarray | None]
"""Gives the second moments of a matrix's inputs, if they are known; see `rounding.to_int4`."""

_DYNAMIC_INT8_VERSION = 9
_INT8_VERSION = 2


def quantize_weights(file: Flatbuffer, dtype: str, moments: Moments = lambda _: None) -> None:
    """Store the matrices of dense layers and embeddings as "float16", "int8" or "int4".

    Matrices that are small, of an odd width or without `moments` get int8 in place of int4.
    """
    quantizer = _Quantizer(file, moments if dtype == "int4" else lambda _: None)
    rewrite = quantizer.to_float16 if dtype == "float16" else quantizer.to_integers
    steps = [(graph, operator) for graph in file.model.subgraphs for operator in graph.operators]
    for graph in file.model.subgraphs:
        graph.operators = []
    for graph, operator in track(steps, "Quantising", len(steps)):
        slot = _weight_slot(file, graph, operator)
        graph.operators += [operator] if slot is None else rewrite(graph, operator, slot)


def _weight_slot(file: Flatbuffer, graph: SubGraphT, operator: OperatorT) -> int | None:
    """Which of the operator's inputs is a matrix of weights worth quantising."""
    kind = file.kind(operator)
    if kind == Operator.FULLY_CONNECTED:
        slot = 1
    elif kind == Operator.GATHER and not (operator.builtinOptions and operator.builtinOptions.axis):
        slot = 0
    else:
        return None
    tensor = graph.tensors[operator.inputs[slot]]
    return slot if tensor.buffer in file.quantizable and len(tensor.shape) == 2 else None


class _Quantizer:
    def __init__(self, file: Flatbuffer, moments: Moments) -> None:
        self.file, self.moments = file, moments
        self._halves: dict[int, np.ndarray] = {}
        self._integers: dict[int, Rounded | blockwise.Packed] = {}
        self._tables = {
            graph.tensors[operator.inputs[0]].buffer
            for graph in file.model.subgraphs
            for operator in graph.operators
            if _weight_slot(file, graph, operator) == 0
        }

    def to_float16(self, graph: SubGraphT, operator: OperatorT, slot: int) -> list[OperatorT]:
        original = operator.inputs[slot]
        if (buffer := graph.tensors[original].buffer) not in self._halves:
            self._halves[buffer] = self.file.model.buffers[buffer].data.astype(np.float16)
        stored = self.file.add_constant(graph, self._halves[buffer])
        operator.inputs[slot] = restored = self.file.add_like(graph, original, "float32")
        return [
            self.file.operator(Operator.DEQUANTIZE, [stored], restored, version=DEQUANTIZE_VERSION),
            operator,
        ]

    def to_integers(self, graph: SubGraphT, operator: OperatorT, slot: int) -> list[OperatorT]:
        tensor = graph.tensors[operator.inputs[slot]]
        is_table = tensor.buffer in self._tables
        if tensor.buffer not in self._integers:
            matrix = self.file.model.buffers[tensor.buffer].data.reshape(tensor.shape)
            moments = self.moments(matrix) if blockwise.suits(matrix) else None
            self._integers[tensor.buffer] = (
                to_int8(matrix) if moments is None else blockwise.pack(matrix, moments, is_table)
            )
        stored = self._integers[tensor.buffer]
        if isinstance(stored, blockwise.Packed):
            rewrite = blockwise.dense if slot else blockwise.lookup
            return rewrite(self.file, graph, operator, stored)
        operator.inputs[slot] = self.file.add_constant(graph, stored.levels)
        if slot:
            return self._dense(graph, operator, stored.scales[:, 0], is_table)
        return self._lookup(graph, operator, stored.scales[:, 0])

    def _dense(
        self, graph: SubGraphT, operator: OperatorT, scales: np.ndarray, is_table: bool
    ) -> list[OperatorT]:
        # Products keep their true size, which a delegate that works in float16 needs. A table
        # stays on the processor, and shares its scales with its lookup.
        common = np.float32(1) if is_table else np.median(scales)
        whole = graph.tensors[operator.inputs[1]].quantization = schema.QuantizationParametersT()
        whole.scale, whole.zeroPoint = [common], [0]
        scales = scales / common
        after = [(Operator.MUL, self.file.add_constant(graph, scales), schema.MulOptionsT())]
        if len(operator.inputs) > 2 and (bias := operator.inputs[2]) >= 0:
            if (values := self.file.constant(graph.tensors[bias])) is None:
                # TensorFlow 2.20 also takes a vector that is computed at run time for a bias.
                after.append((Operator.ADD, bias, schema.AddOptionsT()))
            operator.inputs[2] = (
                -1 if values is None else self.file.add_constant(graph, values / scales)
            )
        options = operator.builtinOptions
        after[-1][2].fusedActivationFunction = options.fusedActivationFunction
        options.fusedActivationFunction, options.asymmetricQuantizeInputs = 0, True
        operator.opcodeIndex = self.file.code(Operator.FULLY_CONNECTED, _DYNAMIC_INT8_VERSION)
        output, steps = operator.outputs[0], [operator]
        for kind, operand, settings in after:
            steps[-1].outputs = [self.file.add_like(graph, output, "float32")]
            steps.append(self.file.operator(kind, [*steps[-1].outputs, operand], output, settings))
        return steps

    def _lookup(self, graph: SubGraphT, operator: OperatorT, scales: np.ndarray) -> list[OperatorT]:
        (table, ids), output, make = operator.inputs, operator.outputs[0], self.file.operator
        raw, values = (
            self.file.add_like(graph, output, "int8"),
            self.file.add_like(graph, output, "float32"),
        )
        factors = self.file.add_tensor(graph, "float32", [*graph.tensors[output].shape[:-1], 1])
        column = self.file.add_constant(graph, scales)
        graph.tensors[column].shape = [len(scales), 1]
        return [
            make(Operator.GATHER, [table, ids], raw, schema.GatherOptionsT(), _INT8_VERSION),
            make(Operator.CAST, [raw], values),
            make(Operator.GATHER, [column, ids], factors, schema.GatherOptionsT()),
            make(Operator.MUL, [values, factors], output, schema.MulOptionsT()),
        ]
