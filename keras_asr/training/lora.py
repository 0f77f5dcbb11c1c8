"""Low-rank adapters, which train a small change to each dense kernel."""

import keras
import numpy as np
from keras import ops

from keras_asr.layers.base import Tensor


class Adapter:
    """Adds `inputs @ down @ up` to a `Linear` layer. `up` starts at zero, as does the change."""

    def __init__(self, kernel: keras.Variable, rank: int, random: np.random.Generator) -> None:
        inputs, outputs = kernel.shape
        rank = min(rank, inputs, outputs)
        bound = inputs**-0.5
        self.kernel = kernel
        self.down = keras.Variable(random.uniform(-bound, bound, (inputs, rank)), dtype="float32")
        self.up = keras.Variable(np.zeros((rank, outputs)), dtype="float32")

    def __call__(self, inputs: Tensor) -> Tensor:
        down, up = (ops.cast(factor, inputs.dtype) for factor in (self.down, self.up))
        return ops.matmul(ops.matmul(inputs, down), up)

    def merged(self) -> np.ndarray:
        """The kernel that does the work of the layer and its adapter together."""
        return self.kernel.numpy() + self.down.numpy() @ self.up.numpy()
