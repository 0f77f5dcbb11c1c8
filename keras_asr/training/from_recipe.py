"""Training a zoo architecture from a recipe file."""

import os
import sys
from pathlib import Path
from typing import Any

import keras

from keras_asr import data, zoo
from keras_asr.registry import construct
from keras_asr.text import tokenizers
from keras_asr.training.recipe import Recipe
from keras_asr.training.trainer import run
from keras_asr.zoo.catalog import folder_of, read_yaml


def train(
    recipe: str | os.PathLike[str], train: Any, valid: Any, out: str | os.PathLike[str]
) -> Any:
    """Train the model that `recipe` (a YAML file, or a zoo name for its own) describes."""
    path = Path(recipe) if Path(recipe).is_file() else folder_of(str(recipe)) / "recipe.yaml"
    settings = read_yaml(path)
    options = construct(Recipe, settings["training"], "training")
    keras.utils.set_random_seed(options.seed)
    corpus = data.load(train)
    learned = settings["tokenizer"]
    tokenizer = tokenizers.classes[learned["kind"]].learn([u.text for u in corpus], learned["size"])
    model = zoo.build(settings["model"], settings.get("size", "mobile"), tokenizer=tokenizer)
    report = data.check(corpus, model)
    print(report.summary(), file=sys.stderr)
    run(model, report.usable, data.load(valid), options, Path(out))
    return model
