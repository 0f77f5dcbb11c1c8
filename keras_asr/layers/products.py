"""Matrix products inside a loop, whose kernels' gradients are computed after it.

A step's own gradient for a kernel is a thin product that writes the whole matrix, and costs several
times the rest of the step. So each step hands back its input and its output's gradient, in the
guise of the gradients of two unused slots, and one large product serves all the steps.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable

import numpy as np
from keras import ops

from keras_asr.layers.base import Tensor, shape_of
from keras_asr.layers.context import setting
from keras_asr.layers.export_mode import report_product

Multiply = Callable[[Tensor, Tensor], Tensor]

_SMALLEST_KERNEL = 8192
_multiply: contextvars.ContextVar[Multiply] = contextvars.ContextVar("multiply", default=ops.matmul)


def product(inputs: Tensor, kernel: Tensor) -> Tensor:
    """`inputs @ kernel`, of equal ranks. Within `scan`, `kernel` must be the same at every step."""
    if len(kernel.shape) == 2 and kernel.shape[0] * kernel.shape[1] < _SMALLEST_KERNEL:
        return ops.matmul(inputs, kernel)
    if len(kernel.shape) == 2 and not isinstance(kernel, np.ndarray):
        report_product(inputs, kernel)
    return _multiply.get()(inputs, kernel)


class DeferredGradients:
    """Notes the products of one step, then stands in for them in a loop of `steps` (TensorFlow).

    Attributes:
        stacks: two lists of slots for each product. They are popped, because the gradient of
            reading by index takes time in proportion to the list's length.
    """

    def __init__(self, steps: Tensor) -> None:
        self.steps = steps
        self.stacks: list[list[Tensor]] = []
        self._kernels: list[tuple[Tensor, Tensor]] = []

    def noting(self) -> contextlib.AbstractContextManager[None]:
        import tensorflow as tf

        def note(inputs: Tensor, kernel: Tensor) -> Tensor:
            kernel = ops.convert_to_tensor(kernel, inputs.dtype)
            fixed = tf.stop_gradient(kernel)
            self._kernels.append((fixed, tf.linalg.matrix_transpose(fixed)))
            slots = _slots(kernel, [self.steps, *shape_of(inputs)[:-1]])
            stack = tf.raw_ops.TensorListFromTensor
            self.stacks.append([stack(tensor=x, element_shape=tf.shape(x)[1:]) for x in slots])
            return ops.matmul(inputs, kernel)

        return setting(_multiply, note)

    def standing_in(self, stacks: list[list[Tensor]]) -> contextlib.AbstractContextManager[None]:
        """Each product replaces its entry of `stacks` with what is left for later steps."""
        import tensorflow as tf

        waiting = enumerate(self._kernels)

        def multiply(inputs: Tensor, _: Tensor) -> Tensor:
            index, kernels = next(waiting)
            pop = functools.partial(tf.raw_ops.TensorListPopBack, element_shape=-1)
            popped = [pop(input_handle=x, element_dtype=inputs.dtype) for x in stacks[index]]
            stacks[index] = [rest for rest, _ in popped]
            return _step_product(inputs, [slot for _, slot in popped], *kernels)

        return setting(_multiply, multiply)


def _slots(kernel: Tensor, shape: list[Tensor]) -> list[Tensor]:
    import tensorflow as tf

    *batch, rows, columns = shape_of(kernel)

    def backward(*handed_back: Tensor) -> Tensor:
        inputs, upstream = (
            tf.reshape(tf.transpose(x, (1, 0, 2, 3)) if batch else x, (*batch, -1, width))
            for x, width in zip(handed_back, (rows, columns), strict=True)
        )
        return tf.matmul(inputs, upstream, transpose_a=True)

    def forward(kernel: Tensor) -> tuple[list[Tensor], Callable[..., Tensor]]:
        return [tf.zeros([*shape, width], kernel.dtype) for width in (rows, columns)], backward

    return tf.custom_gradient(forward)(kernel)


def _step_product(
    inputs: Tensor, slots: list[Tensor], kernel: Tensor, transposed: Tensor
) -> Tensor:
    import tensorflow as tf

    def forward(
        inputs: Tensor, *_: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, ...]]]:
        def backward(upstream: Tensor) -> tuple[Tensor, ...]:
            return tf.matmul(upstream, transposed), inputs, upstream

        return tf.matmul(inputs, kernel), backward

    return tf.custom_gradient(forward)(inputs, *slots)
