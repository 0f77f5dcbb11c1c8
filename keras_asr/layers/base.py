"""What all layers share: a base class, masks and the encoder's result."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import keras
from keras import ops

from keras_asr.layers.export_mode import is_exporting
from keras_asr.support.registry import Class, Made, Registry

Tensor = Any
"""A tensor of any Keras backend, or a Python number. The backends share no base class."""

Nest = Any
"""Tuples and mappings of tensors, as `keras.tree` and `tf.nest` walk them."""

Shape = tuple[int, ...]
Batch = Mapping[str, Tensor]

HIDDEN = -3e4
"""Added to a score to remove it from a softmax. Finite in float16."""

serializable = keras.saving.register_keras_serializable(package="keras_asr")


class LayerRegistry(Registry[Made]):
    def register(self, kind: str) -> Callable[[Class], Class]:
        add = super().register(kind)
        return lambda cls: add(serializable(cls))


class Block(keras.layers.Layer):
    """A layer whose sublayers build themselves on their first call.

    Keras would otherwise trace `call` once more at every level of nesting, which slows loading.
    """

    def build(self, input_shape: Shape = ()) -> None:
        self.built = True


class Memory(NamedTuple):
    """An encoded batch, as attention reads it.

    Attributes:
        states: `[batch, frames, width]`.
        lengths: `[batch]`, the frames that hold audio.
        bias: `[batch, frames]`, added to attention scores: `HIDDEN` on padding.
        values: what attention averages; the states, except in ConvS2S.
    """

    states: Tensor
    lengths: Tensor
    bias: Tensor
    values: Tensor

    @classmethod
    def of(cls, states: Tensor, lengths: Tensor) -> "Memory":
        return cls(states, lengths, padding_bias(states, lengths), states)


def shape_of(values: Tensor) -> tuple[Tensor, ...]:
    """`ops.shape` in two operators, not four for each unknown size, which shortens tracing."""
    if None not in tuple(values.shape) or isinstance(values, keras.KerasTensor):
        return tuple(values.shape)
    if is_exporting():  # TFLite works out a slice of a shape ahead of time, but not an unstack.
        return ops.shape(values)
    import tensorflow as tf  # No other backend has unknown sizes.

    sizes = zip(values.shape, tf.unstack(tf.shape(values)), strict=True)
    return tuple(found if known is None else known for known, found in sizes)


def positions(sequences: Tensor, dtype: str = "int32") -> Tensor:
    """`[1, time]`: 0, 1, 2 ... along the second axis of `sequences`."""
    return ops.expand_dims(ops.cast(ops.arange(shape_of(sequences)[1], dtype="int32"), dtype), 0)


def valid_mask(sequences: Tensor, lengths: Tensor, dtype: str | None = None) -> Tensor:
    """`[batch, time]`: one within each length and zero on padding."""
    return ops.cast(positions(sequences) < ops.expand_dims(lengths, 1), dtype or sequences.dtype)


def padding_bias(sequences: Tensor, lengths: Tensor) -> Tensor:
    return (1 - valid_mask(sequences, lengths)) * HIDDEN


def zero_padding(sequences: Tensor, lengths: Tensor) -> Tensor:
    mask = valid_mask(sequences, lengths)
    for _ in sequences.shape[2:]:
        mask = ops.expand_dims(mask, -1)
    return sequences * mask


def shortened(lengths: Tensor, factor: int) -> Tensor:
    """Lengths after subsampling; a last, partial group counts."""
    return (lengths + (factor - 1)) // factor


def reshape(values: Tensor, shape: tuple[Tensor, ...]) -> Tensor:
    """Reshape, writing a lone run-time size as -1: TFLite can then plan the operator ahead."""
    if sum(not isinstance(size, int) or size < 0 for size in shape) == 1:
        shape = tuple(size if isinstance(size, int) else -1 for size in shape)
    return ops.reshape(values, shape)


def pad_time(sequences: Tensor, before: int, after: int) -> Tensor:
    return ops.pad(sequences, [[0, 0], [before, after]] + [[0, 0]] * (len(sequences.shape) - 2))


def join_frames(frames: Tensor, factor: int) -> Tensor:
    """Join each run of `factor` frames: `[b, t, d]` to `[b, ceil(t / factor), factor * d]`."""
    batch, time, width = shape_of(frames)
    if is_exporting("gpu"):  # Its delegate pads nothing flat, and here the length is known.
        return ops.reshape(pad_time(frames, 0, -time % factor), (batch, -1, factor * width))
    # Flat, because TFLite pads one row at a time, and a row may be a single sample.
    flat = pad_time(ops.reshape(frames, (batch, -1)), 0, (factor - 1) * width)
    kept = flat[:, : shortened(time, factor) * (factor * width)]
    return ops.reshape(kept, (batch, -1, factor * width))


def pick_frames(sequences: Tensor, indices: Tensor) -> Tensor:
    """`sequences[b, indices[b, i]]`, as one flat gather, which every runtime does quickly."""
    batch, time, width = shape_of(sequences)
    starts = ops.expand_dims(ops.arange(batch, dtype="int32") * time, 1)
    return rows(ops.reshape(sequences, (-1, width)), indices + starts)


def rows(table: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """`table[indices]` for indices known to be in range."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        # `ops.take` adds operators to wrap negative indices.
        return tf.gather(table, indices, axis=axis)
    return ops.take(table, indices, axis=axis)


def sample_index(probabilities: Tensor, draw: Tensor) -> Tensor:
    """Sample along the last axis, given one uniform `draw` in [0, 1) for each distribution."""
    cumulative = ops.cumsum(ops.cast(probabilities, "float32"), axis=-1)
    target = ops.expand_dims(ops.cast(draw, "float32"), -1) * cumulative[..., -1:]
    return ops.sum(ops.cast(cumulative < target, "int32"), axis=-1)


def for_each_hypothesis(values: Tensor, beam: int) -> Tensor:
    """Repeat each row `beam` times."""
    if beam == 1:
        return values
    return rows(values, ops.arange(shape_of(values)[0] * beam, dtype="int32") // beam)
