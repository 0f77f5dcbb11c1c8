"""A language model as a scorer in the beam: shallow fusion."""

import tensorflow as tf

from keras_asr.decoding.scorer import Scorer
from keras_asr.layers.base import Tensor
from keras_asr.layers.text_models import LanguageModel


class LanguageModelScorer(Scorer):
    def __init__(self, model: LanguageModel, end_id: int, weight: float) -> None:
        self.model, self.end_id, self.weight = model, end_id, weight

    def initial_state(self, hypotheses: Tensor) -> tuple[Tensor, ...]:
        return self.advance(
            self.model.initial_state(hypotheses), tf.fill([hypotheses], self.end_id)
        )

    def score(self, state: tuple[Tensor, ...]) -> Tensor:
        return self.weight * tf.nn.log_softmax(tf.cast(self.model.logits(state[0]), tf.float32))

    def advance(self, state: tuple[Tensor, ...], token: Tensor) -> tuple[Tensor, ...]:
        return self.model.advance(token, state)
