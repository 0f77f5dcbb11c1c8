"""Whisper's opening tokens: the language, detected or given, and the task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from keras_asr.decoding.loop import repeat
from keras_asr.layers.base import Tensor, for_each_hypothesis, rows
from keras_asr.layers.decoders.base import DecoderState
from keras_asr.layers.linear import dot_scores
from keras_asr.windows import TRANSLATE

_FIRST_TIMESTAMPS = 51


class Opening(NamedTuple):
    """The decoder's `state`, ready to read `token` `[b]`; each utterance's `language`, counted
    from 1; and Whisper's own belief that it holds `no_speech`."""

    state: DecoderState
    token: Tensor
    language: Tensor
    no_speech: Tensor


@dataclass(frozen=True)
class Prompt:
    """The ids of Whisper's special tokens. Those of its `languages` follow `start`, in order."""

    start: int
    no_speech: int
    no_timestamps: int
    languages: int = 0
    transcribe: int = 0
    translate: int = 0
    suppressed: Sequence[int] = ()

    @property
    def length(self) -> int:
        return 4 if self.languages else 2

    def tokens(self, request: Tensor) -> Tensor:
        """`[b, length]` for `language` inputs `[b]`. Where none is named, the first stands in."""
        zero = ops.zeros_like(request)
        columns = [zero + self.start, zero + self.no_timestamps]
        if self.languages:
            language = ops.clip(request % TRANSLATE, 1, self.languages)
            task = ops.where(request >= TRANSLATE, zero + self.translate, zero + self.transcribe)
            columns[1:1] = [self.start + language, task]
        return ops.stack(columns, axis=1)

    def allowed(self, end_id: int) -> np.ndarray:
        """The ids that a transcript may hold."""
        return np.union1d(np.setdiff1d(np.arange(end_id), self.suppressed), [end_id])

    def read(self, decoder: Any, state: DecoderState, request: Tensor) -> Opening:
        """Feed all but the last token. Only special tokens are scored, not the whole vocabulary."""
        special = tf.range(self.start + 1, self.no_timestamps + _FIRST_TIMESTAMPS)
        table = rows(tf.convert_to_tensor(decoder.embedding.table), special)
        asked = for_each_hypothesis(request, state.beam)
        tokens = tf.transpose(self.tokens(asked))
        detect = tf.equal(asked % TRANSLATE, 0)

        def step(loop: Any) -> Any:
            position, caches, token, language, no_speech = loop
            hidden, after = decoder.advance(token, state._replace(position=position, caches=caches))
            chances = tf.nn.softmax(dot_scores(tf.cast(hidden, tf.float32), table))
            first = tf.equal(position, 0)
            no_speech = tf.where(first, chances[:, self.no_speech - self.start - 1], no_speech)
            token = tf.gather(tokens, after.position)
            if self.languages:
                likeliest = tf.argmax(chances[:, : self.languages], 1, output_type=tf.int32)
                token = tf.where(first & detect, self.start + 1 + likeliest, token)
                language = tf.where(first, token - self.start, language)
            return after.position, after.caches, token, language, no_speech

        loop = (
            state.position,
            state.caches,
            tokens[0],
            tf.ones_like(asked),
            tf.zeros(tf.shape(asked)),
        )
        position, caches, *found = repeat(step, loop, lambda loop: loop[0] < self.length - 1)
        return Opening(
            state._replace(position=position, caches=caches), *(x[:: state.beam] for x in found)
        )
