"""Normalisation layers."""

from typing import Any

from keras import ops

from keras_asr.layers.base import Block, Tensor, serializable


@serializable
class LayerNorm(Block):
    """Layer normalisation in the fewest passes over its input; statistics are in float32."""

    def build(self, input_shape: Any = None) -> None:
        self.scale = self.add_weight(input_shape[-1:], "ones", name="scale", autocast=False)
        self.offset = self.add_weight(input_shape[-1:], "zeros", name="offset", autocast=False)

    def call(self, inputs: Tensor) -> Tensor:
        values = ops.cast(inputs, "float32")
        centred = values - ops.mean(values, axis=-1, keepdims=True)
        variance = ops.mean(ops.square(centred), axis=-1, keepdims=True)
        outputs = centred * ops.rsqrt(variance + 1e-5) * self.scale + self.offset
        return ops.cast(outputs, self.compute_dtype)
