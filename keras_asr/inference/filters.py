"""Hallucination filters: which hypotheses to drop as not having been said."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_asr.decoding.hypotheses import Hypotheses
from keras_asr.decoding.scorers.base import ALIVE
from keras_asr.inference.detect_speech import SHORT_CLIP
from keras_asr.layers.base import Tensor
from keras_asr.vad import FRAME

_CERTAIN_SPEECH = 0.998


class Evidence(NamedTuple):
    """For each row: the mean token `log_prob`, the model's own `no_speech` probability, and the
    VAD's highest `speech` probability, in the so many `samples` that it was given."""

    log_prob: Tensor
    no_speech: Tensor
    speech: Tensor
    samples: Tensor


Filter = Callable[[Evidence], Tensor]
"""True drops the row."""


def log_prob_threshold(least: float) -> Filter:
    return lambda x: x.log_prob < least


def no_speech_threshold(most: float, least_log_prob: float) -> Filter:
    """Drops words that the model is unsure of, when it also suspects that nothing was said."""
    return lambda x: (x.no_speech > most) & (x.log_prob < least_log_prob)


def vad_threshold(least_log_prob: float) -> Filter:
    """Drops words that the model is unsure of, in all but a short clip or certain speech."""
    return lambda x: (
        (x.speech < _CERTAIN_SPEECH)
        & (x.samples >= SHORT_CLIP * FRAME)
        & (x.log_prob < least_log_prob)
    )


def kept_tokens(best: Hypotheses, evidence: Evidence, filters: Sequence[Filter]) -> Tensor:
    """`[n]`: the length of each hypothesis, or 0 where a filter drops it."""
    verdicts = (drops(evidence) for drops in filters)
    dropped = functools.reduce(tf.logical_or, verdicts, best.ranks <= ALIVE)
    return best.lengths * tf.cast(~dropped, tf.int32)
