"""Training and fine-tuning, on one device or many."""

from keras_asr.training.distribution import default_strategy
from keras_asr.training.finetuning import dataset, finetune
from keras_asr.training.from_recipe import train
from keras_asr.training.recipe import Recipe
from keras_asr.training.text import train_converter, train_language_model
from keras_asr.training.vocabulary import extend_vocabulary

__all__ = [
    "Recipe",
    "dataset",
    "default_strategy",
    "extend_vocabulary",
    "finetune",
    "train",
    "train_converter",
    "train_language_model",
]
