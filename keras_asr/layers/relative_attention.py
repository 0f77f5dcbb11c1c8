"""Self-attention with relative positions (Dai et al., 2019)."""

import numpy as np
from keras import ops

from keras_asr.layers.base import Block, Tensor, reshape, rows, serializable, shape_of
from keras_asr.layers.export_mode import folds_weights, is_exporting
from keras_asr.layers.linear import Linear, dot_scores
from keras_asr.layers.transformer import sinusoids

MAX_DISTANCE = 512
"""Frames that lie further apart count as this far apart. At 80 ms a frame it is 41 s."""


def distances(states: Tensor) -> Tensor:
    """`[2t]`: how far a query may lie after a key, from `t` down to `1 - t`."""
    time = shape_of(states)[1]
    return ops.clip(time - ops.arange(2 * time, dtype="int32"), -MAX_DISTANCE, MAX_DISTANCE)


def by_key(scores: Tensor) -> Tensor:
    """Scores for each of `distances` `[b, heads, t, 2t]` to those for each key `[b, heads, t, t]`.

    Query `i` needs the columns from `t - i` on. Rows that are one shorter line those up.
    """
    batch, heads, time, _ = shape_of(scores)
    flat = reshape(scores, (batch, heads, -1))
    if is_exporting("cpu"):  # TFLite would keep every layer's slices, whose size it cannot plan.
        frames = ops.arange(time, dtype="int32")
        return rows(flat, ops.expand_dims(frames * (2 * time - 1) + time, 1) + frames, axis=2)
    return ops.reshape(flat[:, :, time:], (batch, heads, time, 2 * time - 1))[:, :, :, :time]


@serializable
class RelativeSelfAttention(Block):
    """Query `i` scores key `j` as `(q + u) · k + (q + v) · W sinusoids(i - j)`.

    `layer(inputs, distances(inputs), bias)` gives `[b, t, width]`. The bias broadcasts to the
    scores `[b, heads, t, t]`.
    """

    def __init__(self, width: int, heads: int, use_bias: bool = True, **kwargs: object) -> None:
        super().__init__(**kwargs)
        if heads < 1 or width % heads:
            raise ValueError(f"width ({width}) must be a multiple of heads ({heads})")
        self.width, self.heads = width, heads
        self.query_map = Linear(width, use_bias=use_bias)
        self.key_map = Linear(width, use_bias=False)  # A bias would cancel in the softmax.
        self.value_map = Linear(width, use_bias=use_bias)
        self.output_map = Linear(width, use_bias=use_bias)
        self.position_map = Linear(width, use_bias=False)
        self.content_bias = self.add_weight((width,), "zeros", name="content_bias")
        self.position_bias = self.add_weight((width,), "zeros", name="position_bias")

    def _by_head(self, values: Tensor) -> Tensor:
        shape = (*shape_of(values)[:2], self.heads, self.width // self.heads)
        return ops.transpose(reshape(values, shape), (0, 2, 1, 3))

    def _position_keys(self, offsets: Tensor) -> Tensor:
        if not folds_weights():
            return self.position_map(sinusoids(offsets, self.width))
        # The export stores this table in place of the map, which saves 8% of its products.
        table = self.position_map(sinusoids(np.arange(-MAX_DISTANCE, MAX_DISTANCE + 1), self.width))
        return rows(table, offsets + MAX_DISTANCE)

    def call(self, inputs: Tensor, offsets: Tensor, bias: Tensor) -> Tensor:
        queries, scale = self.query_map(inputs), (self.width // self.heads) ** -0.5
        content = dot_scores(
            self._by_head((queries + self.content_bias) * scale),
            self._by_head(self.key_map(inputs)),
        )
        position = dot_scores(
            self._by_head((queries + self.position_bias) * scale),
            self._by_head(ops.expand_dims(self._position_keys(offsets), 0)),
        )
        weights = ops.softmax(content + by_key(position) + bias)
        mixed = ops.matmul(weights, self._by_head(self.value_map(inputs)))
        return self.output_map(reshape(ops.transpose(mixed, (0, 2, 1, 3)), shape_of(inputs)))
