"""Layers that read text alone: a language model, and a converter from syllables to words."""

from typing import Any

import keras
from keras import ops

from keras_asr.layers.base import Block, Memory, Tensor, decoders, encoders, serializable
from keras_asr.layers.linear import Embedding, Linear
from keras_asr.layers.loops import scan
from keras_asr.layers.recurrent import Cell
from keras_asr.registry import Spec


@serializable
class LanguageModel(Block):
    """An LSTM that predicts each token from those before it."""

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        embedding_units: int = 64,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.embedding = Embedding(vocabulary_size, embedding_units)
        self.cell = Cell(units)
        self.dropout = keras.layers.Dropout(dropout)
        self.output_map = Linear(embedding_units)

    def initial_state(self, count: Tensor) -> tuple[Tensor, ...]:
        return (ops.zeros((count, self.cell.units), self.compute_dtype),) * 2

    def advance(self, token: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(self.cell(self.embedding(token), state))

    def logits(self, output: Tensor) -> Tensor:
        return self.embedding.scores(self.output_map(output))

    def call(self, tokens: Tensor, training: bool = False) -> Tensor:
        """Tokens `[b, steps]` to the logits of the token after each."""

        def step(state: Any, embedded: Tensor) -> tuple[Any, Tensor]:
            state = tuple(self.cell(embedded, state))
            return state, state[0]

        outputs = scan(
            step, self.initial_state(ops.shape(tokens)[0]), self.embedding(ops.transpose(tokens))
        )
        return self.logits(self.dropout(ops.swapaxes(outputs, 0, 1), training=training))


@serializable
class Converter(Block):
    """The second stage of Zhou et al.'s cascade. It reads syllables, and never hears the audio."""

    def __init__(
        self,
        source_size: int,
        vocabulary_size: int,
        encoder: Spec,
        decoder: Spec,
        embedding_units: int = 128,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.embedding = Embedding(source_size, embedding_units)
        self.encoder = encoders.create(encoder)
        self.decoder = decoders.create(decoder, vocabulary_size=vocabulary_size)

    def encode(self, syllables: Tensor, lengths: Tensor, training: bool = False) -> Memory:
        """`syllables` end with the end token, which `lengths` leave out."""
        return self.encoder(self.embedding(syllables), lengths + 1, training=training)

    def call(
        self, syllables: Tensor, lengths: Tensor, words: Tensor, training: bool = False
    ) -> Tensor:
        """Teacher-forced logits of the token after each of `words`."""
        return self.decoder(
            words, self.encode(syllables, lengths, training), training=training
        ).logits
