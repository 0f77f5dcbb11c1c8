"""Whisper's language detection, for a window and for each segment in it."""

import tensorflow as tf

from keras_asr.audio import SAMPLE_RATE
from keras_asr.decoding.loop import repeat
from keras_asr.inference.detect_speech import FRAMES_PER_SECOND, lookup
from keras_asr.inference.fallback import Draft
from keras_asr.layers.base import (
    HIDDEN,
    Memory,
    Tensor,
    pad_time,
    positions,
    reshape,
    rows,
    shape_of,
)
from keras_asr.layers.decoders.base import DecoderState
from keras_asr.layers.decoders.transformer import TransformerDecoder
from keras_asr.layers.linear import dot_scores

_SWITCH_MARGIN = 3.0  # Another language's logit must lead by this, for a recording to change...
_SURE_SECONDS = 3.5  # ...and by more in proportion, on less sound than this.
_LEAST_PROBABILITY = 0.6  # Unclear speech spreads over many languages, and changes nothing.
_DOUBTFUL = 0.55  # A text less confident than this is tried in a rival language too...
_SWITCH_RATIO, _RETURN_RATIO = 1.4, 1 / 1.2  # ...which must be so many times as confident.
_LEAST_CONFIDENCE = 0.4  # Unclear speech is about as unlikely in any language.
_SETTLED_SECONDS = 6
_SEGMENTS = 8
_SHORTEST_SECONDS = 1.0


def likeliest(logits: Tensor, previous: Tensor, seconds: Tensor) -> Tensor:
    """`[b]`, counting from 1, from `logits` `[b, languages]` for so many `seconds` of sound, and
    the `previous` language, or 0."""
    stays = tf.cast(tf.equal(positions(logits) + 1, previous[:, None]), tf.float32)
    margin = _SWITCH_MARGIN * tf.maximum(_SURE_SECONDS / (seconds + 1e-3), 1.0)
    unclear = tf.reduce_max(tf.nn.softmax(logits), 1) < _LEAST_PROBABILITY
    margin = tf.where(unclear, -HIDDEN, margin)
    return tf.argmax(logits + margin[:, None] * stays, 1, output_type=tf.int32) + 1


def rival_language(draft: Draft) -> tuple[Tensor, Tensor]:
    """A `Rivalry` between the recording's language and the one that a window sounds like.

    Detection is weak on a few seconds, but text in the wrong language is seldom confident.
    """
    previous, stayed = draft.request.previous, tf.equal(draft.language, draft.request.previous)
    rival = tf.where(stayed, draft.heard, previous)
    doubtful = (draft.confidence < _DOUBTFUL) & (draft.count > 0)
    doubtful &= stayed | (draft.packed.lengths < _SETTLED_SECONDS * SAMPLE_RATE)
    doubtful &= tf.equal(draft.request.language, 0) & tf.not_equal(rival, draft.language)
    switching = tf.maximum(draft.confidence * _SWITCH_RATIO, _LEAST_CONFIDENCE)
    bar = tf.where(stayed, switching, draft.confidence * _RETURN_RATIO)
    return rival * tf.cast(doubtful, tf.int32), bar


def language_logits(
    decoder: TransformerDecoder, state: DecoderState, start: int, languages: int
) -> Tensor:
    """`[n, languages]`, after reading the `start` token. Theirs are the tokens that follow it."""
    # With room for one token alone, Keras would warn of a softmax over one value.
    hidden, _ = decoder.advance(tf.fill(tf.shape(state.alignment)[:1], start), state.reserve(2))
    table = rows(tf.convert_to_tensor(decoder.embedding.table), start + 1 + tf.range(languages))
    return dot_scores(tf.cast(hidden, tf.float32), table)


def other_language(
    decoder: TransformerDecoder, start: int, languages: int, frame_seconds: float, draft: Draft
) -> Tensor:
    """A `Suspicion`: the segments that sound most like another language than their window's.

    The encoder has mixed each segment with its neighbours, so this alone settles nothing.
    """
    pauses = draft.pauses() & tf.equal(draft.request.language, 0)[:, None]
    number = tf.minimum(draft.segments.nearest, _SEGMENTS) - 1
    members = tf.cast(tf.equal(number[:, None, :], tf.range(_SEGMENTS)[:, None]), tf.float32)
    seconds = tf.reduce_sum(members * draft.speech[:, None, :], axis=2) / FRAMES_PER_SECOND

    def compare(_: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        memory = draft.memory
        state = decoder.initial_state(memory, _SEGMENTS, 0, draft.shared)
        step = draft.request.frame_seconds(frame_seconds)[:, None] * FRAMES_PER_SECOND
        frames = (positions(memory.bias, "float32") + 0.5) * step
        last = tf.shape(draft.packed.sources)[1] - 1
        owner = lookup(
            number, lookup(draft.packed.sources, tf.minimum(tf.cast(frames, tf.int32), last))
        )
        bias = state.shared.bias + _only_own(owner, memory)[:, None]
        state = state._replace(shared=state.shared._replace(bias=bias))
        logits = language_logits(decoder, state, start, languages)
        logits = reshape(logits, (shape_of(owner)[0], _SEGMENTS, languages))
        used = tf.cast(tf.equal(tf.range(1, languages + 1), draft.language[:, None]), tf.float32)
        lead = tf.reduce_max(logits, axis=2) - tf.reduce_sum(logits * used[:, None, :], axis=2)
        return tf.constant(False), lead, tf.argmax(logits, 2, output_type=tf.int32)

    # A loop that runs at most once: inside a `tf.cond` TFLite would not treat weights as such.
    unknown = tf.zeros_like(seconds), tf.zeros_like(seconds, tf.int32)
    _, lead, best = repeat(compare, (tf.reduce_any(pauses), *unknown), lambda x: x[0])
    weight = (
        lead
        * tf.minimum(seconds, _SURE_SECONDS)
        * tf.cast(seconds >= _SHORTEST_SECONDS, tf.float32)
    )
    # Neighbours that lean the same way are taken along, since a sentence may have pauses in it.
    run = tf.cumsum(tf.cast(tf.not_equal(best, pad_time(best, 1, 0)[:, :-1]), tf.int32), axis=1)
    chosen = lookup(run, tf.argmax(weight, 1, output_type=tf.int32)[:, None])
    suspect = tf.equal(run, chosen) & (lead > 0) & (tf.reduce_max(weight, 1, keepdims=True) > 0)
    asked = tf.reduce_any(pauses, axis=1, keepdims=True)
    return lookup(tf.cast(suspect & asked, tf.float32), number) * draft.speech


def _only_own(owner: Tensor, memory: Memory) -> Tensor:
    """`[b, segments, frames]`: a bias that hides other segments' frames, but not the padding."""
    other = tf.not_equal(owner[:, None, :], tf.range(_SEGMENTS)[:, None])
    sound = positions(memory.bias) < memory.lengths[:, None]
    return tf.cast(other & sound[:, None, :], memory.bias.dtype) * HIDDEN
