"""The Transformer decoder, with a KV cache."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import ops

from keras_asr.layers.attention.base import Trace
from keras_asr.layers.attention.multihead import head_overlap
from keras_asr.layers.base import (
    HIDDEN,
    Memory,
    Tensor,
    for_each_hypothesis,
    positions,
    reshape,
    serializable,
    shape_of,
)
from keras_asr.layers.decoders.base import Decoded, Decoder, DecoderState, decoders
from keras_asr.layers.linear import Embedding
from keras_asr.layers.normalization import LayerNorm
from keras_asr.layers.transformer import (
    KeysValues,
    ScaledDotProductAttention,
    TransformerLayer,
    sinusoids,
)


class Shared(NamedTuple):
    keys_values: tuple[KeysValues, ...]
    bias: Tensor


@serializable
class TransformerDecoderLayer(TransformerLayer):
    """Causal self-attention, attention to the encoder, and a feed-forward network."""

    def __init__(
        self,
        width: int,
        heads: int,
        feed_forward: int,
        activation: str,
        pre_norm: bool,
        dropout: float,
    ) -> None:
        super().__init__(width, heads, feed_forward, activation, pre_norm, dropout)
        self.cross_attention = ScaledDotProductAttention(width, heads)
        self.cross_attention_norm = LayerNorm()

    def call(
        self,
        states: Tensor,
        causal_bias: Tensor,
        memory: KeysValues,
        memory_bias: Tensor,
        cache: KeysValues | None = None,
        slot: Tensor | None = None,
        beam: int = 1,
        training: bool = False,
    ) -> tuple[Tensor, Tensor, KeysValues]:
        """Gives the new states, the weights over the memory, and the updated cache.

        With a `cache`, `states` is `[b * beam, 1, width]` and is written to the one-hot `slot`.
        """

        def attend_to_self(inputs: Tensor) -> tuple[Tensor, KeysValues]:
            keys, values = self.self_attention.keys_values(inputs)
            stored = (keys, ops.swapaxes(values, 2, 3))
            if cache is not None:
                stored = (cache[0] + slot * stored[0], cache[1] + slot * stored[1])
                keys, values = stored[0], ops.swapaxes(stored[1], 2, 3)
            return self.self_attention(inputs, (keys, values), causal_bias)[0], stored

        def attend_to_memory(inputs: Tensor) -> tuple[Tensor, Tensor]:
            # An utterance's hypotheses act as so many queries, and share its keys.
            grouped = inputs if beam == 1 else ops.reshape(inputs, (-1, beam, inputs.shape[-1]))
            outputs, weights = self.cross_attention(grouped, memory, memory_bias)
            return (outputs if beam == 1 else reshape(outputs, shape_of(inputs))), weights

        states, own = self._residual(states, self.self_attention_norm, attend_to_self, training)
        states, weights = self._residual(
            states, self.cross_attention_norm, attend_to_memory, training
        )
        return self._feed_forward(states, training), weights, own


@decoders.register("transformer")
class TransformerDecoder(Decoder):
    """A Transformer decoder whose output layer is its embedding.

    Args:
        learned_positions: learn this many positions, as Whisper does. By default they are
            sinusoids, added to embeddings scaled by √width.
        alignment_heads: the (layer, head) pairs that follow the speech, for times and plots.
            By default, the heads of the later half of the layers.
        head_penalty: the weight of ‖AAᵀ − I‖², averaged over the layers.
    """

    def __init__(
        self,
        vocabulary_size: int,
        width: int = 128,
        heads: int = 4,
        feed_forward: int = 512,
        layers: int = 2,
        activation: str = "relu",
        pre_norm: bool = True,
        learned_positions: int | None = None,
        alignment_heads: Sequence[Sequence[int]] | None = None,
        head_penalty: float = 0.0,
        dropout: float = 0.1,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.heads, self.head_penalty = width, heads, head_penalty
        later = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
        self.alignment_heads = tuple(
            layer * heads + head for layer, head in alignment_heads or later
        )
        self.embedding = Embedding(vocabulary_size, width, width**-0.5)
        self.position_embedding = Embedding(learned_positions, width) if learned_positions else None
        self.max_tokens = learned_positions or self.max_tokens
        self.stack = [
            TransformerDecoderLayer(width, heads, feed_forward, activation, pre_norm, dropout)
            for _ in range(layers)
        ]
        self.output_norm = LayerNorm() if pre_norm else keras.layers.Identity()

    def _embed(self, tokens: Tensor, places: Tensor) -> Tensor:
        embedded = self.embedding(tokens)
        if self.position_embedding:
            return embedded + self.position_embedding(places)
        return embedded * self.width**0.5 + ops.cast(sinusoids(places, self.width), embedded.dtype)

    def _share(self, memory: Memory) -> Shared:
        keys_values = tuple(
            layer.cross_attention.keys_values(memory.states) for layer in self.stack
        )
        return Shared(keys_values, ops.expand_dims(ops.expand_dims(memory.bias, 1), 1))

    def read(
        self, tokens: Tensor, shared: Shared, training: bool = False
    ) -> tuple[Tensor, Tensor, tuple[Tensor, ...]]:
        """All `tokens` at once: the vectors that `logits` scores, the weights and the caches."""
        places = positions(tokens)
        states, weights, caches = self._embed(tokens, places), [], ()
        causal_bias = ops.cast(places > ops.transpose(places), states.dtype) * HIDDEN
        for layer, keys_values in zip(self.stack, shared.keys_values, strict=True):
            states, looked, cache = layer(
                states, causal_bias, tuple(keys_values), shared.bias, training=training
            )
            weights.append(looked)
            caches += tuple(cache)
        return self.output_norm(states), ops.concatenate(weights, axis=1), caches

    def call(
        self, tokens: Tensor, memory: Memory, training: bool = False, updates: Tensor | None = None
    ) -> Decoded:
        hidden, weights, _ = self.read(tokens, self._share(memory), training)
        return Decoded(self.logits(hidden), weights, ops.zeros(shape_of(tokens)))

    def initial_state(
        self, memory: Memory, beam: int = 1, capacity: int = 32, shared: Shared | None = None
    ) -> DecoderState:
        """`shared` is that of an earlier state for this `memory`, which saves projecting it."""
        count = shape_of(memory.states)[0] * beam
        empty = ops.zeros(
            (count, self.heads, capacity, self.width // self.heads), self.compute_dtype
        )
        alignment = for_each_hypothesis(ops.zeros_like(memory.bias), beam)
        caches = (empty,) * (2 * len(self.stack))
        return DecoderState(
            ops.zeros((), "int32"), (), caches, alignment, shared or self._share(memory), beam
        )

    def advance(self, token: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        states = self._embed(ops.expand_dims(token, 1), ops.reshape(state.position, (1, 1)))
        slots = ops.arange(shape_of(state.caches[0])[2], dtype="int32")
        causal_bias = ops.cast(slots > state.position, states.dtype) * HIDDEN
        slot = ops.expand_dims(ops.cast(ops.equal(slots, state.position), states.dtype), 1)
        caches: list[Tensor] = []
        looks = []
        for depth, layer in enumerate(self.stack):
            states, weights, cache = layer(
                states,
                causal_bias,
                tuple(state.shared.keys_values[depth]),
                state.shared.bias,
                cache=tuple(state.caches[2 * depth : 2 * depth + 2]),
                slot=slot,
                beam=state.beam,
            )
            caches += cache
            chosen = [
                depth * self.heads + head in self.alignment_heads for head in range(self.heads)
            ]
            if any(chosen):
                shares = ops.reshape(ops.cast(chosen, weights.dtype), (-1, 1, 1))
                looks.append(ops.sum(weights * (shares / len(self.alignment_heads)), axis=1))
        return self.output_norm(ops.squeeze(states, 1)), state._replace(
            position=state.position + 1,
            caches=tuple(caches),
            alignment=reshape(sum(looks[1:], looks[0]), shape_of(state.alignment)),
        )

    def logits(self, hidden: Tensor) -> Tensor:
        return self.embedding.scores(hidden)

    def alignment(self, weights: Tensor) -> Tensor:
        return super().alignment(ops.take(weights, list(self.alignment_heads), axis=1))

    def penalty(self, trace: Trace, training: bool = False) -> Tensor:
        if not self.head_penalty:
            return super().penalty(trace)
        by_layer = ops.split(trace.weights, len(self.stack), axis=1)
        overlaps = sum(head_overlap(weights, trace.step_mask) for weights in by_layer)
        return self.head_penalty * overlaps / len(self.stack)
