"""Prefill: the decoder reads its prompt, ahead of the search."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_asr.layers.base import Tensor
from keras_asr.layers.decoders.base import DecoderState


class Prefilled(NamedTuple):
    """
    Attributes:
        state: the decoder's, ready to read `token` `[b]`.
        language: `[b]`, that of each utterance, counted from 1.
        no_speech: `[b]`, the model's own probability that the utterance holds no speech.
        heard: `[b]`, the language that it sounds most like by itself.
    """

    state: DecoderState
    token: Tensor
    language: Tensor
    no_speech: Tensor
    heard: Tensor


Prefill = Callable[[DecoderState, Tensor], Prefilled]
"""Takes the decoder's initial state and the graph's `language` input `[b]`."""


def start_token(token: int) -> Prefill:
    """The prefill of a model with one language, whose prompt is one token."""

    def prefill(state: DecoderState, request: Tensor) -> Prefilled:
        shape, language = tf.shape(request), tf.ones_like(request)
        return Prefilled(state, tf.fill(shape, token), language, tf.zeros(shape), language)

    return prefill
