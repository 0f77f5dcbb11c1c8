"""Whisper's prompt: the language, detected or given, and the task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from keras_asr.decoding.loop import repeat
from keras_asr.inference.prefill import Prefilled
from keras_asr.inference.request import Request
from keras_asr.layers.base import Tensor, for_each_hypothesis, rows, shape_of
from keras_asr.layers.decoders.base import DecoderState
from keras_asr.layers.decoders.transformer import TransformerDecoder
from keras_asr.layers.linear import dot_scores
from keras_asr.models.whisper.language import likeliest

_FIRST_TIMESTAMPS = 51


class _Pass(NamedTuple):
    left: Tensor
    language: Tensor
    no_speech: Tensor
    heard: Tensor
    caches: tuple[Tensor, ...]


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
    default_language: int = 0  # Counted from 1. It takes the place of detection.

    @property
    def length(self) -> int:
        return 4 if self.languages else 2

    def tokens(self, request: Request) -> Tensor:
        """`[b, length]`. Where no language is named, the first stands in."""
        zero = ops.zeros_like(request.language)
        columns = [zero + self.start, zero + self.no_timestamps]
        if self.languages:
            language = ops.clip(request.language, 1, self.languages)
            task = ops.where(request.translate, zero + self.translate, zero + self.transcribe)
            columns[1:1] = [self.start + language, task]
        return ops.stack(columns, axis=1)

    def allowed(self, end_id: int) -> np.ndarray:
        """The ids that a transcript may hold."""
        return np.union1d(np.setdiff1d(np.arange(end_id), self.suppressed), [end_id])

    def prefill(
        self,
        decoder: TransformerDecoder,
        context: Sequence[int],
        state: DecoderState,
        code: Tensor,
        seconds: Tensor,
    ) -> Prefilled:
        """Read any `context` tokens and all of the prompt but its last token.

        The language is detected from so many `seconds` `[b]` of sound.
        """
        special = tf.range(self.start + 1, self.no_timestamps + _FIRST_TIMESTAMPS)
        table = rows(tf.convert_to_tensor(decoder.embedding.table), special)
        request, batch = Request.read(code), shape_of(code)[0]
        if self.default_language:
            request = request.otherwise(self.default_language)

        def read(asked: Request, before: Sequence[int]) -> tuple[Tensor, tuple[Tensor, ...]]:
            """The special tokens' logits after the start token, and the KV cache."""
            tokens = self.tokens(asked)[:, :-1]
            if before:
                tokens = tf.concat([tf.broadcast_to(before, [batch, len(before)]), tokens], axis=1)
            hidden, _, caches = decoder.read(tokens, state.shared)
            return dot_scores(tf.cast(hidden[:, len(before)], tf.float32), table), caches

        if context and self.languages:  # The context would pass its own language on.
            # Not `language_logits`: TFLite's converter fails on a single step here.
            logits = read(request.otherwise(1), [])[0][:, : self.languages]
            request = request.otherwise(likeliest(logits, request.previous, seconds))
        before = [self.no_speech - 1, *context] if context else []
        length = len(before) + self.length - 1

        def attempt(last: _Pass) -> _Pass:
            logits, caches = read(request._replace(language=last.language), before)
            own = logits[:, : self.languages or 1]
            detected = likeliest(own, request.previous, seconds)
            heard = tf.argmax(own, 1, output_type=tf.int32) + 1
            language = request.otherwise(detected).language
            wrong = tf.cast(tf.reduce_any(tf.not_equal(language, last.language)), tf.int32)
            no_speech = tf.nn.softmax(logits)[:, self.no_speech - self.start - 1]
            return _Pass((last.left - 1) * wrong, language, no_speech, heard, caches)

        # One pass reads the whole prompt. A second is needed if it guessed the language wrongly.
        _, heads, _, width = state.caches[0].shape
        unset = (tf.zeros([batch, heads, length, width], state.caches[0].dtype),) * len(
            state.caches
        )
        guess = request.otherwise(tf.maximum(request.previous, 1)).language
        first = _Pass(tf.constant(2), guess, tf.zeros([batch]), guess, unset)
        _, language, no_speech, heard, caches = repeat(attempt, first, lambda last: last.left > 0)
        state = state._replace(
            position=state.position + length,
            caches=tuple(for_each_hypothesis(cache, state.beam) for cache in caches),
        )
        language = tf.minimum(language, self.languages or 1)
        return Prefilled(state, tf.fill([batch], self.no_timestamps), language, no_speech, heard)
