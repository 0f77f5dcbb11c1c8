"""Training a model on a user's own speech."""

import contextlib
import dataclasses
import os
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import keras
import tensorflow as tf

from keras_asr.data import Corpus, DataSource, replay
from keras_asr.data.pipeline import LoaderOptions
from keras_asr.evaluation import evaluate
from keras_asr.models.config import ModelConfig
from keras_asr.models.recognizer import SpeechRecognizer
from keras_asr.support.registry import one_of
from keras_asr.training.callbacks import check_callbacks
from keras_asr.training.checkpoints import Checkpoints, Saved, defaults_in_force, identify
from keras_asr.training.distribution import default_strategy
from keras_asr.training.logs import say
from keras_asr.training.preparation import (
    checked,
    hold_out,
    in_language,
    make_batches,
    relabelled,
    replay_batches,
    spoken_language,
    with_known_languages,
    written_labels,
)
from keras_asr.training.recipe import Recipe, overlaid
from keras_asr.training.replay import balanced, suited_to
from keras_asr.training.trainer import Material, Trainer
from keras_asr.training.validation import Scores, Validation
from keras_asr.training.vocabulary import apply_changes, listed, missing_tokens, vocabulary_changes

Folder = str | os.PathLike[str]

_DATASET_OPTIONS = (
    *(f.name for f in dataclasses.fields(LoaderOptions)),
    "language",
    "cache_features",
)
_GENERAL_WER_WORTH_KEEPING = 0.5


def finetune(
    model: SpeechRecognizer,
    train: DataSource,
    validation: DataSource | None = None,
    *,
    checkpoints: Folder | None = None,
    logs: Folder | None = None,
    strategy: tf.distribute.Strategy | None = None,
    callbacks: Sequence[keras.callbacks.Callback] | None = None,
    **options: object,
) -> keras.callbacks.History:
    """Train `model` in place. It ends with the weights that did best on new and general speech.

    Args:
        train, validation: anything that `keras_asr.data.load` reads. Without `validation`, part of
            `train` is held out.
        checkpoints: a folder. A run that stops is resumed from it by the same call.
        logs: a folder for TensorBoard; by default `logs` within `checkpoints`.
        strategy: the devices to train on; by default those of `default_strategy`.
        callbacks: Keras callbacks. Their `model` gets the new weights at the end of each epoch.
        **options: fields of `Recipe`. One that is left out or None has the model's default.
    """
    recipe = overlaid(defaults_in_force(checkpoints, model.config), options)
    if logs is None and checkpoints is not None:
        logs = Path(checkpoints) / "logs"
    strategy, callbacks = strategy or default_strategy(), check_callbacks(callbacks)
    return fit(model, train, validation, recipe, strategy, checkpoints, logs, callbacks=callbacks)


