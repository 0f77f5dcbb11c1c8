"""Training a zoo architecture from a recipe file."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras

from keras_asr import data, zoo
from keras_asr.registry import construct, one_of
from keras_asr.text import tokenizers
from keras_asr.training.distribution import default_strategy, is_chief
from keras_asr.training.finetuning import fit
from keras_asr.training.recipe import overlaid
from keras_asr.training.vocabulary import PARTS_WITH_TOKENIZERS
from keras_asr.zoo.catalog import WEIGHTS, folder_of, read_yaml

_FROM_SCRATCH = {"min_steps": 0, "patience": 0}


@dataclass(frozen=True)
class RecipeFile:
    """
    Attributes:
        model, size, config: a zoo name, and the size and changes that `zoo.build` takes.
        training: fields of `Recipe`.
        tokenizer, ctc_tokenizer, converter_tokenizer: the `kind` and `size` of each vocabulary
            to learn from the transcripts.
    """

    model: str
    training: Mapping[str, Any]
    size: str = "mobile"
    config: Mapping[str, Any] = field(default_factory=dict)
    tokenizer: Mapping[str, Any] | None = None
    ctc_tokenizer: Mapping[str, Any] | None = None
    converter_tokenizer: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            optional = name.endswith("tokenizer") and value is None
            if name not in ("model", "size") and not (optional or isinstance(value, Mapping)):
                raise ValueError(f"The recipe's {name} must hold `key: value` lines, not {value!r}")

    def changes(self, texts: Sequence[str]) -> dict[str, Any]:
        """The arguments of `zoo.build`, with the vocabularies learned from `texts`."""
        changes = dict(self.config)
        if self.tokenizer:
            changes["tokenizer"] = _learned(self.tokenizer, texts)
        for part in PARTS_WITH_TOKENIZERS:
            if wanted := getattr(self, f"{part}_tokenizer"):
                changes[part] = {**(changes.get(part) or {}), "tokenizer": _learned(wanted, texts)}
        return changes


def _learned(wanted: Mapping[str, Any], texts: Sequence[str]) -> dict[str, Any]:
    def learn(kind: str, size: int = 0) -> Any:
        classes: dict[str, Any] = {
            k: c for k, c in tokenizers.classes.items() if hasattr(c, "learn")
        }
        one_of("tokenizer to learn", kind, *classes)
        if not isinstance(size, int) or size < (kind in ("pieces", "words")):
            raise ValueError(f"The {kind} tokenizer needs a positive whole `size`, not {size!r}")
        return classes[kind].learn(texts, size)

    return construct(learn, wanted, "tokenizer").get_config()


def read_recipe(recipe: str | os.PathLike[str]) -> RecipeFile:
    """A YAML file, or a zoo name for that model's own recipe."""
    path = Path(recipe)
    if not (path.is_file() or path.suffix or len(path.parts) > 1):
        path = folder_of(str(recipe)) / "recipe.yaml"
    return construct(RecipeFile, read_yaml(path), "recipe")


def train(
    recipe: str | os.PathLike[str],
    train: Any,
    valid: Any,
    out: str | os.PathLike[str],
    *,
    start: str | os.PathLike[str] | None = None,
    features: str | os.PathLike[str] | None = None,
) -> Any:
    """Train and return the model that `recipe` (a YAML file, or a zoo name) describes.

    The folder `out` gets the best `model.keras` so far, `logs` and `checkpoints`. The same call
    resumes a run that was stopped.

    Args:
        start: a trained model to go on from, in place of the recipe's new one.
        features: a folder in which runs share the outputs of a frozen front end or a teacher.
    """
    settings = read_recipe(recipe)
    options = overlaid(_FROM_SCRATCH, {"feature_folder": features, **settings.training})
    strategy = default_strategy()
    corpus, validation = data.load(train), None if valid is None else data.load(valid)
    keras.utils.set_random_seed(options.seed)
    if start is None:
        changes = settings.changes([utterance.text for utterance in corpus])
        model = zoo.build(settings.model, settings.size, **changes)
    else:
        model = zoo.load(start)
    folder = Path(out)
    save = functools.partial(model.save, folder / WEIGHTS)
    places = (folder / "checkpoints", folder / "logs")
    fit(model, corpus, validation, options, strategy, *places, untrained=True, on_best=save)
    if is_chief(strategy):
        save()
    return model
