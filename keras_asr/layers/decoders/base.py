"""What every decoder offers: a teacher-forced `call`, `initial_state` and `step`.

Shapes: `b` utterances, `n = b * beam` hypotheses, `t` frames, `h` heads.
"""

from typing import NamedTuple

from keras import ops

from keras_asr.layers.attention.base import Trace
from keras_asr.layers.base import Block, LayerRegistry, Memory, Nest, Tensor


class Decoded(NamedTuple):
    """A teacher-forced pass: `logits` `[b, steps, vocabulary]`, `weights` `[b, h, steps, t]`,
    and the `noise` `[b, steps]` that a stochastic attention used."""

    logits: Tensor
    weights: Tensor
    noise: Tensor


class DecoderState(NamedTuple):
    """All that a decoder remembers between steps.

    Attributes:
        position: a scalar, the tokens read so far.
        carried: tensors `[n, ...]` that change at each step.
        caches: the KV cache, tensors `[n, h, capacity, width]` with a slot for each token.
        alignment: `[n, t]`, where the last step looked.
        shared: what is fixed for each utterance and serves all its hypotheses.
        beam: hypotheses for each utterance, a Python int.
    """

    position: Tensor
    carried: Nest
    caches: tuple[Tensor, ...]
    alignment: Tensor
    shared: Nest
    beam: int

    def reserve(self, slots: int) -> "DecoderState":
        """Make room for `slots` more tokens. Steps keep all shapes, which TFLite runs fastest."""
        padding = [[0, 0], [0, 0], [0, slots], [0, 0]]
        return self._replace(caches=tuple(ops.pad(cache, padding) for cache in self.caches))


class Decoder(Block):
    """Predicts each token from those before it and a `Memory`.

    Attributes:
        max_tokens: the longest sequence it can read.
    """

    max_tokens = 1024

    def call(
        self, tokens: Tensor, memory: Memory, training: bool = False, updates: Tensor | None = None
    ) -> Decoded:
        """Read all `tokens` `[b, steps]` at once. `updates` counts the optimiser's steps."""
        raise NotImplementedError

    def initial_state(self, memory: Memory, beam: int = 1, capacity: int = 32) -> DecoderState:
        """The state before the first token, with room for `capacity` of them."""
        raise NotImplementedError

    def advance(self, token: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """Read `token` `[n]`; give the vectors `[n, width]` that `logits` scores, and the state."""
        raise NotImplementedError

    def logits(self, hidden: Tensor) -> Tensor:
        raise NotImplementedError

    def step(self, token: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """Read `token` `[n]`; give the next token's logits `[n, vocabulary]`, and the state."""
        hidden, state = self.advance(token, state)
        return self.logits(hidden), state

    def alignment(self, weights: Tensor) -> Tensor:
        """`[b, steps, t]`: where it looked, from the `weights` of a teacher-forced pass."""
        return ops.mean(weights, axis=1)

    def penalty(self, trace: Trace, training: bool = False) -> Tensor:
        """`[b]`, added to each utterance's loss."""
        return ops.zeros_like(trace.log_likelihood)


decoders: LayerRegistry[Decoder] = LayerRegistry("decoder")
