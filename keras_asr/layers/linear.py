"""The layers that hold most weights: dense maps, convolutions over time and embeddings."""

import contextlib
import contextvars
from collections.abc import Callable
from itertools import pairwise

import keras
from keras import ops

from keras_asr.layers.base import (
    Block,
    Shape,
    Tensor,
    join_frames,
    pad_time,
    reshape,
    rows,
    serializable,
    shape_of,
    shortened,
)
from keras_asr.layers.context import setting
from keras_asr.layers.export_mode import is_exporting, report_product
from keras_asr.layers.products import product

_BLOCK_STARTS = (0, 4096, 16384)
_blank = contextvars.ContextVar("blank", default=False)


def blank_weights() -> contextlib.AbstractContextManager[None]:
    """New matrices start as zeros, which saves time and memory when stored values follow."""
    return setting(_blank, True)


def on_rows(function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    """Apply `function` to `inputs` as one matrix. A batched product's gradient costs far more."""
    # To a GPU delegate, the rows of a matrix are a batch, which it mixes up with time.
    if len(inputs.shape) == 2 or is_exporting("gpu"):
        return function(inputs)
    flat = function(ops.reshape(inputs, (-1, inputs.shape[-1])))
    return reshape(flat, (*shape_of(inputs)[:-1], flat.shape[-1]))


def project(inputs: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
    def affine(flat: Tensor) -> Tensor:
        return product(flat, kernel) if bias is None else product(flat, kernel) + bias

    return on_rows(affine, inputs)


def dot_scores(queries: Tensor, keys: Tensor) -> Tensor:
    """`[..., q, d]` and `[..., t, d]` to `[..., q, t]`, without copying the keys."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return tf.matmul(queries, keys, transpose_b=True)
    return ops.matmul(queries, ops.swapaxes(keys, -1, -2))


def table_scores(vectors: Tensor, table: Tensor) -> Tensor:
    """`dot_scores` of a few `[n, d]` vectors with a long table, as in one step of a search."""
    if is_exporting():
        report_product(vectors, table, transposed=True)
        return dot_scores(vectors, table)
    # On a processor, TensorFlow spends longer rearranging the right operand than multiplying.
    return ops.transpose(dot_scores(table, vectors))


@serializable
class Linear(Block):
    """A dense layer that can carry a low-rank adapter (LoRA) while it is fine-tuned."""

    def __init__(
        self, units: int, activation: str | None = None, use_bias: bool = True, **kwargs: object
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.activation = keras.activations.get(activation)
        self.use_bias = use_bias
        # A function of the inputs, added to the product. It belongs to the trainer: never saved.
        self.adapter: Callable[[Tensor], Tensor] | None = None

    def build(self, input_shape: Shape = ()) -> None:
        start = "zeros" if _blank.get() else "glorot_uniform"
        self.kernel = self.add_weight((input_shape[-1], self.units), start, name="kernel")
        if self.use_bias:
            self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        return on_rows(self._map, inputs)

    def _map(self, inputs: Tensor) -> Tensor:
        outputs = product(inputs, self.kernel)
        if self.use_bias:
            outputs = outputs + self.bias
        if self.adapter is not None:
            outputs = outputs + self.adapter(inputs)
        return self.activation(outputs)


def windows(frames: Tensor, size: int, stride: int = 1, before: int | None = None) -> Tensor:
    """Each frame beside its neighbours: `[b, t, d]` to `[b, ceil(t / stride), size * d]`.

    Output `i` starts `before` frames ahead of frame `i * stride` (by default it is centred on it),
    however long the batch is. Keras's "same" padding shifts with the parity of the length.
    """
    before = size // 2 if before is None else before
    extra = shortened(max(size - stride, before), stride)
    groups = pad_time(frames, before, extra * stride - before)
    if stride > 1:
        groups = join_frames(groups, stride)
    parts = [
        groups[:, i : i - extra or None, : min(stride, size - i * stride) * frames.shape[-1]]
        for i in range(shortened(size, stride))
    ]
    return ops.concatenate(parts, axis=-1)


@serializable
class TimeConvolution(Linear):
    """A centred convolution over time. The caller zeroes the padding frames."""

    def __init__(
        self,
        units: int,
        size: int = 3,
        stride: int = 1,
        activation: str | None = None,
        use_bias: bool = True,
        **kwargs: object,
    ) -> None:
        super().__init__(units, activation, use_bias, **kwargs)
        self.size = size
        self.stride = stride

    def build(self, input_shape: Shape = ()) -> None:
        super().build((input_shape[-1] * self.size,))

    def call(self, inputs: Tensor) -> Tensor:
        return super().call(windows(inputs, self.size, self.stride))


@serializable
class Embedding(Block):
    """A table of vectors, one for each token or position."""

    def __init__(self, count: int, units: int, deviation: float = 0.1, **kwargs: object) -> None:
        super().__init__(**kwargs)
        initializer = "zeros" if _blank.get() else keras.initializers.RandomNormal(stddev=deviation)
        self.table = self.add_weight((count, units), initializer, name="table")

    def blocks(self) -> list[tuple[int, Tensor]]:
        """The table in runs of rows, each with its first id. Only a large one has several."""
        table, count = ops.convert_to_tensor(self.table), self.table.shape[0]
        if count <= _BLOCK_STARTS[-1]:
            return [(0, table)]
        return [(start, table[start:stop]) for start, stop in pairwise([*_BLOCK_STARTS, count])]

    def _stored(self) -> list[tuple[int, Tensor]]:
        # An export that read both the table and its blocks would hold every row twice.
        return self.blocks() if is_exporting() else [(0, ops.convert_to_tensor(self.table))]

    def call(self, ids: Tensor) -> Tensor:
        (_, first), *others = self._stored()
        vectors = rows(first, ops.minimum(ids, first.shape[0] - 1) if others else ids)
        for start, block in others:
            found = rows(block, ops.clip(ids - start, 0, block.shape[0] - 1))
            vectors = ops.where(ops.expand_dims(ids >= start, -1), found, vectors)
        return vectors

    def scores(self, vectors: Tensor) -> Tensor:
        """The product of each vector with every row: an output layer tied to this table."""
        blocks = [ops.cast(block, vectors.dtype) for _, block in self._stored()]
        score = table_scores if len(vectors.shape) == 2 else dot_scores
        return on_rows(lambda x: ops.concatenate([score(x, block) for block in blocks], 1), vectors)
