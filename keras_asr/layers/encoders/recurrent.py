"""Recurrent stacks: plain, unidirectional, and the pyramid of Listen, Attend and Spell."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_asr.layers.base import Memory, Tensor, encoders, join_frames, shortened, zero_padding
from keras_asr.layers.encoders.base import Encoder
from keras_asr.layers.linear import TimeConvolution
from keras_asr.layers.normalization import LayerNorm
from keras_asr.layers.recurrent import Recurrent


@encoders.register("recurrent")
class RecurrentEncoder(Encoder):
    """A stack of LSTM or GRU layers, which may halve the frame rate as it goes up.

    Args:
        units: per direction.
        layers: recurrent layers in all.
        pyramid: the layers, counted from 0, that read concatenated pairs of frames.
        strides: one convolution over time ahead of the stack for each stride listed.
        normalize: normalise each layer's input, which speeds up learning.
    """

    def __init__(
        self,
        units: int = 256,
        layers: int = 3,
        pyramid: Sequence[int] = (),
        cell: str = "lstm",
        bidirectional: bool = True,
        strides: Sequence[int] = (),
        normalize: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not set(pyramid) <= set(range(layers)):
            raise ValueError(f"pyramid is {list(pyramid)}, but the layers are 0 to {layers - 1}")
        self.pyramid = frozenset(pyramid)
        self.convolutions = [
            TimeConvolution(units, 2 * stride + 1, stride, activation="relu") for stride in strides
        ]
        self.norms = [LayerNorm() if normalize else keras.layers.Identity() for _ in range(layers)]
        self.stack = [Recurrent(units, cell, bidirectional) for _ in range(layers)]
        self.dropout = keras.layers.Dropout(dropout)
        self.reduction = 2 ** len(self.pyramid)
        for stride in strides:
            self.reduction *= stride

    def call(self, features: Tensor, lengths: Tensor, training: bool = False) -> Memory:
        states = zero_padding(features, lengths)
        for convolution in self.convolutions:
            lengths = shortened(lengths, convolution.stride)
            states = zero_padding(convolution(states), lengths)
        for depth, (norm, layer) in enumerate(zip(self.norms, self.stack, strict=True)):
            if depth in self.pyramid:
                states, lengths = join_frames(states, 2), shortened(lengths, 2)
            states = self.dropout(layer(norm(states), lengths), training=training)
        return Memory.of(states, lengths)
