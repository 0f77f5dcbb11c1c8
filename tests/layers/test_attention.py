"""Each attention against its paper's formula and properties."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from references import sigmoid, softmax

from keras_asr.layers import Memory, Query, attentions
from keras_asr.layers.attention.base import Trace
from keras_asr.layers.attention.multihead import head_overlap
from keras_asr.layers.decoders.convs2s import scaled_context

RANDOM = np.random.default_rng(0)
FRAMES, STATE = RANDOM.normal(size=(30, 6)).astype("f"), RANDOM.normal(size=6).astype("f")


def inputs(frames=FRAMES, previous=None, position=0, noise=0.0):
    previous = np.eye(len(frames), dtype="f")[0] if previous is None else np.float32(previous)
    parts = (STATE[None, None], previous[None, None], position, np.float32([[noise]]))
    return Query(*map(tf.constant, parts)), Memory.of(
        tf.constant(frames[None]), tf.constant([len(frames)])
    )


def attend(layer, *args, training=False, **kwargs):
    query, memory = inputs(*args, **kwargs)
    context, weights = layer(query, layer.prepare(memory), training=training)
    return context[0, 0], tf.squeeze(weights)


def dense(layer, x):
    return x @ layer.kernel.numpy() + (layer.bias.numpy() if layer.use_bias else 0)


def additive(layer, extra=0):
    return dense(
        layer.score_map,
        np.tanh(dense(layer.query_map, STATE) + dense(layer.key_map, FRAMES) + extra),
    )[:, 0]


def mlp(layers, x):
    return dense(layers[1], np.maximum(dense(layers[0], x), 0))


SCORES = {
    "dot": lambda layer: FRAMES @ STATE,
    "general": lambda layer: STATE @ layer.kernel.numpy() @ FRAMES.T,
    "concat": lambda layer: (
        np.tanh(
            np.hstack([np.tile(STATE, (30, 1)), FRAMES])
            @ np.vstack([layer.query_map.kernel, layer.key_map.kernel])
        )
        @ layer.score_map.kernel.numpy()[:, 0]
    ),
    "additive": additive,
    "mlp_dot": lambda layer: mlp(layer.key_layers, FRAMES) @ mlp(layer.query_layers, STATE),
}


@pytest.mark.parametrize("kind", SCORES)
def test_content_attention_follows_its_formula_and_ignores_order(kind):
    layer = attentions.create(kind)
    context, weights = attend(layer)
    expected = softmax(SCORES[kind](layer))
    np.testing.assert_allclose(weights, expected, atol=1e-5)
    np.testing.assert_allclose(context, expected @ FRAMES, atol=1e-5)
    order = RANDOM.permutation(30)
    shuffled_context, shuffled_weights = attend(layer, FRAMES[order])
    np.testing.assert_allclose(shuffled_weights, expected[order], atol=1e-5)
    np.testing.assert_allclose(shuffled_context, context, atol=1e-5)


def test_fixed_context_is_the_last_forward_state():
    context, _ = attend(attentions.create({"kind": "fixed", "forward_half": True}))
    np.testing.assert_array_equal(context, FRAMES[-1, :3])


@pytest.mark.parametrize(("position", "centre"), [(0, 0), (3, 8), (50, 29)])
def test_local_m_looks_around_a_steadily_moving_centre(position, centre):
    layer = attentions.create({"kind": "local_m", "radius": 2, "frames_per_token": 2.6})
    _, weights = attend(layer, position=position)
    near = abs(np.arange(30) - centre) <= 2
    np.testing.assert_allclose(
        weights, softmax(np.where(near, SCORES["general"](layer), -np.inf)), atol=1e-5
    )


def test_local_p_follows_its_formula_and_trains_its_centre():
    layer = attentions.create({"kind": "local_p", "radius": 4})
    with tf.GradientTape() as tape:
        context, weights = attend(layer)
    hidden, output = layer.centre_layers
    distance = np.arange(30) - 30 * sigmoid(dense(output, np.tanh(dense(hidden, STATE))))
    windowed = softmax(np.where(abs(distance) <= 4, SCORES["general"](layer), -np.inf))
    np.testing.assert_allclose(weights, windowed * np.exp(-(distance**2) / (2 * 2**2)), atol=1e-5)
    assert not weights.numpy()[abs(distance) > 4].any()
    assert weights.numpy().sum() < 1
    assert np.abs(tape.gradient(context, hidden.kernel.value)).max() > 0


def test_location_follows_its_formula():
    layer, previous = (
        attentions.create({"kind": "location", "width": 5}),
        softmax(RANDOM.normal(size=30) * 3),
    )
    _, weights = attend(layer, previous=previous)
    filters = layer.convolution.kernel.numpy()[0, :, 0].T
    seen = np.stack([np.correlate(previous, taps, "same") for taps in filters], axis=1)
    np.testing.assert_allclose(
        weights, softmax(additive(layer, dense(layer.location_map, seen))), atol=1e-5
    )


def test_location_weights_shift_with_the_previous_ones():
    layer, same = attentions.create({"kind": "location", "width": 5}), np.ones_like(FRAMES)
    early, late = (attend(layer, same, np.eye(30)[frame])[1].numpy() for frame in (10, 17))
    assert np.ptp(early) > 1e-4
    np.testing.assert_allclose(np.roll(early, 7), late, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.25, 0.75]),
        ({"sharpness": 2}, [0.1, 0.9]),
        ({"smooth": True}, [0.4, 0.6]),
        ({"top_k": 1}, [0, 1]),
    ],
)
def test_location_sharpens_and_smooths(options, expected):
    layer = attentions.create({"kind": "location", **options})
    weights = layer.weigh(tf.constant([[[0, np.log(3)]]], tf.float32), *inputs(FRAMES[:2]), False)
    np.testing.assert_allclose(weights[0, 0], expected, atol=1e-6)


def test_location_window_surrounds_the_median_only_when_decoding():
    layer, previous = attentions.create({"kind": "location", "window": 3}), np.zeros(30)
    previous[[2, 10, 25]] = 0.3, 0.25, 0.45
    assert np.flatnonzero(attend(layer, previous=previous)[1]).tolist() == list(range(7, 13))
    assert attend(layer, previous=previous, training=True)[1].numpy().all()


def trace(weights, noise=None, likelihood=0.0):
    steps, frames = weights.shape[-2:]
    noise = tf.zeros((1, steps)) if noise is None else noise
    return Trace(
        weights, noise, tf.ones((1, steps)), tf.ones((1, frames)), tf.reshape(likelihood, [1])
    )


def test_soft_attention_gates_its_context_and_penalises_uneven_coverage():
    layer = attentions.create({"kind": "soft", "coverage_penalty": 2.0})
    context, _ = attend(layer)
    np.testing.assert_allclose(
        context, sigmoid(dense(layer.gate, STATE)) * (softmax(additive(layer)) @ FRAMES), atol=1e-5
    )
    weights = tf.constant([[[[1, 0, 0], [0.5, 0.5, 0]]]])
    assert layer.penalty(trace(weights)).numpy() == pytest.approx(2 * (0.25 + 0.25 + 1))


def test_hard_attention_takes_exactly_one_frame():
    layer = attentions.create("hard")
    best, weights = attend(layer)
    np.testing.assert_array_equal(best, FRAMES[np.argmax(weights)])
    for draw in (0.1, 0.5, 0.9):
        sampled, _ = attend(layer, noise=draw, training=True)
        np.testing.assert_array_equal(sampled, FRAMES[np.searchsorted(np.cumsum(weights), draw)])
    np.testing.assert_allclose(
        attend(layer, noise=-1, training=True)[0], weights.numpy() @ FRAMES, atol=1e-5
    )
    assert np.mean(layer.draw(2000, 3).numpy().max(axis=1) < 0) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("baseline", [0.0, -3.0])
def test_reinforce_averages_to_the_true_gradient(baseline):
    layer = attentions.create({"kind": "hard", "reward_weight": 1.0, "entropy_weight": 0.0})
    scores, rewards = (
        tf.Variable(RANDOM.normal(size=shape), dtype=tf.float32) for shape in ((2, 3), (3, 3))
    )
    with tf.GradientTape() as tape:
        first, second = tf.unstack(tf.nn.softmax(scores))
        expected_loss = -tf.reduce_sum(first[:, None] * second * rewards)
    chances, average = softmax(scores.numpy(), axis=1), [0, 0]
    for path in itertools.product(range(3), repeat=2):
        layer.baseline.assign(baseline)
        draws = (chances.cumsum(axis=1) - chances / 2)[(0, 1), path]
        with tf.GradientTape() as path_tape:
            weights = tf.nn.softmax(scores)[None, None]
            loss = -rewards[path] + layer.penalty(
                trace(weights, tf.constant(draws[None]), rewards[path]), True
            )
        for i, gradient in enumerate(path_tape.gradient(loss, [scores, rewards])):
            average[i] += chances[(0, 1), path].prod() * gradient
        assert layer.baseline.numpy() == pytest.approx(
            0.9 * baseline + 0.1 * rewards[path].numpy(), abs=1e-6
        )
    for estimate, truth in zip(
        average, tape.gradient(expected_loss, [scores, rewards]), strict=True
    ):
        np.testing.assert_allclose(estimate, truth, atol=1e-5)


def test_each_head_has_its_own_scorer_and_values():
    layer = attentions.create({"kind": "multihead", "heads": 3, "units": 4})
    context, weights = attend(layer)
    evidence = np.split(
        np.tanh(dense(layer.query_map, STATE) + dense(layer.key_map, FRAMES)), 3, axis=1
    )
    expected = [
        softmax(part @ v) for part, v in zip(evidence, layer.score_vectors.numpy(), strict=True)
    ]
    values = np.split(dense(layer.value_map, FRAMES), 3, axis=1)
    np.testing.assert_allclose(weights, expected, atol=1e-5)
    np.testing.assert_allclose(
        context, np.hstack([w @ v for w, v in zip(expected, values, strict=True)]), atol=1e-5
    )


@pytest.mark.parametrize(
    ("heads", "expected"),
    [
        (np.eye(5)[:3], 0),
        (np.eye(5)[[1, 1, 1]], 3 * 2),
        (np.full((3, 5), 0.2), 3 * 0.8**2 + 3 * 2 / 25),
    ],
)
def test_head_penalty(heads, expected):
    steps = np.float32([heads, heads, np.ones((3, 5))]).transpose(1, 0, 2)[None]
    assert head_overlap(tf.constant(steps), tf.constant([[1.0, 1, 0]])).numpy() == pytest.approx(
        expected, abs=1e-5
    )


def test_convs2s_scales_its_context_by_the_unpadded_length():
    memory = Memory.of(tf.constant(FRAMES[None]), tf.constant([9]))._replace(
        values=tf.fill((1, 30, 6), 2.0)
    )
    np.testing.assert_allclose(
        scaled_context(tf.constant(STATE[None, None]), memory)[0], 3 * 2.0, rtol=1e-5
    )
