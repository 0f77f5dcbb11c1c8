"""Training and fine-tuning."""

from keras_asr.training.from_recipe import train
from keras_asr.training.recipe import Recipe

__all__ = ["Recipe", "train"]