def fit(
    model: SpeechRecognizer,
    train: DataSource,
    validation: DataSource | None,
    recipe: Recipe,
    strategy: tf.distribute.Strategy,
    checkpoints: Folder | None,
    logs: Folder | None,
    untrained: bool = False,
    on_best: Callable[[], None] | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> keras.callbacks.History:
    """An `untrained` model keeps the words it was given, and its start is not worth scoring."""
    for name in recipe.freeze:
        one_of("part to freeze", name, *model.parts())
    if recipe.mwer and not model.decoder:
        raise ValueError(f"mwer needs a decoder, and {model.config.name} has only a CTC head")
    for folder in filter(None, (checkpoints, logs)):
        Path(folder).mkdir(parents=True, exist_ok=True)
    corpus = checked(train, "training", model)
    texts = [utterance.text for utterance in corpus]
    if validation is None:
        corpus, valid = hold_out(corpus, recipe.seed)
    else:
        valid = checked(validation, "validation")
    recipe, corpus, valid = _with_languages(model, recipe, corpus, valid)

    changes = vocabulary_changes(model, texts, words=not untrained)
    for name in changes:
        part = ("decoder" if model.decoder else "ctc") if name == "tokenizer" else name
        if part in recipe.freeze or not model.parts()[part].trainable:
            raise ValueError(f"The {part} is frozen, so it cannot learn the new tokens")
    if recipe.language and recipe.language not in model.config.languages:
        changes = {**changes, "languages": [recipe.language]}

    store = _store(checkpoints, dataclasses.replace(model.config, **changes), recipe, corpus, valid)
    saved = store.read() if store else None
    if changes or getattr(model, "optimizer", None):
        with _seeded(recipe.seed):
            apply_changes(model, changes)
    material = _material(model, corpus, valid, recipe, saved, untrained)
    board = Path(logs) if logs else None
    trainer = Trainer(model, material, recipe, strategy, store, board, on_best, callbacks)
    history = trainer.run(saved, score_start=not untrained)
    before, after = trainer.progress.start_errors, trainer.progress.best_errors
    if model.language_model:
        after = _ease_language_model(model, material.validation, after)
    if after.general_wer is None and material.validation.general:
        after = after._replace(general_wer=evaluate(model, material.validation.general).wer)
    say(f"Before: {before}\nAfter:  {after}" if before else f"Best: {after}")
    return history


def _with_languages(
    model: SpeechRecognizer, recipe: Recipe, train: Corpus, valid: Corpus
) -> tuple[Recipe, Corpus, Corpus]:
    """Settles the language of each utterance. The recipe's own overrides the data's."""
    given = bool(recipe.language)
    if not given:
        train, valid = with_known_languages(model, train), with_known_languages(model, valid)
    language = spoken_language(model, train, recipe.language)
    train, valid = in_language(train, language, given), in_language(valid, language, given)
    return dataclasses.replace(recipe, language=language), train, valid


def _material(
    model: SpeechRecognizer,
    train: Corpus,
    valid: Corpus,
    recipe: Recipe,
    saved: Saved | None,
    untrained: bool,
) -> Material:
    """A resumed run takes from its checkpoint all that was asked of the starting model."""
    general = Corpus()
    if recipe.replay_weight or not untrained:
        general = suited_to(model, replay.valid())
    if saved:
        labels, start = saved.state.get("labels"), saved.state.get("general_wer")
    else:
        labels, start = None, evaluate(model, general).wer if general else None
    labels = labels or written_labels(model, train, recipe.restyle_labels)
    replayed = None
    if recipe.replay_weight and start is not None and start <= _GENERAL_WER_WORTH_KEEPING:
        clips = suited_to(model, replay.train())
        say(f"Replaying {clips.hours * 60:.0f} minutes of general speech and sounds")
        replayed = replay_batches(model, balanced(clips), recipe)
    elif recipe.replay_weight:
        say("Nothing is replayed, because the model does not understand general English")
    return Material(
        make_batches(model, relabelled(train, labels), recipe),
        replayed,
        Validation(valid, general, start, recipe.replay_weight if replayed else 0.0),
        {"labels": labels, "general_wer": start},
    )


def _ease_language_model(model: SpeechRecognizer, validation: Validation, scores: Scores) -> Scores:
    """It learned from other text and may fight the new words: halve its weight, or silence it."""
    best = start = model.search_options().language_model_weight
    for weight in (start / 2, 0.0) if start and scores.wer else ():
        lighter = validation.scores(model, language_model_weight=weight)
        if validation.rank(lighter)[0] > validation.rank(scores)[0]:
            break
        if validation.rank(lighter)[0] < validation.rank(scores)[0]:
            best, scores = weight, lighter
    if best != start:
        apply_changes(model, {"search": {**model.config.search, "language_model_weight": best}})
        say(f"Lowered the language model's weight to {best:g}")
    return scores


def _store(
    folder: Folder | None, config: ModelConfig, recipe: Recipe, train: Corpus, valid: Corpus
) -> Checkpoints | None:
    if not folder:
        return None
    identity = identify(config, recipe, train, valid)
    return Checkpoints(Path(folder), identity, defaults_in_force(folder, config))


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Keras's initialisers draw their seeds from Python's generator."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def dataset(model: SpeechRecognizer, data: DataSource, **options: object) -> tf.data.Dataset:
    """Checked batches for `model.fit`. Each pass over them is shuffled and augmented anew.

    Args:
        **options: the fields of `LoaderOptions`, `language` and `cache_features`.
    """
    for name in options:
        one_of("dataset option", name, *_DATASET_OPTIONS)
    recipe = overlaid(model.config.finetune, options | {"min_steps": 0, "accumulate": 1})
    corpus = checked(data, "training", model)
    for tokenizer in model.targets().values():
        missing = missing_tokens(tokenizer, (utterance.text for utterance in corpus))
        if missing and tokenizer.unknown_id is None:
            raise ValueError(
                f"The vocabulary lacks {listed(missing)}: use finetune, or call "
                "keras_asr.training.extend_vocabulary(model, data) before compile"
            )
        if missing:
            say(f"{len(missing)} words are learned as the unknown word: {listed(missing)}")
    recipe, corpus, _ = _with_languages(model, recipe, corpus, Corpus())
    labels = written_labels(model, corpus, listen=False)
    return make_batches(model, relabelled(corpus, labels), recipe).dataset()
