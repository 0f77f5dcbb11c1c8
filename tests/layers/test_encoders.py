import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_asr import layers
from keras_asr.layers import recurrent
from keras_asr.layers.encoders.deep_conv import ConvLstm
from keras_asr.layers.transformer import sinusoids

FEATURES = np.random.default_rng(0).normal(size=(2, 17, 6)).astype("f")
LENGTHS = np.int32([17, 9])


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_recurrent_equals_stock_keras_on_both_paths(cell, monkeypatch):
    layer = layers.Recurrent(5, cell)
    layer(FEATURES, LENGTHS)
    layer.set_weights([np.random.default_rng(1).normal(0, 0.5, w.shape) for w in layer.weights])
    stock = keras.layers.Bidirectional(
        getattr(keras.layers, cell.upper())(5, return_sequences=True)
    )
    stock.build(FEATURES.shape)
    stock.set_weights(layer.get_weights())
    alone = (stock(row[None, :length])[0] for row, length in zip(FEATURES, LENGTHS, strict=True))
    expected = [np.pad(row, ((0, 17 - len(row)), (0, 0))) for row in alone]
    np.testing.assert_allclose(layer(FEATURES, LENGTHS), expected, atol=1e-5)
    monkeypatch.setattr(recurrent, "uses_cudnn", lambda: True)
    np.testing.assert_allclose(layer(FEATURES, LENGTHS), expected, atol=1e-5)


def test_recurrent_layers_meet_the_conditions_for_cudnn():
    required = {
        "activation": "tanh",
        "recurrent_activation": "sigmoid",
        "recurrent_dropout": 0,
        "unroll": False,
        "use_bias": True,
    }
    for cell, extra in (("lstm", {}), ("gru", {"reset_after": True})):
        assert (required | extra).items() <= layers.Recurrent(5, cell).directions[
            0
        ].get_config().items()


def test_pyramid_makes_17_frames_3_and_reads_both_of_a_pair():
    encoder, features = layers.RecurrentEncoder(4, 3, pyramid=[0, 1, 2]), tf.constant(FEATURES)
    with tf.GradientTape() as tape:
        tape.watch(features)
        memory = encoder(features, LENGTHS)
    assert memory.states.shape[1] == 3
    assert memory.lengths.numpy().tolist() == [3, 2]
    reached = np.abs(tape.gradient(memory.states, features)).max(axis=2) > 0
    np.testing.assert_array_equal(reached, tf.sequence_mask(LENGTHS))


def test_unidirectional_states_never_see_the_future():
    encoder, changed = layers.RecurrentEncoder(4, 2, bidirectional=False), FEATURES.copy()
    changed[:, 8:] += 1
    before, after = (encoder(x, LENGTHS).states.numpy() for x in (FEATURES, changed))
    np.testing.assert_array_equal(before[:, :8], after[:, :8])
    assert np.abs(before[:, 8] - after[:, 8]).max() > 1e-3


@pytest.mark.parametrize("pre_norm", [True, False])
def test_transformer_is_equivariant_only_without_positions(pre_norm):
    order = np.random.default_rng(0).permutation(17)
    for positional in (False, True):
        encoder = layers.TransformerEncoder(8, 2, 16, 1, pre_norm=pre_norm, positional=positional)
        plain, shuffled = (
            encoder(x[:1], LENGTHS[:1]).states.numpy() for x in (FEATURES, FEATURES[:, order])
        )
        assert np.allclose(plain[:, order], shuffled, atol=1e-4) != positional


def test_sinusoids():
    angles = np.arange(50)[:, None] / 10000 ** (np.arange(0, 8, 2) / 8)
    expected = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(50, 8)
    np.testing.assert_allclose(sinusoids(tf.range(50), 8), expected, atol=1e-5)


