"""Skipping most of a large vocabulary when a common token clearly wins.

Whisper tiny reads more weights to score its 51,865 tokens than to run its decoder. Byte-pair ids
are in order of frequency, so greedy search scores the first few thousand and a thin sample of the
rest. If the best of the common tokens stands far enough above that sample, no rare one is tried.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_asr.decoding.loop import repeat
from keras_asr.layers.base import Tensor
from keras_asr.layers.linear import dot_scores

_COMMON = 4096
_SAMPLED = 512


class Candidates(NamedTuple):
    """`[n, width]` next `tokens`, their `scores` in the search, and the decoder's `log_probs`."""

    tokens: Tensor
    scores: Tensor
    log_probs: Tensor


class Shortlist:
    """
    Args:
        table: `[vocabulary, width]`, the output embedding.
        allowed: the ids that may be written, in order, ending with the end token.
        margin: how far the winner must stand out, in standard deviations of the rare tokens.
    """

    def __init__(self, table: Tensor, allowed: np.ndarray, margin: float) -> None:
        self.common = np.append(allowed[:-1][:_COMMON], allowed[-1]).astype(np.int32)
        sampled = allowed[np.linspace(len(self.common) - 1, len(allowed) - 1, _SAMPLED).astype(int)]
        self.tables = [tf.gather(table, ids) for ids in (self.common, sampled.astype(np.int32))]
        self.margin = margin

    def __call__(
        self, hidden: Tensor, must_end: Tensor, exhaustive: Callable[[], Candidates]
    ) -> Candidates:
        common, rare = (dot_scores(tf.cast(hidden, tf.float32), table) for table in self.tables)
        best, place = tf.math.top_k(common, 1)
        log_prob = -tf.math.log(tf.reduce_sum(tf.exp(common - best), axis=1, keepdims=True))
        quick = Candidates(tf.gather(self.common, place), log_prob, log_prob)
        mean = tf.reduce_mean(rare, axis=1, keepdims=True)
        deviation = tf.sqrt(tf.reduce_mean(tf.square(rare - mean), axis=1, keepdims=True))
        sure = (best - mean > self.margin * deviation) & ~tf.expand_dims(must_end, 1)

        def where_unsure(state: tuple[Tensor, Candidates]) -> tuple[Tensor, Candidates]:
            # Each row decides for itself, so that its neighbours in a batch change nothing.
            pairs = zip(state[1], exhaustive(), strict=True)
            return tf.constant(False), Candidates(*(tf.where(sure, *pair) for pair in pairs))

        # A loop that runs at most once: inside a `tf.cond` TFLite would not treat weights as such.
        return repeat(where_unsure, (~tf.reduce_all(sure), quick), lambda state: state[0])[1]
