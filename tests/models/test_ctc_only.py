"""A model need not have a decoder."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

import keras_asr
from keras_asr.layers.ctc import ctc_loss
from keras_asr.runtime import Recognizer
from keras_asr.sample import SAMPLE_TEXT


@pytest.fixture(scope="module")
def model(las):
    """The trained encoder, CTC head and language model of `las_pyramid`."""
    copy = keras_asr.SpeechRecognizer(vars(las.config))
    copy.set_weights(las.get_weights())
    copy.reconfigure(decoder=None)
    return copy


def test_greedy_beam_and_phrase_searches(model, sample):
    assert "decoder" not in model.parts()
    # Without its decoder the model nearly doubles "two", and a bonus for length tips the choice.
    beam = model.transcribe(sample, normalize_length=False)
    assert beam.text == SAMPLE_TEXT
    greedy = model.transcribe(sample, beam=1, language_model_weight=0)
    speech = keras_asr.audio.load(sample)
    log_probs, _ = model.ctc(model.encode(speech[None], np.int32([len(speech)])))
    path = np.argmax(log_probs[0], axis=1)
    assert greedy.text == model.tokenizer.decode(token for token, _ in itertools.groupby(path))
    np.testing.assert_allclose(greedy.words[-1].start, beam.words[-1].start, atol=0.1)
    assert model.transcribe(sample, phrases=["stop", SAMPLE_TEXT.upper()]).text.isupper()


@pytest.mark.parametrize("search", [{}, {"beam": 1, "language_model_weight": 0}])
def test_it_exports(model, sample, tmp_path, search):
    path = keras_asr.export.to_tflite(model, tmp_path / "model.tflite", "none", **search)
    assert Recognizer(path).transcribe(sample).text == model.transcribe(sample, **search).text


def test_build_gives_it_a_ctc_head():
    assert keras_asr.zoo.build("transformer", decoder=None, encoder={"layers": 1}).ctc
    with pytest.raises(ValueError, match="needs a `ctc` head"):
        keras_asr.zoo.build("transformer", decoder=None, ctc=None)


def test_a_token_that_the_model_rules_out_can_still_be_learned():
    logits = tf.constant([[[0.0, -200.0]] * 3])
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss, _ = ctc_loss(tf.nn.log_softmax(logits), np.int32([3]), np.int32([[1]]), np.int32([1]))
    assert np.isfinite(loss)
    np.testing.assert_allclose(tape.gradient(loss, logits)[0, :, 1], -1 / 3, atol=1e-3)
