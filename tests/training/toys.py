"""A tiny model, and a language of tones that it can learn in a few steps."""

import keras
import numpy as np
import tensorflow as tf

from keras_asr import SpeechRecognizer
from keras_asr.data import Corpus, Utterance
from keras_asr.training import Recipe
from keras_asr.training.preparation import make_batches
from keras_asr.training.updates import Updater
from keras_asr.training.working_copy import WorkingCopy

PITCHES = {"a": 300, "b": 900, "c": 2500, "é": 5000}

# Spelled out, because the stored checkpoint must go on fitting whatever becomes of the zoo.
PLAIN = {
    "frontend": {"kind": "log_mel", "mels": 8},
    "encoder": {"kind": "recurrent", "units": 8, "layers": 1, "strides": [4]},
    "decoder": {
        "kind": "recurrent",
        "attention": {"kind": "additive", "units": 8},
        "units": 8,
        "embedding_units": 4,
        "output_units": 8,
    },
    "tokenizer": {"kind": "characters", "characters": "abc"},
    "augmentation": None,
    "window_seconds": 2,
}
RANDOM = {
    "augmentation": {"band_masks": 1, "time_masks": 1},
    "encoder": PLAIN["encoder"] | {"dropout": 0.1},
    "decoder": PLAIN["decoder"] | {"sampling": 0.1, "dropout": 0.1},
}
"""Changes that make training draw every kind of random number."""

RUN = {"epochs": 3, "batch_size": 3, "learning_rate": 0.03, "weight_noise": 0.01}


def model(seed=0, **changes):
    keras.utils.set_random_seed(seed)
    return SpeechRecognizer(PLAIN | changes)


def say(text, seconds=0.2):
    """One swelling tone for each letter, between two silences."""
    time = np.arange(round(16000 * seconds)) / 16000
    tones = [
        np.sin(2 * np.pi * PITCHES[c] * time) * np.hanning(len(time)) for c in text if c != " "
    ]
    return np.pad(0.3 * np.concatenate(tones), 800).astype("float32")


def corpus(texts=("a", "b", "c", "a b", "b c", "c a", "b a", "a c", "c b")):
    return Corpus(Utterance(say(text, 0.2 + 0.01 * i), text) for i, text in enumerate(texts))


def flat(weights):
    return np.concatenate([np.ravel(weight) for weight in weights])


def updater(original, data, steps, strategy=None, **fields):
    """An `Updater` and its batches, for tests that need no validation."""
    recipe, strategy = Recipe(**fields), strategy or tf.distribute.get_strategy()
    batches = make_batches(original, data, recipe).between(0, steps)
    copy = WorkingCopy(original, recipe, strategy)
    return Updater(copy, recipe, strategy, steps, batches.element_spec), batches


def after_updates(strategy=None, batch_size=4, **fields):
    """The weights after six clipped updates, some of them from batches of one utterance."""
    original = model()
    fields |= {"batch_size": batch_size, "learning_rate": 0.01, "clip_norm": 0.05}
    update, batches = updater(original, corpus(), 6, strategy, **fields)
    losses = [update(batch, step).loss for step, batch in enumerate(batches)]
    update.copy.publish()
    return flat(original.get_weights()), losses