def test_extra_padding_leaves_batch_norm_training_unchanged():
    encoder = layers.DeepConvEncoder(channels=4, blocks=1, units=4, layers=2, planes=2)
    padded = np.pad(FEATURES, ((0, 0), (0, 12), (0, 0)), constant_values=7)
    short, long = (encoder(x, LENGTHS, training=True).states for x in (FEATURES, padded))
    np.testing.assert_allclose(short, long[:, :5], atol=1e-4)


def test_conv_lstm_equals_stock_keras_whatever_the_number_of_bands():
    stock = keras.layers.ConvLSTM1D(
        2, 3, padding="same", return_sequences=True, recurrent_activation="sigmoid"
    )
    counts = set()
    for bands in (2, 3):
        maps = FEATURES[:1, :5, : 2 * bands].reshape(1, 5, bands, 2)
        layer = ConvLstm(2)
        ours = layer(maps, np.int32([5]))
        counts.add(layer.count_params())
    assert counts == {2 * (3 * 2 * 8 + 8 + 3 * 2 * 8)}
    stock.build(maps.shape)
    forward, recurrent_map = layer.input_maps[0], layer.recurrent_maps[0]
    stock.set_weights(
        [x.numpy().reshape(3, 2, 8) for x in (forward.kernel, recurrent_map.kernel)]
        + [forward.bias.numpy()]
    )
    np.testing.assert_allclose(ours[..., :2], stock(maps), atol=1e-5)


def test_convs2s_joins_frames_alike_alone_and_in_a_batch():
    encoder = layers.ConvS2sEncoder(8, [[1, 8, 3]], reduction=4)
    memory, alone = encoder(FEATURES, LENGTHS), encoder(FEATURES[1:, :9], LENGTHS[1:])
    assert memory.lengths.numpy().tolist() == [5, 3]
    np.testing.assert_allclose(memory.states[1, :3], alone.states[0], atol=1e-5)


def test_convs2s_divides_the_gradients_of_its_blocks():
    def gradient(attention_layers):
        keras.utils.set_random_seed(0)
        encoder = layers.ConvS2sEncoder(
            4, [[1, 4, 3]], attention_layers=attention_layers, dropout=0.0
        )
        with tf.GradientTape() as tape:
            states = encoder(FEATURES, LENGTHS, training=True).states
        return tape.gradient(states, encoder.blocks[0].convolution.bias.value)

    np.testing.assert_allclose(gradient(1), 4 * gradient(4), rtol=1e-4)


def test_layers_work_and_save_in_a_model_of_ones_own(tmp_path):
    samples, lengths = keras.Input((None,)), keras.Input((), dtype="int32")
    memory = layers.RecurrentEncoder(4, 1)(*layers.LogMel(8)(samples, lengths))
    model = keras.Model([samples, lengths], keras.layers.Dense(3)(memory.states))
    model.save(tmp_path / "own.keras")
    batch = [np.random.default_rng(0).normal(size=(1, 800)).astype("f"), np.int32([800])]
    np.testing.assert_array_equal(
        keras.models.load_model(tmp_path / "own.keras")(batch), model(batch)
    )


def test_extra_padding_leaves_a_conformers_training_unchanged():
    encoder = layers.ConformerEncoder(8, 2, 8, 2, channels=4, dropout=0.0)
    padded = np.pad(FEATURES, ((0, 0), (0, 12), (0, 0)), constant_values=7)
    short, long = (encoder(x, LENGTHS, training=True).states for x in (FEATURES, padded))
    np.testing.assert_allclose(short[0], long[0, :5], atol=1e-4)
    np.testing.assert_allclose(short[1, :3], long[1, :3], atol=1e-4)


@pytest.mark.parametrize("fixed", [True, False])
def test_a_conformer_can_keep_its_statistics_in_training(fixed):
    encoder = layers.ConformerEncoder(8, 2, 8, 1, channels=4, fixed_statistics=fixed)
    encoder(FEATURES, LENGTHS, training=True)
    assert np.any(encoder.stack[0].convolution.batch_norm.mean.numpy()) != fixed
