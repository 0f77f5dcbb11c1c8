"""The parts of a Transformer, shared by its encoder and decoder. Norms come first or last."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from keras_asr.layers.base import Block, Tensor, reshape, serializable, shape_of
from keras_asr.layers.export_mode import is_exporting
from keras_asr.layers.linear import Linear, dot_scores
from keras_asr.layers.normalization import LayerNorm

KeysValues = tuple[Tensor, Tensor]


def sinusoids(places: Tensor, width: int) -> Tensor:
    """`[..., width]`: sines (even columns) and cosines (odd) of place / 10000^(2k/width)."""
    column = np.arange(width)
    rates = (10000.0 ** (-2 * (column // 2) / width)).astype("float32")
    phases = (column % 2 * np.pi / 2).astype("float32")
    return ops.sin(ops.expand_dims(ops.cast(places, "float32"), -1) * rates + phases)


@serializable
class ScaledDotProductAttention(Block):
    """Multi-head attention whose keys and values are projected apart, so they can be cached.

    `layer(inputs, layer.keys_values(source), bias)` gives outputs `[b, q, width]` and weights
    `[b, heads, q, t]`. The bias broadcasts to the weights.
    """

    def __init__(self, width: int, heads: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        if heads < 1 or width % heads:
            raise ValueError(f"width ({width}) must be a multiple of heads ({heads})")
        self.width, self.heads = width, heads
        self.query_map = Linear(width)
        self.key_map = Linear(width, use_bias=False)  # A bias would cancel in the softmax.
        self.value_map = Linear(width)
        self.output_map = Linear(width)

    def _split(self, values: Tensor, order: tuple[int, ...] = (0, 2, 1, 3)) -> Tensor:
        batch, time, _ = shape_of(values)
        shape = (batch, time, self.heads, self.width // self.heads)
        if isinstance(time, int) and time == 1:
            return reshape(values, tuple(shape[axis] for axis in order))
        return ops.transpose(reshape(values, shape), order)

    def keys_values(self, source: Tensor) -> KeysValues:
        """Keys `[b, heads, t, size]` and values `[b, heads, size, t]`."""
        return self._split(self.key_map(source)), self._split(self.value_map(source), (0, 2, 3, 1))

    def call(
        self, inputs: Tensor, keys_values: KeysValues, bias: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        queries = self._split(self.query_map(inputs) * (self.width // self.heads) ** -0.5)
        # Over a whole clip, one head at a time needs a fraction of the memory and stays in cache.
        parts = [(queries, *keys_values)]
        if is_exporting() and queries.shape[2] is None:
            parts = [tuple(x[:, i : i + 1] for x in parts[0]) for i in range(self.heads)]
        weights, outputs = [], []
        for query, keys, values in parts:
            scores = _dot_scores(query, keys)
            weights.append(_softmax(scores if bias is None else scores + bias))
            outputs.append(_dot_scores(weights[-1], values))
        mixed = ops.concatenate(outputs, axis=1)
        if mixed.shape[2] != 1:
            mixed = ops.transpose(mixed, (0, 2, 1, 3))
        return self.output_map(reshape(mixed, shape_of(inputs))), ops.concatenate(weights, axis=1)


def _softmax(scores: Tensor) -> Tensor:
    """Keras warns of a softmax over one value, which is what a decoder's first token has."""
    return ops.exp(ops.log_softmax(scores)) if scores.shape[-1] == 1 else ops.softmax(scores)


def _dot_scores(queries: Tensor, keys: Tensor) -> Tensor:
    """For a lone query a matrix product is slow: it is padded, or the keys are rearranged."""
    if queries.shape[2] != 1:
        return dot_scores(queries, keys)
    if is_exporting():
        return ops.expand_dims(ops.sum(keys * queries, axis=3), 2)
    return ops.expand_dims(ops.squeeze(dot_scores(keys, queries), 3), 2)


class TransformerLayer(Block):
    """Self-attention and a feed-forward network, each on a residual path."""

    def __init__(
        self,
        width: int,
        heads: int,
        feed_forward: int,
        activation: str = "relu",
        pre_norm: bool = True,
        dropout: float = 0.0,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        self.pre_norm = pre_norm
        self.self_attention = ScaledDotProductAttention(width, heads)
        self.self_attention_norm = LayerNorm()
        self.expand = Linear(feed_forward, activation)
        self.contract = Linear(width)
        self.feed_forward_norm = LayerNorm()
        self.dropout = keras.layers.Dropout(dropout)

    def _residual[Extra](
        self,
        x: Tensor,
        norm: LayerNorm,
        branch: Callable[[Tensor], tuple[Tensor, Extra]],
        training: bool,
    ) -> tuple[Tensor, Extra]:
        """`branch` gives its output and one more thing, which is passed on."""
        output, extra = branch(norm(x) if self.pre_norm else x)
        x = x + (self.dropout(output, training=True) if training else output)
        return (x if self.pre_norm else norm(x)), extra

    def _feed_forward(self, x: Tensor, training: bool) -> Tensor:
        def branch(inputs: Tensor) -> tuple[Tensor, None]:
            return self.contract(self.expand(inputs)), None

        return self._residual(x, self.feed_forward_norm, branch, training)[0]
