"""Forced alignment: the frames of given tokens, from a CTC head or a decoder's attention."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_asr.decoding.timing import Timing
from keras_asr.layers.base import Memory, Nest, Tensor, valid_mask
from keras_asr.layers.decoders.base import Decoder

WILDCARD = -1
"""Stands for a word that the vocabulary cannot spell, and matches any speech."""

_WILDCARD_COST = 0.5
_LEAST_BLANK = -5.0  # Speech that the text leaves out must not draw its neighbours over it.


class Aligned(NamedTuple):
    """For each token, its `first` and `last` frame, and the model's `probability` of it."""

    first: Tensor
    last: Tensor
    probability: Tensor


def ctc_alignment(log_probs: np.ndarray, tokens: Sequence[int], blank_id: int) -> Aligned:
    """The likeliest path through `[frames, vocabulary]` that spells `tokens`, which must fit."""
    # The states are a blank, the first token, a blank, the second, and so on.
    labels = np.full(2 * len(tokens) + 1, blank_id)
    labels[1::2] = tokens
    scores = log_probs[:, labels]
    scores[:, ::2] = np.maximum(scores[:, ::2], _LEAST_BLANK)
    scores[:, labels == WILDCARD] = log_probs.max(axis=1, keepdims=True) - _WILDCARD_COST
    skip_cost = np.where(labels[2:] == labels[:-2], -np.inf, 0)

    best = np.where(np.arange(len(labels)) == 0, 0.0, -np.inf)
    choices, moves = np.full((3, len(labels)), -np.inf), np.zeros(scores.shape, np.int8)
    for frame, score in enumerate(scores):
        choices[0], choices[1, 1:], choices[2, 2:] = best, best[:-1], best[:-2] + skip_cost
        moves[frame], best = choices.argmax(axis=0), choices.max(axis=0) + score
    path = np.zeros(len(scores), int)
    state = len(labels) - 2 + int(best[-2:].argmax())
    for frame in reversed(range(len(scores))):
        path[frame] = state
        state -= int(moves[frame, state])

    states = np.arange(1, len(labels), 2)
    first, stop = (np.searchsorted(path, states, side) for side in ("left", "right"))
    peaks = [scores[a:b, state].max() for a, b, state in zip(first, stop, states, strict=True)]
    return Aligned(first, stop - 1, np.exp(peaks))


def attention_alignment(
    decoder: Decoder,
    memory: Memory,
    prompt: Tensor,
    tokens: Tensor,
    spoken: Tensor,
    frame_seconds: float,
) -> Aligned:
    """Have the decoder read `prompt`, then `tokens`, and time those as the search does.

    Punctuation looks ahead to the next word, so tokens that are not `spoken` keep the last time.
    """
    sequence = tf.concat([prompt, tokens], 0)
    decoded, skipped = decoder(sequence[None, :-1], memory), tf.size(prompt) - 1
    looks = tf.cast(decoder.alignment(decoded.weights)[0, skipped:, None], tf.float32)
    logits = tf.cast(decoded.logits[0, skipped:], tf.float32)
    chances = tf.exp(-tf.nn.sparse_softmax_cross_entropy_with_logits(tokens, logits))
    frame_mask = valid_mask(memory.bias, memory.lengths, "float32")

    def time(last: tuple[Tensor, Timing], inputs: Nest) -> tuple[Tensor, Timing]:
        token, look, is_spoken = inputs
        advanced = last[1].advance(token, look, frame_mask, frame_seconds)
        return tf.nest.map_structure(lambda *x: tf.where(is_spoken, *x), advanced, last)

    untimed = tf.zeros([1, 3]), Timing.start(frame_mask, 1)
    spans, _ = tf.scan(time, (tokens[:, None], looks, spoken), untimed)
    return Aligned(spans[:, 0, 0], spans[:, 0, 1], chances)
