"""The ConvS2S decoder, which attends in every layer."""

from collections.abc import Callable, Sequence

from keras import ops

from keras_asr.layers.base import Memory, Tensor, for_each_hypothesis, positions, reshape, shape_of
from keras_asr.layers.decoders.base import Decoded, Decoder, DecoderState, decoders
from keras_asr.layers.gated import HALF_VARIANCE, NormalizedLinear, gated_blocks
from keras_asr.layers.linear import Embedding, dot_scores, windows


def scaled_context(queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
    """√T Σ_j α_j v_j for `[b, q, width]` queries, where T counts the real frames; and α."""
    weights = ops.softmax(dot_scores(queries, memory.states) + ops.expand_dims(memory.bias, 1))
    frames = ops.reshape(ops.cast(memory.lengths, weights.dtype), (-1, 1, 1))
    return ops.matmul(weights, memory.values) * ops.sqrt(frames), weights


@decoders.register("convs2s")
class ConvS2sDecoder(Decoder):
    """Causal gated convolutions. `embedding_units` must equal the width of the encoder's states.

    Args:
        groups: (count, width, kernel size) for each run of blocks.
        score_scale: multiplies the attention scores. The paper's are unscaled, and saturate the
            softmax when a CTC head makes the encoder's states large.
    """

    def __init__(
        self,
        vocabulary_size: int,
        embedding_units: int = 128,
        groups: Sequence[Sequence[int]] = ((2, 128, 3),),
        max_tokens: int = 512,
        dropout: float = 0.1,
        score_scale: float = 1.0,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        self.embedding_units, self.max_tokens = embedding_units, max_tokens
        self.score_scale = score_scale
        self.embedding = Embedding(vocabulary_size, embedding_units)
        self.position_embedding = Embedding(max_tokens, embedding_units)
        self.blocks = gated_blocks(groups, dropout)
        self.input_map = NormalizedLinear(self.blocks[0].width, 1 - dropout)
        self.query_maps = [NormalizedLinear(embedding_units) for _ in self.blocks]
        self.context_maps = [NormalizedLinear(block.width) for block in self.blocks]
        self.output_map = NormalizedLinear(embedding_units)
        self.classifier = NormalizedLinear(vocabulary_size, 1 - dropout)

    def _run(
        self,
        embedded: Tensor,
        memory: Memory,
        window_of: Callable[[int, Tensor], Tensor],
        training: bool,
    ) -> tuple[Tensor, Tensor]:
        """`embedded` is `[b, q, width]`: an utterance's steps, or one step of its hypotheses."""
        if memory.states.shape[-1] != self.embedding_units:
            raise ValueError(
                f"embedding_units must be the encoder's width, {memory.states.shape[-1]}"
            )
        states, looks = self.input_map(embedded), []
        for depth, block in enumerate(self.blocks):
            gated, kept = block(states, window_of(depth, states), training=training)
            queries = (self.query_maps[depth](gated) + embedded) * (
                HALF_VARIANCE * self.score_scale
            )
            context, weights = scaled_context(queries, memory)
            attended = (gated + self.context_maps[depth](context)) * HALF_VARIANCE
            states = (attended + kept) * HALF_VARIANCE
            looks.append(weights)
        return self.output_map(states), ops.stack(looks, axis=1)

    def call(
        self, tokens: Tensor, memory: Memory, training: bool = False, updates: Tensor | None = None
    ) -> Decoded:
        def causal_window(depth: int, states: Tensor) -> Tensor:
            return windows(states, self.blocks[depth].size, before=self.blocks[depth].size - 1)

        embedded = self.embedding(tokens) + self.position_embedding(positions(tokens))
        hidden, weights = self._run(embedded, memory, causal_window, training)
        return Decoded(self.logits(hidden), weights, ops.zeros(shape_of(tokens)))

    def initial_state(self, memory: Memory, beam: int = 1, capacity: int = 32) -> DecoderState:
        """Each block carries its last window of inputs."""
        count = shape_of(memory.states)[0] * beam
        carried = tuple(
            ops.zeros((count, b.size * b.input_width), self.compute_dtype) for b in self.blocks
        )
        alignment = for_each_hypothesis(ops.zeros_like(memory.bias), beam)
        return DecoderState(ops.zeros((), "int32"), carried, (), alignment, memory, beam)

    def advance(self, token: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        carried = list(state.carried)

        def grouped(values: Tensor) -> Tensor:
            return ops.reshape(values, (-1, state.beam, values.shape[-1]))

        def slid_window(depth: int, states: Tensor) -> Tensor:
            newest = ops.reshape(states, (-1, states.shape[-1]))
            carried[depth] = ops.concatenate([carried[depth], newest], axis=1)[:, newest.shape[1] :]
            return grouped(carried[depth])

        embedded = self.embedding(token) + self.position_embedding(
            ops.reshape(state.position, (1,))
        )
        hidden, weights = self._run(grouped(embedded), state.shared, slid_window, training=False)
        return ops.reshape(hidden, (-1, self.embedding_units)), state._replace(
            position=state.position + 1,
            carried=tuple(carried),
            alignment=reshape(ops.mean(weights, axis=1), shape_of(state.alignment)),
        )

    def logits(self, hidden: Tensor) -> Tensor:
        return self.classifier(hidden)
