"""A loop over time whose length is only known at run time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import keras

from keras_asr.layers.base import Nest, Tensor
from keras_asr.layers.products import DeferredGradients


def has_gpu() -> bool:
    import tensorflow as tf

    return bool(tf.config.list_logical_devices("GPU"))


@contextmanager
def whole_loops() -> Iterator[None]:
    """Trace each loop as one operator, which starts and runs sooner on a processor.

    TensorFlow would split it into switches and merges, so that a GPU's steps can overlap.
    """
    import tensorflow as tf

    unsplit = tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")
    with nullcontext() if has_gpu() else unsplit:
        yield


def scan[Carry](
    step: Callable[[Carry, Nest], tuple[Carry, Nest]],
    carry: Carry,
    inputs: Nest,
    training: bool = False,
) -> Nest:
    """Run `carry, output = step(carry, input)` over the first axis, and stack the outputs.

    On TensorFlow `keras.ops.scan` needs a static length and outputs shaped like the carry.
    `training` makes the gradients of each `product` in the step cheaper.
    """
    if keras.backend.backend() != "tensorflow":
        # Weights that a first call makes inside the loop would not outlive it.
        step(carry, keras.tree.map_structure(lambda x: x[0], inputs))
        return keras.ops.scan(step, carry, inputs)[1]

    import tensorflow as tf

    nest = tf.nest.map_structure
    length = tf.shape(tf.nest.flatten(inputs)[0])[0]
    deferred = DeferredGradients(length)
    # One traced and unused step reveals the outputs' types and shapes.
    with deferred.noting() if training else nullcontext():
        _, example = step(carry, nest(lambda x: x[0], inputs))
    outputs = nest(lambda x: tf.TensorArray(x.dtype, length, element_shape=x.shape), example)
    # Reading from arrays keeps the gradient linear in the length; indexing makes it quadratic.
    sources = nest(
        lambda x: tf.TensorArray(x.dtype, length, element_shape=x.shape[1:]).unstack(x), inputs
    )

    def body(time: Tensor, state: Carry, written: Nest, stacks: list[list[Tensor]]) -> Nest:
        stacks = list(stacks)
        with deferred.standing_in(stacks) if training else nullcontext():
            new_state, output = step(state, nest(lambda source: source.read(time), sources))
        new_state = nest(_shaped_like, new_state, state)
        written = nest(lambda array, x: array.write(time, x), written, output)
        return time + 1, new_state, written, stacks

    start = (0, carry, outputs, deferred.stacks)
    _, _, outputs, _ = tf.while_loop(lambda time, *_: time < length, body, start)
    return nest(lambda array: array.stack(), outputs)


def _shaped_like(tensor: Tensor, example: Tensor) -> Tensor:
    tensor.set_shape(example.shape)
    return tensor
