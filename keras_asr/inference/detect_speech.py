"""Speech detection: the VAD's probabilities as segments, and where to end a window.

Places and lengths are in the VAD's frames of 20 ms, unless they are called samples.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_asr.audio import SAMPLE_RATE
from keras_asr.layers.base import Tensor, join_frames, pad_time, pick_frames, positions, shortened
from keras_asr.vad import FRAME, load_detector

FRAMES_PER_SECOND = SAMPLE_RATE // FRAME
LEAD, TAIL = 12, 15
"""How much is kept before and after speech, for the weak sounds at its edges."""
SHORT_CLIP = 75
"""Whoever passes less than this has probably cut out a word, of which the VAD is seldom sure."""

_ONSET, _ONSET_FRAMES = 0.5, 5  # Speech needs this mean probability over this many frames...
_OFFSET, _REACH = 0.3, 15  # ...and then takes in frames within reach that pass a lower one.
_CONFIDENT = 0.95  # A window needs this somewhere. Cries and sneezes seldom reach it.
_CONFIDENT_IF_SHORT = 0.7
_SHORTEST_PAUSE = 9
_LONG_PAUSE = 35
_QUIET_FRAMES = 9


class Segments(NamedTuple):
    """The speech in a batch of windows. All but `count` are `[b, frames]`.

    Attributes:
        count: `[b]`, of segments: runs of speech between pauses.
        speech: 1.0 in a segment, and 0.0 outside.
        nearest: the number of the nearest segment, from 1...
        start, end: ...and its first frame, and the one after its last.
        pause: at one frame of each pause, where it is best cut, the pause's length; elsewhere 0.
        power: the mean square of the samples.
        probability: of speech, averaged over 0.1 s.
    """

    count: Tensor
    speech: Tensor
    nearest: Tensor
    start: Tensor
    end: Tensor
    pause: Tensor
    power: Tensor
    probability: Tensor

    def before(self, consumed: Tensor) -> Tensor:
        """`speech`, within the first `consumed` `[b]` samples."""
        return self.speech * _ones(positions(self.speech) < shortened(consumed, FRAME)[:, None])

    def inner_pauses(self) -> Tensor:
        """`pause`, without the silence before the first segment and after the last."""
        seen = tf.cumsum(self.speech, axis=1)
        return self.pause * _ones((seen > 0) & (seen < seen[:, -1:]))

    def best_cut(self, allowed: Tensor, slope: float = -1e-4) -> Tensor:
        """`[b]`: the sample at which to cut, among the `allowed` frames; or 0 if there is none.

        That is in the longest pause, or else at the quietest moment. Each frame scores `slope` more
        than the one before, where a long pause scores 1.
        """
        loudness = _mean(tf.sqrt(self.power), _QUIET_FRAMES)
        loudness /= tf.reduce_max(loudness, axis=1, keepdims=True) + 1e-12
        in_pause = tf.minimum(self.pause / _LONG_PAUSE, 1.0) + 10 * tf.minimum(self.pause, 1.0)
        score = in_pause - 10 * loudness * self.speech + slope * positions(self.pause, "float32")
        return tf.argmax(tf.where(allowed, score, -100.0), 1, output_type=tf.int32) * FRAME


def detect_speech(audio: Tensor, lengths: Tensor) -> Segments:
    """Segment `audio` `[b, samples]`, whose rows have these `lengths`."""
    probability = load_detector()(audio, lengths)
    power = tf.reduce_mean(tf.square(join_frames(audio[:, :, None], FRAME)), axis=2)
    return find_segments(probability, shortened(lengths, FRAME), power)


def find_segments(probability: Tensor, frames: Tensor, power: Tensor) -> Segments:
    """Threshold `probability` `[b, frames]` with hysteresis, and close the shortest pauses."""
    smooth = _mean(probability, _ONSET_FRAMES)
    needed = tf.where(frames[:, None] < SHORT_CLIP, _CONFIDENT_IF_SHORT, _CONFIDENT)
    onsets = _ones((smooth > _ONSET) & (tf.reduce_max(smooth, 1, keepdims=True) > needed))
    speech = _ones(probability > _OFFSET) * widened(onsets, _REACH, _REACH)
    speech = -_largest(
        -widened(pad_time(speech, 0, _SHORTEST_PAUSE), 0, _SHORTEST_PAUSE), _SHORTEST_PAUSE + 1
    )
    padded, place = pad_time(speech, 1, 1), positions(speech, "float32")
    first, last = (tf.nn.relu(speech - side) for side in (padded[:, :-2], padded[:, 2:]))
    number = tf.cast(tf.cumsum(first, axis=1), tf.int32)
    starts, ends = totals(number, first * place), totals(number, last * (place + 1))

    count, total = number[:, -1:], tf.cast(frames[:, None], tf.float32)
    previous_end = lookup(ends, number)
    next_start = tf.where(number < count, lookup(starts, number + 1), total)
    middle = tf.floor((previous_end + next_start) * 0.5)
    is_cut = _ones(tf.equal(place, tf.maximum(middle, next_start - LEAD))) * _ones(speech < 1)
    nearest = number + tf.cast((speech < 1) & (place >= middle), tf.int32)
    nearest = tf.maximum(tf.minimum(nearest, count), 1)
    start, end = (lookup(table, nearest) for table in (starts, ends))
    pause = is_cut * (next_start - previous_end)
    return Segments(count[:, 0], speech, nearest, start, end, pause, power, smooth)


def window_end(segments: Segments, lengths: Tensor, window: int, endpoint: float | None) -> Tensor:
    """`[b]`: the samples to transcribe now, of `lengths` that are at most `window`.

    A full window ends in a long, late pause. Any ends at its first pause of `endpoint` seconds.
    """
    frames, place = window // FRAME, positions(segments.pause)
    late = (place >= frames // 2) & (place < frames - _QUIET_FRAMES)
    allowed = late | ((segments.pause > 0) & (place >= frames // 4))
    consumed = tf.where(lengths >= window, segments.best_cut(allowed, 1 / frames), lengths)
    if endpoint is None:
        return consumed
    ends_here = segments.inner_pauses() >= endpoint * FRAMES_PER_SECOND
    first = tf.reduce_min(tf.where(ends_here, place * FRAME, window), axis=1)
    return tf.where(first < window, first, consumed)


def trailing_pause(segments: Segments, consumed: Tensor) -> Tensor:
    """`[b]`: the samples without speech at the end of the `consumed` ones."""
    spoken = segments.before(consumed) * (positions(segments.speech, "float32") + 1)
    return tf.maximum(consumed - tf.cast(tf.reduce_max(spoken, axis=1), tf.int32) * FRAME, 0)


def widened(marks: Tensor, before: int, after: int) -> Tensor:
    """Ones `[b, frames]` spread over so many frames before and after each."""
    return _largest(pad_time(marks, after, before), before + after + 1)


def totals(groups: Tensor, values: Tensor) -> Tensor:
    """`[b, t + 2]`: in column i, the sum of a row's `values` `[b, t]` whose `groups` are i."""
    rows, width = tf.shape(groups)[0], tf.shape(groups)[1] + 2
    places = tf.reshape(groups + tf.range(rows)[:, None] * width, [-1, 1])
    return tf.reshape(tf.scatter_nd(places, tf.reshape(values, [-1]), [rows * width]), [rows, -1])


def lookup(table: Tensor, columns: Tensor) -> Tensor:
    """`table[b, columns[b, i]]`."""
    return tf.squeeze(pick_frames(tf.expand_dims(table, 2), columns), 2)


def _ones(condition: Tensor) -> Tensor:
    return tf.cast(condition, tf.float32)


def _largest(values: Tensor, size: int) -> Tensor:
    return tf.squeeze(tf.nn.max_pool2d(values[:, :, None, None], (size, 1), 1, "VALID"), (2, 3))


def _mean(values: Tensor, size: int) -> Tensor:
    padded = pad_time(values, size // 2, size // 2)[:, :, None, None]
    return tf.squeeze(tf.nn.avg_pool2d(padded, (size, 1), 1, "VALID"), (2, 3))
