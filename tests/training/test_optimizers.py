import keras
import numpy as np
import tensorflow as tf

from keras_asr.training.optimizers import orthogonalized, scheduled


def test_singular_values_are_evened_out_and_directions_kept():
    random = np.random.default_rng(0)
    left, _, right = np.linalg.svd(random.standard_normal((32, 80)), full_matrices=False)
    matrix = np.float32(left * np.geomspace(5e-5, 1e-6, 32) @ right)
    found = left.T @ orthogonalized(tf.constant(matrix[None]))[0].numpy() @ right.T
    np.testing.assert_allclose(np.diag(found), 1, atol=0.46)
    np.testing.assert_allclose(found - np.diag(np.diag(found)), 0, atol=0.02)


def test_muon_fits_a_badly_scaled_regression_and_leaves_a_flat_loss_alone():
    random = np.random.default_rng(0)
    inputs = np.float32(random.standard_normal((200, 24)) * np.geomspace(1, 0.1, 24))
    wanted = np.float32(random.normal(0, 0.1, (24, 128)))
    kernel, idle = (keras.Variable(np.zeros_like(wanted)) for _ in range(2))
    optimizer = scheduled("muon", 0.05, 150, warmup=0.05, weight_decay=0)
    optimizer.build([kernel, idle])

    @tf.function
    def step():
        optimizer.apply([inputs.T @ inputs @ (kernel - wanted), tf.zeros_like(idle)])

    for _ in range(150):
        step()
    np.testing.assert_allclose(kernel.numpy(), wanted, atol=0.02)
    assert not idle.numpy().any()
