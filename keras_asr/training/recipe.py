"""How to train."""

from dataclasses import dataclass

from keras_asr.data.pipeline import Loading


@dataclass(frozen=True)
class Recipe(Loading):
    """
    Attributes:
        epochs: passes over the data.
        learning_rate: the peak, reached after the `warmup` share of the steps and followed by a
            cosine decay.
        patience: stop after this many epochs without a better validation error rate.
    """

    epochs: int = 10
    learning_rate: float = 1e-3
    warmup: float = 0.1
    weight_decay: float = 0.01
    clip_norm: float = 5.0
    patience: int | None = None
