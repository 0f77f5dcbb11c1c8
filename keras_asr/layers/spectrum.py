"""Constant matrices of signal processing. Products with them run on every runtime."""

import keras
import numpy as np
from keras import ops

from keras_asr.audio import SAMPLE_RATE
from keras_asr.layers.base import Tensor
from keras_asr.layers.export_mode import EXACT
from keras_asr.layers.linear import project


def transform(values: Tensor, matrix: np.ndarray) -> Tensor:
    """A product that is never quantised: int8 in the front end doubles the error rate."""
    with keras.name_scope(EXACT):
        return project(values, matrix.astype("float32"))


def power_spectrum(frames: Tensor, bins: int) -> Tensor:
    """The first `bins` of the squared DFT of Hann-windowed `[batch, time, samples]`."""
    size = frames.shape[-1]
    time = np.arange(size)[:, None]
    window = 0.5 - 0.5 * np.cos(2 * np.pi * time / size)
    angles = 2 * np.pi * time * np.arange(bins) / size
    parts = transform(frames, window * np.hstack([np.cos(angles), np.sin(angles)]))
    real, imaginary = ops.split(parts * parts, 2, axis=-1)
    return real + imaginary


def mel_filters(bins: int, mels: int) -> np.ndarray:
    """`[bins, mels]` triangles of equal area on Slaney's scale, which is linear up to 1 kHz."""
    log_step = np.log(6.4) / 27
    top = 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step
    scale = np.linspace(0, top, mels + 2)
    edges = np.where(scale < 15, scale * 1000 / 15, 1000 * np.exp(log_step * (scale - 15)))
    hertz = np.linspace(0, SAMPLE_RATE / 2, bins)[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return (np.maximum(triangles, 0) * 2 / (high - low)).astype("float32")


def cosine_transform(size: int, kept: int) -> np.ndarray:
    """`[size, kept]`: the orthonormal DCT-II."""
    basis = np.cos(np.pi * (np.arange(size)[:, None] + 0.5) * np.arange(kept) / size)
    basis[:, 0] /= np.sqrt(2)
    return (basis * np.sqrt(2 / size)).astype("float32")


def log10(values: Tensor) -> Tensor:
    return ops.log(values) * float(1 / np.log(10))
