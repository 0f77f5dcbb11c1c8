"""Training on text alone: a language model, or a cascade's second stage."""

import math
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_asr.layers.base import Tensor, valid_mask
from keras_asr.layers.losses import sequence_loss, with_end
from keras_asr.progress import track
from keras_asr.text import Tokenizer

Sentences = str | os.PathLike[str] | Iterable[str]
MAX_TOKENS = 500
_BATCH_TOKENS = 1024
_LEAST_STEPS = 300


def train_language_model(
    model: Any, text: Sentences, epochs: int | None = None, **sizes: Any
) -> list[float]:
    """Give `model` a new language model, which its beam search then uses and its exports include.

    Args:
        text: a UTF-8 file with a sentence on each line, or the sentences.
        **sizes: arguments of `LanguageModel`, such as `units`.

    Returns:
        Each epoch's loss for each token.
    """
    tokenizer = model.output_tokenizer
    examples = _encoded(text, [tokenizer])
    model.reconfigure(language_model=sizes)

    def logits(inputs: Tensor, _: list[Tensor], __: list[Tensor]) -> Tensor:
        return model.language_model(inputs, training=True)

    return _fit(model.language_model, logits, examples, tokenizer.end_id, epochs, 5e-3)


def train_converter(model: Any, text: Sentences, epochs: int | None = None) -> list[float]:
    """Teach the second stage of `syllable_transformer` from Chinese sentences, without audio."""
    if not model.converter:
        raise ValueError(f"{model.config.name} has no second stage to train")

    def logits(inputs: Tensor, ids: list[Tensor], lengths: list[Tensor]) -> Tensor:
        return model.converter(with_end(ids[1], lengths[1], 0), lengths[1], inputs, training=True)

    examples = _encoded(text, [model.output_tokenizer, model.tokenizer])
    return _fit(model.converter, logits, examples, 0, epochs, 2e-3)


def _encoded(text: Sentences, tokenizers: list[Tokenizer]) -> list[list[list[int]]]:
    lines = (
        Path(text).read_text("utf-8-sig").splitlines()
        if isinstance(text, str | os.PathLike)
        else text
    )
    sentences = [line for line in lines if tokenizers[0].normalize(line)]
    spellable = [line for line in sentences if not tokenizers[0].missing_characters(line)]
    encoded = ([tokenizer.encode(line) for tokenizer in tokenizers] for line in spellable)
    examples = [ids for ids in encoded if max(map(len, ids)) <= MAX_TOKENS]
    unspellable, overlong = len(sentences) - len(spellable), len(spellable) - len(examples)
    summary = (
        f"{len(examples)} of {len(sentences)} sentences are usable; {unspellable} hold characters "
        f"that the model lacks, and {overlong} are over {MAX_TOKENS} tokens"
    )
    if not examples:
        raise ValueError(summary)
    print(summary, file=sys.stderr)
    return sorted(examples, key=lambda ids: len(ids[0]))


def _fit(
    layer: Any,
    logits: Callable[[Tensor, list[Tensor], list[Tensor]], Tensor],
    examples: list[list[list[int]]],
    end_id: int,
    epochs: int | None,
    learning_rate: float,
) -> list[float]:
    """Each example is a list of id sequences, of which the first is to be predicted."""
    sizes = np.cumsum([len(ids[0]) + 1 for ids in examples])
    batches = np.split(
        np.arange(len(examples)), np.flatnonzero(np.diff(sizes // _BATCH_TOKENS)) + 1
    )
    epochs = epochs or max(5, math.ceil(_LEAST_STEPS / len(batches)))
    steps = epochs * len(batches)
    schedule = keras.optimizers.schedules.CosineDecay(
        learning_rate / 100,
        steps - steps // 20,
        warmup_target=learning_rate,
        warmup_steps=steps // 20,
    )
    optimizer = keras.optimizers.AdamW(schedule, beta_2=0.98, global_clipnorm=1.0)
    optimizer.build(layer.trainable_variables)

    def step(ids: list[Tensor], lengths: list[Tensor]) -> Tensor:
        sequence = tf.pad(
            with_end(ids[0], lengths[0], end_id), [[0, 0], [1, 0]], constant_values=end_id
        )
        mask = valid_mask(sequence[:, 1:], lengths[0] + 1, "float32")
        with tf.GradientTape() as tape:
            losses, _ = sequence_loss(logits(sequence[:, :-1], ids, lengths), sequence[:, 1:], mask)
            loss = tf.reduce_sum(losses) / tf.reduce_sum(mask)
        optimizer.apply(tape.gradient(loss, layer.trainable_variables), layer.trainable_variables)
        return loss

    specs = [[tf.TensorSpec([None] * rank, tf.int32)] * len(examples[0]) for rank in (2, 1)]
    traced = tf.function(step, input_signature=specs, autograph=False)
    random, history = np.random.default_rng(0), []
    for _ in track(range(epochs), "Training on text", epochs):
        losses = []
        for index in random.permutation(len(batches)):
            columns = list(zip(*(examples[i] for i in batches[index]), strict=True))
            ids = [keras.utils.pad_sequences(column, padding="post") for column in columns]
            losses.append(
                float(
                    traced(ids, [np.array(list(map(len, column)), np.int32) for column in columns])
                )
            )
        history.append(float(np.mean(losses)))
    return history
