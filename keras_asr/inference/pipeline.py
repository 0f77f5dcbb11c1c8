"""Sound in, text out: the stages in order. None of them asks which model it serves."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from keras_asr.inference.attempts import Findings, Plan, until_settled
from keras_asr.inference.detect_speech import (
    SHORT_CLIP,
    Segments,
    detect_speech,
    trailing_pause,
    window_end,
)
from keras_asr.inference.detokenize import Speller, Text, detokenize
from keras_asr.inference.fallback import Check, Draft, Rivalry, Suspicion
from keras_asr.inference.filters import Evidence, Filter, kept_tokens
from keras_asr.inference.pack import Packed, pack
from keras_asr.inference.request import FULL_RATE, Request, after
from keras_asr.inference.search import Search
from keras_asr.inference.timestamps import timestamps
from keras_asr.layers.base import Memory, Tensor, for_each_hypothesis, positions, valid_mask
from keras_asr.vad import FRAME

_FEWEST_TOKENS = 4
"""A rival's text needs this many. In the wrong language, Whisper may be sure of one short word."""


class WindowOutputs(NamedTuple):
    """The outputs of the exported file, with a row for each hypothesis and no fixed widths."""

    text: Tensor
    text_length: Tensor
    confidence: Tensor
    score: Tensor
    language: Tensor
    next_language: Tensor
    token_count: Tensor
    token_ends: Tensor
    token_starts_word: Tensor
    token_times: Tensor
    token_confidences: Tensor
    consumed: Tensor
    pause: Tensor


class _Windows(NamedTuple):
    audio: Tensor
    lengths: Tensor
    segments: Segments
    code: Tensor


