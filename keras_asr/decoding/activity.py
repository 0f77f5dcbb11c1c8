"""Where a recording holds speech, and where it pauses. It needs no model and no fixed volume."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_asr.layers.base import Tensor, join_frames, pad_time, positions, valid_mask, zero_padding
from keras_asr.layers.spectrum import power_spectrum, transform

_FRAME = 320
_BINS = 80  # Up to 4 kHz, in steps of 50 Hz.
_BAND_EDGES = [2, 8, 14, 22, 32, 44, 60, 80]
_SMOOTHING = 5
_PAUSE_FRAMES = 20
_LEAST_SWING = 10 ** (10 / 10)
_QUIETEST = 1e-5  # A band's power, about that of a tone three 16-bit steps high.


class Activity(NamedTuple):
    """For each of `b` recordings:

    Attributes:
        consumed: the samples to transcribe now. A full window is cut at its quietest late pause.
        audible: whether some band swells and fades as speech does. Silence, hum and steady
            noise do not.
        pause: the samples of quiet at the end.
    """

    consumed: Tensor
    audible: Tensor
    pause: Tensor


def measure_activity(audio: Tensor, lengths: Tensor, window: int) -> Activity:
    """`audio` is `[b, samples]`; `lengths` are at most `window`."""
    audio = tf.pad(zero_padding(audio, lengths), [[0, 0], [0, _FRAME]])
    bins = np.arange(_BINS)[:, None]
    bands = ((bins >= _BAND_EDGES[:-1]) & (bins < _BAND_EDGES[1:])).astype("float32")
    power = transform(power_spectrum(join_frames(tf.expand_dims(audio, 2), _FRAME), _BINS), bands)
    frames = lengths // _FRAME

    # In a full window, each candidate pause must start late and lie wholly inside the audio.
    loudness = _running_sum(tf.reduce_sum(tf.sqrt(power), axis=2, keepdims=True), _PAUSE_FRAMES)
    place = positions(loudness)
    allowed = (place >= window // _FRAME // 2) & (place <= frames[:, None] - _PAUSE_FRAMES)
    # The small slope makes the latest of equally quiet pauses win.
    cost = (loudness[:, :, 0] + 1e-6) * (1 - 1e-4 * tf.cast(place, tf.float32))
    quietest = tf.argmin(cost + 1e20 * tf.cast(~allowed, tf.float32), 1, output_type=tf.int32)
    consumed = tf.where(lengths >= window, (quietest + _PAUSE_FRAMES // 2) * _FRAME, lengths)

    smooth = _running_sum(power, _SMOOTHING) / _SMOOTHING
    mask = valid_mask(smooth, consumed // _FRAME - (_SMOOTHING - 1))[:, :, None]
    high = tf.reduce_max(smooth * mask, axis=1)
    low = tf.reduce_min(smooth + (1 - mask) * 1e20, axis=1)
    floor = tf.maximum(tf.reduce_max(high, axis=1, keepdims=True) * 1e-3, _QUIETEST / _LEAST_SWING)
    audible = tf.reduce_max(high / tf.maximum(low, floor), axis=1) > _LEAST_SWING

    excess = tf.reduce_sum(tf.nn.relu(smooth - 8 * low[:, None, :]) * mask, axis=2)
    active = excess > tf.reduce_max(excess, axis=1, keepdims=True) * 1e-3
    last_sound = tf.reduce_max(tf.cast(active, tf.int32) * (place + _SMOOTHING), axis=1) * _FRAME
    return Activity(consumed, audible, tf.maximum(consumed - last_sound, 0))


def _running_sum(values: Tensor, size: int) -> Tensor:
    """Each frame of `[b, t, d]` plus those after it. Differences of a cumsum would lose the quiet."""
    padded = tf.expand_dims(pad_time(values, 0, size - 1), 2)
    return tf.squeeze(tf.nn.avg_pool2d(padded, (size, 1), 1, "VALID"), 2) * size
