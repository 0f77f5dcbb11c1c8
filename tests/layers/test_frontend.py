import numpy as np
import pytest
import references
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st

from keras_asr import audio
from keras_asr.layers import LogMel, Mfcc, SpecAugment
from keras_asr.layers.linear import windows


def features(layer, samples):
    values, lengths = layer(samples[None], np.int32([len(samples)]))
    assert lengths[0] == values.shape[1]
    return values.numpy()[0]


@given(st.integers(1, 3000))
def test_log_mel_matches_numpy_at_any_length(length):
    samples = np.random.default_rng(length).normal(0, 0.1, length).astype("float32")
    np.testing.assert_allclose(
        features(LogMel(40), samples), references.log_mel(samples, 40), atol=2e-3
    )


def test_volume_and_added_silence_leave_features_alone(sample):
    speech, layer = audio.load(sample), LogMel(40)
    expected = features(layer, speech)
    np.testing.assert_allclose(features(layer, speech / 100), expected, atol=1e-3)
    longer = features(layer, np.pad(speech, (0, 48000)))
    np.testing.assert_allclose(longer[: len(expected)], expected, atol=1e-2)


def test_mfcc_has_39_dimensions_that_match_scipy(sample):
    speech = audio.load(sample)

    def slope(x):
        x = np.pad(x, ((2, 2), (0, 0)), "edge")
        return np.stack([np.polyfit(range(5), x[i : i + 5], 1)[0] for i in range(len(x) - 4)])

    cepstra = scipy.fft.dct(references.log_mel(speech, 40), norm="ortho")[:, :13]
    expected = np.hstack([cepstra, slope(cepstra), slope(slope(cepstra))])
    np.testing.assert_allclose(features(Mfcc(), speech), expected, atol=5e-3)
    assert features(LogMel(40, deltas=2), speech).shape[1] == 120


@given(st.integers(1, 12), st.integers(1, 5), st.integers(1, 4), st.data())
def test_windows_hold_the_right_neighbours(length, size, stride, data):
    before = data.draw(st.integers(0, size - 1))
    frames = np.arange(1.0, length + 1, dtype="float32")
    expected = [
        [frames[t] if 0 <= t < length else 0 for t in range(start - before, start - before + size)]
        for start in range(0, length, stride)
    ]
    np.testing.assert_array_equal(windows(frames[None, :, None], size, stride, before)[0], expected)


def test_spec_augment_masks_only_in_training_and_within_each_length():
    layer, ones, lengths = (
        SpecAugment(time_fraction=0.2, bands=10),
        np.ones((50, 100, 20), "f"),
        np.full(50, 40),
    )
    np.testing.assert_array_equal(layer(ones, lengths), ones)
    masked = layer(ones, lengths, training=True).numpy()
    assert masked[:, :40].max(axis=2).mean() == pytest.approx(0.67, abs=0.1)
    assert masked[:, 40:].max(axis=2).min() == 1
    assert masked[:, 40:].min() == 0
    np.testing.assert_array_equal(masked[..., :10], masked[..., 10:])