@dataclass(frozen=True)
class Pipeline:
    """What a model's family supplies for each stage. Make and call it inside one trace.

    Attributes:
        window: the most samples that one call covers.
        endpoint: a pause of this many seconds always ends a window. With None, segments are
            packed until it is full.
        lag_seconds: how long after a token begins the model places it.
        token_limit: the most tokens that so many samples can hold.
        rewrite: changes the text's bytes in place, given the request and the language `[n]`.
        checks: the faults for which a window is decoded again, cut shorter.
        suspicion: finds speech that may be in another language than the rest of its window.
        rivalry: names a second language to try, where detection is in doubt.
        full_rate: whether each language `[b]` is encoded at twice the usual frame rate. `encode`
            is then given that mask as `full_rate`.
        hypotheses: rows of output for each row of input, best first.
    """

    window: int
    endpoint: Tensor | None
    frame_seconds: float
    lag_seconds: float
    encode: Callable[..., Memory]
    token_limit: Callable[[Tensor], Tensor]
    search: Search
    filters: Sequence[Filter]
    speller: Speller
    rewrite: Callable[[Text, Request, Tensor], Text] | None = None
    checks: Sequence[Check] = ()
    suspicion: Suspicion | None = None
    rivalry: Rivalry | None = None
    full_rate: Callable[[Tensor], Tensor] | None = None
    hypotheses: int = 1

    def __call__(self, audio: Tensor, lengths: Tensor, language: Tensor) -> WindowOutputs:
        """Transcribe up to one window of each row of `audio` `[b, samples]`."""
        audio, segments, consumed = self._first_window(audio, lengths)
        request = Request.read(language)
        expected = request.otherwise(request.previous).language
        plan = Plan.first(segments.before(consumed), consumed, self._needs_full_rate(expected))
        silent = silent_outputs(
            *(for_each_hypothesis(x, self.hypotheses) for x in (consumed, language))
        )
        windows = _Windows(audio, lengths, segments, language)
        return until_settled(self._decode, windows, plan, silent, self.hypotheses)

    def first_input(self, audio: Tensor, lengths: Tensor) -> Packed:
        """What the first attempt gives to `encode`, so that a host can do that elsewhere."""
        return pack(*self._first_window(audio, lengths))

    def _first_window(self, audio: Tensor, lengths: Tensor) -> tuple[Tensor, Segments, Tensor]:
        audio, lengths = audio[:, : self.window], tf.minimum(lengths, self.window)
        segments = detect_speech(audio, lengths)
        return audio, segments, window_end(segments, lengths, self.window, self.endpoint)

    def _needs_full_rate(self, language: Tensor) -> Tensor:
        if self.full_rate is None:
            return tf.zeros_like(language)
        return tf.cast(self.full_rate(language), tf.int32)

    def _decode(self, windows: _Windows, plan: Plan) -> tuple[WindowOutputs, Findings | None]:
        audio, lengths, segments, code = windows
        consumed, detects = plan.consumed, plan.only_detects()
        if self.suspicion:
            speech = tf.where(detects[:, None], plan.suspect, segments.speech)
            segments, code = segments._replace(speech=speech), after(code, plan.language, detects)
        packed = pack(audio, segments, consumed)
        rival = plan.rival * tf.cast(~detects, tf.int32)
        full_rate = tf.maximum(plan.full_rate, self._needs_full_rate(rival) * tf.minimum(rival, 1))
        rate = {"full_rate": full_rate > 0} if self.full_rate else {}
        memory = self.encode(packed.audio, packed.lengths, **rate)
        limits = self.token_limit(packed.lengths) * tf.cast(~detects, tf.int32)
        asked = code + rival + full_rate * FULL_RATE
        hypotheses, language, no_speech, heard, shared = self.search(memory, limits, asked)
        best = hypotheses.best(self.hypotheses)
        segments, packed, memory, consumed, code, asked, language, no_speech = (
            tf.nest.map_structure(
                lambda x: for_each_hypothesis(x, self.hypotheses),
                (segments, packed, memory, consumed, code, asked, language, no_speech),
            )
        )
        request, speech = Request.read(asked), segments.before(consumed)
        peak = tf.reduce_max(segments.probability * speech, axis=1)
        given = for_each_hypothesis(lengths, self.hypotheses)
        evidence = Evidence(best.mean_log_prob(), no_speech, peak, given)
        count = kept_tokens(best, evidence, self.filters)
        text = detokenize(self.speller(best._replace(lengths=count), memory), count)
        if self.rewrite:
            text = self.rewrite(text, request, language)
        times = timestamps(
            best.spans,
            count,
            text.starts_word,
            request.frame_seconds(self.frame_seconds)[:, None],
            self.lag_seconds,
            packed,
            segments,
            consumed,
        )
        mask = valid_mask(best.tokens, count, "float32")
        outputs = WindowOutputs(
            text=text.data,
            text_length=text.length,
            confidence=tf.exp(evidence.log_prob) * tf.cast(count > 0, tf.float32),
            score=best.ranks,
            language=language,
            next_language=after(code, language, count > 0),
            token_count=count,
            token_ends=text.ends,
            token_starts_word=text.starts_word,
            token_times=times.seconds() * tf.expand_dims(mask, 2),
            token_confidences=tf.exp(best.log_probs) * mask,
            consumed=consumed,
            pause=trailing_pause(segments, consumed),
        )
        if not (self.checks or self.suspicion or self.full_rate):
            return outputs, None
        heard, shared = tf.nest.map_structure(
            lambda x: for_each_hypothesis(x, self.hypotheses), (heard, shared)
        )
        written = best.tokens, times.anchor, count, language, heard, outputs.confidence
        draft = Draft(request, segments, speech, packed, memory, *written, shared)
        found = self._review(draft, given)
        return outputs, tf.nest.map_structure(lambda x: x[:: self.hypotheses], found)

    def _review(self, draft: Draft, given: Tensor) -> Findings:
        nowhere = tf.zeros_like(draft.speech, tf.bool)
        faults = functools.reduce(tf.logical_or, (check(draft) for check in self.checks), nowhere)
        # What is left of a sound would pass for a short clip, whose words are trusted.
        leaves_enough = positions(faults) < given[:, None] // FRAME - SHORT_CLIP
        faults &= leaves_enough | (draft.count[:, None] > 0)
        suspect = self.suspicion(draft) if self.suspicion else tf.zeros_like(draft.speech)
        fault, change = (draft.segments.best_cut(x) for x in (faults, draft.pauses_beside(suspect)))
        rival = self.rivalry(draft) if self.rivalry else (tf.zeros_like(fault), draft.confidence)
        full_rate = self._needs_full_rate(draft.language)
        confidence = draft.confidence * tf.cast(draft.count >= _FEWEST_TOKENS, tf.float32)
        return Findings(draft.language, full_rate, fault, change, suspect, confidence, *rival)


def silent_outputs(consumed: Tensor, code: Tensor) -> WindowOutputs:
    none, zero = tf.zeros_like(consumed), tf.zeros(tf.shape(consumed))
    return WindowOutputs(
        text=tf.cast(none, tf.uint8)[:, None],
        text_length=none,
        confidence=zero,
        score=zero,
        language=tf.maximum(Request.read(code).language, 1),
        next_language=code,
        token_count=none,
        token_ends=none[:, None],
        token_starts_word=none[:, None],
        token_times=tf.stack([zero, zero], axis=1)[:, None, :],
        token_confidences=zero[:, None],
        consumed=consumed,
        pause=consumed,
    )
