"""The training loop."""

import math
import sys
import time
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_asr.data import Corpus
from keras_asr.data.pipeline import Batches
from keras_asr.evaluation import evaluate
from keras_asr.progress import track
from keras_asr.training.recipe import Recipe


def run(model: Any, train: Corpus, valid: Corpus, recipe: Recipe, folder: Path) -> None:
    """Train `model`, leaving the weights with the lowest validation error in it and in `folder`."""
    batches = Batches(train, model.targets(), recipe)
    steps = len(batches) * recipe.epochs
    warmup = round(steps * recipe.warmup)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup, alpha=0.01, warmup_target=recipe.learning_rate, warmup_steps=warmup
    )
    model.compile(
        keras.optimizers.AdamW(
            schedule, recipe.weight_decay, beta_2=0.98, global_clipnorm=recipe.clip_norm
        )
    )
    model.optimizer.build(model.trainable_variables)
    dataset = batches.dataset()
    step = tf.function(model.train_step, input_signature=[dataset.element_spec], autograph=False)
    best_error, best_weights = math.inf, model.get_weights()
    for epoch in range(1, recipe.epochs + 1):
        started = time.monotonic()
        model.reset_metrics()
        for batch in track(dataset, f"Epoch {epoch}", len(batches)):
            logs = step(batch)
        error = evaluate(model, valid).wer
        seconds = time.monotonic() - started
        print(
            f"Epoch {epoch}: loss {logs['loss']:.3f}, WER {error:.2%}, {seconds:.0f} s",
            file=sys.stderr,
        )
        if error <= best_error:
            best_error, best_weights = error, model.get_weights()
            model.save(folder / "model.keras")
    model.set_weights(best_weights)
