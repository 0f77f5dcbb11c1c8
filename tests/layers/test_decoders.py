import itertools

import keras
import numpy as np
import pytest
import scipy.special
import tensorflow as tf

from keras_asr import layers
from keras_asr.layers.ctc import ctc_loss, frames_needed
from keras_asr.layers.losses import sequence_loss
from keras_asr.layers.recurrent import Cell

STATES = np.random.default_rng(0).normal(size=(1, 7, 8)).astype("f")
TOKENS = np.int32([[0, 1, 2, 3, 4, 1, 2, 3]])


def decode(decoder, tokens=TOKENS, states=STATES, **kwargs):
    return decoder(tokens, layers.Memory.of(tf.constant(states), tf.constant([7])), **kwargs)


def recurrent(**options):
    return layers.RecurrentDecoder(
        6, **{"units": 8, "embedding_units": 4, "output_units": 8} | options
    )


def affected_steps(decoder, place):
    changed = TOKENS.copy()
    changed[0, place] = 5
    difference = decode(decoder).logits - decode(decoder, changed).logits
    return np.flatnonzero(np.abs(difference[0]).max(axis=1) > 1e-6).tolist()


def test_cell_equals_stock_keras():
    ours, stock, state = Cell(8), keras.layers.LSTMCell(8), (STATES[:, 1], STATES[:, 2])
    output = ours(STATES[:, 0], state)
    stock.build((1, 8))
    stock.set_weights(ours.get_weights())
    np.testing.assert_allclose(output, stock(STATES[:, 0], list(state))[1], atol=1e-6)


def test_a_fixed_context_ignores_all_other_states():
    decoder, changed = recurrent(attention="fixed", attend="before"), STATES.copy()
    changed[:, :-1] += 1
    np.testing.assert_array_equal(decode(decoder).logits, decode(decoder, states=changed).logits)


@pytest.mark.parametrize(("attend", "sees_token"), [("before", False), ("after", True)])
def test_bahdanau_attends_before_reading_the_token(attend, sees_token):
    decoder = recurrent(attend=attend, start="backward")
    one, other = (decode(decoder, np.int32([[0, token]])).weights for token in (1, 2))
    assert np.array_equal(one, other) != sees_token


@pytest.mark.parametrize("feed", ["nothing", "output"])
def test_attention_reaches_the_cells_only_by_input_feeding(feed):
    decoder = recurrent(attention="general", feed=feed)
    with tf.GradientTape() as tape:
        state = decoder.initial_state(layers.Memory.of(tf.constant(STATES), tf.constant([7])))
        for token in TOKENS.T[:3]:
            _, state = decoder.step(tf.constant(token), state)
    gradient = tape.gradient(state.carried.cells[-1][0], decoder.attention.kernel.value)
    assert (gradient is None) == (feed == "nothing")


def test_sampling_replaces_tokens_only_in_training_and_on_its_schedule():
    decoder = recurrent(sampling=1.0, sampling_steps=100)
    forced = decode(decoder).logits
    np.testing.assert_array_equal(
        decode(decoder, training=True, updates=tf.constant(0)).logits, forced
    )
    decoder.classifier.bias.assign(np.eye(6)[5] * 50)
    sampled = decode(decoder, training=True, updates=tf.constant(100)).logits
    np.testing.assert_allclose(
        sampled, decode(decoder, np.int32([[0] + [5] * 7])).logits, atol=1e-5
    )
    assert [float(decoder.sampling_rate(tf.constant(n))) for n in (25, 500)] == [0.25, 1]


@pytest.mark.parametrize("pre_norm", [True, False])
def test_transformer_never_sees_future_tokens(pre_norm):
    assert affected_steps(layers.TransformerDecoder(6, 8, 2, 16, pre_norm=pre_norm), 3) == [
        3,
        4,
        5,
        6,
        7,
    ]


def test_convs2s_sees_exactly_its_receptive_field():
    assert affected_steps(layers.ConvS2sDecoder(6, 8, [[2, 8, 3]]), 1) == [1, 2, 3, 4, 5]


def test_label_smoothing_matches_its_definition():
    logits, targets = STATES[:, :3], np.int32([[2, 5, 0]])
    smoothed = 0.9 * np.eye(8)[targets] + 0.1 / 8
    expected = -(smoothed * scipy.special.log_softmax(logits, axis=-1))[:, :2].sum()
    assert sequence_loss(logits, targets, np.float32([[1, 1, 0]]), 0.1)[0].numpy() == pytest.approx(
        expected, rel=1e-5
    )


def test_ctc_loss_sums_all_paths_and_skips_what_cannot_fit():
    """Repeated letters need extra frames; overlong and empty transcripts stay finite."""
    log_probs = tf.Variable(
        scipy.special.log_softmax(np.tile(STATES[:, :4, :3], (4, 1, 1)), axis=-1)
    )
    transcripts = [[1, 1, 2], [1, 1, 1], [], [1, 2, 1, 2, 1]]
    tokens = keras.utils.pad_sequences(transcripts, padding="post")
    with tf.GradientTape() as tape:
        loss, fits = ctc_loss(
            log_probs + 0, tf.fill([4], 4), tokens, np.int32(list(map(len, transcripts)))
        )
    assert (
        fits.numpy().tolist()
        == [frames_needed(ids) <= 4 for ids in transcripts]
        == [True, False, True, False]
    )
    totals = {}
    for path in itertools.product(range(3), repeat=4):
        text = tuple(token for token, _ in itertools.groupby(path) if token)
        totals[text] = totals.get(text, 0) + np.exp(log_probs.numpy()[0, range(4), path].sum())
    np.testing.assert_allclose(
        loss, [-np.log(totals.get(tuple(ids), 1)) for ids in transcripts], atol=1e-4
    )
    assert np.isfinite(tape.gradient(loss, log_probs)).all()
