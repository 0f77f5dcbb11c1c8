"""Fallback: when a window's text shows a known fault, it is decoded again, cut shorter.

A check gives a mask `[b, frames]` of the places where a cut would isolate its fault.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_asr.inference.detect_speech import Segments, lookup
from keras_asr.inference.pack import Packed
from keras_asr.inference.request import Request
from keras_asr.layers.base import Memory, Nest, Tensor, pad_time, positions, valid_mask

_SKIPPED_SEGMENT = 20  # In frames, as are the next four.
_SKIPPED_SPEECH = 100
_SKIPPED_AT_PAUSE = 60
_MARGIN = 25
_SHORTEST_WINDOW = 50
_LONGEST_PERIOD = 40
_LEAST_REPEATED = 2


class Draft(NamedTuple):
    """One attempt at a batch of windows.

    Attributes:
        speech: `[b, frames]`, 1.0 on the speech that it covered.
        tokens, anchors: `[b, steps]`, the first `count` `[b]` of which were written.
        language: `[b]`, the one that it was decoded in, and `heard` the one that it sounds like.
        confidence: `[b]`, of its text.
        shared: the decoder's keys and values of the `memory`.
    """

    request: Request
    segments: Segments
    speech: Tensor
    packed: Packed
    memory: Memory
    tokens: Tensor
    anchors: Tensor
    count: Tensor
    language: Tensor
    heard: Tensor
    confidence: Tensor
    shared: Nest

    def pauses(self) -> Tensor:
        """`[b, frames]`: where it could be cut between two segments."""
        return self.segments._replace(speech=self.speech).inner_pauses() > 0

    def pauses_beside(self, part: Tensor) -> Tensor:
        """`[b, frames]`: the pause before `part` of the speech, or after it if it comes first."""
        own, other = (tf.cumsum(x, axis=1) for x in (part, self.speech - part))
        first = _first(own * other > 0, positions(part))  # Both have been heard from here on.
        # A pause is cut in its second half, which is nearest to the segment after it.
        following = tf.equal(self.segments.start, tf.cast(first, tf.float32))
        return self.pauses() & following


Check = Callable[[Draft], Tensor]

Suspicion = Callable[[Draft], Tensor]
"""Gives `[b, frames]`: 1.0 on neighbouring segments that may be in another language."""

Rivalry = Callable[[Draft], tuple[Tensor, Tensor]]
"""Gives `[b]` twice: another language to decode in, or 0, and the confidence that it must beat."""


def skipped_speech(draft: Draft) -> Tensor:
    """A whole segment has no words, or too much speech lies between two words."""
    segments, place = draft.segments, positions(draft.speech)
    last = tf.shape(draft.speech)[1] - 1
    written = valid_mask(draft.anchors, draft.count, "bool")
    # Gap i lies before token i, and the last runs to the window's end.
    after = tf.pad(tf.where(written, draft.anchors, last) - last, [[0, 0], [0, 1]]) + last
    before = pad_time(after, 1, 0)[:, :-1]
    seen = pad_time(tf.cumsum(draft.speech, axis=1), 1, 0)

    def speech_up_to(frames: Tensor) -> Tensor:
        return lookup(seen, tf.cast(frames, tf.int32))

    is_token, gap = valid_mask(after, draft.count, "bool"), positions(after)
    up_to_next = tf.where(is_token, speech_up_to(lookup(segments.start, after)), seen[:, -1:])
    whole = up_to_next - tf.where(gap > 0, speech_up_to(lookup(segments.end, before)), 0.0)
    real = gap <= draft.count[:, None]
    between = speech_up_to(after) - speech_up_to(before)
    long = real & (between > _SKIPPED_SPEECH)
    # A cut in a pause harms no word, so less evidence will do.
    crosses = lookup(segments.start, after) > lookup(segments.start, before)
    skips = long | (real & ((whole > _SKIPPED_SEGMENT) | (crosses & (between > _SKIPPED_AT_PAUSE))))
    first, stop = _first(skips, before), _first(skips, after)
    at_pause = draft.pauses() & (place > first - _MARGIN) & (place < stop + _MARGIN)
    # With no pause to be had, the cut goes where the words stopped, or else where they resumed.
    first, stop = _first(long, before), _first(long, after)
    edge = tf.where(first > _SHORTEST_WINDOW, first + _MARGIN // 2, stop - _MARGIN // 2)
    inside = (seen[:, 1:] > _SHORTEST_WINDOW // 2) & (seen[:, 1:] < seen[:, -1:] - _MARGIN)
    return at_pause | (inside & (tf.abs(place - edge) < _MARGIN))


def repetition(draft: Draft) -> Tensor:
    """Tokens are said again at once. A decoder loses count of repeats, but not of single ones."""
    tokens = tf.cast(draft.tokens + 1, tf.float32) * valid_mask(
        draft.tokens, draft.count, "float32"
    )
    step, periods = positions(tokens), tf.range(1, _LONGEST_PERIOD + 1)[:, None]
    ahead = tf.gather(pad_time(tokens, 0, _LONGEST_PERIOD), step + periods, axis=1)
    same = tf.cast(tf.equal(ahead, tokens[:, None, :]) & (ahead > 0), tf.float32)
    # [b, period, step]: the matches from that step on. Case and punctuation may spoil a few.
    seen = tf.cumsum(tf.pad(same, [[0, 0], [0, 0], [1, _LONGEST_PERIOD]]), axis=2)
    width, size = tf.maximum(periods, _LEAST_REPEATED), tf.shape(seen)[2]
    flat, rows = tf.reshape(seen, [tf.shape(seen)[0], -1]), (periods - 1) * size + step
    matches = tf.gather(flat, rows + width, axis=1) - tf.gather(flat, rows, axis=1)
    needed = tf.maximum(tf.cast(width, tf.float32) * 0.7, _LEAST_REPEATED)
    period = tf.reduce_max(tf.cast(matches >= needed, tf.int32) * periods, axis=1)
    final = tf.maximum(draft.count[:, None] - 1, 0)
    again = lookup(draft.anchors, tf.minimum(step + period + 1, final))
    first, stop = _first(period > 0, draft.anchors), _first(period > 0, again)
    place = positions(draft.speech)
    return draft.pauses() & (place > first) & (place < stop + _MARGIN)


def _first(marks: Tensor, frames: Tensor) -> Tensor:
    """`[b, 1]`: the least of the `frames` that are marked, or one far beyond the window."""
    return tf.reduce_min(tf.where(marks, frames, 10**6), axis=1, keepdims=True)
