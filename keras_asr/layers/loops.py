"""A loop over time whose length is only known at run time."""

from collections.abc import Callable
from typing import Any

import keras

from keras_asr.layers.base import Tensor


def scan(step: Callable[[Any, Any], tuple[Any, Any]], carry: Any, inputs: Any) -> Tensor:
    """Run `carry, output = step(carry, input)` over the first axis, and stack the outputs.

    On TensorFlow `keras.ops.scan` needs a static length and outputs shaped like the carry.
    """
    if keras.backend.backend() != "tensorflow":
        return keras.ops.scan(step, carry, inputs)[1]

    import tensorflow as tf

    nest = tf.nest.map_structure
    length = tf.shape(tf.nest.flatten(inputs)[0])[0]
    # One traced and unused step reveals the outputs' types and shapes.
    _, example = step(carry, nest(lambda x: x[0], inputs))
    outputs = nest(lambda x: tf.TensorArray(x.dtype, length, element_shape=x.shape), example)
    # Reading from arrays keeps the gradient linear in the length; indexing makes it quadratic.
    sources = nest(
        lambda x: tf.TensorArray(x.dtype, length, element_shape=x.shape[1:]).unstack(x), inputs
    )

    def body(time: Tensor, state: Any, written: Any) -> tuple[Any, ...]:
        new_state, output = step(state, nest(lambda source: source.read(time), sources))
        new_state = nest(_shaped_like, new_state, state)
        return time + 1, new_state, nest(lambda array, x: array.write(time, x), written, output)

    *_, outputs = tf.while_loop(lambda time, *_: time < length, body, (0, carry, outputs))
    return nest(lambda array: array.stack(), outputs)


def _shaped_like(tensor: Tensor, example: Tensor) -> Tensor:
    tensor.set_shape(example.shape)
    return tensor
