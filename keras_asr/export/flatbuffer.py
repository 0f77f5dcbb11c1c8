"""Editing a converted TFLite model."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

Operator = schema.BuiltinOperator
METADATA_NAME = "keras_asr"

_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "float16": schema.TensorType.FLOAT16,
    "int8": schema.TensorType.INT8,
    "uint8": schema.TensorType.UINT8,
    "int32": schema.TensorType.INT32,
}
_OPERATOR_NAMES = {code: name for name, code in vars(Operator).items() if name.isupper()}
_LAST_BYTE_CODE = 127


class Flatbuffer:
    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)

    def kind(self, operator: Any) -> int:
        code = self.model.operatorCodes[operator.opcodeIndex]
        return max(code.builtinCode, code.deprecatedBuiltinCode)

    def operator_names(self) -> set[str]:
        graphs = self.model.subgraphs
        return {_OPERATOR_NAMES[self.kind(op)] for graph in graphs for op in graph.operators or ()}

    def floats(self, tensor: Any) -> np.ndarray | None:
        """The values of a float32 constant."""
        data = self.model.buffers[tensor.buffer].data
        if tensor.type != schema.TensorType.FLOAT32 or data is None or not len(data):
            return None
        return data.view(np.float32).reshape(tensor.shape)

    def add_buffer(self, values: np.ndarray) -> int:
        buffer = schema.BufferT()
        buffer.data = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        self.model.buffers.append(buffer)
        return len(self.model.buffers) - 1

    def add_tensor(
        self, graph: Any, dtype: str, shape: Sequence[int], buffer: int = 0, like: Any = None
    ) -> int:
        tensor = schema.TensorT()
        tensor.type, tensor.shape, tensor.buffer = _TYPES[dtype], list(shape), buffer
        tensor.shapeSignature = like.shapeSignature if like else None
        tensor.name, tensor.hasRank = b"", True
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    def add_constant(self, graph: Any, values: np.ndarray) -> int:
        return self.add_tensor(graph, values.dtype.name, values.shape, self.add_buffer(values))

    def code(self, kind: int, version: int) -> int:
        for index, code in enumerate(self.model.operatorCodes):
            if (code.builtinCode, code.version) == (kind, version):
                return index
        code = schema.OperatorCodeT()
        code.builtinCode, code.version = kind, version
        code.deprecatedBuiltinCode = min(kind, _LAST_BYTE_CODE)
        self.model.operatorCodes.append(code)
        return len(self.model.operatorCodes) - 1

    def operator(
        self, kind: int, inputs: list[int], output: int, options: Any = None, version: int = 1
    ) -> Any:
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs, operator.outputs = (
            self.code(kind, version),
            inputs,
            [output],
        )
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__[:-1]
            )
        return operator

    def add_signature(self, key: str, subgraph: int, inputs: list[str], outputs: list[str]) -> None:
        """Name a subgraph's inputs and outputs, in their order."""
        graph, signature = self.model.subgraphs[subgraph], schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = key, subgraph
        signature.inputs, signature.outputs = [], []
        for entries, names, indices in (
            (signature.inputs, inputs, graph.inputs),
            (signature.outputs, outputs, graph.outputs),
        ):
            for name, index in zip(names, indices, strict=True):
                entries.append(schema.TensorMapT())
                entries[-1].name, entries[-1].tensorIndex = name, int(index)
                graph.tensors[index].name = name
        self.model.signatureDefs = [*(self.model.signatureDefs or ()), signature]

    def add_info(self, text: bytes) -> None:
        """Store `text` as a signature, and as metadata: Java cannot call one without inputs."""
        graph = schema.SubGraphT()
        graph.name, graph.tensors, graph.inputs = "info", [], []
        stored = self.add_constant(graph, np.frombuffer(text, np.uint8))
        shape = self.add_constant(graph, np.array([len(text)], np.int32))
        graph.outputs = [self.add_tensor(graph, "uint8", [len(text)])]
        graph.operators = [self.operator(Operator.RESHAPE, [stored, shape], graph.outputs[0])]
        self.model.subgraphs.append(graph)
        self.add_signature("info", len(self.model.subgraphs) - 1, [], ["info"])
        metadata = schema.MetadataT()
        metadata.name, metadata.buffer = METADATA_NAME, graph.tensors[stored].buffer
        self.model.metadata = [metadata]

    def serialize(self) -> bytes:
        """The file, without unused data, and without the inner tensors' long names."""
        used = {0, *(entry.buffer for entry in self.model.metadata or ())}
        for graph in self.model.subgraphs:
            ends = {*graph.inputs, *graph.outputs}
            read = {index for operator in graph.operators or () for index in operator.inputs}
            for index, tensor in enumerate(graph.tensors):
                if index not in ends:
                    tensor.name = b""
                if index not in ends and index not in read:
                    tensor.buffer = 0
                used.add(tensor.buffer)
        for index in set(range(len(self.model.buffers))) - used:
            self.model.buffers[index] = schema.BufferT()
        size = sum(len(buffer.data) for buffer in self.model.buffers if buffer.data is not None)
        builder = flatbuffers.Builder(
            min(size + (1 << 22), flatbuffers.Builder.MAX_BUFFER_SIZE - 1)
        )
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
